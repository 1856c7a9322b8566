"""Enclosures of the integrals that have no closed form: ∫ f(s)·Heₖ(z)·φ(z)/σ ds for f = ρ or ρ′² on a piece.

Panels lie on a binary grid in the margin s, so the values of f serve every Newton step and every setting.
A panel gets a Gauss rule with a proved error, or is negligible by convexity, or is halved.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from operator import mul

import sympy
from flint import arb, arb_mat, ctx

from derivations.errors import Undefined
from derivations.loss import Loss
from derivations.pieces import Piece
from numerics.precise.growth import growth
from numerics.precise.panels import (
    ELLIPSE_IMAGINARY,
    ELLIPSE_REAL,
    MAX_PANELS,
    GaussPanel,
    Integrand,
    too_many_panels,
)
from numerics.precise.singular_end import SingularEnd, is_narrow

# A panel of the grid is 3 to 6 standard deviations wide, which took the fewest nodes in all.
WIDEST_PANEL = 6
MAX_REACH = 1000
_ZERO, _MINUS_HALF = arb(0), arb(-0.5)
_HERMITE = arb_mat([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [-1, 0, 1, 0, 0], [0, -3, 0, 1, 0], [3, 0, -6, 0, 1]])


class PieceIntegrals:
    """`power` 1 integrates ρ, and 2 integrates ρ′². Use it at the precision at which it was made."""

    def __init__(self, loss: Loss, piece: Piece, power: int) -> None:
        self.power, self.growth, self.integrand = power, growth(loss), Integrand(piece, power)
        self._grid: dict[tuple[int, int], GaussPanel] = {}
        self._singular_end = lru_cache(maxsize=None)(lambda panel: SingularEnd(panel, panel.end_of_piece))

    def __call__(self, mean: arb, spread: arb) -> list[arb]:
        """The integrals for k = 0 to 4."""
        return (_HERMITE * to_working_precision(partial(self._moments, mean, spread))).entries()

    def _moments(self, mean: arb, spread: arb, tolerance: arb) -> arb_mat:
        reach = math.sqrt(2 * math.log(2) * ctx.prec) + 1
        while not (error := self.growth.tail(mean, spread, arb(reach), self.power)) < tolerance:
            reach *= 1.08
            if reach > MAX_REACH:
                raise Undefined("The tails of an integral are too heavy to be bounded.")
        moments, inverse = arb_mat(5, 1), 1 / spread
        pending = self._cover(mean - spread * reach, mean + spread * reach, spread)
        for _ in range(MAX_PANELS):
            if not pending:
                return moments * (inverse / (2 * arb.pi()).sqrt()) + arb_mat(5, 1, [arb(0, error)] * 5)
            panel = pending.pop()
            distance, half = abs(panel.centre - mean) * inverse, abs(panel.half) * inverse
            if (whole := panel.real_bound * 2 * half * _kernel_bound(distance, half, _ZERO)) < tolerance:
                error += whole.upper()
                continue
            kernel = _kernel_bound(distance, half * ELLIPSE_REAL, half * ELLIPSE_IMAGINARY)
            if rule := panel.nodes_for(kernel * inverse, tolerance):
                moments += gauss_sums(*panel.rule(rule[0]), mean, inverse, _bell)
                error += rule[1]
            elif panel.is_singular and is_narrow(distance + half, 2 * half):
                moments += self._singular_end(panel).moments(mean, inverse)
            else:
                pending += panel.halves
        raise too_many_panels()

    def _cover(self, lower: arb, upper: arb, spread: arb) -> list[GaussPanel]:
        level = math.floor(float((spread * WIDEST_PANEL).log()) / math.log(2))
        width = arb(2) ** level

        def cell(margin: arb) -> int:
            with ctx.workprec(self.integrand.fine_bits):
                return int((margin / width).mid().floor().unique_fmpz())

        integrand = self.integrand
        start, stop = (cell(end) if end.is_finite() else None for end in integrand.ends)
        first, last = cell(lower.lower()), cell(upper.upper())
        cells = range(
            first if start is None else max(first, start), 1 + (last if stop is None else min(last, stop))
        )
        for i in cells:
            if (level, i) not in self._grid:
                left = integrand.end(0) if i == start else integrand.point(width * i)
                right = integrand.end(1) if i == stop else integrand.point(width * (i + 1))
                self._grid[level, i] = GaussPanel(integrand, left, right)
        return [self._grid[level, i] for i in cells]


def to_working_precision(moments_to: Callable[[arb], arb_mat]) -> arb_mat:
    """Moments to a tolerance that is relative to their size, which is known only afterwards."""
    size = arb(1)
    for _ in range(8):
        moments = moments_to(size * arb(2) ** -ctx.prec)
        found = max(abs(moments[k, 0].mid()) for k in (0, 2)) + moments[0, 0].rad()
        if not found < size / 2**16 or found < arb(2) ** (-8 * ctx.prec):
            break
        size = found.mid()
    return moments


def _bell(z: arb) -> arb:
    return (z * z * _MINUS_HALF).exp()


def gauss_sums(
    nodes: list[arb], values: arb_mat, mean: arb, inverse_spread: arb, kernel: Callable[[arb], arb]
) -> arb_mat:
    """Of f(s)·zᵏ·kernel(z), for k ≤ 4."""
    count, standard = len(nodes), [(node - mean) * inverse_spread for node in nodes]
    terms = list(map(kernel, standard))
    for _ in range(4):
        terms += map(mul, terms[-count:], standard)
    return arb_mat(5, count, terms) * values


def _kernel_bound(distance: arb, real: arb, imaginary: arb) -> arb:
    """Bounds |zᵏφ(z)| for k ≤ 4 on a box of those half-widths whose centre is `distance` from 0."""
    nearest = (distance - real).lower().max(arb(0))
    return (1 + distance + real + imaginary) ** 4 * ((imaginary * imaginary - nearest * nearest) / 2).exp()


@lru_cache(maxsize=64)
def piece_integrals(loss: Loss, lower: sympy.Expr, power: int, bits: int) -> PieceIntegrals:
    """Those of the piece that starts at `lower`."""
    with ctx.workprec(bits):
        return PieceIntegrals(loss, next(piece for piece in loss.pieces if piece.lower == lower), power)
