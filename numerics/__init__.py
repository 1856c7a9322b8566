"""Numbers: the limit theory at high precision, fits, simulations and inference on data."""

from typing import TYPE_CHECKING

from derivations.lazy import lazy_names

if TYPE_CHECKING:
    from numerics.inference.classifier import MarginClassifier
    from numerics.precise.limit_theory import asymptotics
    from numerics.simulation.study import simulate

__all__ = ["MarginClassifier", "asymptotics", "simulate"]

__getattr__ = lazy_names(
    __name__,
    MarginClassifier="inference.classifier",
    asymptotics="precise.limit_theory",
    simulate="simulation.study",
)
