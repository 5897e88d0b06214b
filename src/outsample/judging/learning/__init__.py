"""Whether a model learns, and whether it over- or underfits."""
