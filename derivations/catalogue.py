"""The named losses. Each is one expression in the margin s; all else is derived from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Definition:
    """A loss as text, with the interval of each parameter. `example` is what the test battery binds."""

    expression: str
    parameters: Mapping[str, str] = field(default_factory=dict, hash=False)
    example: Mapping[str, str] = field(default_factory=dict, hash=False)


CATALOGUE = {
    "logistic": Definition("log(1 + exp(-s))"),
    "hinge": Definition("Max(0, 1 - s)"),
    "exponential": Definition("exp(-s)"),
    "squared_hinge": Definition("Max(0, 1 - s)^2"),
    "cubed_hinge": Definition("Max(0, 1 - s)^3"),
    "huberized_hinge": Definition(
        "Piecewise((2*(k - 1)*s + 1 - k^2, s < k), ((1 - s)^2, s < 1), (0, True))",
        {"k": "(-inf, 1)"},
        example={"k": "0"},
    ),
    "squared": Definition("(1 - s)^2"),
    "lum": Definition(
        "Piecewise((1 - s, s < c/(1 + c)), ((a/((1 + c)*s - c + a))^a/(1 + c), True))",
        {"a": "(0, inf)", "c": "[0, inf)"},
        example={"a": "2", "c": "1/2"},
    ),
    "dwd": Definition("lum(q, q)", {"q": "(0, inf)"}, example={"q": "1"}),
    "modified_huber": Definition("huberized_hinge(k=-1)"),
    "smoothed_hinge": Definition("huberized_hinge(k=1 - g)/(2*g)", {"g": "(0, inf)"}, example={"g": "1/2"}),
    "probit": Definition("-log(Phi(s))"),
    "pinball": Definition("Max(1 - s, tau*(s - 1))", {"tau": "[0, inf)"}, example={"tau": "1/2"}),
}

ALIASES = {"svm": "hinge", "boosting": "exponential", "smooth_svm": "squared_hinge", "log_loss": "logistic"}


def named_loss(name: str, definitions: Mapping[str, Definition]) -> tuple[str, Definition] | None:
    """Its proper name and its definition. The user's `definitions` come before the catalogue's."""
    if name in definitions:
        return name, definitions[name]
    known = ALIASES.get(name.lower(), name.lower())
    return (known, CATALOGUE[known]) if known in CATALOGUE else None


def examples() -> list[str]:
    """Every entry as text for `Loss`, with its example parameters."""
    return [
        f"{name}({', '.join(f'{k}={v}' for k, v in entry.example.items())})" if entry.parameters else name
        for name, entry in CATALOGUE.items()
    ]
