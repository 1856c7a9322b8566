"""What `simulate` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from derivations.loss import Loss
from derivations.method import Method
from derivations.population import Population
from numerics.simulation.audit import Tally
from numerics.simulation.prediction import Prediction

if TYPE_CHECKING:
    import pandas

# The rows that a notebook shows of a larger study.
MAX_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Result:
    """One rule at one population, penalty and n. `covariance` is n·Cov(β̂); index 0 is the intercept.

    `mean_excess_error` is over the Bayes error, and None where that is unknown. A method ignores `ridge`.
    """

    rule: Loss | Method
    population: Population
    ridge: float
    n: int
    replicates: int
    mean_beta: np.ndarray
    mean_beta_se: np.ndarray
    covariance: np.ndarray
    covariance_se: np.ndarray
    mean_error: float
    mean_error_se: float
    bayes_error: float | None
    tally: Tally
    theory: Prediction

    @property
    def mean_excess_error(self) -> float | None:
        return None if self.bayes_error is None else self.mean_error - self.bayes_error

    @property
    def mean_excess_error_se(self) -> float | None:
        return None if self.bayes_error is None else self.mean_error_se

    @property
    def separable(self) -> int:
        return self.tally.separable

    def __repr__(self) -> str:
        error = f"{self.mean_error:.5f} ± {self.mean_error_se:.5f}"
        return f"Result({self.rule}, n={self.n}, replicates={self.replicates}, mean_error={error})"


@dataclass(frozen=True, eq=False)
class Difference:
    """Two rules on the same samples: the mean of error(first) − error(second), and its paired standard error.

    `ratio` is the second's mean excess error over the first's: the first's efficiency relative to the second.
    """

    first: Result
    second: Result
    mean: float
    se: float
    ratio: float | None
    ratio_se: float | None


@dataclass(frozen=True, eq=False)
class Study:
    """A sequence of results, by population, then penalty, then n, then rule.

    A study of one result also answers for it, as in `study.mean_beta`.
    """

    results: tuple[Result, ...]
    differences: tuple[Difference, ...]

    def __getitem__(self, index: int) -> Result:
        return self.results[index]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getattr__(self, name: str) -> Any:
        results = vars(self).get("results", ())
        if len(results) != 1:
            raise AttributeError(f"This study has {len(results)} results. Choose one, as in study[0].{name}.")
        return getattr(results[0], name)

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each result. `population` counts the study's populations from 0.

        Examples
        --------
        >>> study = simulate("lda", Population.canonical(2), n=[50, 100], replicates=20)
        >>> study.to_frame()["n"].tolist()
        [50, 100]
        """
        import pandas

        populations = list(dict.fromkeys(result.population for result in self))
        names = "bayes_error ridge n replicates mean_error mean_error_se mean_excess_error separable"
        rows = [
            {"rule": str(result.rule), "population": populations.index(result.population)}
            | {name: getattr(result, name) for name in names.split()}
            | {"theory_excess_error": result.theory.mean_excess_error(result.n)}
            | {
                f"{name}_{j}": value
                for name in ("mean_beta", "mean_beta_se")
                for j, value in enumerate(getattr(result, name))
            }
            for result in self
        ]
        return pandas.DataFrame(rows).astype({"mean_excess_error": float, "theory_excess_error": float})

    def __repr__(self) -> str:
        return self._overview().to_string(max_rows=MAX_SHOWN, float_format="{:.5g}".format)

    def _repr_html_(self) -> str:
        return self._overview().to_html(max_rows=MAX_SHOWN, float_format="{:.5g}".format, border=0)

    def _overview(self) -> "pandas.DataFrame":
        frame = self.to_frame().loc[:, :"theory_excess_error"]  # type: ignore[misc]
        return frame.drop(columns=[name for name in ("population", "ridge") if not frame[name].any()])

    @property
    def conflict(self) -> str:
        """Why the fits cannot be trusted, which is a fault of ours; empty when they can."""
        return sum((result.tally for result in self.results), Tally()).conflict
