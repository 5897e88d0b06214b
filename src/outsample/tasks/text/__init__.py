"""What a text says: judging classifiers on labelled text, and turning headlines into a signal."""
