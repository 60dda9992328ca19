"""One module for each question that can be asked of data or a model."""
