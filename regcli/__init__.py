"""Regression from the shell: R's formulas and R's answers, on files of any size."""

__version__ = "2.0.0"
