"""What one set of replicates says about a printed value or a statement."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from scipy.special import ndtr

from derivations.errors import BadExpression
from derivations.syntax import Node
from verify.checks.number.rounding import SCALES
from verify.checks.study.design import Names
from verify.checks.study.evaluation import Evaluator
from verify.checks.study.resampling import FAR_VALUES, estimate, score_error
from verify.checks.study.theory_only import truth_by_theory
from verify.checks.study.wording import rounded, with_error

# A printed value may lie this many standard errors, the source's and ours combined, from our estimate.
PRINTED_ERRORS = 3.0
# Short of the last stage, it is confirmed only this many of our own standard errors inside that line,
# and it is never rejected unless it lies this many outside.
CLEARLY_INSIDE, CLEARLY_OUTSIDE = 1.5, 3.0
# A comparison is settled at this many standard errors: a wrong call in 30,000 where the sides are equal.
STATEMENT_ERRORS = 4.0
# A standard error this many times the spread that quantiles show comes from a few wild replicates.
HEAVY_TAIL = 1.5
# The relative error of a spread that is read from the extreme quantiles of resamples.
QUANTILE_ERROR = 0.15
# The bias of |m| at m = 0 is 2.4 times what shifts of m show, and that of √|m| over 5 times.
UNSEEN_BIAS = 6.0


@dataclass(frozen=True)
class Evidence:
    """`supports`: the claim passes its test. `clear`: more replicates could hardly change that."""

    supports: bool
    clear: bool
    sentence: str
    value: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


def printed_evidence(
    printed: str, slack: float, jackknifed: np.ndarray, resampled: np.ndarray, source_replicates: int
) -> Evidence:
    """The source's standard error is ours, scaled to its replicates: nothing printed enters the reference."""
    value, own = estimate(jackknifed)
    count, target = len(jackknifed) - 1, Decimal(printed)
    source = own * math.sqrt(count / source_replicates)
    if not (0 < own < math.inf and np.isfinite(resampled).all()):
        return Evidence(False, False, "The quantity is undefined, or is the same in every replicate.")
    # The standard error is an estimate too: it is the root of a mean of these squares.
    squares = (jackknifed[1:] - jackknifed[1:].mean()) ** 2
    relative_error = float(squares.std() / squares.mean()) / (2 * math.sqrt(count))
    low, middle, high = np.quantile(resampled[1:], ndtr([-1, 0, 1])).tolist()
    lowest, highest = np.quantile(resampled[1:], ndtr([-PRINTED_ERRORS, PRINTED_ERRORS])).tolist()
    below, above = (middle - lowest) / PRINTED_ERRORS, (highest - middle) / PRINTED_ERRORS
    heavy = source > HEAVY_TAIL * min(below, above, (high - low) / 2) > 0
    if heavy:
        value, relative_error = middle, QUANTILE_ERROR
        source = above if target > middle else below
        own = source * math.sqrt(source_replicates / count)
    combined = math.hypot(source, own)
    rounding = 10.0 ** int(target.as_tuple().exponent) / 2
    z = (float(target) - value) / combined
    beyond = abs(z) - (rounding + slack) / combined - PRINTED_ERRORS
    noise = math.hypot(own / combined, PRINTED_ERRORS * relative_error)
    sentence = (
        f"Our {count:,} replicates give {with_error(value, own)}. The source's {source_replicates:,} have a "
        f"standard error of {rounded(source, source)}, so {printed} is {abs(z):.1f} combined standard errors "
        f"{'above' if z > 0 else 'below'} it; {PRINTED_ERRORS:g} are allowed."
    )
    if heavy:
        sentence += (
            " The tails are too heavy for a z-test, so the centre is the median of resampled studies of the "
            "source's size, and the spread is theirs on the printed value's side."
        )
    # The source's fewer replicates give a function of means another bias than ours.
    bias = 0.0 if heavy else UNSEEN_BIAS * abs(resampled[1:].mean() - value) / combined
    clear = beyond < -CLEARLY_INSIDE * noise or beyond > CLEARLY_OUTSIDE * noise + bias
    reach = PRINTED_ERRORS * combined
    powers = [k for k in SCALES if abs(float(target) - value * 10**k) < reach * 10**k + rounding]
    if beyond > 0 and powers and reach < abs(value):
        clear, sentence = False, f"{sentence} It is about 10^{powers[0]} times ours. Write its scale with it."
    details = {"se": own, "source_se": source, "z": z, "heavy_tailed": heavy}
    return Evidence(beyond <= 0, clear, sentence, rounded(value, own), details)


def strength(evaluator: Evaluator, node: Node, scope: Names, tolerance: float | None) -> tuple[float, str]:
    """The standard errors by which a condition holds (negative if it fails), and the deciding comparison."""
    if node.kind == "logic":
        parts = [strength(evaluator, child, scope, tolerance) for child in node.children]
        if node.label == "not":
            return -parts[0][0], parts[0][1]
        return min(parts) if node.label == "and" else max(parts)
    if node.label == "consistent":
        return math.inf if evaluator.value(node, scope) else -math.inf, f"{node} comes from the theory"
    if node.kind != "compare" or node.label == "!=":
        raise BadExpression(f"Expected a comparison such as mean(excess(lda)) < 0.01, not {node}.")
    left, right = (evaluator.value(side, scope) for side in node.children)
    with np.errstate(all="ignore"):
        difference, se = estimate(left - right)
    sides = " against ".join(with_error(*estimate(side)) for side in (left, right))
    words = f"{node} is {sides}"
    if np.ndim(left) and np.ndim(right):
        words += f", a paired difference of {with_error(difference, se)}"
    if node.label == "==":
        if tolerance is None:
            raise BadExpression("A simulation cannot show exact equality. Give the claim a tolerance.")
        words = f"{words}, with a tolerance of {tolerance:g}"
    margin = float(_margin(node, difference, tolerance))
    if np.ndim(left) == np.ndim(right) == 0 and not math.isnan(margin):
        truth = truth_by_theory(evaluator, node, scope, tolerance, margin, max(abs(left), abs(right)))
        return {True: math.inf, False: -math.inf, None: 0.0}[truth], words
    # Replicates that all agree, as on a rare event, say nothing of their own error.
    if not 0 < se < math.inf:
        return 0.0, words
    if abs(margin) >= STATEMENT_ERRORS * se:
        margin = _sure_margin(evaluator.doubting, node, scope, tolerance, margin)
    return margin / score_error(left - right, STATEMENT_ERRORS), words


def _margin(node: Node, difference: Any, tolerance: float | None) -> Any:
    """Positive where the comparison holds."""
    if node.label == "==":
        return tolerance - np.abs(difference)
    return difference if ">" in node.label else -difference


def _sure_margin(
    doubting: Evaluator, node: Node, scope: Names, tolerance: float | None, margin: float
) -> float:
    """The margin less what may be bias or rounding; 0 if it turns where its means may truly lie."""
    left, right = (doubting.value(side, scope) for side in node.children)
    with np.errstate(all="ignore"):
        differences = left - right
        margins = _margin(node, differences, tolerance)
        doubt = UNSEEN_BIAS * abs(np.nanmean(differences[1 + FAR_VALUES :]) - differences[0]) + abs(
            margins[0] - margin
        )
        doubt += doubting.rounding * min(abs(np.ravel(side)[0]) for side in (left, right))
    if (np.sign(margins) * np.sign(margin) <= 0).any() or not abs(margin) > doubt:
        return 0.0
    return math.copysign(abs(margin) - doubt, margin)


def statement_evidence(weakest: float, words: str) -> Evidence:
    clear = abs(weakest) >= STATEMENT_ERRORS
    errors = "" if math.isinf(weakest) else f" by {abs(weakest):.1f} standard errors"
    if not clear:
        sentence = (
            f"Monte Carlo error leaves it open, as it is not settled by {STATEMENT_ERRORS:g} standard errors"
        )
    elif weakest > 0:
        sentence = f"Even at its closest it holds{errors}"
    else:
        sentence = f"It fails{errors}"
    value = str(weakest > 0).lower() if clear else None
    details = {} if math.isinf(weakest) else {"z": weakest}
    return Evidence(clear and weakest > 0, clear, f"{sentence}: {words}.", value, details)
