"""Fits of linear classifiers to samples: minimise mean ρ(y(β₀ + β′x)) + (ridge/2)‖β‖²."""

from numerics.fitting.fitters import FITTERS, fit, fit_many, fit_path
from numerics.fitting.results import Fit, Fits, Status

__all__ = ["FITTERS", "Fit", "Fits", "Status", "fit", "fit_many", "fit_path"]
