"""When no standard error means anything: each cause, its columns and the way out."""

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Fit, Status
from numerics.fitting.floats import bottom
from numerics.fitting.separation import find_separation
from numerics.inference.curvature import corners
from numerics.inference.design import gram
from numerics.inference.linearisation import Linearisation
from numerics.inference.sample import NoInference, Sample

# A covariance matrix of more terms takes minutes, and gigabytes.
MAX_TERMS = 2000
# Inverting a matrix with a smaller relative eigenvalue leaves under four digits.
SINGULAR = 1e-12
# A column with a smaller part in a null direction is there by rounding.
INVOLVED = 1e-4
NO_SLOPE = 1e-7
# Margins pile up when those on a kink give this share of the curvature, or when there are so many that
# the score's noise, √(points with a slope), cannot move the fit off them.
PILED_SHARE, STICKY = 0.9, 0.5

PENALISE = "add a penalty (--ridge 0.01, or ridge=0.01)"
BALANCE = "Balance the classes (--class-weight balanced, or class_weight='balanced')"
SMOOTH = "a smooth loss, such as logistic or squared_hinge"


def require_usable_columns(sample: Sample, ridge: float) -> None:
    p = sample.x.shape[1]
    if ridge == 0 and sample.n <= p + 1:
        raise NoInference(
            f"There are {p} predictors and an intercept for only {sample.n} observations, so the data do not "
            f"determine the coefficients. Choose fewer columns, or {PENALISE}."
        )
    if p >= MAX_TERMS:
        raise NoInference(f"Standard errors are given for at most {MAX_TERMS:,} terms. Choose fewer columns.")
    if (constant := sample.design.constant).any():
        raise NoInference(
            f"A constant column cannot be told from the intercept: "
            f"{sample.listed(np.flatnonzero(constant))}. Leave it out."
        )


def require_unique_minimiser(loss: Loss, fit: Fit, found: Linearisation, ridge: float) -> None:
    """The fit itself usually shows that all is well; the slow diagnoses run only when it does not."""
    # tr(H)·tr(H⁻¹) bounds the condition number, and spares most fits the eigenvalues.
    firm = np.trace(found.hessian) * np.square(found.whitening).sum() < 1 / SINGULAR
    sample, flat = found.sample, None if firm else _null_columns(found.hessian)
    if ridge == 0 and (fit.status != Status.OPTIMAL or flat is not None or not _overlap_shown(loss, found)):
        _require_independent_columns(sample)
        if bottom(loss) is not None:
            _require_overlap(sample)
    if fit.status != Status.OPTIMAL:
        raise NoInference(fit.status.explanation)
    if corners(loss):
        _require_slope(sample, fit.beta)
        _require_no_pile(found)
    if flat is not None:
        raise NoInference(
            f"The objective is flat along {sample.listed(flat)}: no observation near the boundary fixes that "
            f"coefficient, so it is not unique. Leave it out, use logistic loss, or {PENALISE}."
        )


def _null_columns(matrix: np.ndarray) -> np.ndarray | None:
    """The predictors in the null space of a Gram matrix of the terms; None if it has none."""
    values, axes = np.linalg.eigh(matrix)
    null = values <= SINGULAR * values[-1]
    return np.flatnonzero(np.linalg.norm(axes[1:, null], axis=1) > INVOLVED) if null.any() else None


def _require_independent_columns(sample: Sample) -> None:
    if (columns := _null_columns(gram(sample.design.terms, sample.repeats))) is not None:
        raise NoInference(
            f"The columns {sample.listed(columns)} are collinear, so their coefficients are not unique. "
            f"Leave one of them out, or {PENALISE}."
        )


def _overlap_shown(loss: Loss, found: Linearisation) -> bool:
    """With aᵢ ≥ 0, g = Σaᵢyᵢzᵢ and M = Σaᵢ²zᵢzᵢ′, a separating direction would make g′M⁻¹g at least 1."""
    if bottom(loss) in (None, np.inf):
        # The engine shows it for a loss that always falls, and it does not matter for one that rises again.
        return True
    sample, terms = found.sample, found.sample.design.terms
    pulls = np.where(found.on_kink, 0, np.abs(found.scores) * sample.repeats)
    if found.on_kink.any():
        # The multipliers of the points on a kink balance the rest.
        signed = terms[:, found.on_kink] * sample.y[found.on_kink]
        pulls[found.on_kink] = np.maximum(np.linalg.lstsq(signed, -terms @ (pulls * sample.y))[0], 0)
    balance, moments = terms @ (pulls * sample.y), gram(terms, pulls**2)
    return _null_columns(moments) is None and balance @ np.linalg.solve(moments, balance) < 0.5


def _require_overlap(sample: Sample) -> None:
    if separation := find_separation(sample.x, sample.y):
        kind = "Complete" if separation.complete else "Quasi-complete"
        ties = "" if separation.complete else " but for observations on the boundary"
        raise NoInference(
            f"{kind} separation: a hyperplane in {sample.listed(separation.columns)} separates the "
            f"classes{ties}, so no single finite estimate exists. Leave out such columns, or {PENALISE}."
        )


def _require_slope(sample: Sample, beta: np.ndarray) -> None:
    point = sample.design.standardised(beta)
    if np.abs(point[1:]).max() <= NO_SLOPE * abs(point[0]):
        raise NoInference(
            "The fit is the constant rule, which always predicts one class: every slope is 0 and no sandwich "
            f"exists. {BALANCE}, or use {SMOOTH}."
        )


def _require_no_pile(found: Linearisation) -> None:
    sample, here = found.sample, found.on_kink
    count, terms = sample.repeats[here].sum(), len(found.hessian)
    if count <= terms:
        return
    curvatures = found.curvatures * sample.repeats
    crowded = curvatures[here].sum() > PILED_SHARE * curvatures.sum()
    if crowded or count / terms - 1 > STICKY * np.sqrt(sample.repeats[found.scores != 0].sum()):
        tied = [j for j, column in enumerate(sample.x[here].T) if 2 * len(np.unique(column)) <= count]
        cause = f", as the few values of {sample.listed(tied)} allow" if tied else ""
        raise NoInference(
            f"The margins of {count:,.0f} of {sample.n:,} observations pile up on the loss's kink{cause}. "
            f"The estimate then sticks to one value, and no sandwich exists. Use {SMOOTH}."
        )
