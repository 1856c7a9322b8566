"""Whether a loss is convex: proved where rules or signs reach, else tested on points, else refused with points."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NoReturn

import mpmath
import sympy

from derivations.errors import BadLoss
from derivations.interval import between
from derivations.pieces import Piece, Signs, inner_point, one_sided
from derivations.program import MPMATH, Program
from derivations.roots import SCAN_DIGITS, real_zeros, scan_points
from derivations.special import Crossing, Phi, s

Convexity = Literal["proved", "numeric"]
# Factoring a longer second derivative can take minutes.
MAX_OPERATIONS_TO_FACTOR = 150


def convexity(expression: sympy.Expr, pieces: Sequence[Piece], sign: Signs) -> Convexity:
    """Convex means: each piece is convex, and at each break the value is continuous and the slope does not fall."""
    unproved = [piece for piece in pieces if not _provably_convex(piece, sign)]
    for piece in unproved:
        _test_on_points(expression, piece)
    for left, right in pairwise(pieces):
        _check_break(expression, left, right, sign)
    # A scan may have missed a crossing, so pieces that rest on one are not proved.
    return "numeric" if unproved or any(piece.upper.has(Crossing) for piece in pieces) else "proved"


def _provably_convex(piece: Piece, sign: Signs) -> bool:
    inside = between(piece.lower, piece.upper, "t")

    def nonnegative(value: sympy.Expr) -> bool:
        if value.is_number:
            return sign(value) >= 0
        if sympy.count_ops(value) > MAX_OPERATIONS_TO_FACTOR:
            return False
        value = value.xreplace({s: inside})
        return bool(value.is_nonnegative or _factor_bases(value).is_nonnegative)

    def convex(part: sympy.Expr) -> bool:
        if _is_affine(part):
            return True
        scale, rest = part.as_independent(s, as_Add=False)
        if part.is_Add and all(map(convex, part.args)):
            return True
        if isinstance(rest, sympy.log) and _log_is_convex(rest.args[0], sign(scale)):
            return True
        if sign(scale) > 0 and isinstance(rest, sympy.exp) and convex(rest.args[0]):
            return True
        is_power = rest.is_Pow and rest.exp.is_number and sign(scale) > 0 and sign(rest.exp - 1) >= 0
        if is_power and _is_positive_log(rest.base) and convex(rest.base):
            return True
        if part.is_Mul and rest.is_Add and all(convex(scale * term) for term in rest.args):
            return True
        return _defined_inside(part, inside) and nonnegative(sympy.diff(part, s, 2))

    if piece.expression.is_polynomial(s):
        return _polynomial_is_convex(piece, sign)
    return convex(piece.expression)


def _factor_bases(value: sympy.Expr) -> sympy.Expr:
    rewritten = value.rewrite([sympy.cosh, sympy.sinh, sympy.tanh], sympy.exp)
    return sympy.factor(rewritten, deep=True)


def _defined_inside(part: sympy.Expr, inside: sympy.Expr) -> bool:
    """No pole, and no root or logarithm of a number that may not be positive: 1/s² is not convex across 0."""
    powers = [power for power in part.atoms(sympy.Pow) if not (power.exp.is_Integer and power.exp > 0)]
    positive = [log.args[0] for log in part.atoms(sympy.log)]
    positive += [power.base**2 if power.exp.is_Integer else power.base for power in powers]
    values = (value.xreplace({s: inside}) for value in positive)
    return all(value.is_positive or _factor_bases(value).is_positive for value in values)


def _is_affine(part: sympy.Expr) -> bool:
    return bool(part.is_polynomial(s)) and not sympy.diff(part, s).has(s)


def _log_is_convex(argument: sympy.Expr, scale_sign: int) -> bool:
    """log Σ c·exp(affine) is convex for c > 0, and log Φ(affine) is concave."""
    if scale_sign < 0:
        return isinstance(argument, Phi) and _is_affine(argument.args[0])
    terms = (term.as_independent(s, as_Add=False) for term in sympy.Add.make_args(argument))
    return all(
        scale.is_positive and (rest == 1 or (isinstance(rest, sympy.exp) and _is_affine(rest.args[0])))
        for scale, rest in terms
    )


def _is_positive_log(base: sympy.Expr) -> bool:
    scale, rest = base.as_independent(s, as_Add=False)
    return bool(scale.is_positive and isinstance(rest, sympy.log) and (rest.args[0] - 1).is_positive)


def _polynomial_is_convex(piece: Piece, sign: Signs) -> bool:
    curvature = sympy.Poly(piece.expression, s).diff((s, 2))
    if curvature.degree() > 2 and not (curvature.domain.is_QQ or curvature.domain.is_ZZ):
        return False
    return _negative_curvature_at(curvature.as_expr(), piece, sign) is None


def _negative_curvature_at(curvature: sympy.Expr, piece: Piece, sign: Signs) -> sympy.Expr | None:
    zeros = real_zeros(curvature, piece.lower, piece.upper)
    cuts = sorted({z for z in zeros if sign(z - piece.lower) > 0 and sign(piece.upper - z) > 0}, key=float)
    points = (inner_point(*ends) for ends in pairwise([piece.lower, *cuts, piece.upper]))
    return next((point for point in points if sign(curvature.subs(s, point)) < 0), None)


def _test_on_points(expression: sympy.Expr, piece: Piece) -> None:
    slope = sympy.diff(piece.expression, s)
    if piece.expression.is_polynomial(s):
        point = _negative_curvature_at(sympy.diff(slope, s), piece, Signs({}))
        if point is not None:
            _refuse_near(expression, point)
    outputs = [piece.expression, slope, sympy.diff(slope, s)]
    with mpmath.workdps(SCAN_DIGITS):
        points = scan_points(piece.lower, piece.upper)
        rough = _real_values(Program(outputs, [s], MPMATH), points)
    with mpmath.workdps(2 * SCAN_DIGITS):
        fine = _real_values(Program(outputs, [s], MPMATH), points)

        def truly_negative(first: mpmath.mpf, second: mpmath.mpf) -> bool:
            return bool(second < 0 and abs(first - second) < abs(second) / 1000)

        nearest_first = sorted(range(len(points)), key=lambda i: abs(points[i] - 0.5))
        for i in nearest_first:
            if truly_negative(rough[i][2], fine[i][2]):
                _refuse_near(expression, points[i])
        for i in range(len(points) - 1):
            if truly_negative(rough[i + 1][1] - rough[i][1], fine[i + 1][1] - fine[i][1]):
                _refuse_near(expression, (points[i] + points[i + 1]) / 2)


def _real_values(program: Program, points: Sequence[mpmath.mpf]) -> list[list[mpmath.mpf]]:
    values = {}
    for point in sorted(points, key=lambda point: abs(abs(point) - 1)):
        try:
            values[point] = program(point)
        except ZeroDivisionError:
            values[point] = [mpmath.nan]
        if not all(isinstance(value, mpmath.mpf) and mpmath.isfinite(value) for value in values[point]):
            raise BadLoss(
                f"The loss is not a finite real number at s = {float(point):.4g}. "
                "Define it for every margin, with Max or Piecewise."
            )
    return [values[point] for point in points]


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


def _refuse_near(expression: sympy.Expr, place: object, remark: str = "") -> NoReturn:
    """Show three round points at which the middle value lies above the chord."""
    advice = " Use a convex function of the margin s, such as Max(0, 1 - s)^2."
    with mpmath.workdps(SCAN_DIGITS):
        loss = Program([expression], [s], MPMATH)
        for places in range(30):
            step = mpmath.mpf(10) ** -places
            nearest = mpmath.nint(mpmath.mpf(sympy.N(place, SCAN_DIGITS)) / step) * step
            for centre in (nearest, nearest - step, nearest + step):
                points = [centre - step, centre, centre + step]
                try:
                    low, middle, high = (loss(point)[0] for point in points)
                    excess = middle - (low + high) / 2
                    if not excess > abs(middle) * mpmath.mpf(10) ** (10 - SCAN_DIGITS):
                        continue
                except (ZeroDivisionError, TypeError):
                    continue
                digits = 4 + max(0, int(mpmath.log10(abs(middle) / excess))) if middle else 4
                raise BadLoss(
                    f"The loss is not convex: at s = {', '.join(mpmath.nstr(x, 35) for x in points)} it is "
                    f"{', '.join(mpmath.nstr(value, digits) for value in (low, middle, high))}, "
                    f"and the middle value is above the mean of the other two.{remark}{advice}"
                )
    raise BadLoss(f"The loss is not convex and finite near s = {float(sympy.N(place)):.6g}.{remark}{advice}")
