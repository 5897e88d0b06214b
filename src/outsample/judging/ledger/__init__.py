"""The trial ledger: what was tried on which data, and which periods are sealed."""
