"""A bound on how fast a loss grows, which bounds the tails of its integrals and says when they diverge."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy
from flint import arb, ctx
from mpmath import inf, iv, mpf, workdps

from derivations.deadline import OutOfTime, deadline
from derivations.errors import InfiniteMoment
from derivations.loss import Loss
from derivations.program import Program
from derivations.roots import SCAN_DIGITS, real_value
from derivations.special import GUARDED, Phi, phi, s
from numerics.precise.balls import ball, from_mpmath

_x = sympy.Dummy("x", nonnegative=True)
# Only a guard against a hang.
LIMIT_SECONDS = 5
_BOUNDED = {Phi: (0, 1), phi: (0, 1), sympy.tanh: (-1, 1), sympy.atan: (-2, 2)}


class Bound(NamedTuple):
    """|f(x)| ≤ scale·(1 + x)^degree·exp(linear·x + quadratic·x²) for x ≥ 0. The fields are intervals."""

    scale: Any
    degree: Any = iv.mpf(0)
    linear: Any = iv.mpf(0)
    quadratic: Any = iv.mpf(0)

    def plus(self, other: "Bound") -> "Bound":
        return Bound(
            self.scale + other.scale, *(max(a.b, b.b) for a, b in zip(self[1:], other[1:], strict=True))
        )

    def times(self, other: "Bound") -> "Bound":
        return Bound(self.scale * other.scale, *(a + b for a, b in zip(self[1:], other[1:], strict=True)))

    def raised(self, power: Any) -> "Bound":
        return Bound(self.scale.b**power, *(field * power for field in self[1:]))


class _NoRule(Exception):
    pass


@dataclass(frozen=True)
class Growth:
    """|ρ(s)| and |ρ′(s)| are at most scale·(1 + t)^degree·exp(linear·t + quadratic·t²), for t = |s| + 1.

    `rate` is the exact limit of log ρ(s)/s². A bound that is not `proved` was read off sample points.
    """

    scale: arb
    degree: arb
    linear: arb
    quadratic: arb
    rate: sympy.Expr
    proved: bool

    def diverges(self, variance: arb, power: int) -> bool:
        """Whether E|ρ(s)|^power may be infinite for a margin of this variance."""
        return self.rate != 0 and not 2 * power * ball(self.rate) * variance < 1

    def tail(self, mean: arb, spread: arb, reach: arb, power: int) -> arb:
        """Bounds ∫ bound^power·|Heₖ(z)|·φ(z) dz over |z| > reach, for k ≤ 4.

        |Heₖ(z)| ≤ 3(1 + |z|)⁴, and the integrand's logarithm is concave, so it lies below its tangent.
        """
        t = abs(mean) + 1 + spread * reach
        log_bound = self.scale.log() + self.degree * t.log1p() + (self.linear + self.quadratic * t) * t
        rise = power * spread * (self.degree / (1 + t) + self.linear + 2 * self.quadratic * t)
        fall = reach - rise - 4 / (1 + reach)
        if not (fall > 0 and 2 * power * self.quadratic * spread * spread < 1):
            return arb("inf")
        return (3 * (power * log_bound + 4 * reach.log1p() - reach * reach / 2).exp() / fall).upper()


@lru_cache(maxsize=256)
def growth(loss: Loss) -> Growth:
    """Beyond ±edge the outer pieces are bounded by rules; between, and for ρ′, convexity bounds the rest."""
    edge = sympy.Integer(max((int(abs(b.evalf())) for b in loss.breaks), default=0) + 2)
    tails = [loss.pieces[i].expression.xreplace({s: side * (edge + _x)}) for i, side in ((0, -1), (-1, 1))]
    at_edges = [abs(_interval(f.subs(_x, 0))) for tail in tails for f in (tail, tail.diff(_x))]
    inner = Bound(sum(at_edges) * (2 * int(edge) + 1))
    try:
        bound, proved = reduce(Bound.plus, map(_bound, tails), inner), True
    except _NoRule:
        bound, proved = inner, False
    rate = sympy.S.Zero if proved and bound.quadratic.b == 0 else max(map(_quadratic_rate, tails))
    if rate.is_infinite:
        raise InfiniteMoment(
            f"{loss} grows faster than exp(c·s²), so its risk is infinite for every rule with a slope. "
            "Use a loss that grows no faster than an exponential."
        )
    if not proved:
        bound = reduce(Bound.plus, (_sampled_bound(tail, rate) for tail in tails), inner)
    # Outwards, a convex ρ has |ρ′(s)| ≤ |ρ′(edge)| + |ρ(s ± 1)| + |ρ(s)|: three times the bound.
    scale, *rest = (from_mpmath(mpf(field.b)).upper() for field in bound)
    return Growth((3 * scale).upper(), rest[0], rest[1], rest[2], rate, proved)


def _quadratic_rate(tail: sympy.Expr) -> sympy.Expr:
    if _is_clearly_slower(tail):
        return sympy.S.Zero
    try:
        with deadline(LIMIT_SECONDS):
            rate = sympy.limit(sympy.log(1 + tail.rewrite(sympy.erfc) ** 2) / (2 * _x**2), _x, sympy.oo)
    except (NotImplementedError, ValueError, OutOfTime):
        return sympy.S.Zero
    return rate if rate.is_comparable else sympy.S.Zero


def _is_clearly_slower(tail: sympy.Expr) -> bool:
    """Than exp(c·x²), whose logarithm would quadruple when x doubles. It spares SymPy's slow limit."""
    with workdps(SCAN_DIGITS):
        program = Program([sympy.log(2 + tail**2)], [_x], GUARDED)
        try:
            near, far = (real_value(program, mpf(2) ** k) for k in (30, 31))
        except OverflowError:
            return False
        return bool(near and far and far[0] < 3 * near[0])


def _sampled_bound(tail: sympy.Expr, rate: sympy.Expr) -> Bound:
    rates = (sympy.log(1 + abs(tail.evalf(subs={_x: 4**k}))) / 4**k - rate * 4**k for k in range(1, 6))
    return Bound(iv.mpf(100), iv.mpf(2), iv.mpf(max(0.0, *map(float, rates))), _interval(rate))


def _interval(part: sympy.Expr) -> Any:
    """The range over x ≥ 0."""
    if part.is_number:
        with ctx.workprec(200):
            value = ball(part)
            return (
                iv.mpf(int(part))
                if part.is_Integer
                else iv.mpf(value.str(30, radius=False, more=True)) * _SLACK
            )
    if part == _x:
        return iv.mpf([0, inf])
    if type(part) in _BOUNDED:
        return iv.mpf(_BOUNDED[type(part)])
    ranges = [_interval(argument) for argument in part.args]
    if part.is_Add or part.is_Mul:
        return reduce((lambda a, b: a + b) if part.is_Add else (lambda a, b: a * b), ranges)
    if isinstance(part, sympy.exp):
        return iv.exp(ranges[0])
    if isinstance(part, sympy.cosh):
        return iv.mpf([1, inf])
    if isinstance(part, sympy.log) and ranges[0].a >= 0:
        return iv.log(ranges[0])
    if part.is_Pow and (part.exp.is_Integer or ranges[0].a > 0):
        return ranges[0] ** int(part.exp) if part.exp.is_Integer else iv.exp(ranges[1] * iv.log(ranges[0]))
    return iv.mpf([-inf, inf])


# Covers the rounding of a constant to 30 digits.
_SLACK = iv.mpf(["0.999999999999999", "1.000000000000001"])


def _bound(part: sympy.Expr) -> Bound:
    size = abs(_interval(part)).b
    if size < inf:
        return Bound(size)
    if part == _x:
        return Bound(iv.mpf(1), iv.mpf(1))
    if part.is_Add or part.is_Mul:
        return reduce(Bound.plus if part.is_Add else Bound.times, map(_bound, part.args))
    if part.is_Pow and part.exp.is_number and part.exp > 0:
        return _bound(part.base).raised(_interval(part.exp))
    if part.is_Pow and part.base.is_number:
        return _exponential_bound(part.exp * sympy.log(part.base))
    if isinstance(part, sympy.exp):
        return _exponential_bound(part.args[0])
    if isinstance(part, sympy.cosh | sympy.sinh):
        return _exponential_bound(part.args[0]).plus(_exponential_bound(-part.args[0]))
    if isinstance(part, sympy.log):
        return _logarithm_bound(part.args[0])
    raise _NoRule


def _exponential_bound(exponent: sympy.Expr) -> Bound:
    if exponent.is_polynomial(_x) and sympy.degree(exponent, _x) <= 2:
        constant, *rest = (_interval(sympy.Poly(exponent, _x).nth(k)) for k in range(3))
        return Bound(iv.exp(constant), iv.mpf(0), *(max(c.b, iv.mpf(0)) for c in rest))
    scale, degree, linear, quadratic = _bound(exponent)
    if degree.b > 2 or linear.b > 0 or quadratic.b > 0:
        raise _NoRule
    return Bound(iv.exp(scale), iv.mpf(0), 2 * scale, scale if degree.b > 1 else iv.mpf(0))


def _logarithm_bound(argument: sympy.Expr) -> Bound:
    if isinstance(argument, Phi):
        # Φ(−h) ≥ φ(|h| + 1), so −log Φ(h) ≤ 2(1 + |h|)².
        return _bound(argument.args[0]).plus(Bound(iv.mpf(1))).raised(iv.mpf(2)).times(Bound(iv.mpf(2)))
    least = _interval(argument).a
    if not least > 0:
        raise _NoRule
    scale, degree, linear, quadratic = _bound(argument)
    size = abs(iv.log(least)) + abs(iv.log(scale.b)) + degree + linear + quadratic
    return Bound(size, iv.mpf(2 if quadratic.b > 0 else 1))
