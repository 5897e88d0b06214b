"""The sections of the report on a table."""
