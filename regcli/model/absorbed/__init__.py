"""Effects that are estimated for each level without a column for it."""
