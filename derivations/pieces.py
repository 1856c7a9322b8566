"""Every spelling of a loss (Max, Min, Abs, Piecewise) reduced to analytic pieces between break points."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cmp_to_key, lru_cache
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import mpmath
import sympy

from derivations.errors import BadLoss
from derivations.program import Program
from derivations.roots import features, is_settled, needs_scan, real_zeros
from derivations.scalar import substituted
from derivations.special import GUARDED, Phi, phi, s

MAX_PIECES = 40
# Two constants that agree to this many digits, past what their own parts could hide, are one number.
COINCIDENCE_DIGITS, MOST_HIDDEN_DIGITS = 120, 1500
COMPARED_DIGITS = 90
_SWITCHES = (sympy.Max, sympy.Min, sympy.Abs, sympy.Piecewise)


class Piece(NamedTuple):
    lower: sympy.Expr
    upper: sympy.Expr
    expression: sympy.Expr

    @property
    @lru_cache(maxsize=256)  # noqa: B019
    def is_linear(self) -> bool:
        """Also in disguise, as log(1 + exp(s)) − log(1 + exp(−s)) is: an analytic ρ″ has few zeros."""
        curvature = self.expression.diff(s, 2)
        if not curvature.has(s) or sympy.Tuple(curvature, *self[:2]).free_symbols != {s}:
            return bool(curvature.expand() == 0)
        point = inner_point(self.lower, self.upper)
        other = self.upper if self.upper.is_finite else point + 1
        samples = [point + (other - point) * sympy.Rational(k, 97) for k in (13, 59)]
        samples += [at + sympy.Rational(1, 10**9) for at in features(self.expression, self.lower, self.upper)]
        # SymPy would factor huge integers to simplify a power such as 1.3^0.4321.
        with sympy.evaluate(False):
            values = [curvature.xreplace({s: at}) for at in samples]
        return not any(map(_sign_of_number, values))


class Jump(NamedTuple):
    """A kink: the slope rises by `size` at the margin `at`."""

    at: sympy.Expr
    size: sympy.Expr


class Signs:
    """Signs of expressions in the parameters. `ranges` rewrites each parameter in a symbol of known sign.

    `has_scanned` records that a split with it searched for crossings, and so proves nothing.
    """

    def __init__(self, ranges: Mapping[sympy.Symbol, sympy.Expr]) -> None:
        self.ranges, self.has_scanned = ranges, False

    def __call__(self, value: sympy.Expr) -> int:
        if value.is_Rational:
            return (value.p > 0) - (value.p < 0)
        for sign, infinity in ((1, sympy.oo), (-1, -sympy.oo)):
            if infinity in sympy.Add.make_args(value):
                return sign
        if value.is_number:
            return _sign_of_number(value)
        factored = sympy.factor(value.xreplace(self.ranges))
        for sign, holds in ((0, factored.is_zero), (1, factored.is_positive), (-1, factored.is_negative)):
            if holds:
                return sign
        names = ", ".join(sorted(map(str, value.free_symbols)))
        raise BadLoss(f"The pieces of this loss change with {names}. Give {names} a value.")


@lru_cache(maxsize=4096)
def _sign_of_number(value: sympy.Expr) -> int:
    if (sign := _sign_at(value, COINCIDENCE_DIGITS)) or (hidden := _hidden_digits(value)) < 20:
        return sign
    return _sign_at(value, COINCIDENCE_DIGITS + int(min(hidden, MOST_HIDDEN_DIGITS)))


def seems_zero(value: sympy.Expr) -> bool:
    """Whether a constant cancels further than SymPy looks when it compares numbers."""
    return not _sign_at(value, COMPARED_DIGITS)


def _hidden_digits(value: sympy.Expr) -> float:
    """A long fraction can leave a difference that far down, and so can the tail of Φ(40) or tanh(400)."""
    digits = sum(max(abs(number.p), number.q).bit_length() / 3 for number in value.atoms(sympy.Rational))
    with mpmath.workdps(COINCIDENCE_DIGITS), suppress(TypeError, ZeroDivisionError, OverflowError):
        for part in value.atoms(sympy.exp, sympy.cosh, sympy.sinh, sympy.tanh, Phi, phi, sympy.Pow):
            argument = part.exp * sympy.log(part.base**2) if part.is_Pow else part.args[0]
            if mpmath.isfinite(size := abs(Program([argument], [], GUARDED)()[0])):
                digits += size * size / 4 if isinstance(part, Phi | phi) else size
    return 2 * digits


def _sign_at(value: sympy.Expr, least_digits: int) -> int:
    runs = []
    for digits in (least_digits, 2 * least_digits):
        with mpmath.workdps(digits):
            try:
                runs.append(Program([value], [], GUARDED)()[0])
            except (TypeError, ZeroDivisionError):
                runs.append(mpmath.nan)
    rough, fine = runs
    if not isinstance(fine, mpmath.mpf) or mpmath.isnan(fine):
        raise BadLoss(
            f"The loss is not a real number everywhere: it involves {value}. "
            "Define it for every margin, with Max or Piecewise."
        )
    return int(mpmath.sign(fine)) if is_settled(rough, fine) else 0


def by_sign(sign: Callable[[Any], int]) -> Callable[[Any], Any]:
    """A key that orders expressions by the signs of their differences."""

    def compare(first: Any, second: Any) -> int:
        return sign(first - second)

    return cmp_to_key(compare)


def inner_point(lower: sympy.Expr, upper: sympy.Expr) -> sympy.Expr:
    if lower.is_infinite:
        return sympy.S.Zero if upper.is_infinite else upper - 1
    return lower + 1 if upper.is_infinite else (lower + upper) / 2


def split(expression: sympy.Expr, sign: Signs) -> tuple[Piece, ...]:
    pieces: list[Piece] = []
    for count, piece in enumerate(_split(Piece(-sympy.oo, sympy.oo, expression), sign)):
        if count >= 4 * MAX_PIECES or len(pieces) >= MAX_PIECES:
            raise BadLoss(f"The loss has more than {MAX_PIECES} pieces, which is the limit.")
        if pieces and _same(pieces[-1].expression, piece.expression):
            pieces[-1] = pieces[-1]._replace(upper=piece.upper)
        else:
            pieces.append(piece)
    return tuple(part for piece in pieces for part in _cut_at_branch_points(piece, sign))


def _cut_at_branch_points(piece: Piece, sign: Signs) -> list[Piece]:
    """sqrt(cosh(s − 1) − 1) has a kink at 1, where the root's base touches 0, and no switch shows it."""
    bases = [part.base for part in piece.expression.atoms(sympy.Pow) if not part.exp.is_integer]
    if sign.ranges:
        return [piece]
    zeros = {
        point
        for base in bases
        for point in features(sympy.sqrt(base, evaluate=False), piece.lower, piece.upper)
        if base.subs(s, point) == 0
    }
    ends = [piece.lower, *sorted(zeros, key=float), piece.upper]
    return [Piece(lower, upper, piece.expression) for lower, upper in pairwise(ends)]


def _same(first: sympy.Expr, second: sympy.Expr) -> bool:
    polynomials = first.is_polynomial(s) and second.is_polynomial(s)
    return first == second or (polynomials and sympy.expand(first - second) == 0)


def _split(piece: Piece, sign: Signs) -> Iterator[Piece]:
    _require_real(piece)
    expression = _expose_kinks(piece.expression)
    switch = _next_switch(expression)
    if switch is None:
        yield piece._replace(expression=expression)
        return
    cuts: list[sympy.Expr] = []
    for gap in _gaps(switch):
        if isinstance(switch, sympy.Piecewise) and gap.is_number and gap != 0 and not sign(gap):
            raise BadLoss(f"A condition hangs on {gap}, which cannot be told from 0. Write it more plainly.")
        sign.has_scanned |= needs_scan(gap)
        for zero in real_zeros(gap, piece.lower, piece.upper):
            inside = sign(zero - piece.lower) > 0 and sign(piece.upper - zero) > 0
            if inside and all(sign(zero - cut) for cut in cuts):
                cuts.append(zero)
    cuts.sort(key=by_sign(sign))
    branches: list[Piece] = []
    for lower, upper in pairwise([piece.lower, *cuts, piece.upper]):
        branch = _branch(switch, _untied_point(switch, lower, upper, sign), sign)
        if branches and branches[-1].expression == branch:
            lower = branches.pop().lower
        branches.append(Piece(lower, upper, branch))
    for lower, upper, branch in branches:
        yield from _split(Piece(lower, upper, _with_branch(expression, switch, branch)), sign)


def _with_branch(expression: sympy.Expr, switch: sympy.Expr, branch: sympy.Expr) -> sympy.Expr:
    try:
        return expression.xreplace({switch: branch})
    except (TypeError, ValueError):
        # SymPy will not compare what is not real, as in Min(log(0), 1).
        return sympy.nan


def _require_real(piece: Piece) -> None:
    powers = piece.expression.atoms(sympy.Pow)
    has_complex_power = any(part.base.is_nonpositive and part.exp.has(s) for part in powers)
    if has_complex_power or piece.expression.has(sympy.zoo, sympy.nan, sympy.I):
        raise BadLoss(
            f"The loss is not a finite real number near s = {inner_point(piece.lower, piece.upper)}. "
            "Define it for every margin, with Max or Piecewise."
        )


def _expose_kinks(expression: sympy.Expr) -> sympy.Expr:
    """sqrt(s² − 2s + 1) is |s − 1|: factoring a root's base lets SymPy see that."""

    def hides_a_square(part: sympy.Expr) -> bool:
        is_root = part.is_Pow and not part.exp.is_integer and part.base.is_Add
        return bool(is_root and part.base.is_polynomial(s) and sympy.degree(part.base, s) > 1)

    def exposed(part: sympy.Expr) -> sympy.Expr:
        root = sympy.factor(part.base) ** part.exp
        return root if root.has(sympy.Abs) else part

    return expression.replace(hides_a_square, exposed)


def _next_switch(expression: sympy.Expr) -> sympy.Expr | None:
    """A switch whose choice needs no other. A Piecewise precedes its cases, which may not be real outside."""
    if isinstance(expression, sympy.Piecewise):
        inner = (_next_switch(condition) for _, condition in expression.args)
    else:
        inner = (_next_switch(argument) for argument in expression.args)
    found = next((switch for switch in inner if switch is not None), None)
    return expression if found is None and isinstance(expression, _SWITCHES) else found


def _gaps(switch: sympy.Expr) -> list[sympy.Expr]:
    """The functions whose signs make the switch's choice."""
    if isinstance(switch, sympy.Abs):
        return [switch.args[0]]
    if isinstance(switch, sympy.Piecewise):
        return [test.lhs - test.rhs for _, condition in switch.args for test in _comparisons(condition)]
    return [first - second for first, second in combinations(switch.args, 2)]


def _comparisons(condition: Any) -> list[Any]:
    return list(sympy.ordered(condition.atoms(sympy.core.relational.Relational)))


def _untied_point(switch: sympy.Expr, lower: sympy.Expr, upper: sympy.Expr, sign: Signs) -> sympy.Expr:
    """Two cases may touch without crossing, and there tell nothing of the choice."""
    first = inner_point(lower, upper)
    step = inner_point(first, upper) - first
    points = [first + step * sympy.Rational(k, 97) for k in (0, 13, 59, 83)]
    scanned = list(filter(needs_scan, _gaps(switch)))
    return (
        max(points, key=lambda at: sum(abs(sign(substituted(gap, at))) for gap in scanned))
        if scanned
        else first
    )


def _branch(switch: sympy.Expr, point: sympy.Expr, sign: Signs) -> sympy.Expr:
    def sign_at(gap: sympy.Expr) -> int:
        return sign(substituted(gap, point))

    if isinstance(switch, sympy.Abs):
        return switch.args[0] if sign_at(switch.args[0]) >= 0 else -switch.args[0]
    if isinstance(switch, sympy.Piecewise):
        for value, condition in switch.args:
            truths = {test: test.func(sign_at(test.lhs - test.rhs), 0) for test in _comparisons(condition)}
            if condition.xreplace(truths):
                return value
        raise BadLoss(f"No case of the Piecewise covers s = {point}. End it with a case (value, True).")
    choose = max if isinstance(switch, sympy.Max) else min
    return choose(switch.args, key=by_sign(sign_at))


@lru_cache(maxsize=1024)
def one_sided(expression: sympy.Expr, at: sympy.Expr, side: str) -> sympy.Expr:
    """The limit at a break from the side "+" or "-"."""
    value = substituted(expression, at)
    if value.has(sympy.nan, sympy.zoo):
        return sympy.limit(expression.rewrite(sympy.erfc), s, at, side)
    return value


def without_holes(expression: sympy.Expr, pieces: tuple[Piece, ...], sign: Signs) -> sympy.Expr:
    """The expression, right at the single points where a Piecewise changes case, which pieces do not see.

    Cases such as s < 1 and s > 1 leave a point out; continuity fills it.
    """
    tests = _comparisons(expression)
    gaps = (gap for test in tests if (gap := test.lhs - test.rhs).is_polynomial(s))
    for at in {zero for gap in gaps for zero in real_zeros(gap, -sympy.oo, sympy.oo) if zero.is_Rational}:
        value = substituted(expression, at)
        if value is sympy.nan:
            closed = {test: test.weak for test in tests if (test.lhs - test.rhs).subs(s, at) == 0}
            with sympy.evaluate(False):
                filled = expression.xreplace(closed)
            expression = filled if substituted(filled, at).is_finite else expression
            continue
        piece = next(piece for piece in pieces if sign(piece.upper - at) >= 0)
        if not value.is_finite or sign(value - one_sided(piece.expression, at, "-")):
            raise BadLoss(
                f"The loss is not convex: it jumps to {value} at the single point s = {at}. Remove that case."
            )
    return expression


def require_plain_coefficients(expression: sympy.Expr, sign: Signs) -> None:
    """A term such as (log 6 − log 2 − log 3)·s² would give a piece a curvature or a degree that it lacks."""
    if all(part.is_Rational for part in sympy.preorder_traversal(expression) if part.is_number):
        return
    for terms in (expression.expand() if expression.is_polynomial(s) else expression).atoms(sympy.Add):
        coefficients: dict[sympy.Expr, sympy.Expr] = defaultdict(int)
        for coefficient, part in (term.as_independent(s, as_Add=False) for term in terms.args):
            coefficients[part] += coefficient
        for part, coefficient in coefficients.items():
            if (part != 1 or terms.is_number) and coefficient != 0 and not sign(coefficient):
                raise BadLoss(
                    f"The loss has a factor, {coefficient}, that cannot be told from 0. Leave it out."
                )
