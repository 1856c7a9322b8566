"""Coefficients with their covariance, and the intervals and tests that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from derivations.errors import Refusal, UnknownName
from derivations.loss import Loss
from numerics.fitting import Fit
from numerics.inference import existence
from numerics.inference.bootstrap import resampled_fits
from numerics.inference.covariance import LEVERAGE_POWERS, TINY, sandwich_covariance
from numerics.inference.curvature import corners, is_irregular
from numerics.inference.default import Spread, corrected_bootstrap, corrected_sandwich
from numerics.inference.joint import JointLaw
from numerics.inference.linearisation import Linearisation, linearise
from numerics.inference.penalised import require_regular_penalty
from numerics.inference.sample import INTERCEPT, NoInference, Sample
from numerics.inference.sandwich import sandwich
from numerics.inference.tails import as_chi_squared, half_widths

COVARIANCES = ("auto", *LEVERAGE_POWERS, "bootstrap")
RESAMPLES = {"auto": 199, "bootstrap": 999}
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


class Provenance(NamedTuple):
    """How a covariance was found. `resamples` were used, and `left_out` had no estimate."""

    kind: str
    has_corner: bool
    clusters: int
    resamples: int
    left_out: int
    irregularity: str


@dataclass(frozen=True)
class Estimates:
    """`centred` is the covariance of the slopes and the decision value at `centre`, which comes first.

    Intervals and tests are about `beta` − `bias`. `joint` is for the same coefficients times `units`.
    """

    names: tuple[str, ...]
    beta: np.ndarray
    bias: np.ndarray
    centre: np.ndarray
    centred: np.ndarray
    units: np.ndarray
    joint: JointLaw | None
    centred_freedom: np.ndarray | None
    provenance: Provenance

    @property
    def corrected(self) -> np.ndarray:
        return self.beta - self.bias

    @cached_property
    def covariance(self) -> np.ndarray:
        return sandwich(self._about_centre(np.eye(len(self.beta))), self.centred)

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())

    @cached_property
    def freedom(self) -> np.ndarray:
        """Each term's degrees of freedom. They are infinite where its tails are normal."""
        return self._freedom(self._about_centre(np.eye(len(self.beta))))

    def _freedom(self, rows: np.ndarray) -> np.ndarray:
        """A contrast takes the harmonic mean of its terms', weighted by their variances."""
        if self.centred_freedom is None:
            return np.full(len(rows), np.inf)
        parts = np.square(_unit_rows(rows * np.sqrt(self.centred.diagonal())))
        return parts.sum(axis=1) / (parts @ (1 / self.centred_freedom))

    def _about_centre(self, contrasts: np.ndarray) -> np.ndarray:
        """The same contrasts, of the coefficients whose covariance is `centred`."""
        return contrasts - np.outer(contrasts[:, 0], np.append(0, self.centre))

    def intervals(self, alpha: float) -> np.ndarray:
        reach = self.standard_errors * half_widths(checked_alpha(alpha), self.freedom)
        return self.corrected[:, None] + np.outer(reach, [-1, 1])

    def terms(self, alpha: float) -> tuple[Term, ...]:
        ratios = self.corrected / self.standard_errors
        z = np.copysign(np.sqrt(as_chi_squared(ratios**2, 1, self.freedom)), ratios)
        rows = np.column_stack(
            [self.beta, self.standard_errors, z, 2 * ndtr(-np.abs(z)), self.intervals(alpha)]
        )
        return tuple(Term(name, *row) for name, row in zip(self.names, rows.tolist(), strict=True))

    def decision_errors(self, x: np.ndarray) -> np.ndarray:
        """√(x̃′·covariance·x̃ + (x̃′·bias)²), from the centre so that a far origin costs no digits."""
        rows = np.column_stack([np.ones(len(x)), x - self.centre])
        spread = np.sqrt(np.maximum(np.einsum("nj,nj->n", rows @ self.centred, rows), 0))
        return np.hypot(spread, self.bias[0] + x @ self.bias[1:])

    def wald_test(self, contrasts: np.ndarray, values: np.ndarray) -> WaldTest:
        """That contrasts·β = values, for a matrix with a column for each term."""
        count, terms = contrasts.shape
        if terms != len(self.beta) or not np.isfinite(contrasts).all():
            raise Refusal(
                f"A contrast needs a finite number for each of the {len(self.beta)} terms, intercept first."
            )
        rows = self._about_centre(contrasts)
        if not count or np.linalg.matrix_rank(_unit_rows(rows * np.sqrt(self.centred.diagonal()))) < count:
            raise Refusal("Name each term to test once. No contrast may be 0, or follow from the others.")
        if values.size not in (1, count) or not np.isfinite(values).all():
            raise Refusal("Give one finite value for all the terms or contrasts, or one for each.")
        # Each term is widened for its own clusters, which says nothing of a contrast between terms.
        mixes_terms = self.centred_freedom is not None and np.count_nonzero(contrasts) > 1
        law = self.joint if count > 1 or mixes_terms else None
        covariance = sandwich(rows / self.units, law.covariance) if law else sandwich(rows, self.centred)
        errors = np.sqrt(np.maximum(covariance.diagonal(), TINY))
        sizes, axes = np.linalg.eigh(covariance / np.outer(errors, errors))
        if sizes[0] <= existence.SINGULAR * sizes[-1] or (law and count > law.rank):
            raise NoInference(
                f"The covariance of these {count} terms is singular, as with fewer clusters, resamples or "
                "observations than terms. Test fewer at once."
            )
        differences = contrasts @ self.corrected - values.ravel()
        if law:
            statistic = law.statistic(rows / self.units, differences)
        else:
            plain = ((differences / errors @ axes) ** 2 / sizes).sum()
            statistic = float(as_chi_squared(plain, count, self._freedom(rows).min()))
        return WaldTest(statistic, count, float(chdtrc(count, statistic)))

    def position(self, term: str | int) -> int:
        if isinstance(term, int | np.integer) and 0 <= term < len(self.names):
            return int(term)
        if term not in self.names:
            raise UnknownName(f"There is no term {term!r}; term 0 is the intercept.", str(term), self.names)
        return self.names.index(term)


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), TINY)


def checked_alpha(alpha: float) -> float:
    if not 0 < alpha < 1:
        raise Refusal(f"alpha must be strictly between 0 and 1, such as 0.05 for 95% intervals; not {alpha}.")
    return alpha


def estimate(
    loss: Loss, sample: Sample, fit: Fit, ridge: float, kind: str, resamples: int | None, seed: Any
) -> Estimates:
    """Raises NoInference where the numbers would mean nothing."""
    existence.require_usable_columns(sample, ridge)
    if sample.cluster_count == 1:
        raise NoInference(
            "There is only one cluster, so nothing shows how clusters vary. Choose a finer column."
        )
    found, design = linearise(loss, sample, fit.beta, ridge), sample.design
    existence.require_minimiser(loss, fit, found, ridge)
    if kind == "auto" and ridge:
        require_regular_penalty(loss, found)
    resamples = resamples or RESAMPLES.get(kind, 0)
    spread = _spread(loss, found, fit.beta, ridge, kind, resamples, seed)
    # A penalty makes a slope, and its error, as small as it likes.
    least = EXACT_FIT * np.abs(found.margin).max() if ridge == 0 else 0
    if (exact := np.flatnonzero(~(spread.covariance.diagonal() > least**2))).size:
        raise NoInference(
            f"The data show no variation in the coefficient of {sample.listed(exact[exact > 0] - 1)}: "
            "the fit is exact there. Leave out any column that restates the label."
        )
    units, names = np.append(1, design.scale), (INTERCEPT, *sample.encoding.terms)
    centred, bias = spread.covariance / np.outer(units, units), design.to_original @ spread.bias
    method = Provenance(
        kind,
        bool(corners(loss)),
        sample.cluster_count,
        spread.resamples,
        resamples - spread.resamples if spread.resamples else 0,
        existence.irregularity(found, fit.beta) if spread.resamples else "",
    )
    estimates = Estimates(
        names, fit.beta, bias, design.centre, centred, units, spread.joint, spread.freedom, method
    )
    if not estimates.covariance[0, 0] > existence.SINGULAR * centred[0, 0]:
        column = int(np.argmax(design.centre**2 * centred.diagonal()[1:]))
        raise NoInference(
            f"A value of {sample.listed([column])} lies so far from the rest that the intercept's variance "
            "is lost to rounding. Correct that value, or transform the column."
        )
    return estimates


def _spread(
    loss: Loss, found: Linearisation, beta: np.ndarray, ridge: float, kind: str, resamples: int, seed: Any
) -> Spread:
    if kind == "auto" and is_irregular(loss):
        return corrected_bootstrap(loss, found, beta, ridge, resamples, seed)
    existence.require_curvature(loss, found, beta)
    if kind == "auto":
        return corrected_sandwich(loss, found, found.sample.design.standardised(beta))
    if kind == "bootstrap":
        fits = resampled_fits(loss, found.sample, ridge, resamples, seed)
        return Spread(np.cov(fits.T), np.zeros_like(beta), resamples=len(fits))
    return Spread(sandwich_covariance(found, kind), np.zeros_like(beta))
