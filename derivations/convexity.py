"""Whether a loss is convex: proved where possible, else tested on points, else refused with points."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Literal, NoReturn

import mpmath
import sympy

from derivations.convexity_proof import is_provably_convex, negative_at
from derivations.deadline import OutOfTime, deadline
from derivations.errors import BadLoss
from derivations.pieces import Piece, Signs, one_sided
from derivations.program import Program
from derivations.roots import SCAN_DIGITS, features, is_settled, real_value, scan_points
from derivations.special import GUARDED, s

Convexity = Literal["proved", "numeric"]
# Proofs are bounded by the size of what they factor; this only guards against a hang.
PROOF_SECONDS = 3
# 1 - exp(-exp(s)) at the scan's farthest point, s = -4096, cancels 1,800 digits.
CANCELLATION_DIGITS = 4000


def convexity(expression: sympy.Expr, pieces: Sequence[Piece], sign: Signs) -> Convexity:
    """Each piece must be convex, and at each break the value continuous and the slope not falling."""
    try:
        with deadline(PROOF_SECONDS):
            unproved = [piece for piece in pieces if not is_provably_convex(piece, sign)]
    except OutOfTime:
        unproved = list(pieces)
    for piece in unproved:
        _test_on_points(expression, piece)
    for left, right in pairwise(pieces):
        _check_break(expression, left, right, sign)
    # A scan may have missed a crossing, so pieces that rest on one are not proved.
    return "numeric" if unproved or sign.has_scanned else "proved"


def _test_on_points(expression: sympy.Expr, piece: Piece) -> None:
    slope = sympy.diff(piece.expression, s)
    curvature = sympy.diff(slope, s)
    if piece.expression.is_polynomial(s) and (point := negative_at(curvature, piece, Signs({}))) is not None:
        _refuse_near(expression, point)
    outputs = [piece.expression, slope, curvature]
    with mpmath.workdps(SCAN_DIGITS):
        points = scan_points(piece.lower, piece.upper, features(piece.expression, piece.lower, piece.upper))
    rough = _real_values(outputs, points, SCAN_DIGITS)
    checks = []
    for digits in (2 * SCAN_DIGITS, CANCELLATION_DIGITS):
        with mpmath.workdps(digits):
            checks.append((digits, mpmath.workdps(digits)(Program(outputs, [s], GUARDED).__call__)))
    for point in sorted(rough, key=lambda point: abs(point - 0.5)):
        if rough[point][2] < 0 and all(is_settled(rough[point][2], fine(point)[2]) for _, fine in checks):
            _refuse_near(expression, point)
    for pair in pairwise(sorted(rough)):
        # Each point lies above its neighbour's tangent. That also shows a step too narrow for any point.
        for at, other in (pair, pair[::-1]):
            height = _above_tangent(rough.__getitem__, at, other, SCAN_DIGITS)
            if height < 0 and all(is_settled(height, _above_tangent(f, at, other, d)) for d, f in checks):
                _refuse_near(expression, (at + other) / 2)


def _above_tangent(values: Callable[[Any], list[Any]], at: Any, other: Any, digits: int) -> mpmath.mpf:
    with mpmath.workdps(digits):
        value, slope, _ = values(at)
        # Far out, a loss that levels off has one value to any precision.
        rise = values(other)[0] - value
        return rise and rise - slope * (other - at)


def _real_values(
    outputs: Sequence[sympy.Expr], points: Sequence[mpmath.mpf], digits: int
) -> dict[mpmath.mpf, list[mpmath.mpf]]:
    """The values at each point, but for those where only cancellation makes them infinite."""
    values, failures = {}, []
    with mpmath.workdps(digits):
        program = Program(outputs, [s], GUARDED)
        for point in sorted(points, key=lambda point: abs(abs(point) - 1)):
            if (found := real_value(program, point)) is None:
                failures.append(point)
            else:
                values[point] = found
    if failures and digits < CANCELLATION_DIGITS:
        # The first failure on each side of 0 stands for the rest.
        firsts = {point > 0: point for point in reversed(failures)}
        _real_values(outputs[:1], list(firsts.values()), CANCELLATION_DIGITS)
    elif failures:
        raise BadLoss(
            f"The loss is not a finite real number at s = {float(failures[0]):.4g}. "
            "Define it for every margin, with Max or Piecewise."
        )
    return values


def _check_break(expression: sympy.Expr, left: Piece, right: Piece, sign: Signs) -> None:
    at = left.upper
    for order in (0, 1):
        before = one_sided(sympy.diff(left.expression, s, order), at, "-")
        after = one_sided(sympy.diff(right.expression, s, order), at, "+")
        if before.is_infinite or after.is_infinite:
            _refuse_near(expression, at)
        change = sign(after - before)
        if change < 0 or (order == 0 and change):
            _refuse_near(expression, at, f" It {'jumps' if order == 0 else 'bends down'} at s = {at}.")


def _refuse_near(expression: sympy.Expr, place: Any, remark: str = "") -> NoReturn:
    """Show three round points at which the middle value lies above the chord."""
    advice = " Use a convex function of the margin s, such as Max(0, 1 - s)^2."
    with mpmath.workdps(SCAN_DIGITS):
        loss = Program([expression], [s], GUARDED)
        place = mpmath.mpf(sympy.N(place, SCAN_DIGITS))
        for places in range(30):
            step = mpmath.mpf(10) ** -places
            nearest = mpmath.nint(place / step) * step
            for centre in (nearest, nearest - step, nearest + step, nearest + step / 10):
                if shown := _above_chord(loss, [centre - step, centre, centre + step]):
                    raise BadLoss(f"The loss is not convex: {shown}.{remark}{advice}")
    raise BadLoss(f"The loss is not convex and finite near s = {float(place):.6g}.{remark}{advice}")


def _above_chord(loss: Program, points: Sequence[mpmath.mpf]) -> str | None:
    values = [found[0] for point in points if (found := real_value(loss, point))]
    if len(values) < len(points):
        return None
    low, middle, high = values
    excess = middle - (low + high) / 2
    if not excess > max(map(abs, values)) * mpmath.mpf(10) ** (10 - SCAN_DIGITS):
        return None
    digits = 4 + max(0, int(mpmath.log10(abs(middle) / excess))) if middle else 4
    return (
        f"at s = {', '.join(mpmath.nstr(point, 35) for point in points)} it is "
        f"{', '.join(mpmath.nstr(value, digits) for value in values)}, "
        "and the middle value is above the mean of the other two"
    )
