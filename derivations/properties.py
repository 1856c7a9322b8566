"""Properties of a loss, each derived from its expression."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import mpmath
import sympy

from derivations.convexity import Convexity
from derivations.deadline import OutOfTime, deadline
from derivations.errors import BadLoss
from derivations.loss import Loss
from derivations.pieces import Piece, by_sign, inner_point, one_sided
from derivations.program import Program
from derivations.roots import SCAN_DIGITS
from derivations.scalar import substituted
from derivations.size import tower_height
from derivations.special import GUARDED, Phi, phi, s

# Derivatives of a transcendental piece double in size with each order.
MAX_SMOOTHNESS = 4
# SymPy's limits are quick and sound on short expressions in exp, log and powers.
MAX_OPERATIONS_FOR_LIMIT = 25
# Only a guard against a hang in SymPy; past it a property is stated less firmly.
GUARD_SECONDS = 2


@dataclass(frozen=True)
class Properties:
    """`smoothness` is the k of Cᵏ, infinite for an analytic loss, and a floor unless it is exact.

    `slope_range` is ρ′ at ∓∞. `consistent` is under every prior in the LDA setting; None is unsettled.
    """

    convexity: Convexity
    strictly_convex: bool
    smoothness: float
    smoothness_is_exact: bool
    calibrated: bool
    consistent: bool | None
    fisher_scale: sympy.Expr | None
    slope_range: tuple[sympy.Expr, sympy.Expr]
    slope_basis: Convexity

    @property
    def bounded_slope(self) -> bool:
        return all(slope.is_finite for slope in self.slope_range)


@lru_cache(maxsize=256)
def properties(loss: Loss) -> Properties:
    pieces = loss.require_values().pieces
    ends = _slope_at_infinity(pieces[0], -1), _slope_at_infinity(pieces[-1], 1)
    smoothness, is_exact = _smoothness(loss)
    consistent, scale = _log_odds_link(loss)
    return Properties(
        convexity=loss.convexity,
        strictly_convex=not any(piece.is_linear for piece in pieces),
        smoothness=smoothness,
        smoothness_is_exact=is_exact,
        calibrated=is_calibrated(loss),
        consistent=consistent,
        fisher_scale=scale,
        slope_range=(ends[0][0], ends[1][0]),
        slope_basis="proved" if ends[0][1] and ends[1][1] else "numeric",
    )


def is_calibrated(loss: Loss) -> bool:
    """A convex loss is classification-calibrated exactly when ρ′(0) exists and is negative."""
    before, after = loss.slopes_at(sympy.S.Zero)
    return loss.sign(after - before) == 0 and loss.sign(after) < 0


def fisher_scale(loss: Loss) -> sympy.Expr | None:
    """The c > 0 for which ρ′(s)/ρ′(−s) = exp(−s/c) is proved: the minimiser is c times the log odds."""
    try:
        return _log_odds_link(loss)[1]
    except BadLoss:
        # The order of the breaks depends on a free parameter.
        return None


@lru_cache(maxsize=256)
def _log_odds_link(loss: Loss) -> tuple[bool | None, sympy.Expr | None]:
    """Whether the pointwise minimiser is a multiple of the log odds, and that multiple.

    This is consistency under every prior: as Δ → 0 the fitted rule is the minimiser's tangent at the prior's
    log odds, and a function whose tangents all pass through 0 is linear.
    """
    stretches = _mirrored_pieces(loss)
    if any(right.is_polynomial(s) and left.is_polynomial(s) for _, right, left in stretches):
        return False, None
    if not is_calibrated(loss):
        return False, None
    # Each stretch has ρ′(s) and ρ′(−s).
    slopes = [(point, right.diff(s), -left.diff(s)) for point, right, left in stretches]
    _, right, left = slopes[0]
    bend = one_sided((right - left).diff(s), sympy.S.Zero, "+")
    if bend == 0 or bend.is_infinite:
        return False, None
    scale = sympy.cancel(-one_sided(right, sympy.S.Zero, "+") / bend)
    gaps = [(point, right - sympy.exp(-s / scale) * left) for point, right, left in slopes]
    # Two points, since the gap may vanish at a round one by chance.
    samples = (
        substituted(gap, at) for point, gap in gaps for at in (point, point * sympy.Rational(1000, 1001))
    )
    if not loss.parameters and any(loss.sign(value) for value in samples):
        return False, None
    with suppress(OutOfTime), deadline(GUARD_SECONDS):
        if all(_vanishes(gap) for _, gap in gaps):
            return True, scale
    return None, None


def _mirrored_pieces(loss: Loss) -> list[tuple[sympy.Expr, sympy.Expr, sympy.Expr]]:
    """For each stretch of s > 0 between breaks and their mirror images: a point, ρ(s) and ρ(−s)."""
    sign = loss.sign
    if any(piece.expression.is_number for piece in loss.pieces):
        # Flat on one side and not on the other; the signs of breaks with parameters need not be known.
        return [(sympy.S.One, sympy.S.Zero, sympy.S.Zero)]
    cuts = sorted({sign(at) * at for at in loss.breaks if sign(at)}, key=by_sign(sign))

    def piece_at(point: sympy.Expr) -> sympy.Expr:
        return next(piece.expression for piece in loss.pieces if sign(piece.upper - point) > 0)

    points = (inner_point(*ends) for ends in pairwise([sympy.S.Zero, *cuts, sympy.oo]))
    return [(point, piece_at(point), piece_at(-point).xreplace({s: -s})) for point in points]


def _vanishes(gap: sympy.Expr) -> bool:
    in_exponentials = gap.rewrite([sympy.cosh, sympy.sinh, sympy.tanh], sympy.exp).replace(
        lambda part: part.is_Pow and part.exp.has(s), lambda part: sympy.exp(part.exp * sympy.log(part.base))
    )
    return bool(sympy.expand(in_exponentials.as_numer_denom()[0]) == 0)


def _smoothness(loss: Loss) -> tuple[float, bool]:
    """The highest order to which the pieces' derivatives meet at every break, and whether that is exact."""
    if len(loss.pieces) == 1:
        return float("inf"), True
    pairs = [(left.upper, left.expression, right.expression) for left, right in pairwise(loss.pieces)]
    polynomial = all(piece.expression.is_polynomial(s) for piece in loss.pieces)
    order = 0
    with suppress(OutOfTime), deadline(GUARD_SECONDS):
        # Different polynomials part at some order.
        while polynomial or order < MAX_SMOOTHNESS:
            pairs = [(at, left.diff(s), right.diff(s)) for at, left, right in pairs]
            for at, left, right in pairs:
                before, after = one_sided(left, at, "-"), one_sided(right, at, "+")
                if before.is_infinite or after.is_infinite or loss.sign(after - before):
                    return order, True
            order += 1
    return order, False


def _slope_at_infinity(piece: Piece, side: int) -> tuple[sympy.Expr, bool]:
    """The limit of ρ′, and whether it is proved."""
    slope = piece.expression.diff(s)
    if slope.is_polynomial(s):
        slope = slope.expand()
        return (side * sympy.oo if slope.has(s) else slope), True
    if sympy.count_ops(slope) <= MAX_OPERATIONS_FOR_LIMIT and not slope.has(Phi, phi):
        try:
            with deadline(GUARD_SECONDS):
                limit = sympy.limit(slope, s, side * sympy.oo)
        except (NotImplementedError, ValueError, sympy.PoleError, OutOfTime):
            limit = sympy.nan
        if limit.is_number and limit.is_extended_real:
            return limit, True
    return _extrapolated_slope(slope, side), False


def _extrapolated_slope(slope: sympy.Expr, side: int) -> sympy.Expr:
    """At margins that square at each step, a bounded slope's rises shrink, and even a logarithm's grow."""
    exponents = (3, 6, 12) if tower_height(slope) > 1 else (16, 32, 64)
    with mpmath.workdps(3 * SCAN_DIGITS):
        program = Program([slope], [s], GUARDED)
        near, far, farthest = (program(side * mpmath.mpf(2) ** k)[0] for k in exponents)
        if abs(farthest - far) > abs(far - near) / 2 + mpmath.mpf(10) ** -SCAN_DIGITS:
            return side * sympy.oo
        return sympy.Float(farthest, 6) if abs(farthest) > 2 * abs(farthest - far) else sympy.S.Zero
