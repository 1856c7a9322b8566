"""The graph of ρ′ as a polyline, for which the Moreau envelope's moments have closed forms.

A point (s, ρ′) of the graph has the margin T = s + τ·ρ′ before training, so the envelope's slope g(T) is a
polyline too. It is exact for a piecewise quadratic loss, and good to about five digits for any other.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count

import numpy as np
from scipy.special import ndtr

from derivations.envelope import EnvelopeMoments, is_quadratic
from derivations.loss import Loss
from numerics.fitting.floats import loss_values

# A chord may miss ρ′ by this share of it, or of `FAINT` times ρ′(0). Most of that is then corrected.
CHORD_ERROR, FAINT = 2e-3, 1e-9
# The graph is followed to this margin or this multiple of ρ′(0), and goes on straight.
REACH, STEEPEST = 2.0**24, 1e10
HALVINGS = 40
# A kink spans at least this many standard deviations of T, or rounding would swamp its moments.
NARROWEST_KINK = 1e-4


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

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        return np.diff(self.margins), np.diff(self.slopes)

    def moments(self, mean: np.ndarray, spread: np.ndarray, tau: np.ndarray) -> EnvelopeMoments:
        """The arrays are small, so the time goes by the count of NumPy's calls."""
        if self.largest_kink:
            tau = np.maximum(tau, spread * (NARROWEST_KINK / self.largest_kink))
        (runs, rises), tau, scale = self._steps, tau[..., None], spread[..., None]
        z = (self.margins - mean[..., None] + tau * self.slopes) / scale
        # On a segment g = a + b·Z. The intercept is taken at its upper end, where a steep loss is smaller.
        b = rises * scale / (tau * rises + runs)
        a = self.slopes[1:] - b * z[..., 1:]
        z[..., 0], z[..., -1] = -1e3, 1e3
        sign, density = np.copysign(1.0, z), np.exp(z * z * -0.5) * (2 * np.pi) ** -0.5
        # Each segment's integral of Heₖ(z)·φ(z), for k ≤ 2. The first is from the nearer tail.
        ends = np.array([sign * ndtr(-sign * z), density, z * density, sign * 0.5])
        falls = ends[..., :-1] - ends[..., 1:]
        he0, he1, he2 = falls[0] - falls[3], falls[1], falls[2]
        g, gz = a * he0 + b * he1, a * he1 + b * (he2 + he0)
        parts = np.array([he0, he1, he2, g, gz, a * g + b * gz])
        (d2, d3, d4, q1, q2, c1), sums = np.vecdot(b, parts) / spread, parts[3::2].sum(axis=-1)
        return EnvelopeMoments(
            (sums[0], d2, d3 / spread, d4 / (spread * spread)), (sums[1], 2 * q1, 2 * q2 / spread), 3 * c1
        )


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
