"""The Bayes rule of a mixture on a line: the points at which the two classes are equally likely."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import mpmath
import sympy
from flint import arb, ctx

from derivations.bracket import narrowed
from derivations.errors import Unresolved
from derivations.interval import undisguised
from derivations.population import MAX_COMPONENTS, Component, Population
from derivations.program import mpmath_number
from numerics.precise.balls import from_mpmath

# The scan covers this many standard deviations about each mean, in steps of an eighth.
REACH, STEPS_PER_SPREAD = 40, 8
# Under Student-t tails it goes on for this many octaves, in as many steps each.
HEAVY_OCTAVES = 40
LOST_BITS, MOST_EXTRA_BITS = 8, 1000
AROUND = ("0.51", "0.97", "1.03", "2.1", "31")


class LineBoundary(NamedTuple):
    """The likelier label at the left of the scan, and each point in it at which that changes.

    `beyond` is 0 unless the label changes again further out. It then holds what that does to the error.
    """

    label: int
    cuts: list[arb]
    beyond: arb


def boundary(population: Population) -> LineBoundary:
    components = _net_components(population)
    if len(labels := {c.label for c in components}) < 2:
        return LineBoundary(max(labels, default=1), [], arb(0))
    farthest = max(_last_crossing(*pair) for pair in combinations(components, 2))
    narrowest = min(mpmath_number(c.covariance[0][0]) for c in components)
    least_df = min((c.df for c in components if c.df is not None), default=None)
    # The log densities there are large, and nearly cancel.
    if (extra_bits := max(0, mpmath.mag(1 + farthest**2 / narrowest))) > MOST_EXTRA_BITS:
        raise Unresolved("Two components are so alike that their densities cross too far out to be found.")
    with mpmath.workprec(ctx.prec + 20 + extra_bits):
        laws = [(c.label, *map(mpmath_number, (c.weight, c.mean[0], c.covariance[0][0]))) for c in components]
        densities = [(c.label, _density(c)) for c in components]

        def log_odds(x: mpmath.mpf) -> mpmath.mpf:
            positive, negative = (
                sum(density(x) for label, density in densities if label == y) for y in (1, -1)
            )
            return mpmath.log(positive / negative)

        steps = [
            (k + mpmath.mpf(1) / 7) / STEPS_PER_SPREAD
            for k in range(-REACH * STEPS_PER_SPREAD, REACH * STEPS_PER_SPREAD)
        ]
        points = sorted(
            {mean + step * mpmath.sqrt(variance) for *_, mean, variance in laws for step in steps}
        )
        with mpmath.workprec(64):
            heights = {x: log_odds(x) for x in points}
        rough = 2.0**-50 * max(-points[0], points[-1]) ** 2 / narrowest
        heights |= {x: log_odds(x) for x, height in heights.items() if abs(height) < rough}
        if least_df is not None:
            # Algebraic tails cross far out, and may differ there by very little.
            far = {x for c in components if c.df is not None for x in _octaves(c, points)}
            heights |= {x: log_odds(x) for x in far}
        heights |= {x: log_odds(x) for x in _outwards(points, farthest)}
        # Where one Gaussian component of each class prevails, a cut is near where the two cross.
        heights |= {x: log_odds(x) for pair in combinations(laws, 2) for x in _around_crossings(*pair)}
        if not all(_is_told(heights[x]) for x in points):
            raise Unresolved(
                "The classes are so nearly as likely somewhere that the likelier cannot be told."
            )
        heights = {x: height for x, height in heights.items() if _is_told(height)}
        cuts = _cuts(log_odds, heights, (points[-1] - points[0]) / REACH)
        signs = [(x, 1 if heights[x] > 0 else -1) for x in (min(heights), max(heights))]
        slack = from_mpmath(max(abs(points[0]), abs(points[-1])) / REACH) * arb(2) ** (LOST_BITS - ctx.prec)
        blur, beyond = arb(1, arb(2) ** (LOST_BITS - ctx.prec)), mpmath.mpf(0)
        for end, label in signs if least_df is not None else ():
            if _turns_beyond(components, end, label):
                # An algebraic tail holds about x/ν times its density at x.
                height = sum(density(end) for _, density in densities)
                beyond += 4 * height * abs(end) / min(1, mpmath_number(least_df))
        return LineBoundary(
            signs[0][1],
            [from_mpmath(cut) * blur + arb(0, slack.upper()) for cut in cuts],
            arb(0, from_mpmath(beyond)),
        )


def _net_components(population: Population) -> list[Component]:
    """Only the difference of the classes' densities counts, and a law that both have may hide the rest."""
    net: dict[tuple[Any, ...], sympy.Expr] = defaultdict(int)
    for c in population.components:
        net[c.mean, c.covariance, c.df] += c.label * c.weight
    weights = ((law, undisguised(weight)) for law, weight in net.items())
    return [
        Component(abs(weight), 1 if weight > 0 else -1, mean, covariance, df=df)
        for (mean, covariance, df), weight in weights
        if weight
    ]


def _is_told(height: mpmath.mpf) -> bool:
    return bool(abs(height) > mpmath.ldexp(mpmath.eps, LOST_BITS))


def _cuts(log_odds: Callable[[Any], Any], heights: dict[Any, Any], unit: mpmath.mpf) -> list[mpmath.mpf]:
    """Others may lie close beside one that is found, so the scan closes in on each, and adds to `heights`."""
    count = 0
    while True:
        _follow_dips(log_odds, heights)
        brackets = [(a, b) for a, b in pairwise(sorted(heights)) if heights[a] * heights[b] < 0]
        cuts = [narrowed(log_odds, bracket, share=16 * mpmath.eps)[0] for bracket in brackets]
        if len(cuts) == count:
            return cuts
        count, offsets = len(cuts), (unit * 2 ** (-k / mpmath.mpf(2)) for k in range(ctx.prec))
        beside = {x: log_odds(x) for step in offsets for cut in cuts for x in (cut - step, cut + step)}
        heights |= {x: height for x, height in beside.items() if _is_told(height / (1 + (x / unit) ** 2))}


def _follow_dips(log_odds: Callable[[Any], Any], heights: dict[Any, Any]) -> None:
    """Two cuts may lie between two points, where the log odds dip towards 0."""
    scanned = sorted(heights)
    for around in zip(scanned, scanned[1:], scanned[2:], strict=False):
        side = mpmath.sign(heights[around[1]])
        left, middle, right = (heights[x] * side for x in around)
        if middle <= min(left, right) and middle < 2 * max(left, right) - 2 * middle:
            slopes = [side * mpmath.diff(log_odds, x) for x in around[::2]]
            if slopes[0] < 0 < slopes[1]:
                turn = narrowed(partial(mpmath.diff, log_odds), around[::2], share=mpmath.sqrt(mpmath.eps))[0]
                heights |= {turn: height} if _is_told(height := log_odds(turn)) else {}


def _last_crossing(first: Component, second: Component) -> mpmath.mpf:
    """Beyond this distance from 0, one of two unlike normal densities outweighs many of the other."""
    laws = [(c.weight, c.mean[0], c.covariance[0][0]) for c in (first, second)]
    terms = [(1 / (2 * v), m / v, sympy.log(w / sympy.sqrt(v)) - m * m / (2 * v)) for w, m, v in laws]
    a, b, c = (abs(mpmath_number(sympy.expand(x - y))) for x, y in zip(*terms, strict=True))
    c += mpmath.log(MAX_COMPONENTS)
    return b / a + mpmath.sqrt(c / a) if a else c / b if b else mpmath.mpf(0)


def _outwards(scanned: list[mpmath.mpf], farthest: mpmath.mpf) -> Iterator[mpmath.mpf]:
    """From the scan's ends to beyond that distance from 0, in growing steps."""
    centre, offset = (scanned[0] + scanned[-1]) / 2, (scanned[-1] - scanned[0]) / 2
    while offset < farthest + abs(centre):
        offset *= 2 ** (mpmath.mpf(1) / STEPS_PER_SPREAD)
        yield from (centre - offset, centre + offset)


def _octaves(component: Component, scanned: list[mpmath.mpf]) -> Iterator[mpmath.mpf]:
    """About a Student-t mean, from inside its peak, which is √ν scales wide, to far beyond the whole scan."""
    mean, variance, df = map(mpmath_number, (component.mean[0], component.covariance[0][0], component.df))
    nearest = mpmath.sqrt(variance * min(1, df)) / STEPS_PER_SPREAD
    octaves = mpmath.log(max(mean - scanned[0], scanned[-1] - mean) / nearest, 2) + HEAVY_OCTAVES
    for k in range(int(octaves * STEPS_PER_SPREAD)):
        offset = nearest * 2 ** ((k + mpmath.mpf(1) / 7) / STEPS_PER_SPREAD)
        yield from (mean - offset, mean + offset)


def _turns_beyond(components: list[Component], end: mpmath.mpf, label: int) -> bool:
    """Out there only Student-t tails count. Their odds change with log x, so each point squares the last."""
    with mpmath.workprec(3 * ctx.prec):
        tails = [(c.label * label, _density(c)) for c in components if c.df is not None]
        for k in range(ctx.prec):
            heights = [side * density(mpmath.ldexp(end, 2**k)) for side, density in tails]
            if sum(heights) < -mpmath.ldexp(max(map(abs, heights)), LOST_BITS - ctx.prec):
                return True
    return False


def _around_crossings(first: tuple[Any, ...], second: tuple[Any, ...]) -> Iterator[mpmath.mpf]:
    """Points on both sides of each place where two weighted normal densities are equal."""
    a, b, c = (
        x - y
        for x, y in zip(
            *(
                (-1 / (2 * v), m / v, mpmath.log(w / mpmath.sqrt(v)) - m * m / (2 * v))
                for _, w, m, v in (first, second)
            ),
            strict=True,
        )
    )
    if a and (square := b * b - 4 * a * c) > 0:
        places = [(-b + side * mpmath.sqrt(square)) / (2 * a) for side in (1, -1)]
    else:
        places = [-c / b] if b and not a else []
    yield from (place * mpmath.mpf(factor) for place in places if place for factor in AROUND)


def _density(component: Component) -> Callable[[mpmath.mpf], mpmath.mpf]:
    """Times its weight."""
    weight, mean, variance = map(
        mpmath_number, (component.weight, component.mean[0], component.covariance[0][0])
    )
    if component.df is None:
        height = weight / mpmath.sqrt(2 * mpmath.pi * variance)
        return lambda x: height * mpmath.exp(-((x - mean) ** 2) / (2 * variance))
    df = mpmath_number(component.df)
    height = weight / (mpmath.sqrt(df * variance) * mpmath.beta(df / 2, 0.5))
    return lambda x: height * mpmath.exp(-(df + 1) / 2 * mpmath.log1p((x - mean) ** 2 / (variance * df)))
