"""Rules that minimise no loss."""

import re
from dataclasses import dataclass
from fractions import Fraction

from derivations.errors import Refusal, UnknownName

METHODS = {
    "lda": "Fisher's rule with the pooled covariance",
    "dlda": "Fisher's rule with the diagonal of the pooled covariance",
    "wlda": "Fisher's rule with weight·diagonal + (1 − weight)·pooled covariance",
    "best_linear": "the linear rule of least error",
    "bayes": "the rule of least error",
}


@dataclass(frozen=True)
class Method:
    """A rule that minimises no loss. Wherever one is wanted its text serves too: "wlda(weight=1/4)".

    Parameters
    ----------
    name : str
        "lda", "dlda", "wlda", "best_linear" or "bayes".
    weight : Fraction, optional
        For wlda only. If neither this nor the setting gives it, it is 1/2.

    Examples
    --------
    >>> print(Method("wlda", Fraction(1, 4)))
    wlda(weight=0.25)
    """

    name: str
    weight: Fraction | None = None

    def __post_init__(self) -> None:
        if self.name not in METHODS:
            raise UnknownName(f"Unknown method {self.name!r}.", self.name, METHODS)
        if self.weight is not None and (self.name != "wlda" or not 0 <= self.weight <= 1):
            raise Refusal(f"Only wlda takes a weight, in [0, 1]; not {self.name} with {self.weight}.")

    def __str__(self) -> str:
        if self.name != "wlda":
            return self.name
        from derivations.scalar import decimal_text, exact

        return f"wlda(weight={decimal_text(exact(self.diagonal_weight))})"

    @property
    def parameters(self) -> tuple[str, ...]:
        """Those that a setting may still give, as for a loss."""
        return ("weight",) if self.name == "wlda" and self.weight is None else ()

    def bind(self, weight: object = None) -> "Method":
        if weight is None:
            return self
        from derivations.scalar import exact

        if not (number := exact(weight)).is_Rational:
            raise Refusal(f"The weight of wlda must be a fraction in [0, 1], not {number}.")
        return Method(self.name, Fraction(number.p, number.q))

    def require_values(self) -> "Method":
        return self.bind(self.diagonal_weight) if self.parameters else self

    @property
    def diagonal_weight(self) -> Fraction | None:
        """The share of the diagonal in the covariance that Fisher's rule uses; None for other rules."""
        own = Fraction("1/2" if self.weight is None else str(self.weight))
        return {"lda": Fraction(0), "dlda": Fraction(1), "wlda": own}.get(self.name)


LDA, BAYES, BEST_LINEAR = Method("lda"), Method("bayes"), Method("best_linear")


def method_name(text: str) -> str:
    """The method that a text such as "Best linear" or "wlda(weight=1/4)" starts with; empty if none."""
    name = re.sub(r"[ -]", "_", text.partition("(")[0].strip().lower())
    return name if name in METHODS else ""
