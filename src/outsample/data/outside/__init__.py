"""Characteristics: outside data placed on the dates on which it was public."""
