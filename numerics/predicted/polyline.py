"""The graph of ρ′ as a polyline, for which the Moreau envelope's moments have closed forms.

A point (s, ρ′) of the graph has the margin T = s + τ·ρ′ before training, so the envelope's slope g(T) is a
polyline too. It is exact for a piecewise quadratic loss, and good to about five digits for any other.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count

import numpy as np

from derivations.envelope import is_quadratic
from derivations.loss import Loss
from numerics.compiling import kernel
from numerics.fitting.floats import loss_values

# A chord may miss ρ′ by this share of it, or of `FAINT` times ρ′(0). Most of that is then corrected.
CHORD_ERROR, FAINT = 2e-3, 1e-9
# The graph is followed to this margin or this multiple of ρ′(0), and goes on straight.
REACH, STEEPEST = 2.0**24, 1e10
HALVINGS = 40
# A kink spans at least this many standard deviations of T, or rounding would swamp its moments.
NARROWEST_KINK = 1e-4
# Beyond this many standard deviations the normal density is no float.
UNDERFLOW = 38.6


@dataclass(frozen=True, eq=False)
class Polyline:
    """The first and the last segment go on for ever. An upright one between them is a kink."""

    margins: np.ndarray
    slopes: np.ndarray

    @cached_property
    def largest_kink(self) -> float:
        return float(np.diff(self.slopes)[1:-1][np.diff(self.margins)[1:-1] == 0].max(initial=0))

    @cached_property
    def units(self) -> tuple[float, float]:
        """Of the margin and of the slope: how far from 0 it is until ρ′ has changed much, and ρ′(0)."""
        slope = float(np.interp(0, self.margins, self.slopes))
        changed = np.interp([slope / 2, 3 * slope / 2], self.slopes, self.margins, np.inf, np.inf)
        distance = np.abs(changed[changed != 0]).min(initial=np.inf)
        return float(distance) if distance < REACH else 1.0, slope


@kernel
def envelope_moments(
    margins: np.ndarray, slopes: np.ndarray, largest_kink: float, mean: float, spread: float, tau: float
) -> tuple[float, ...]:
    """E g and its first three derivatives in the mean, E g² and its first two, and the first of E g³."""
    if largest_kink:
        tau = max(tau, spread * NARROWEST_KINK / largest_kink)
    d1 = d2 = d3 = d4 = q0 = q1 = q2 = c1 = 0.0
    before = _normal_at(-np.inf)
    for j in range(1, len(margins)):
        z, rise = (margins[j] - mean + tau * slopes[j]) / spread, slopes[j] - slopes[j - 1]
        # On a segment g = a + b·Z. The intercept is taken at its upper end, where a steep loss is smaller.
        b = rise * spread / (tau * rise + (margins[j] - margins[j - 1]))
        a, after = slopes[j] - b * z, _normal_at(z if j < len(margins) - 1 else np.inf)
        # The segment's integrals of Heₖ(z)·φ(z), for k ≤ 2.
        he0 = (before[0] - after[0]) - (before[1] - after[1])
        he1, he2, before = before[2] - after[2], before[3] - after[3], after
        g, gz = a * he0 + b * he1, a * he1 + b * (he2 + he0)
        square = a * g + b * gz
        d1, d2, d3, d4 = d1 + g, d2 + b * he0, d3 + b * he1, d4 + b * he2
        q0, q1, q2, c1 = q0 + square, q1 + 2 * b * g, q2 + 2 * b * gz, c1 + 3 * b * square
    return d1, d2 / spread, d3 / spread**2, d4 / spread**3, q0, q1 / spread, q2 / spread**2, c1 / spread


@kernel
def _normal_at(z: float) -> tuple[float, float, float, float]:
    """The nearer tail, which keeps its digits, and 1/2, both with z's sign; then φ(z) and z·φ(z)."""
    half = math.copysign(0.5, z)
    if abs(z) > UNDERFLOW:
        return 0.0, half, 0.0, 0.0
    density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return half * math.erfc(abs(z) / math.sqrt(2)), half, density, z * density


# No margin may be below 1, at any price.
HARD_MARGIN = Polyline(np.array([1.0, 1.0, 2.0]), np.array([-1.0, 0.0, 0.0]))


@lru_cache(maxsize=256)
def polyline(loss: Loss) -> Polyline:
    margins, slopes = list[np.ndarray](), list[np.ndarray]()
    for piece in loss.pieces:
        with np.errstate(all="ignore"):
            knots, values = _knots(loss, float(piece.lower), float(piece.upper), is_quadratic(piece))
        for place, end in ((0, piece.lower), (-1, piece.upper)):
            if end.is_finite:
                values[place] = float(loss.slopes_at(end)[place + 1])
        is_joined = bool(slopes and slopes[-1][-1] == values[0])
        margins.append(knots[is_joined:])
        slopes.append(values[is_joined:])
    return Polyline(np.concatenate(margins), np.maximum.accumulate(np.concatenate(slopes)))


def _knots(loss: Loss, lower: float, upper: float, is_straight: bool) -> tuple[np.ndarray, np.ndarray]:
    unit = abs(float(loss_values(loss, 0.0, 1)))
    steps = np.array([1.0]) if is_straight else 2.0 ** np.arange(-8, np.log2(REACH) + 1)
    centre = np.clip(0, lower, upper)
    knots = np.unique(np.clip([lower, *(centre - steps), centre, *(centre + steps), upper], lower, upper))
    knots = knots[np.isfinite(knots)]
    if is_straight:
        return knots, loss_values(loss, knots, 1)
    for halvings in count():
        middles = (knots[1:] + knots[:-1]) / 2
        # The value at the upper break is the next piece's, so one just short of it stands in.
        values = loss_values(loss, np.minimum(knots, np.nextafter(upper, lower)), 1)
        sag = (exact := loss_values(loss, middles, 1)) - (values[1:] + values[:-1]) / 2
        is_kept = np.abs(values) < STEEPEST * unit
        # Beside a break or a zero of ρ′ no relative error is small, so the neighbours set the scale there.
        near_end = np.minimum(middles - lower, upper - middles) < np.abs(middles) / 16
        scale = np.abs(exact) + unit * np.where(near_end | (values[1:] * values[:-1] < 0), 0.01, FAINT)
        is_coarse = ~(np.abs(sag) <= CHORD_ERROR * scale) & (is_kept[1:] | is_kept[:-1])
        if halvings == HALVINGS or not is_coarse.any():
            break
        knots = np.sort(np.concatenate([knots, middles[is_coarse]]))
    # By Simpson's rule a chord's mean is short by 2/3 of its sag, which its two knots make up.
    shortfall, widths = np.where(is_kept[1:] & is_kept[:-1], sag, 0) * np.diff(knots) * 2 / 3, np.diff(knots)
    values[1:-1] += (shortfall[1:] + shortfall[:-1]) / (widths[1:] + widths[:-1])
    return knots[is_kept], values[is_kept]
