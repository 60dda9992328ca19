"""When each row is, and whose: the step between times, rows in order, and lags."""
