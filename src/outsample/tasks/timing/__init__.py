"""Market timing: the next return of one series, or its sign."""
