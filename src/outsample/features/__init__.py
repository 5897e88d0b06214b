"""From a panel to the columns that models read."""
