"""From scores to weights to returns after costs."""
