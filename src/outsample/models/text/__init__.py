"""Pretrained language models, and the classifiers that are trained on text."""
