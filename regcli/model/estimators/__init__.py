"""The ways to estimate a model, a file each. Other code asks an estimator what it can do, never which it is."""
