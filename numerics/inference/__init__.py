"""Inference on data: the plug-in sandwich, and a classifier with standard errors."""
