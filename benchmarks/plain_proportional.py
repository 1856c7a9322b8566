"""The baselines of benchmarks/proportional.py: the canonical setting's equations, written by hand.

They integrate over the margin after training, which needs no proximal solve, and take a kink as an interval
of T.
"""

import math

import mpmath
import numpy as np
from scipy import integrate, optimize, special, stats


def logistic(tau, exp):
    """Stretches (lower, upper, f), where f gives T, ρ′, dT and dρ′ at a point u of the stretch."""

    def curve(s):
        slope = -1 / (1 + exp(min(s, 700)))
        return s + tau * slope, slope, 1 - tau * slope * (1 + slope), -slope * (1 + slope)

    return [(-math.inf, 0, curve), (0, math.inf, curve)]


def hinge(tau, exp):
    """Beyond the margin 1 the slope is 0, and adds nothing."""
    return [(-math.inf, 1, lambda s: (s - tau, -1, 1, 0)), (-1, 0, lambda g: (1 + tau * g, g, tau, 1))]


def moments(stretches, mean, spread, quad, exp):
    """η, θ and γ, each times σ√(2π)."""

    def integral(part):
        def integrand(f, u):
            t, g, dt, dg = f(u)
            return part(g, dt, dg) * exp(-(((t - mean) / spread) ** 2) / 2)

        return sum(quad(lambda u, f=f: integrand(f, u), lower, upper) for lower, upper, f in stretches)

    parts = (lambda g, dt, dg: -g * dt, lambda g, dt, dg: dg, lambda g, dt, dg: g * g * dt)
    return [integral(part) for part in parts]


def limit_error(loss, delta, kappa, start):
    """For equal priors and no ridge, in mpmath. The unknowns are β₁, r and τ."""

    def quad(f, lower, upper):
        return mpmath.quad(f, [lower, upper])

    def equations(slope, r, tau):
        spread = mpmath.hypot(slope, r)
        found = moments(loss(tau, mpmath.exp), slope * delta / 2, spread, quad, mpmath.exp)
        eta, theta, gamma = (each / (spread * mpmath.sqrt(2 * mpmath.pi)) for each in found)
        return theta * slope - eta * delta / 2, tau * theta - kappa, tau**2 * gamma - kappa * r**2

    slope, r, tau = mpmath.findroot(equations, start)
    return mpmath.ncdf(-slope * delta / 2 / mpmath.hypot(slope, r)), (slope, r, tau)


def expected_error(loss, delta, prior, n, p, ridge):
    """In SciPy, on seven nodes of the class counts, each started from the one before. It knows no scatter."""

    def quad(f, lower, upper):
        return integrate.quad(f, lower, upper, epsabs=1e-7, epsrel=1e-7)[0]

    def equations(unknowns, share):
        intercept, slope, (r, tau) = *unknowns[:2], np.exp(unknowns[2:])
        spread, weights = math.hypot(slope, r), np.array([share, 1 - share])
        means = (slope * delta / 2 + y * intercept for y in (1, -1))
        found = np.array([moments(loss(tau, math.exp), mean, spread, quad, math.exp) for mean in means])
        eta, theta, gamma = weights * found.T / (spread * math.sqrt(2 * math.pi))
        stiffness = ridge + theta.sum()
        return [
            eta[0] - eta[1],
            stiffness * slope - eta.sum() * delta / 2,
            math.log(tau * stiffness * n / (p + 1)),
            math.log((r * stiffness) ** 2 * n / (p * gamma.sum())),
        ]

    nodes, chances = special.roots_hermitenorm(7)
    unknowns, errors = [0, 1, -0.5, -1], []
    for node in nodes:
        share = prior + node * math.sqrt(prior * (1 - prior) / n)
        unknowns = optimize.root(equations, unknowns, args=(share,), tol=1e-6).x
        intercept, slope, r = *unknowns[:2], math.exp(unknowns[2])
        rates = stats.norm.sf((slope * delta / 2 + np.array([intercept, -intercept])) / math.hypot(slope, r))
        errors.append(rates @ [prior, 1 - prior])
    return np.average(errors, weights=chances)
