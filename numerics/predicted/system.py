"""The equations of p growing with n for any covariances.

A new point of component k has the margin N(mₖ, σₖ²). With g the slope of the Moreau envelope at τₖ there,
ηₖ = −E g, θₖ = E g′, γₖ = E g² and Q = (λI + Σ wθΣ)⁻¹:

    Σ wyη = 0        β = Q·Σ wyημ        τₖ = tr(ΣₖQ)/n + 1/(n·Σ wθ)
    mₖ = yₖ(β₀ + μₖ′β) − ηₖ/(n·Σ wθ)     σₖ² = β′Σₖβ + tr(ΣₖQ·(Σ wγΣ)·Q)/n

The last terms of τ and m are the intercept's share, and vanish in the limit. The counts are given, so a point
is new to a sample that is one short of its kind, whose intercept leans the other way.
A state is (m, σ, τ, β₀).
"""

import math
from typing import NamedTuple

import numpy as np

from numerics.compiling import kernel
from numerics.predicted.matrices import add_scaled, blend, divide, each_times, inner, traces
from numerics.predicted.polyline import envelope_moments

# The rows of a table of moments, in the order of `envelope_moments`.
MOMENTS, SLOPE, CURVATURE, SQUARE = 8, 0, 1, 4
# It keeps the Jacobian regular where no margin is near a curved part of the loss.
LEAST_CURVATURE = 1e-9
# Under a kinked loss, leaving out a point moves the intercept by at most this share of the margin's unit.
LONGEST_LEAN = 0.15
# The derivatives of η, θ and γ in m, σ and τ are these multiples of these moments, and of σ in the middle
# column. That is the heat equation, and ∂g/∂τ = −g·g′.
_CHAIN_FACTORS = np.array([[-1, -1, 1 / 2], [1, 1, -1 / 2], [1, 1, -2 / 3]])
_CHAIN_MOMENTS = np.array([[1, 2, 5], [2, 3, 6], [5, 6, 7]])


class Equations(NamedTuple):
    """A loss's polyline with its units, and the components. `smoothing` adds to λ and to τ, in those units.

    That leaves one regular solution, near a guess.
    """

    margins: np.ndarray
    slopes: np.ndarray
    largest_kink: float
    is_hard_margin: bool
    margin_unit: float
    slope_unit: float
    curvature_unit: float
    variance_unit: float
    labels: np.ndarray
    factors: np.ndarray
    signed_means: np.ndarray
    covariances: np.ndarray
    centre: np.ndarray


class MakeUp(NamedTuple):
    """Of one sample: the components' weights, λ, 1/n, and each coordinate's copies over n."""

    weights: np.ndarray
    ridge: float
    inverse_n: float
    shares: np.ndarray


class Implied(NamedTuple):
    """What η, θ and γ give: the slopes, and for each component yμ′β, β′Σβ, the noise in σ², and τ.

    The rest is what their derivatives are made of.
    """

    slope: np.ndarray
    along: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    tau: np.ndarray
    q: np.ndarray
    pulls: np.ndarray
    products: np.ndarray
    pairs: np.ndarray


@kernel
def moments_at(system: Equations, state: np.ndarray, smoothing: float) -> np.ndarray:
    """A column for each component."""
    count = len(system.labels)
    table = np.empty((MOMENTS, count))
    for k in range(count):
        # The envelope of c·ρ at τ is c times that of ρ at c·τ.
        c = system.factors[k]
        tau = c * (state[2 * count + k] + smoothing / system.curvature_unit)
        found = envelope_moments(
            system.margins, system.slopes, system.largest_kink, state[k], state[count + k], tau
        )
        for row in range(MOMENTS):
            table[row, k] = found[row] * (c if row < SQUARE else c * c if row < MOMENTS - 1 else c * c * c)
    return table


@kernel
def implied_by(system: Equations, sample: MakeUp, smoothing: float, moments: np.ndarray) -> Implied:
    w, (count, size) = sample.weights, system.signed_means.shape
    stiffness, q = blend(w, moments[CURVATURE], system.covariances), np.zeros((size, size))
    softness = 0.0 if system.is_hard_margin else smoothing * system.curvature_unit * system.variance_unit
    for i in range(size):
        stiffness[i, i] += sample.ridge + softness
        q[i, i] = 1.0 if 1e-200 < stiffness[i, i] < np.inf else np.nan
    divide(stiffness, q)
    slope, products = np.zeros(size), each_times(system.covariances, q)
    for k in range(count):
        for i in range(size):
            add_scaled(slope, -w[k] * moments[SLOPE, k] * system.signed_means[k, i], q[i])
    pairs, pulls = traces(sample.shares, products, products), np.zeros((2 * count, size))
    along, signal, noise, tau = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    for k in range(count):
        for i in range(size):
            pulls[k, i] = system.signed_means[k, i]
            pulls[count + k, i] = inner(system.covariances[k, i], slope)
            tau[k] += sample.shares[i] * products[k, i, i]
        along[k], signal[k] = inner(pulls[k], slope), inner(pulls[count + k], slope)
        for other in range(count):
            noise[k] += pairs[k, other] * w[other] * moments[SQUARE, other]
    return Implied(slope, along, signal, noise, tau, q, pulls, products, pairs)


@kernel
def _lean(system: Equations, linear: float) -> tuple[float, float]:
    """How far the intercept moves when a point is left out, and the derivative of that in `linear`.

    Where a kinked loss is flat in the intercept, the move ends at the kink.
    """
    if system.largest_kink == 0 or system.is_hard_margin:
        return linear, 1.0
    reach = LONGEST_LEAN * system.margin_unit
    share = math.tanh(linear / reach)
    return reach * share, 1 - share * share


@kernel
def _sensitivity(system: Equations, sample: MakeUp, moments: np.ndarray, implied: Implied) -> np.ndarray:
    """The Jacobian of (m, σ², τ) and the intercept's equation in (wη, wθ, wγ)."""
    count, products = len(system.labels), implied.products
    jacobian, moves = np.zeros((3 * count + 1, 3 * count)), np.empty(implied.pulls.shape)
    np.dot(implied.pulls, implied.q, moves)
    for row in range(2 * count):
        for column in range(2 * count):
            factor = (1 if row < count else 2) * (1 if column < count else -1)
            jacobian[row, column] = factor * inner(implied.pulls[row], moves[column])
    scatter = blend(sample.weights, moments[SQUARE], products)
    triples = traces(sample.shares, products, each_times(products, scatter))
    curvature = inner(sample.weights, moments[CURVATURE]) + 1e-300
    share_slope = sample.inverse_n / curvature / curvature
    for k in range(count):
        jacobian[3 * count, k] = system.labels[k]
        lean_slope = _lean(system, sample.inverse_n / curvature * moments[SLOPE, k])[1]
        for other in range(count):
            pair = implied.pairs[k, other]
            jacobian[count + k, count + other] -= 2 * triples[k, other]
            jacobian[count + k, 2 * count + other] = pair
            jacobian[2 * count + k, count + other] = -pair - share_slope
            jacobian[k, count + other] -= lean_slope * share_slope * moments[SLOPE, k]
    return jacobian


@kernel
def tilt(system: Equations, sample: MakeUp, moments: np.ndarray) -> float:
    """Σ wy·E g, which rises with the intercept."""
    total = 0.0
    for k in range(len(system.labels)):
        total += sample.weights[k] * system.labels[k] * moments[SLOPE, k]
    return total


@kernel
def linearised(
    system: Equations, sample: MakeUp, state: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The residuals as a column, their Jacobian, and the units of the state in which that is taken."""
    count, w, last = len(system.labels), sample.weights, len(state) - 1
    moments = moments_at(system, state, smoothing)
    implied = implied_by(system, sample, smoothing, moments)
    intercept_share = sample.inverse_n / (inner(w, moments[CURVATURE]) + 1e-300)
    residual, units, sizes = np.zeros((last + 1, 1)), np.zeros(last + 1), np.zeros(last + 1)
    jacobian, outer = np.zeros((last + 1, last + 1)), _sensitivity(system, sample, moments, implied)
    for k in range(count):
        spread, tau = state[count + k], state[2 * count + k]
        variance, new_tau = implied.signal[k] + implied.noise[k], implied.tau[k] + intercept_share
        width = spread + (tau + smoothing / system.curvature_unit) * math.sqrt(moments[SQUARE, k])
        lean, lean_slope = _lean(system, intercept_share * moments[SLOPE, k])
        residual[k, 0] = (state[last] * system.labels[k] + implied.along[k] + lean - state[k]) / width
        residual[count + k, 0] = math.log(math.sqrt(variance) / spread)
        residual[2 * count + k, 0] = math.log(new_tau / tau)
        units[k], units[count + k], units[2 * count + k] = width, spread, tau
        sizes[k], sizes[count + k], sizes[2 * count + k] = width, 2 * variance, new_tau
        units[last], jacobian[k, last] = max(units[last], width), system.labels[k]
        for cause in range(3):
            for effect in range(3):
                link = _CHAIN_FACTORS[effect, cause] * moments[_CHAIN_MOMENTS[effect, cause], k]
                link *= spread if cause == 1 else 1.0
                jacobian[k, cause * count + k] -= lean_slope * intercept_share * link if effect == 0 else 0.0
                for row in range(last + 1):
                    jacobian[row, cause * count + k] += outer[row, effect * count + k] * link * w[k]
    sizes[last] = math.sqrt(inner(w, moments[SQUARE]))
    residual[last, 0] = -tilt(system, sample, moments) / sizes[last]
    for row in range(last + 1):
        for column in range(last + 1):
            jacobian[row, column] *= units[column] / sizes[row]
        jacobian[row, row] -= 1.0 if row < last else LEAST_CURVATURE
    return residual, jacobian, units
