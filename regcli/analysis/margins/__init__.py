"""Average predictions and slopes, with some predictors set to other values."""
