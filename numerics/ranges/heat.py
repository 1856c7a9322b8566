"""An integral with no closed form, E f(s) for s ~ N(m, v), as m and v move away from a centre.

By the heat equation, with Dⱼ the j-th derivative in m at the centre,

    Dₖ(m + a, v + b) = Σⱼ Pⱼ(a, b)·Dⱼ₊ₖ,    where Σⱼ Pⱼ·tʲ = exp(at + bt²/2).

Each Dⱼ is the Hermite moment E f(s)·Heⱼ(z)/σʲ, so |Dⱼ| ≤ √(j!·E f²)/σʲ, which bounds the tail of the sum.
"""

import math
from functools import cache, lru_cache
from itertools import accumulate
from operator import mul
from typing import Any

from flint import arb, arb_mat, arb_poly, fmpz_poly

from numerics.precise.enclosed_integrals import PieceIntegrals
from numerics.precise.panels import ELLIPSE_IMAGINARY, ELLIPSE_REAL
from numerics.ranges.taylor import TERMS, NotCovered, Sloped, TaylorModel, TooWide

# The tail falls like (b/v)^(HEAT_TERMS/2), so this many keep it below a Taylor model's own remainder.
HEAT_TERMS = 36
# H needs D₄, and its slope two more.
HIGHEST = 6
ORDERS = HEAT_TERMS + HIGHEST
# The absolute error of each E f·Heⱼ/√j!, far below the remainders.
MOMENT_TOLERANCE = 2.0**-56
MAX_REACH, MAX_PANELS = 60, 400
# Centres are rounded to this many bits, so that Newton's steps share their moments.
CENTRE_BITS = 10
# Cramér's inequality: |Heⱼ(z)| ≤ 1.09·√j!·exp(z²/4) on the real line.
CRAMER = 1.09


def moving_integrals(piece: PieceIntegrals, mean: Any, spread: Any) -> list[Any]:
    """What `piece(mean, spread)` gives at a point: σᵏ·Dₖ, for k = 0 to 4."""
    variance = spread * spread
    if isinstance(mean, Sloped) or isinstance(variance, Sloped):
        m, v = Sloped.of(mean), Sloped.of(variance)
        d = _derivatives(piece, m.value, v.value, HIGHEST)
        derivatives = [Sloped(d[k], d[k + 1] * m.slope + d[k + 2] * v.slope / 2) for k in range(5)]
    else:
        derivatives = _derivatives(piece, TaylorModel.of(mean), TaylorModel.of(variance), 4)
    return [derivative * spread**k for k, derivative in enumerate(derivatives)]


def _derivatives(piece: PieceIntegrals, mean: TaylorModel, variance: TaylorModel, highest: int) -> list[Any]:
    fraction, exponent = math.frexp(math.sqrt(float(variance.centre)))
    unit = 2.0 ** (exponent - CENTRE_BITS)
    m, sigma = round(float(mean.centre) / unit) * unit, round(fraction * 2**CENTRE_BITS) * unit
    moments, norm = _hermite_moments(piece, m, sigma)
    a, b = (mean - m) / arb(sigma), variance / arb(sigma) ** 2 - 1
    heat = [TaylorModel.of(1), a]
    for j in range(1, HEAT_TERMS - 1):
        heat.append((a * heat[j] + b * heat[j - 1]) / (j + 1))
    weights = arb_mat([moments[k : k + HEAT_TERMS] for k in range(highest + 1)])
    sums = (weights * arb_mat([[term.polynomial[i] for i in range(TERMS)] for term in heat])).tolist()
    tail = arb(0, (norm * _tail(a.bound().abs_upper(), b.bound().abs_upper(), highest)).upper())
    return [(TaylorModel(arb_poly(row)) + tail) / arb(sigma) ** k for k, row in enumerate(sums)]


def _tail(a: arb, b: arb, k: int) -> arb:
    """Bounds Σ Pⱼ(a, b)·√(j + k)! over the dropped terms, each at most α·the last + β·the one before."""
    before, last = arb(1), a
    for j in range(1, HEAT_TERMS):
        before, last = last, (a * last + b * before) / (j + 1)
    top = arb(HEAT_TERMS + k + 1)
    alpha, beta = a * top.sqrt() / (HEAT_TERMS + 1), b * top / (HEAT_TERMS + 1)
    if not alpha + beta < 1:
        raise TooWide("The margin's law moves too far for one expansion.")
    return (last + beta * before) * arb.fac_ui(HEAT_TERMS + k).sqrt() / (1 - alpha - beta)


@lru_cache(maxsize=512)
def _hermite_moments(piece: PieceIntegrals, m: float, sigma: float) -> tuple[list[arb], arb]:
    """E f·Heⱼ for each order, and a bound on √E f². Errors are counted in units of √j!."""
    mean, spread, tolerance, reach = arb(m), arb(sigma), arb(MOMENT_TOLERANCE), 12
    # Beyond the reach, the Cauchy-Schwarz inequality bounds every order at once.
    while not (beyond := piece.growth.tail(mean, spread, arb(reach), 2 * piece.power)).sqrt() < tolerance:
        reach += 1
        if reach > MAX_REACH:
            raise TooWide("The tails of an integral are too heavy to be bounded.")
    pending = piece._cover(mean - spread * reach, mean + spread * reach, spread)
    powers, error, square = arb_mat(ORDERS, 1), beyond.sqrt(), beyond
    for _ in range(MAX_PANELS):
        if not pending:
            moments = (_hermite_table() * powers / (spread * (2 * arb.pi()).sqrt())).entries()
            errors = (arb(0, (error * arb.fac_ui(j).sqrt()).upper()) for j in range(ORDERS))
            return [moment + e for moment, e in zip(moments, errors, strict=True)], square.sqrt()
        panel = pending.pop()
        distance, half = abs(panel.centre - mean) / spread, abs(panel.half) / spread
        root_density = (-((distance - half).lower().max(arb(0)) ** 2) / 4).exp()
        if (whole := panel.real_bound * half * root_density * CRAMER) < tolerance:
            error += whole
        elif rule := panel.nodes_for(_kernel_bound(distance, half) / spread, tolerance):
            powers += _power_sums(*panel.rule(rule[0]), mean, spread)
            error += rule[1]
        else:
            pending += panel.halves
            continue
        square += (panel.real_bound * root_density) ** 2 * half
    raise NotCovered("an integral whose integrand is singular")


def _kernel_bound(distance: arb, half: arb) -> arb:
    """Of |Heⱼ(z)·φ(z)|/√j! on a panel's ellipse: Cauchy's estimate has |Heⱼ|/√j! ≤ 3j^¼·exp(|z|√j)."""
    real, imaginary = half * ELLIPSE_REAL, half * ELLIPSE_IMAGINARY
    nearest, root = (distance - real).lower().max(arb(0)), arb(ORDERS).sqrt()
    exponent = (distance + real + imaginary) * root + (imaginary * imaginary - nearest * nearest) / 2
    return 3 * root.sqrt() * exponent.exp()


def _power_sums(nodes: list[arb], values: arb_mat, mean: arb, spread: arb) -> arb_mat:
    """The Gauss sums of f(s)·zᵏ·exp(−z²/2), with k = 7i + j as a product of two small tables."""
    low, high = [], []
    for node, value in zip(nodes, values.entries(), strict=True):
        z = (node - mean) / spread
        low.append(list(accumulate([z] * 7, mul, initial=arb(1))))
        high.append(
            list(accumulate([low[-1].pop()] * (ORDERS // 7), mul, initial=value * (-z * z / 2).exp()))
        )
    return arb_mat(ORDERS, 1, (arb_mat(high).transpose() * arb_mat(low)).entries()[:ORDERS])


@cache
def _hermite_table() -> arb_mat:
    """The coefficients of Heⱼ, which are exact."""
    rows = [fmpz_poly([1]), fmpz_poly([0, 1])]
    for j in range(1, ORDERS - 1):
        rows.append(rows[1] * rows[j] - j * rows[j - 1])
    return arb_mat([[row[k] for k in range(ORDERS)] for row in rows])
