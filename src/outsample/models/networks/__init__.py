"""Neural networks: estimators that import without PyTorch, and the one loop that trains them all."""
