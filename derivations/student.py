"""E f(m + σT) for Student's T = √V·Z, and what the chain rule needs of it, as integrals over T.

Given V a component is Gaussian, and each Σ̃ or u in the chain rule brings one factor V. So with Dₖ the k-th
derivative in m given V, it needs E[VʲDₖ]. If q is T's density, qⱼ(z) = q(z)·E[Vʲ | T = z] has q₁′ = −z·q and
q₂′ = −z·q₁, and q₁ = q·(ν + z²)/(ν − 1). Each coefficient is then an integral of f against a kernel in z.
"""

from functools import cache
from typing import NamedTuple

import sympy

from derivations.loss import Loss
from derivations.special import s

z, nu = sympy.Symbol("z", real=True), sympy.Symbol("nu", positive=True)


class Kernels(NamedTuple):
    """The j-th is polynomials[j]·q(z)/((1 + z²/ν)^lift·σ^orders[j]). As ν → ∞ they tend to Hermite's."""

    polynomials: tuple[sympy.Expr, ...]
    orders: tuple[int, ...]
    lift: int


@cache
def kernels(power: int) -> Kernels:
    """For ρ: E of D₀, D₁, VD₂, VD₃, V²D₄ and D₂. For ρ′², which is power 2: E of VD₀, VD₁, V²D₂ and D₀."""
    if power == 2:
        mixing = (nu + z**2) / (nu - 1)
        return Kernels((mixing, z, z**2 - mixing, sympy.S.One), (0, 1, 2, 0), 0)
    spread, gain = 1 + z**2 / nu, (nu + 1) / nu
    q, slope, bend = spread**2, -gain * z * spread, gain * ((nu + 2) * z**2 / nu - 1)
    polynomials = q, -slope, -q - z * slope, 2 * slope + z * bend, 3 * q + 5 * z * slope + z**2 * bend, bend
    return Kernels(polynomials, (0, 1, 2, 3, 4, 2), 2)


def as_integrals(
    loss: Loss, power: int, mean: sympy.Expr, spread: sympy.Expr, df: sympy.Expr
) -> list[sympy.Expr]:
    """Those coefficients, for a margin of this centre and scale."""
    polynomials, orders, lift = kernels(power)
    height = sympy.gamma((nu + 1) / 2) / (sympy.gamma(nu / 2) * sympy.sqrt(nu * sympy.pi))
    weight, at = height * (1 + z**2 / nu) ** (-(nu + 1) / 2 - lift), {z: (s - mean) / spread, nu: df}
    pieces = [
        (p.expression if power == 1 else p.expression.diff(s) ** 2, p.lower, p.upper) for p in loss.pieces
    ]
    return [
        sympy.Add(
            *(sympy.Integral(f * (kernel * weight).xreplace(at), (s, *ends)) for f, *ends in pieces if f != 0)
        )
        / spread ** (order + 1)
        for kernel, order in zip(polynomials, orders, strict=True)
    ]
