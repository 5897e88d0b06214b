"""Option chains: from a file as a vendor saves it to implied volatilities."""
