"""The sections of the ranking report."""
