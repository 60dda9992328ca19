"""Regression from the shell: R's formulas and R's answers, on files of any size."""

__version__ = "1.0.0"
