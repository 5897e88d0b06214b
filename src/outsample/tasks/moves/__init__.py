"""What `factors` and `cluster` share: any source as rows by series, in folds."""
