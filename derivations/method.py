"""Rules that minimise no loss."""

from dataclasses import dataclass
from fractions import Fraction

from derivations.errors import Refusal, UnknownName

METHODS = {
    "lda": "Fisher's rule with the pooled covariance",
    "dlda": "Fisher's rule with the diagonal of the pooled covariance",
    "wlda": "Fisher's rule with weight·diagonal + (1 − weight)·pooled covariance",
    "best_linear": "the linear rule of least error, scaled to Fisher's slope",
    "bayes": "the rule of least error",
}


@dataclass(frozen=True)
class Method:
    """`Method("lda")`, or `Method("wlda", weight=Fraction(1, 4))`; only wlda reads `weight`."""

    name: str
    weight: Fraction = Fraction(1, 2)

    def __post_init__(self) -> None:
        if self.name not in METHODS:
            raise UnknownName(f"Unknown method {self.name!r}.", self.name, METHODS)
        if not 0 <= self.weight <= 1:
            raise Refusal(f"The weight of wlda must be in [0, 1], not {self.weight}.")

    def __str__(self) -> str:
        return self.name

    @property
    def diagonal_weight(self) -> Fraction | None:
        """The share of the diagonal in the covariance that Fisher's rule uses; None for other rules."""
        return {"lda": Fraction(0), "dlda": Fraction(1), "wlda": Fraction(str(self.weight))}.get(self.name)
