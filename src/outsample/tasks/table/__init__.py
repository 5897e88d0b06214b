"""Any target in any table: default, fraud, a rating or a number; or anomalies, with no target."""
