"""The limit theory on a whole interval of one variable, in Taylor models."""
