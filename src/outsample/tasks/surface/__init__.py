"""Implied volatility at any strike and expiry."""
