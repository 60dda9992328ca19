"""Files that store the types of their cells."""
