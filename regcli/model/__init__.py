"""Linear and generalised linear models, fitted and saved."""
