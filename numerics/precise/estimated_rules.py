"""The least errors where no formula gives them, in double precision, each with an estimate of its error.

Both deterministic routes share these numbers; the simulation route checks the Bayes error by sampling.
"""

import cmath
import math
import warnings
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, linalg, optimize, special

from derivations.errors import Unresolved
from derivations.population import Population

# What double precision, an eigendecomposition and an adaptive rule are trusted to give.
RELATIVE_ERROR = 1e-10
SCRAMBLES, POINTS_PER_SCRAMBLE = 16, 2**14
# The stated error of a quasi-random mean, in its standard errors. With 16 scrambles it fails once in 40,000.
STANDARD_ERRORS = 6
# The contour leaves the vertical by this angle: less than π/4, so that a Gaussian factor still decays.
TILT = math.pi / 8
MAX_STARTS = 60
DIFFERENCE_STEP, ROUNDING, SAME_MINIMUM = 1e-5, 1e-14, 1e-3
MOST_ROUNDING = 1e-6
_TOO_FINE = "The least errors are found in double precision, which cannot hold this population."


class ErrorEstimate(NamedTuple):
    """Both are in units of exp(`log_unit`), since the value may be too small for a double."""

    value: float
    error: float
    log_unit: float = 0.0


class _Law(NamedTuple):
    weight: float
    label: int
    mean: Any
    covariance: Any
    noise_variance: float
    df: float

    def log_density(self, distance: Any, dimension: int) -> Any:
        """At a squared Mahalanobis distance, for a scale matrix of determinant 1/(2π)^dimension."""
        if self.df == math.inf:
            return -distance / 2
        half = self.df / 2
        height = (
            special.gammaln(dimension / 2)
            - special.betaln(half, dimension / 2)
            - dimension / 2 * math.log(half)
        )
        return height - (half + dimension / 2) * np.log1p(distance / self.df)

    def stretch(self, uniform: Any) -> Any:
        """The square root of the mixing variance."""
        return 1 if self.df == math.inf else np.sqrt(self.df / special.chdtri(self.df, uniform))

    def log_tail(self, z: float) -> float:
        return special.log_ndtr(-z) if self.df == math.inf else np.log(special.stdtr(self.df, -z))


def _floats(population: Population) -> tuple[list[_Law], float]:
    """About the first mean, and the relative error that rounding them to doubles may come to."""
    origin = population.components[0].mean
    laws = [
        _Law(
            float(c.weight),
            c.label,
            np.array([a - b for a, b in zip(c.mean, origin, strict=True)], float),
            np.array(c.covariance, float),
            float(c.noise_variance),
            float(c.df or math.inf),
        )
        for c in population.components
    ]
    units = np.sqrt([law.covariance.diagonal() for law in laws])
    with np.errstate(all="ignore"):
        correlations = [law.covariance / np.outer(unit, unit) for law, unit in zip(laws, units, strict=True)]
        reach = np.abs([law.mean for law in laws]).max(axis=0) / units
    is_finite = np.isfinite(correlations).all() and np.isfinite(reach).all()
    rounding = ROUNDING * np.linalg.cond(correlations).max() * (1 + reach.max()) if is_finite else math.inf
    if not rounding < MOST_ROUNDING:
        raise Unresolved(_TOO_FINE)
    return laws, float(rounding)


@lru_cache(maxsize=64)
def bayes_error(population: Population) -> ErrorEstimate:
    """The noise dimensions must be finite in number, unless they tell nothing."""
    components, rounding = _floats(population)
    noise = population.noise_dimensions if population.has_telling_noise else 0
    rounding += noise * np.finfo(float).eps
    if not rounding < MOST_ROUNDING:
        raise Unresolved(_TOO_FINE)
    if len(components) == 2 and population.least_df is None:
        found = _two_gaussians(components[0], components[1], noise)
    else:
        found = _mixture(components, int(noise))
    return found._replace(error=found.error + found.value * rounding * (1 + abs(found.log_unit)))


def _two_gaussians(first: _Law, second: _Law, noise: float) -> ErrorEstimate:
    """min(f, g) = ∫ fᵃg¹⁻ᵃ/(a(1 − a)) da/(2πi) upwards through (0, 1), and ∫ fᵃg¹⁻ᵃ dx is elementary.

    In common axes f is N(0, I) and g is N(d, diag λ). The contour passes through the saddle point, and bends
    to the side on which the integrand decays.
    """
    spreads, axes = linalg.eigh(second.covariance, first.covariance)
    gaps = np.append((axes.T @ (second.mean - first.mean)) ** 2, 0)
    counts = np.append(np.ones(len(spreads)), noise)
    spreads = np.append(spreads, second.noise_variance / first.noise_variance)

    def log_integrand(a: complex) -> complex:
        mixed = 1 + a * (spreads - 1)
        each = a * np.log(spreads) - np.log(mixed) - a * (1 - a) * gaps / mixed
        weights = a * math.log(first.weight) + (1 - a) * math.log(second.weight)
        return weights + complex(counts @ each) / 2 - cmath.log(a) - cmath.log(1 - a)

    saddle = optimize.minimize_scalar(lambda a: log_integrand(a).real, bounds=(0, 1), method="bounded").x
    peak, marks = log_integrand(saddle).real, [0, *(4.0**k for k in range(-4, 34))]
    # Of the two sides, the one with less to cancel.
    directions = (cmath.exp(1j * (math.pi / 2 + side * TILT)) for side in (1, -1))
    ray = min(
        directions, key=lambda ray: max(log_integrand(saddle + r * ray).real + math.log(r) for r in marks[1:])
    )

    def integrand(r: float) -> float:
        return (cmath.exp(log_integrand(saddle + r * ray) - peak) * ray).imag

    with warnings.catch_warnings(action="ignore", category=integrate.IntegrationWarning):
        parts = [integrate.quad(integrand, a, b, epsabs=1e-14, epsrel=1e-12) for a, b in pairwise(marks)]
    value, error = np.sum(parts, axis=0) / math.pi
    return ErrorEstimate(value, error + RELATIVE_ERROR * value, peak)


def _mixture(components: list[_Law], noise: int) -> ErrorEstimate:
    """The mean of the smaller posterior probability, over scrambled Sobol points in each component."""
    from scipy.stats import qmc

    size, roots = len(components[0].mean), [linalg.cholesky(c.covariance, lower=True) for c in components]

    def smaller_posterior(x: Any, squared_noise: Any) -> Any:
        by_label: dict[int, Any] = {1: -np.inf, -1: -np.inf}
        for c, root in zip(components, roots, strict=True):
            distance = (linalg.solve_triangular(root, (x - c.mean).T, lower=True) ** 2).sum(axis=0)
            volume = np.log(root.diagonal()).sum() + noise * math.log(c.noise_variance) / 2
            density = c.log_density(distance + squared_noise / c.noise_variance, size + noise)
            density += math.log(c.weight) - volume
            by_label[c.label] = np.logaddexp(by_label[c.label], density)
        return special.expit(-abs(by_label[1] - by_label[-1]))

    means, is_heavy = np.zeros(SCRAMBLES), any(c.df < math.inf for c in components)
    for scramble in range(SCRAMBLES):
        # Half a step of the points' grid keeps them off 0, where the normal quantile is infinite.
        uniform = qmc.Sobol(size + 1 + is_heavy, rng=scramble).random(POINTS_PER_SCRAMBLE) + 2.0**-31
        normal, length = (
            special.ndtri(uniform[:, :size]),
            special.chdtri(noise, uniform[:, size]) if noise else 0,
        )
        for c, root in zip(components, roots, strict=True):
            stretch = c.stretch(uniform[:, -1])
            x = c.mean + ((root @ normal.T) * stretch).T
            means[scramble] += c.weight * smaller_posterior(x, length * c.noise_variance * stretch**2).mean()
    # A region that no point met may weigh about as much as one point.
    unseen = 1 / (SCRAMBLES * POINTS_PER_SCRAMBLE)
    return ErrorEstimate(means.mean(), STANDARD_ERRORS * means.std(ddof=1) / math.sqrt(SCRAMBLES) + unseen)


@lru_cache(maxsize=64)
def best_linear_rule(population: Population) -> tuple[list[float], float]:
    """The best of the local minima reached from each pair of opposed components, facing either way.

    Its intercept is its value at the first mean. With it comes how far off it may lie, relative to its slope.
    """
    components, rounding = _floats(population)
    if population.has_telling_noise:
        # A cut along a noise dimension tells the classes apart by their spread. One stands for all.
        components = [
            c._replace(
                mean=np.append(c.mean, 0), covariance=linalg.block_diag(c.covariance, c.noise_variance)
            )
            for c in components
        ]
    weights, labels = (np.array([c[k] for c in components]) for k in (0, 1))
    centre = weights @ np.array([c.mean for c in components])
    pooled = sum(c.weight * (c.covariance + np.outer(c.mean - centre, c.mean - centre)) for c in components)
    whiten = np.linalg.inv(linalg.cholesky(pooled, lower=True))
    means = np.array([[1, *whiten @ (c.mean - centre)] for c in components])
    covariances = np.array([np.pad(whiten @ c.covariance @ whiten.T, (1, 0)) for c in components])

    def log_error(beta: Any) -> tuple[float, Any]:
        pulls = covariances @ beta
        spreads = np.sqrt(pulls @ beta)
        z = labels * (means @ beta) / spreads
        tails, heights = np.array(
            [(c.log_tail(each), c.log_density(each * each, 1)) for c, each in zip(components, z, strict=True)]
        ).T
        value = special.logsumexp(tails, b=weights)
        densities = weights * np.exp(heights - value) / (math.sqrt(2 * math.pi) * spreads)
        # The error ignores β's scale, so a penalty holds the slope's length at 1.
        stretch = beta[1:] @ beta[1:] - 1
        gradient = densities @ (pulls * (z / spreads)[:, None] - means * labels[:, None])
        return value + stretch**2, gradient + np.append(0, 4 * stretch * beta[1:])

    with np.errstate(all="ignore"):
        # The most promising, and an even choice of the rest.
        ranked = sorted(_starts(means, covariances, labels), key=lambda start: log_error(start)[0])
        fits = [
            optimize.minimize(log_error, start, jac=True, method="BFGS", options={"gtol": 1e-11})
            for start in ranked[:MAX_STARTS] + ranked[MAX_STARTS :: 1 + len(ranked) // MAX_STARTS]
        ]
        best = min(fits, key=lambda fit: np.nan_to_num(fit.fun, nan=np.inf))
        steps = np.eye(len(best.x)) * DIFFERENCE_STEP
        hessian = np.array([log_error(best.x + h)[1] - log_error(best.x - h)[1] for h in steps])
    curvature = np.linalg.eigvalsh(np.nan_to_num(hessian + hessian.T) / (4 * DIFFERENCE_STEP))[0]
    distance = (np.linalg.norm(best.jac) + rounding) / curvature if curvature > 0 else math.inf
    # Another minimum may be as low.
    apart = (np.linalg.norm(fit.x - best.x) for fit in fits if fit.fun < best.fun + RELATIVE_ERROR)
    is_one = max(apart, default=1) < SAME_MINIMUM
    is_one &= not population.has_telling_noise or abs(best.x[-1]) < SAME_MINIMUM
    slope = whiten.T @ best.x[1:]
    return [best.x[0] - slope @ centre, *slope], distance if is_one else math.inf


def _starts(means: Any, covariances: Any, labels: Any) -> list[Any]:
    starts = []
    for i, j in ((i, j) for i in np.flatnonzero(labels > 0) for j in np.flatnonzero(labels < 0)):
        first, second = covariances[i, 1:, 1:], covariances[j, 1:, 1:]
        axes = linalg.eigh(first, second)[1].T
        fisher = np.linalg.solve(first + second, (means[i] - means[j])[1:])
        for axis in (fisher, axes[0], axes[-1]):
            if length := np.linalg.norm(axis):
                slope = axis / length
                middle, reach = (
                    slope @ (means[i] + means[j])[1:] / 2,
                    math.sqrt(slope @ (first + second) @ slope),
                )
                cuts = (middle, middle - reach, middle + reach)
                starts += [side * np.append(-cut, slope) for cut in cuts for side in (1, -1)]
    return starts
