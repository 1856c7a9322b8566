"""The conditional risk C(f) = η·ρ(f) + (1 − η)·ρ(−f), at a point where the label is +1 with probability η.

C is convex, and analytic between the loss's breaks and their mirror images. So the signs of its slope at
those cuts say where it is least. The ψ-transform is ψ(θ) = C(0) − min over f ≥ 0 of C(f), at η = (1 + θ)/2
(Zhang; Bartlett, Jordan and McAuliffe).
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import sympy

from derivations.deadline import OutOfTime, deadline
from derivations.errors import Unresolved
from derivations.loss import Loss
from derivations.pieces import Piece, by_sign, one_sided
from derivations.properties import GUARD_SECONDS, properties
from derivations.special import s

# A loss may have a parameter called eta, so this one has a name that no text can spell.
eta = sympy.Symbol(r"\eta", real=True)
_ZERO = sympy.S.Zero


class BetweenCuts(NamedTuple):
    """The values of f between two cuts, with the pieces of the loss that hold f and −f."""

    lower: sympy.Expr
    upper: sympy.Expr
    own: Piece
    mirror: Piece

    @property
    def risk(self) -> sympy.Expr:
        """C, with s for f."""
        return eta * self.own.expression + (1 - eta) * self.mirror.expression.xreplace({s: -s})

    def at(self, end: sympy.Expr, order: int) -> sympy.Expr:
        """C or its slope at one of its finite ends, from inside."""
        inwards = "+-" if end == self.lower else "-+"
        own = one_sided(self.own.expression.diff(s, order), end, inwards[0])
        mirror = one_sided(self.mirror.expression.diff(s, order), -end, inwards[1])
        return eta * own + (1 - eta) * mirror * (-1) ** order


class Least(NamedTuple):
    """C is least for f from `lower` to `upper`, which may be infinite. `risk` is NaN where it is unknown.

    With a `stretch`, C is least at one point inside it, where its slope is 0, and `risk` is in terms of s.
    """

    lower: sympy.Expr
    upper: sympy.Expr
    risk: sympy.Expr
    stretch: BetweenCuts | None = None


def _level(inner: sympy.Expr, outer: sympy.Expr, side: int, risk: sympy.Expr) -> Least:
    return Least(inner, outer, risk) if side > 0 else Least(outer, inner, risk)


@dataclass(frozen=True)
class ConditionalRisk:
    """`sign` gives that of an expression in η and the loss's parameters: at a point, or in a proof's case."""

    loss: Loss
    sign: Callable[[sympy.Expr], int]

    def least(self) -> Least:
        right = self.least_on(1)
        if right.stretch or right.lower != 0:
            return right
        left = self.least_on(-1)
        return left if left.stretch or left.upper != 0 else left._replace(upper=right.upper)

    def least_on(self, side: int) -> Least:
        """For f on one side of 0. It raises `Unresolved` where that hangs on a limit which is not known."""
        level_from = None
        for stretch in self.stretches(side):
            near, far = stretch[:2][::side]
            start = near if level_from is None else level_from
            rise, is_straight = side * self.sign(stretch.at(near, 1)), self._is_straight(stretch)
            if rise > 0 or (rise == 0 and not is_straight):
                return _level(start, near, side, stretch.at(near, 0))
            if rise == 0 and far.is_infinite:
                return _level(start, far, side, stretch.at(near, 0))
            if rise == 0:
                level_from = start
            elif not is_straight:
                rise = self._final_rise(side) if far.is_infinite else side * self.sign(stretch.at(far, 1))
                if rise > 0:
                    return Least(stretch.lower, stretch.upper, stretch.risk, stretch)
        is_sure = self.sign(self._weights(side)[1]) == 0
        return Least(far, far, -sympy.oo if rise < 0 else _far_value(self.loss) if is_sure else sympy.nan)

    def stretches(self, side: int) -> list[BetweenCuts]:
        """Outwards from 0."""
        cuts = [_ZERO]
        for cut in (at * self.sign(at) for at in self.loss.breaks):
            cuts += [cut] if all(self.sign(cut - other) for other in cuts) else []
        ends = [side * end for end in (*sorted(cuts, key=by_sign(self.sign)), sympy.oo)]
        return [
            BetweenCuts(lower, upper, self._piece_below(upper), self._piece_below(-lower))
            for lower, upper in (pair[::side] for pair in pairwise(ends))
        ]

    def _piece_below(self, margin: sympy.Expr) -> Piece:
        *inner, last = self.loss.pieces
        return next((p for p in inner if not margin.is_infinite and self.sign(p.upper - margin) >= 0), last)

    def _is_straight(self, stretch: BetweenCuts) -> bool:
        terms = zip((stretch.own, stretch.mirror), self._weights(1), strict=True)
        return all(self.sign(weight) == 0 or self._is_linear(piece) for piece, weight in terms)

    def _is_linear(self, piece: Piece) -> bool:
        """A family's piece may be straight at single values of its parameters."""
        if not piece.expression.is_polynomial(s):
            return piece.is_linear
        return not any(map(self.sign, sympy.Poly(piece.expression, s).all_coeffs()[:-2]))

    def _weights(self, side: int) -> tuple[sympy.Expr, ...]:
        """The probabilities that an f on that side has the right sign, and the wrong one."""
        return (eta, 1 - eta)[::side]

    def _final_rise(self, side: int) -> int:
        """The sign of C's outward slope at infinity."""
        right, wrong = self._weights(side)
        far_value = _far_value(self.loss)
        if far_value not in (sympy.nan, -sympy.oo) and self.sign(self.loss.slopes_at(_ZERO)[0]) < 0:
            return 1 if far_value == sympy.oo else self.sign(wrong)
        if self.loss.parameters or properties(self.loss).slope_basis != "proved":
            raise Unresolved(f"The slope of {self.loss} at infinity is not known exactly.")
        first, last = properties(self.loss).slope_range
        total = sum(weight * slope for weight, slope in ((right, last), (wrong, -first)) if self.sign(weight))
        return 1 if sympy.S(total).has(sympy.oo, -sympy.oo) else self.sign(total)


@lru_cache(maxsize=256)
def _far_value(loss: Loss) -> sympy.Expr:
    """The limit of ρ at +∞; NaN unless it is found, and is the same for every value of the parameters."""
    last = loss.pieces[-1].expression
    if last.is_polynomial(s):
        return sympy.oo * loss.sign(sympy.Poly(last, s).LC()) if last.has(s) else last
    last = last.xreplace(loss.sign.ranges)
    with (
        suppress(NotImplementedError, TypeError, ValueError, sympy.PoleError, OutOfTime),
        deadline(GUARD_SECONDS),
    ):
        # Putting ∞ in is far quicker than a limit, and gives NaN for a form such as ∞ − ∞, but 1 for ∞⁰.
        is_plain = not any(power.base.has(s) and power.exp.has(s) for power in last.atoms(sympy.Pow))
        limit = last.xreplace({s: sympy.oo}) if is_plain else sympy.nan
        limit = limit if _is_known(limit) else sympy.limit(last.rewrite(sympy.erfc), s, sympy.oo)
        return limit if _is_known(limit) else sympy.nan
    return sympy.nan


def _is_known(limit: sympy.Expr) -> bool:
    return bool(limit.is_number and limit.is_extended_real and not limit.has(sympy.Limit, sympy.AccumBounds))
