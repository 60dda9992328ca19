"""The formula language: text to terms. It knows no data."""
