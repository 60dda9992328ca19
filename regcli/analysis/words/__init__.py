"""The sentences of --explain and of a report."""
