"""What is to be predicted, when it was known, and how it is split and scored."""
