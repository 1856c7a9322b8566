"""Coefficients with their covariance, and the intervals and tests that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from derivations.errors import Refusal, UnknownName
from derivations.loss import Loss
from numerics.fitting import Fit
from numerics.inference import existence, regularity
from numerics.inference.bootstrap import bootstrap_covariance
from numerics.inference.covariance import LEVERAGE_POWERS, sandwich_covariance
from numerics.inference.linearisation import linearise
from numerics.inference.sample import INTERCEPT, NoInference, Sample
from numerics.inference.sandwich import sandwich

COVARIANCES = (*LEVERAGE_POWERS, "bootstrap")
# A standard error below this share of the margins' size is the rounding error of an exact fit.
EXACT_FIT = 1e-9


class Term(NamedTuple):
    name: str
    coef: float
    se: float
    z: float
    p_value: float
    lower: float
    upper: float


class WaldTest(NamedTuple):
    """The χ² statistic, its degrees of freedom and its p-value."""

    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True)
class Estimates:
    """`centred` is the covariance of the slopes and the decision value at `centre`, which comes first."""

    names: tuple[str, ...]
    beta: np.ndarray
    centre: np.ndarray
    centred: np.ndarray
    clusters: int | None = None
    left_out: int = 0

    @cached_property
    def covariance(self) -> np.ndarray:
        shift = np.eye(len(self.beta))
        shift[0, 1:] = -self.centre
        return sandwich(shift, self.centred)

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())

    def intervals(self, alpha: float) -> np.ndarray:
        return self.beta[:, None] + np.outer(self.standard_errors, [1, -1]) * ndtri(checked_alpha(alpha) / 2)

    def terms(self, alpha: float) -> tuple[Term, ...]:
        z = self.beta / self.standard_errors
        rows = np.column_stack(
            [self.beta, self.standard_errors, z, 2 * ndtr(-np.abs(z)), self.intervals(alpha)]
        )
        return tuple(Term(name, *row) for name, row in zip(self.names, rows.tolist(), strict=True))

    def decision_errors(self, x: np.ndarray) -> np.ndarray:
        """√(x̃′·covariance·x̃), from the centre so that a far origin costs no digits."""
        rows = np.column_stack([np.ones(len(x)), x - self.centre])
        return np.sqrt(np.maximum(np.einsum("nj,nj->n", rows @ self.centred, rows), 0))

    def wald_test(self, terms: Sequence[str | int], values: np.ndarray) -> WaldTest:
        chosen = [self.position(term) for term in terms]
        if not chosen or len(set(chosen)) < len(chosen) or values.size not in (1, len(chosen)):
            raise Refusal("Name each term to test once, and give one value for all or one for each.")
        errors = self.standard_errors[chosen]
        sizes, axes = np.linalg.eigh(self.covariance[np.ix_(chosen, chosen)] / np.outer(errors, errors))
        if sizes[0] <= existence.SINGULAR * sizes[-1]:
            raise NoInference(
                f"The covariance of these {len(chosen)} terms is singular, as with fewer clusters or "
                "observations than terms. Test fewer at once."
            )
        statistic = float((((self.beta[chosen] - values.ravel()) / errors @ axes) ** 2 / sizes).sum())
        return WaldTest(statistic, len(chosen), float(chdtrc(len(chosen), statistic)))

    def position(self, term: str | int) -> int:
        if isinstance(term, int | np.integer) and 0 <= term < len(self.names):
            return int(term)
        if term not in self.names:
            raise UnknownName(f"There is no term {term!r}; term 0 is the intercept.", str(term), self.names)
        return self.names.index(term)


def checked_alpha(alpha: float) -> float:
    if not 0 < alpha < 1:
        raise Refusal(f"alpha must be strictly between 0 and 1, such as 0.05 for 95% intervals; not {alpha}.")
    return alpha


def estimate(
    loss: Loss,
    sample: Sample,
    fit: Fit,
    ridge: float = 0.0,
    kind: str = "auto",
    resamples: int = 0,
    seed: Any = 0,
) -> Estimates:
    """Raises NoInference where the numbers would mean nothing."""
    existence.require_usable_columns(sample, ridge)
    clusters = None if sample.clusters is None else int(sample.clusters.max()) + 1
    if clusters == 1:
        raise NoInference(
            "There is only one cluster, so nothing shows how clusters vary. Choose a finer column."
        )
    found, left_out = linearise(loss, sample, fit.beta, ridge), 0
    existence.require_unique_minimiser(loss, fit, found, ridge)
    if kind == "auto":
        regularity.require_signal(loss, found, ridge)
        regularity.require_light_tails(loss, found)
    if kind == "bootstrap":
        covariance, left_out = bootstrap_covariance(loss, sample, ridge, resamples, seed)
    else:
        covariance = sandwich_covariance(found, kind)
    # A penalty makes a slope, and its error, as small as it likes.
    least = EXACT_FIT * np.abs(found.margin).max() if ridge == 0 else 0
    if (exact := np.flatnonzero(~(covariance.diagonal() > least**2))).size:
        raise NoInference(
            f"The data show no variation in the coefficient of {sample.listed(exact[exact > 0] - 1)}: "
            "the fit is exact there. Leave out any column that restates the label."
        )
    design = sample.design
    if kind == "auto":
        slopes, errors = design.standardised(fit.beta)[1:], np.sqrt(covariance.diagonal()[1:])
        regularity.require_no_ties_near_kink(loss, found, slopes, errors)
    units = np.append(1, design.scale)
    centred = covariance / np.outer(units, units)
    return Estimates((INTERCEPT, *sample.names), fit.beta, design.centre, centred, clusters, left_out)
