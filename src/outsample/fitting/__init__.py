"""The runner: folds by seeds by entries."""
