"""Public data without keys, kept as dated and hashed snapshots."""
