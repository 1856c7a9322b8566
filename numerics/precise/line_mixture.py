"""The Bayes rule of a mixture on a line: the points at which the two classes are equally likely."""

from itertools import pairwise

import mpmath
from flint import arb, ctx

from derivations.bracket import narrowed
from derivations.population import Population
from derivations.program import mpmath_number
from numerics.precise.balls import from_mpmath

# The scan covers this many standard deviations about each mean, in steps of an eighth.
REACH, STEPS_PER_SPREAD = 40, 8
LOST_BITS = 8


def boundary(population: Population) -> tuple[int, list[arb]]:
    """The likelier label at the far left, and each point at which that changes."""
    with mpmath.workprec(ctx.prec + 20):
        laws = [
            (c.label, *map(mpmath_number, (c.weight, c.mean[0], c.covariance[0][0])))
            for c in population.components
        ]

        def log_odds(x: mpmath.mpf) -> mpmath.mpf:
            density = {1: mpmath.mpf(0), -1: mpmath.mpf(0)}
            for label, weight, mean, variance in laws:
                density[label] += (
                    weight * mpmath.exp(-((x - mean) ** 2) / (2 * variance)) / mpmath.sqrt(variance)
                )
            return mpmath.log(density[1] / density[-1])

        steps = [
            (k + mpmath.mpf(1) / 7) / STEPS_PER_SPREAD
            for k in range(-REACH * STEPS_PER_SPREAD, REACH * STEPS_PER_SPREAD)
        ]
        points = sorted(
            {mean + step * mpmath.sqrt(variance) for *_, mean, variance in laws for step in steps}
        )
        with mpmath.workprec(64):
            signs = [(x, 1 if log_odds(x) > 0 else -1) for x in points]
        brackets = [(a, b) for (a, left), (b, right) in pairwise(signs) if left != right]
        cuts = [narrowed(log_odds, bracket, share=16 * mpmath.eps)[0] for bracket in brackets]
        slack = from_mpmath(max(abs(points[0]), abs(points[-1])) / REACH) * arb(2) ** (LOST_BITS - ctx.prec)
        return signs[0][1], [from_mpmath(cut) + arb(0, slack.upper()) for cut in cuts]
