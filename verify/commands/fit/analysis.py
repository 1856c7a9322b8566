"""A classifier fitted to a file's data, with the tests that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas

from derivations.errors import UnknownName
from numerics.inference.classifier import MarginClassifier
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
    x = pandas.DataFrame(data.x, columns=list(data.names), copy=False)
    rows = {"sample_weight": data.weights, "counts": data.counts, "clusters": data.clusters}
    elimination = classifier.backward_eliminate(x, data.y, alpha, data.groups, **rows) if eliminate else None
    fitted = elimination.classifier if elimination else classifier.fit(x, data.y, **rows)
    summary = fitted.summary(alpha)
    present = {term.name: [term.name] for term in summary.terms}
    known = present | {name: terms for name, terms in data.groups.items() if terms[0] in present}
    return Analysis(
        data, fitted, summary, {text: fitted.wald_test(_terms(text, known)) for text in tests}, elimination
    )


def _terms(text: str, known: dict[str, list[str]]) -> list[str]:
    """A factor's name stands for all its indicators."""
    loosely = {folded(name): terms for name, terms in known.items()}
    names = [text] if folded(text) in loosely else [name.strip() for name in text.split(",")]
    for name in names:
        if folded(name) not in loosely:
            raise UnknownName(f"--test: the fitted model has no term {name!r}.", name, known)
    return list(dict.fromkeys(term for name in names for term in known.get(name) or loosely[folded(name)]))
