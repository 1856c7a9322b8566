"""Backward elimination: drop the predictor whose Wald test is least significant, refit, and repeat."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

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


def eliminate(
    fit_to: Callable[[list[int]], "MarginClassifier"], groups: Mapping[str, Sequence[int]], alpha: float
) -> Elimination:
    """Each group of columns is tested, and dropped, as one."""

    def fitted(names: Sequence[str]) -> tuple[Any, list[int], dict[str, WaldTest]]:
        columns = sorted(j for name in names for j in groups[name])
        model, terms = fit_to(columns), {j: term for term, j in enumerate(columns, start=1)}
        return model, columns, {name: model.wald_test([terms[j] for j in groups[name]]) for name in names}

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
