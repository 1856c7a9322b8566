"""A classifier fitted to a file's data, with the tests that were asked for."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from derivations.errors import UnknownName
from numerics.inference.classifier import ConstantRuleWarning, MarginClassifier
from numerics.inference.elimination import Elimination
from numerics.inference.estimates import WaldTest
from numerics.inference.summary import Summary
from verify.commands.fit.model import ModelData
from verify.commands.fit.sheet import folded


@dataclass(frozen=True)
class Analysis:
    """After elimination, `classifier`, `summary` and `tests` are of the columns that were kept."""

    data: ModelData
    classifier: MarginClassifier
    summary: Summary
    tests: dict[str, WaldTest]
    elimination: Elimination | None


def analyse(
    classifier: MarginClassifier, data: ModelData, alpha: float, eliminate: bool, tests: Sequence[str]
) -> Analysis:
    rows = {"sample_weight": data.weights, "counts": data.counts, "clusters": data.clusters}
    elimination = classifier.backward_eliminate(data.x, data.y, alpha, None, **rows) if eliminate else None
    # The summary names the constant rule, in a note or a refusal.
    with warnings.catch_warnings(action="ignore", category=ConstantRuleWarning):
        fitted = elimination.classifier if elimination else classifier.fit(data.x, data.y, **rows)
    summary = fitted.summary(alpha)
    known = [*fitted.terms_, *fitted.reference_levels_]
    return Analysis(
        data, fitted, summary, {text: fitted.wald_test(_terms(text, known)) for text in tests}, elimination
    )


def _terms(text: str, known: list[str]) -> list[str]:
    """A factor's name stands for all its indicators."""
    loosely = {folded(name): name for name in known}
    names = [text] if folded(text) in loosely else [name.strip() for name in text.split(",")]
    for name in names:
        if folded(name) not in loosely:
            raise UnknownName(f"--test: the fitted model has no term {name!r}.", name, known)
    return list(dict.fromkeys(name if name in known else loosely[folded(name)] for name in names))
