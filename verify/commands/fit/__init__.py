"""A user's data file, read into predictors and labels for `fit`."""
