"""A signal read from a file, and described before costs."""
