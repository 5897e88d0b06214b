"""What `predict` does alike for every task: freshness, saved models, the log and the forward record."""
