"""A study's replicates, as the source of a figure's values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from derivations.errors import Refusal, Undefined
from derivations.syntax import parse
from verify.checks.figure import Plotted
from verify.checks.study.design import Unbound
from verify.checks.study.evaluation import Evaluator
from verify.checks.study.quantities import Quantities
from verify.checks.study.resampling import estimate, jackknife
from verify.language.sweeps import Values


@contextmanager
def _with_every_value() -> Iterator[None]:
    try:
        yield
    except Unbound as unbound:
        raise Refusal(f"It needs a value of {unbound.axis}. Give it in a panel's setting.") from None


class PlottedStudy(Plotted):
    def __init__(self, quantities: Quantities, define: Mapping[str, str]) -> None:
        self.evaluator, self.base = Evaluator(quantities, jackknife, define), quantities.design.base

    @_with_every_value()
    def along(self, x: str, y: str, place: Values, each: bool) -> Sequence[Values]:
        return list(map(dict, self.evaluator.along(parse(x), parse(y), self.base | place, each)))

    @_with_every_value()
    def samples(self, expression: str, place: Values) -> np.ndarray:
        if not np.ndim(values := self.evaluator.value(parse(expression), self.base | place, True)):
            raise Refusal(f"Its style draws a value of single samples, such as excess; not {expression}.")
        return values

    @_with_every_value()
    def estimates(self, expression: str, places: Sequence[Values]) -> list[tuple[float, float]]:
        found, failures = [], []
        for place in places:
            try:
                found.append(estimate(self.evaluator.value(parse(expression), self.base | place)))
            except Undefined as failure:
                found.append((np.nan, 0.0))
                failures.append(failure)
        if len(failures) == len(places):
            raise failures[0]
        return found
