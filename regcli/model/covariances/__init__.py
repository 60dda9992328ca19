"""The kinds of standard errors that --vcov offers, a file each."""
