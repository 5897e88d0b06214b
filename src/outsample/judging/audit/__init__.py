"""The leak audit: checks that are handed a pipeline, or a part of one, to rerun."""
