"""Implied volatility surfaces: estimators whose rows are quotes."""
