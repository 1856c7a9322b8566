"""The quadrature route for N(0, I) against N(Δe₁, C·I): from the densities, by root finding and
integration.
"""

import mpmath
from flint import arb, ctx

from numerics.precise.balls import from_mpmath, to_mpmath

# What root finding and integration are trusted to lose of the working precision.
LOST_BITS = 12


def as_estimate(value: mpmath.mpf, error: mpmath.mpf = 0) -> arb:
    centre = from_mpmath(value)
    return centre + arb(
        0, (abs(centre) * arb(2) ** (LOST_BITS - ctx.prec) + from_mpmath(mpmath.mpf(error))).upper()
    )


def _log_ratio(delta: mpmath.mpf, prior: mpmath.mpf, ratio: mpmath.mpf, p: int) -> list[mpmath.mpf]:
    """The log of the classes' weighted densities' ratio along e₁, a parabola, fitted through three points."""

    def at(x: int) -> mpmath.mpf:
        positive, negative = prior * mpmath.npdf(x), (1 - prior) * mpmath.npdf(x, delta, mpmath.sqrt(ratio))
        return mpmath.log(positive / negative) + (p - 1) * mpmath.log(ratio) / 2

    left, middle, right = at(-1), at(0), at(1)
    return [(left + right) / 2 - middle, (right - left) / 2, middle]


def zeros_of(parabola: list[mpmath.mpf]) -> list[mpmath.mpf]:
    a, b, c = parabola
    if (discriminant := b * b - 4 * a * c) <= 0:
        return []
    # The root of larger size comes without cancellation, and the product c/a gives the other.
    larger = -(b + mpmath.sqrt(discriminant) * (-1 if b < 0 else 1)) / 2
    return sorted([larger / a, c / larger])


def stationary_cuts(delta: arb, prior: arb, ratio: arb) -> list[arb]:
    with mpmath.workprec(ctx.prec + 20):
        return [
            as_estimate(zero)
            for zero in zeros_of(_log_ratio(to_mpmath(delta), to_mpmath(prior), to_mpmath(ratio), 1))
        ]


def bayes_error(delta: arb, prior: arb, ratio: arb, p: int) -> arb:
    """With x₁ between the parabola's zeros, the narrower class wins while the rest of x is short."""
    with mpmath.workprec(ctx.prec):
        distance, share, spread = map(to_mpmath, (delta, prior, ratio))
        parabola = _log_ratio(distance, share, spread, p)
        zeros, classes = zeros_of(parabola), [(share, 0, 1), (1 - share, distance, spread)]
        (narrow, *narrow_law), (wide, *wide_law) = classes if spread > 1 else classes[::-1]
        if len(zeros) < 2:
            return as_estimate(narrow)

        def inside(x: mpmath.mpf, mean: mpmath.mpf, variance: mpmath.mpf) -> mpmath.mpf:
            room = max((x - zeros[0]) * (zeros[1] - x), 0) / variance
            short = mpmath.gammainc(mpmath.mpf(p - 1) / 2, 0, room / 2, regularized=True) if p > 1 else 1
            return mpmath.npdf(x, mean, mpmath.sqrt(variance)) * short

        marks = {mean + k * mpmath.sqrt(variance) for _, mean, variance in classes for k in (-16, 0, 16)}
        gain, error = mpmath.quad(
            lambda x: narrow * inside(x, *narrow_law) - wide * inside(x, *wide_law),
            [zeros[0], *sorted(mark for mark in marks if zeros[0] < mark < zeros[1]), zeros[1]],
            error=True,
        )
        return as_estimate(narrow) - as_estimate(gain, error)
