"""The symbolic route for a Student-t margin: enclosures of ∫ f(s)·zⁿ·k(z) dz, for f = ρ or ρ′² and n ≤ 4.

A polynomial piece has a closed form. Any other is integrated on panels that double in width, until convexity
pins it to a line closely enough, or its growth bounds the rest.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import count
from typing import Any

import sympy
from flint import arb, arb_mat, arb_poly, ctx

from derivations import student
from derivations.errors import Undefined, Unresolved
from derivations.loss import Loss
from derivations.pieces import Piece
from derivations.special import s
from numerics.precise.balls import ball, identity_of
from numerics.precise.enclosed_integrals import gauss_sums, to_working_precision
from numerics.precise.growth import growth
from numerics.precise.heavy_tails import degree_bound, slope_limits
from numerics.precise.panels import (
    ELLIPSE_IMAGINARY,
    ELLIPSE_REAL,
    MAX_PANELS,
    GaussPanel,
    Integrand,
    Point,
    too_many_panels,
)
from numerics.precise.student_tails import StudentKernel, student_kernel

MAX_OCTAVES = 1500
_WRONG_SIDE = Piece(-sympy.oo, sympy.S.Zero, sympy.S.One)


class StudentForm:
    """(m, σ) to the coefficients of `derivations.student`, for ρ, ρ′² or the error rate (no loss)."""

    def __init__(self, loss: Loss | None, power: int, df: sympy.Expr, bits: int) -> None:
        polynomials, self._orders, lift = student.kernels(power)
        self._kernel, self._highest = student_kernel(df, lift, bits), 4 // power
        rows = (sympy.Poly(each, student.z) for each in polynomials)
        self._mixing = arb_mat(
            [[ball(row.nth(n).xreplace({student.nu: df})) for n in range(5)] for row in rows]
        )
        self._polynomial: list[tuple[arb_poly, list[arb]]] = []
        self._others: list[StudentPanels] = []
        for piece in loss.pieces if loss else [_WRONG_SIDE]:
            f = piece.expression if power == 1 else piece.expression.diff(s) ** 2
            # The closed form is a difference of tails, which may diverge though a bounded piece does not.
            if f.is_polynomial(s) and (not loss or sympy.degree(f, s) + self._highest < df + 2 * lift):
                coefficients = [ball(c) for c in reversed(sympy.Poly(f, s).all_coeffs())]
                self._polynomial += [(arb_poly(coefficients), [ball(piece.lower), ball(piece.upper)])] * (
                    f != 0
                )
            else:
                self._others.append(_panels(loss, piece, power, bits))
        self._last: tuple[Any, list[arb]] = (None, [])

    def __call__(self, mean: arb, spread: arb) -> list[arb]:
        if not (spread > 0 and mean.is_finite()):
            raise Undefined("The rule has no slope, so its margin has no density.")
        # The two classes of a symmetric population have one margin law.
        if (key := (identity_of(mean), identity_of(spread))) != self._last[0]:
            margin, moments = _Margin(mean, spread, self._kernel, self._highest), arb_mat(5, 1)
            for polynomial, ends in self._polynomial:
                moments += margin.of_polynomial(polynomial, ends)
            for panels in self._others:
                moments += to_working_precision(partial(panels.moments, margin))
            values = (self._mixing * moments * self._kernel.height).entries()
            self._last = (
                key,
                [value / spread**order for value, order in zip(values, self._orders, strict=True)],
            )
        return self._last[1]


student_form = lru_cache(maxsize=256)(StudentForm)


class _Margin:
    """s = m + σz, with z weighted by the kernel. Moments come in fives; those past `highest` are idle."""

    def __init__(self, mean: arb, spread: arb, kernel: StudentKernel, highest: int) -> None:
        self.mean, self.spread, self.kernel, self.highest = mean, spread, kernel, highest

    def of_polynomial(self, polynomial: arb_poly, ends: Sequence[arb]) -> arb_mat:
        """Between two margins. Tails are taken on the side where they are small, lest they cancel."""
        coefficients = polynomial(arb_poly([self.mean, self.spread])).coeffs()
        lower, upper = ((end - self.mean) / self.spread if end.is_finite() else end for end in ends)
        top = len(coefficients) + self.highest - 1
        if not (lower.is_finite() or upper.is_finite()):
            powers = [2 * half * (1 - n % 2) for n, half in enumerate(self.kernel.tails(arb(0), top))]
        else:
            side = -1 if (lower + upper).mid() < 0 else 1
            near, far = (
                self.kernel.tails(end * side, top) if end.is_finite() else [0] * (top + 1)
                for end in (lower, upper)[::side]
            )
            powers = [(a - b) * side**n for n, (a, b) in enumerate(zip(near, far, strict=True))]
        sums = [
            sum((c * powers[j + n] for j, c in enumerate(coefficients)), arb(0))
            for n in range(self.highest + 1)
        ]
        return arb_mat(5, 1, sums + [0] * (4 - self.highest))

    def bound(self, distance: arb, real: arb, imaginary: arb) -> arb:
        """Of |zⁿk(z)| on a box of those half-widths, `distance` from 0; infinite if it holds a pole."""
        df, nearest = self.kernel.df, (distance - real).lower().max(arb(0))
        # |ν + z²| is at least its real part, and at least the squared distance from the poles ±i√ν.
        gap = (df.sqrt() - imaginary).lower().max(arb(0))
        least = ((nearest**2 - imaginary**2) / df).lower().max(((nearest**2 + gap**2) / df - 1).lower())
        if not least > -1:
            return arb("inf")
        return (1 + distance + real + imaginary) ** self.highest * (
            -self.kernel.exponent * least.log1p()
        ).exp()


class StudentPanels:
    """One piece of a loss. Its values serve every Newton step, every setting and every ν."""

    def __init__(self, loss: Loss, piece: Piece, power: int) -> None:
        self.loss, self.power, self.integrand = loss, power, Integrand(piece, power)
        self._limits = dict(zip((-1, 1), map(ball, slope_limits(loss)), strict=True))
        self._outwards: dict[int, list[GaussPanel]] = {1: [], -1: []}
        lower, upper = (
            self.integrand.end(i) if end.is_finite() else None for i, end in enumerate(self.integrand.ends)
        )
        self._origin = lower or upper or self.integrand.point(arb(0))
        self._bounded = [GaussPanel(self.integrand, lower, upper)] if lower and upper else []
        self._open_sides = [side for side, end in ((-1, lower), (1, upper)) if end is None]

    def moments(self, margin: _Margin, tolerance: arb) -> arb_mat:
        moments, error, inverse, pending = arb_mat(5, 1), arb(0), 1 / margin.spread, list(self._bounded)
        for side in self._open_sides:
            for octave in count():
                pending.append(panel := self._octave(side, octave))
                if (
                    tail := self._tail(margin, side, panel.right if side > 0 else panel.left, tolerance)
                ) is not None:
                    moments += tail
                    break
        for _ in range(MAX_PANELS):
            if not pending:
                return moments + arb_mat(5, 1, [arb(0, error)] * 5)
            panel = pending.pop()
            distance, half = abs(panel.centre - margin.mean) * inverse, abs(panel.half) * inverse
            if (whole := panel.real_bound * 2 * half * margin.bound(distance, half, arb(0))) < tolerance:
                error += whole.upper()
            elif rule := panel.nodes_for(
                margin.bound(distance, half * ELLIPSE_REAL, half * ELLIPSE_IMAGINARY) * inverse, tolerance
            ):
                moments += gauss_sums(*panel.rule(rule[0]), margin.mean, inverse, margin.kernel) * inverse
                error += rule[1]
            else:
                pending += panel.halves
        raise too_many_panels()

    def _octave(self, side: int, octave: int) -> GaussPanel:
        """It reaches about 2^octave from the piece's end."""
        if octave > MAX_OCTAVES:
            raise Unresolved(
                "The tails are so nearly too heavy that an integral over them cannot be bounded."
            )
        if octave == len(panels := self._outwards[side]):
            start = (panels[-1].right if side > 0 else panels[-1].left) if panels else self._origin
            with ctx.workprec(self.integrand.fine_bits):
                stop = self.integrand.point((self._origin[0] + side * arb(2) ** octave).mid())
            panels.append(GaussPanel(self.integrand, *(start, stop)[::side]))
        return panels[octave]

    def _tail(self, margin: _Margin, side: int, edge: Point, tolerance: arb) -> arb_mat | None:
        """The moments beyond the edge, if they can be had to the tolerance."""
        place, value, slope = edge
        z, limit = side * (place - margin.mean) / margin.spread, self._limits[side]
        if not (z > 1 and side * place > 2 * abs(margin.mean) + 2):
            return None
        # There |s| ≤ 2σ|z|, and ρ′ lies between its value at the edge and its limit.
        if limit.is_finite():
            degree, size = (
                arb(2 - self.power),
                abs(slope - limit) * (abs(slope) + abs(limit)) ** (self.power - 1),
            )
        else:
            degree, size = self._growth
        size *= (2 * margin.spread) ** degree
        if not (error := size * margin.kernel.tail_bound(z, degree + margin.highest)) < tolerance:
            return None
        found = arb_mat(5, 1, [arb(0, error.upper())] * 5)
        if not limit.is_finite():
            return found
        line = arb_poly([value - limit * place, limit] if self.power == 1 else [limit * limit])
        return found + margin.of_polynomial(line, (place, side * arb("inf"))[::side])

    @property
    def _growth(self) -> tuple[arb, arb]:
        """The degree and size of a power of |s| that bounds f past |s| = 2. A chord bounds a convex ρ′."""
        bound, degree = growth(self.loss), arb(degree_bound(self.loss))
        if not (bound.linear == 0 and bound.quadratic == 0 and bound.degree <= degree):
            raise Unresolved("No power of s is shown to bound the loss, so its tails cannot be.")
        size = 4 * bound.scale * 3**degree
        return (degree, size) if self.power == 1 else (2 * degree - 2, size * size)


@lru_cache(maxsize=64)
def _panels(loss: Loss, piece: Piece, power: int, bits: int) -> StudentPanels:
    return StudentPanels(loss, piece, power)
