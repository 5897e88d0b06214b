"""The questions Outsample answers."""
