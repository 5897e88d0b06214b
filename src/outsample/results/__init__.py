"""A result's run folder, terminal view and HTML report. No statistic is computed here."""
