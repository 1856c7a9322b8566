"""An integral in a formula, enclosed: by Arb's rule on a finite range, and by a bound on each tail."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import sympy
from flint import acb, arb, ctx

from derivations.errors import Unresolved
from derivations.program import Program
from numerics.precise.continuation import ANALYTIC
from numerics.ranges.tails import tail_bound

FIRST_CUT, LAST_CUT = 4, 2**24
MAX_EVALUATIONS_PER_BIT, ROUGH_BITS = 500, 40
_NOT_ENCLOSED = "An integral could not be enclosed: its integrand may be singular."
_NO_TAIL_BOUND = "An integral's tail could not be bounded: it must fall at least exponentially."


class _Choice(sympy.Function):
    """_Choice(x, _Branches(a, b, c)) is a, b or c as x is positive, negative or 0."""


class _Branches(sympy.Function):
    pass


def _with_choices(expression: sympy.Expr) -> sympy.Expr:
    def choice(test: Any, then: sympy.Expr, otherwise: sympy.Expr) -> sympy.Expr:
        if test in (sympy.true, sympy.false):
            return then if test else otherwise
        if isinstance(test, sympy.Not):
            return choice(test.args[0], otherwise, then)
        if isinstance(test, sympy.And):
            return reduce(lambda inner, part: choice(part, inner, otherwise), test.args, then)
        if isinstance(test, sympy.Or):
            return reduce(lambda inner, part: choice(part, then, inner), test.args, otherwise)
        branches = (then if test.func(sign, 0) else otherwise for sign in (1, -1, 0))
        return _Choice(_with_choices(test.lhs - test.rhs), _Branches(*branches))

    parts = [_with_choices(part) if isinstance(part, sympy.Expr) else part for part in expression.args]
    if isinstance(expression, sympy.Piecewise):
        cases = reversed(expression.args)
        return reduce(lambda rest, case: choice(case[1], _with_choices(case[0]), rest), cases, sympy.nan)
    if isinstance(expression, sympy.Max | sympy.Min | sympy.Abs):
        side = -1 if isinstance(expression, sympy.Min) else 1
        options = parts if len(parts) > 1 else [parts[0], -parts[0]]
        return reduce(lambda a, b: _Choice(side * (a - b), _Branches(a, b, a)), options)
    return expression.func(*parts) if parts else expression


def enclosed_integral(f: sympy.Expr, t: sympy.Symbol, values: Mapping[Any, arb], ends: list[arb]) -> arb:
    """f must be real between the ends, which may be infinite. `values` has a ball for each other symbol."""
    must_be_analytic = False

    def choose(test: Any, branches: tuple[Any, ...]) -> Any:
        if (real := acb(test).real) != 0:
            return branches[int(real < 0)]
        if acb(test).is_zero():
            return branches[2]
        return acb("nan") if must_be_analytic else reduce(acb.union, map(acb, branches))

    def power(base: Any, exponent: Any) -> Any:
        return acb(base).pow(exponent, analytic=must_be_analytic)

    arithmetic = {**ANALYTIC, "power": power, "_Choice": choose, "_Branches": lambda *branches: branches}
    program = Program([_with_choices(f)], [t, *values], arithmetic)

    def integrand(z: acb, analytic: bool) -> acb:
        nonlocal must_be_analytic
        must_be_analytic = analytic
        return acb(program(z, *values.values())[0])

    def tolerance(size: arb) -> arb:
        return size * arb(2) ** -ctx.prec

    def between(start: arb, stop: arb) -> arb:
        if integrand(acb(start.union(stop)), False).is_zero():
            # No relative tolerance would ever be met.
            return arb(0)
        found = acb.integral(
            integrand,
            start,
            stop,
            abs_tol=tolerance(scale),
            eval_limit=MAX_EVALUATIONS_PER_BIT * ctx.prec,
            # The widest error first, or a kink beside a stretch of zeros would spend the budget.
            use_heap=True,
        )
        if not (found.is_finite() and found.imag.contains(0)):
            raise Unresolved(_NOT_ENCLOSED)
        return found.real

    cut = arb(FIRST_CUT) + 2 * max((abs(end).upper() for end in ends if end.is_finite()), default=0)
    start, stop = (end if end.is_finite() else cut * int(end.sgn().unique_fmpz()) for end in ends)
    if not all(integrand(acb(end), False).is_finite() for end in (start, stop)):
        raise Unresolved(_NOT_ENCLOSED)
    scale = arb(0)
    with ctx.workprec(ROUGH_BITS):
        # A singular integrand would spend the whole budget, which is far smaller at few bits.
        # The size is that of its parts, since the whole may cancel to 0.
        marks = [start, *((start + (stop - start) * k / 7).mid() for k in (2, 4)), stop]
        scale = sum((between(*part).abs_lower() for part in pairwise(marks)), arb(0))
    tails = {
        (sign, side): partial(tail_bound, f.xreplace({t: side * t}), t, values)
        for end, sign in zip(ends, (-1, 1), strict=True)
        if not end.is_finite()
        for side in [1 if end > 0 else -1]
    }
    if not all(beyond(arb(LAST_CUT)) < tolerance(scale.max(arb(1))) for beyond in tails.values()):
        raise Unresolved(_NO_TAIL_BOUND)

    def whole() -> arb:
        nonlocal scale
        total = between(start, stop)
        for (sign, side), beyond in tails.items():
            reach = cut
            while not (bound := beyond(reach)) <= tolerance(scale := scale.max(total.abs_upper())):
                if reach > LAST_CUT:
                    raise Unresolved(_NO_TAIL_BOUND)
                total, reach = total + sign * between(side * reach, side * 2 * reach), 2 * reach
            total += arb(0, bound.upper())
        return total

    if not all(beyond(cut).is_finite() for beyond in tails.values()):
        # The peak lies further out. Until its size is known, each stretch before it would get every digit.
        with ctx.workprec(ROUGH_BITS), suppress(Unresolved):
            whole()
    return whole()
