"""Backward elimination: drop the predictor whose Wald test is least significant, refit, and repeat."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from derivations.errors import Refusal, UnknownName
from numerics.inference.encoding import Encoding
from numerics.inference.estimates import WaldTest
from numerics.inference.sample import NoInference

if TYPE_CHECKING:
    from numerics.inference.classifier import MarginClassifier


class Dropped(NamedTuple):
    name: str
    test: WaldTest


@dataclass(frozen=True)
class Elimination:
    """`classifier` is fitted to the columns `support` of X. `stopped` says why a step was not taken."""

    classifier: "MarginClassifier"
    kept: tuple[str, ...]
    support: tuple[int, ...]
    dropped: tuple[Dropped, ...]
    stopped: str = ""


def column_groups(encoding: Encoding, given: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    """The numbers of the columns that stay or go together, in order. Each other column is a group of one."""
    numbers = {term: j for j, (name, own) in enumerate(encoding.terms_of.items()) for term in (name, *own)}
    for term in (term for terms in given.values() for term in terms if term not in numbers):
        raise UnknownName(f"groups: there is no column {term!r}.", str(term), numbers)
    sets = {name: sorted({numbers[term] for term in terms}) for name, terms in given.items()}
    grouped = [j for columns in sets.values() for j in columns]
    alone = {name: [j] for j, name in enumerate(encoding.columns) if j not in grouped}
    if len(set(grouped)) < len(grouped) or alone.keys() & sets.keys():
        raise Refusal(
            "A column may be in one group only, and no group may take the name of a column outside it."
        )
    return dict(sorted((alone | sets).items(), key=lambda group: group[1]))


def eliminate(
    fit_to: Callable[[list[int]], "MarginClassifier"],
    column_names: Sequence[str],
    groups: Mapping[str, Sequence[int]],
    alpha: float,
) -> Elimination:
    """Each group of columns is tested, and dropped, as one."""

    def fitted(names: Sequence[str]) -> tuple[Any, list[int], dict[str, WaldTest]]:
        columns = sorted(j for name in names for j in groups[name])
        model = fit_to(columns)
        tests = {name: model.wald_test([column_names[j] for j in groups[name]]) for name in names}
        return model, columns, tests

    (model, columns, tests), dropped, stopped = fitted(list(groups)), [], ""
    while (test := tests[weakest := max(tests, key=lambda name: tests[name].p_value)]).p_value > alpha:
        if len(tests) == 1:
            stopped = f"{weakest} is not significant either, but it is the last predictor."
            break
        try:
            model, columns, tests = fitted([name for name in tests if name != weakest])
        except NoInference as refusal:
            stopped = f"{weakest} is not significant, but without it there is no inference. {refusal}"
            break
        dropped.append(Dropped(weakest, test))
    return Elimination(model, tuple(tests), tuple(columns), tuple(dropped), stopped)
