"""Files to typed chunks."""
