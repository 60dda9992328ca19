"""Finding the table in a text file, and reading it in pieces."""
