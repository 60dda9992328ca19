"""Checks of a model's assumptions, each with a verdict and, where there is a problem, a remedy that was tried."""
