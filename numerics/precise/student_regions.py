"""The quadrature route for t_ν(0, I) against t_ν(Δe₁, C·I): from the densities, by integration.

Given x₁ = z in a class's own units, the rest of x has the squared length (ν + z²)·χ²(p − 1)/χ²(ν + 1).
"""

import gmpy2
import mpmath
from flint import arb, ctx

from numerics.precise.balls import to_mpmath
from numerics.precise.original_expression import as_mpfr, as_mpmath
from numerics.precise.student_law import density_at_centre, ratio_below, student_tail
from numerics.precise.unequal_spread import as_estimate, zeros_of

# The range is cut at distances from the means that grow by this factor, as the density flattens.
GROWTH = 16


def _parabola(delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> list[mpmath.mpf]:
    """Positive where the positive class is the likelier along e₁. A power of each density is a parabola."""
    distance, share, spread, nu = map(to_mpmath, (delta, prior, ratio, df))

    def at(x: int) -> mpmath.mpf:
        positive = share * (1 + x * x / nu) ** (-(nu + p) / 2)
        negative = (
            (1 - share) * spread ** (-p / 2) * (1 + (x - distance) ** 2 / spread / nu) ** (-(nu + p) / 2)
        )
        return negative ** (-2 / (nu + p)) - positive ** (-2 / (nu + p))

    with mpmath.extraprec(ctx.prec + max(0, mpmath.mag(nu))):
        left, middle, right = at(-1), at(0), at(1)
        return [(left + right) / 2 - middle, (right - left) / 2, middle]


def student_cuts(delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> list[arb]:
    with mpmath.workprec(ctx.prec + 20):
        return list(map(as_estimate, zeros_of(_parabola(delta, prior, ratio, p, df))))


def student_bayes_error(delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> arb:
    with mpmath.workprec(ctx.prec), gmpy2.context(precision=ctx.prec):
        distance, share, spread, nu = map(to_mpmath, (delta, prior, ratio, df))
        parabola = _parabola(delta, prior, ratio, p, df)
        classes = [(share, mpmath.mpf(0), mpmath.mpf(1)), (1 - share, distance, mpmath.sqrt(spread))]
        inner, outer = classes if parabola[0] < 0 else classes[::-1]
        if len(zeros := zeros_of(parabola)) < 2:
            return as_estimate(inner[0])
        low, high, degrees = *map(as_mpfr, zeros), as_mpfr(nu)
        laws = [(as_mpfr(w) * sign, as_mpfr(m), as_mpfr(d)) for (w, m, d), sign in ((inner, 1), (outer, -1))]
        if p == 1:
            tails = (
                w * (student_tail((low - m) / d, degrees) - student_tail((high - m) / d, degrees))
                for w, m, d in laws
            )
            return as_estimate(inner[0]) - as_estimate(as_mpmath(sum(tails)))
        height = density_at_centre(degrees)

        def gain(place: mpmath.mpf) -> mpmath.mpf:
            x, found = as_mpfr(place), gmpy2.mpfr(0)
            for weight, mean, scale in laws:
                square = ((x - mean) / scale) ** 2
                room = (x - low) * (high - x) / (scale * scale * (degrees + square))
                density = height / scale * gmpy2.exp(-(degrees + 1) / 2 * gmpy2.log1p(square / degrees))
                found += weight * density * ratio_below(room, gmpy2.mpfr(p - 1) / 2, (degrees + 1) / 2)
            return as_mpmath(found)

        steps = range(int(mpmath.log(1 + max(map(abs, zeros)) / min(1, spread), GROWTH)) + 1)
        marks = {m + side * 4 * d * GROWTH**k for _, m, d in classes for side in (1, -1) for k in steps}
        inside = sorted(mark for mark in {*marks, 0, distance} if zeros[0] < mark < zeros[1])
        return as_estimate(inner[0]) - as_estimate(
            *mpmath.quad(gain, [zeros[0], *inside, zeros[1]], error=True)
        )


def student_endless_error(delta: arb, prior: arb, ratio: arb, df: arb) -> arb:
    """Endless noise dimensions reveal a point's variance e^x, and each has its best cut of two normals."""
    with mpmath.workprec(ctx.prec + max(0, mpmath.mag(to_mpmath(df)))):
        distance, share, spread, nu = map(to_mpmath, (delta, prior, ratio, df))
        height = nu / 2 * mpmath.log(nu / 2) - mpmath.loggamma(nu / 2)

        def tail(z: mpmath.mpf) -> mpmath.mpf:
            return mpmath.ncdf(-z) if abs(z) < ctx.prec else mpmath.mpf(z < 0)

        def error(x: mpmath.mpf) -> mpmath.mpf:
            positive, negative = (
                mpmath.log(weight) + height - nu / 2 * (own + mpmath.exp(-own))
                for weight, own in ((share, x), (1 - share, x - mpmath.log(spread)))
            )
            gap = distance * mpmath.exp(-x / 2)
            cut = gap / 2 + (positive - negative) / gap
            return mpmath.exp(positive) * tail(cut) + mpmath.exp(negative) * tail(gap - cut)

        # The density of x has fallen below the working precision at these distances from its peak.
        fall = 2 * ctx.prec / nu
        left, right = min(mpmath.sqrt(2 * fall), mpmath.log(2 + 2 * fall)), fall + mpmath.sqrt(2 * fall)
        steps = (-left, -left / 2, 0, *(right / 2**k for k in range(3 + max(0, mpmath.mag(fall)))))
        marks = sorted({centre + step for centre in (0, mpmath.log(spread)) for step in steps})
        found, uncertainty = mpmath.quad(error, marks, error=True, method="gauss-legendre")
        return as_estimate(found, uncertainty + mpmath.ldexp(1, -ctx.prec))
