"""The sections of a volatility report."""
