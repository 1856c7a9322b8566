"""The check of a printed number."""
