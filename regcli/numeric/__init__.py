"""Arithmetic on arrays. It knows no names and no files."""
