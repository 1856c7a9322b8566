"""When no standard error means anything: each cause, its columns and the way out."""

from collections.abc import Iterable

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Fit, Status
from numerics.fitting.floats import bottom
from numerics.fitting.separation import find_separation
from numerics.inference.curvature import is_irregular
from numerics.inference.design import FIRST_ROWS, gram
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
SLIGHT_PENALTY = "In their units the penalty is lost to rounding. Standardise them, or leave one out."
BALANCE = "Balance the classes (--class-weight balanced, or class_weight='balanced')"
SMOOTH = "a smooth loss, such as logistic or squared_hinge"
ALWAYS_ONE_CLASS = "The fit is the constant rule, which always predicts one class: every slope is 0"
CONSTANT_RULE = f"{ALWAYS_ONE_CLASS}. {BALANCE}, or use {SMOOTH}."
FIRM_CONSTANT_RULE = f"{ALWAYS_ONE_CLASS}, and has no standard error. {BALANCE}, or use {SMOOTH}."


def require_usable_columns(sample: Sample, ridge: float) -> None:
    p = sample.x.shape[1]
    if ridge == 0 and sample.n <= p + 1:
        raise NoInference(
            f"There are {p} predictors and an intercept for only {sample.n} observations, so the data do not "
            f"determine the coefficients. Choose fewer columns. A strong penalty can also give intervals."
        )
    if p >= MAX_TERMS:
        raise NoInference(f"Standard errors are given for at most {MAX_TERMS:,} terms. Choose fewer columns.")
    if (constant := sample.design.constant).any():
        raise NoInference(
            f"A constant column cannot be told from the intercept: "
            f"{sample.listed(np.flatnonzero(constant))}. Leave it out."
        )


def require_minimiser(loss: Loss, fit: Fit, found: Linearisation, ridge: float) -> None:
    """The fit itself usually shows that all is well; the slow diagnoses run only when it does not."""
    sample, optimal = found.sample, fit.status == Status.OPTIMAL
    if ridge and _flat_columns(found) is not None:
        _require_independent_columns(sample, SLIGHT_PENALTY)
    if ridge == 0 and not (optimal and _flat_columns(found) is None and _overlap_shown(loss, found)):
        _require_independent_columns(sample, f"Leave one of them out, or {PENALISE}.")
        if bottom(loss) is not None:
            _require_overlap(sample)
    if not optimal:
        raise NoInference(fit.status.explanation)


def require_curvature(loss: Loss, found: Linearisation, beta: np.ndarray) -> None:
    """What a sandwich needs, beyond a minimiser."""
    if is_irregular(loss) and is_constant_rule(found.sample.x, beta):
        raise NoInference(FIRM_CONSTANT_RULE)
    if pile := pile_up(found):
        raise NoInference(f"{pile} No sandwich exists there. Use the default covariance, or {SMOOTH}.")
    if (flat := _flat_columns(found)) is not None:
        raise NoInference(
            f"The objective is flat along {found.sample.listed(flat)}: no observation near the boundary "
            f"fixes that coefficient, so it is not unique. Leave it out, use logistic loss, or {PENALISE}."
        )


def _flat_columns(found: Linearisation) -> np.ndarray | None:
    # tr(H)·tr(H⁻¹) bounds the condition number, and spares most fits the eigenvalues.
    firm = found.hessian.trace() * found.inverse.trace() < 1 / SINGULAR
    return None if firm else _null_columns(found.hessian)


def _null_columns(matrix: np.ndarray) -> np.ndarray | None:
    """The predictors in the null space of a Gram matrix of the terms; None if it has none."""
    values, axes = np.linalg.eigh(matrix)
    null = values <= SINGULAR * values[-1]
    return np.flatnonzero(np.linalg.norm(axes[1:, null], axis=1) > INVOLVED) if null.any() else None


def _require_independent_columns(sample: Sample, advice: str) -> None:
    if (columns := _null_columns(gram(sample.design.terms, sample.repeats))) is not None:
        raise NoInference(
            f"The columns {sample.listed(columns)} are collinear, so their coefficients are not unique. "
            + advice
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
        if not separation.complete:
            _require_both_classes_in_each_level(sample)
        kind = "Complete" if separation.complete else "Quasi-complete"
        ties = "" if separation.complete else " but for observations on the boundary"
        raise NoInference(
            f"{kind} separation: a hyperplane in {sample.listed(separation.columns)} separates the "
            f"classes{ties}, so no single finite estimate exists. Leave out such columns, or {PENALISE}."
            + _row_number_hint(sample, separation.columns)
        )


def _row_number_hint(sample: Sample, columns: Iterable[int]) -> str:
    """Row numbers separate the classes of any table that was once sorted by its label."""
    whole = (j for j in columns if (sample.x[:, j] % 1 == 0).all())
    if distinct := [j for j in whole if len(np.unique(sample.x[:, j])) == len(sample.x)]:
        return f" The whole numbers in {sample.listed(distinct)} never repeat: they may only label the rows."
    return ""


def _require_both_classes_in_each_level(sample: Sample) -> None:
    """A reference level has no column of its own, so a search of the columns would blame all the others."""
    for name, level, rows in sample.encoding.level_rows(sample.x):
        if rows.any() and np.ptp(sample.y[rows]) == 0:
            count = round(sample.repeats[rows].sum())
            size = "only one row" if count == 1 else f"{count:,} rows, all of one class"
            raise NoInference(
                f"Quasi-complete separation: the level {level!r} of {name!r} has {size}, so no single finite "
                f"estimate exists. Correct or merge that level, leave out its rows, or {PENALISE}."
            )


def is_constant_rule(x: np.ndarray, beta: np.ndarray) -> bool:
    return all(np.ptp(rows @ beta[1:]) <= NO_SLOPE * abs(beta[0]) for rows in (x[:FIRST_ROWS], x))


def irregularity(found: Linearisation, beta: np.ndarray) -> str:
    """What a reader of resampled intervals must know about the fit; often nothing."""
    if is_constant_rule(found.sample.x, beta):
        return f"{CONSTANT_RULE} The intervals come from resamples, of which some have a slope."
    return pile_up(found)


def pile_up(found: Linearisation) -> str:
    """In words; empty if margins do not pile up on a kink."""
    sample, here = found.sample, found.on_kink
    count, terms = sample.repeats[here].sum(), len(found.hessian)
    if count <= terms:
        return ""
    curvatures = found.curvatures * sample.repeats
    crowded = curvatures[here].sum() > PILED_SHARE * curvatures.sum()
    if crowded or count / terms - 1 > STICKY * np.sqrt(sample.repeats[found.scores != 0].sum()):
        tied = [j for j, column in enumerate(sample.x[here].T) if 2 * len(np.unique(column)) <= count]
        cause = f", as the few values of {sample.listed(tied)} allow" if tied else ""
        return (
            f"The margins of {count:,.0f} of {sample.n:,} observations pile up on the loss's kink{cause}. "
            "The estimate then sticks to a few values, and a slope of 0 does not mean no effect."
        )
    return ""
