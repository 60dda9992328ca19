"""The text of each command, laid out as R lays it out."""
