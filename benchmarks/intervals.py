"""How often MarginClassifier's default 95% intervals cover: python benchmarks/intervals.py --samples 2000

A cell reads "intercept / non-null slopes / null slopes", in per cent of the samples that got intervals,
and then the share that was refused.
"""

import argparse
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from threadpoolctl import threadpool_limits
from timing import print_table

from derivations import Population
from numerics import MarginClassifier, asymptotics
from numerics.fitting import fit
from numerics.inference.sample import NoInference
from numerics.simulation.sampling import draw

LOSSES = ("hinge", "squared_hinge", "logistic")
SIZES = (100, 500, 5000)
# Where no theory gives β*, a fit to this many points does: its error is 4% of that at n = 5,000.
LIMIT_POINTS = 3_000_000
MOST_DRAWS = 1.5


@dataclass(frozen=True)
class Design:
    """The first `informative` predictors have non-zero slopes. `sample(n, rng)` gives x, n-by-p, and y."""

    name: str
    sample: Callable
    informative: int = 1
    population: Population | None = None
    sizes: tuple[int, ...] = SIZES
    cluster_size: int = 0


def from_population(population, n, rng):
    x, y = draw(population, n, 1, rng)
    return x[0].T, y[0]


def gaussian(name, population, **options):
    return Design(name, partial(from_population, population), population.dimension, population, **options)


def shifted(noise, n, rng):
    """Five predictors of variance 1; the classes are 2 apart in the first."""
    x, y = noise(rng, (n, 5)), rng.choice([-1.0, 1.0], n)
    x[:, 0] += y
    return x, y


def with_indicators(n, rng):
    """One normal predictor, an informative indicator, and null ones that are 1 in 50%, 20% and 5% of rows."""
    x, y = shifted(lambda rng, size: rng.standard_normal(size), n, rng)
    x[:, 1] = rng.random(n) < 0.5 + 0.2 * y
    x[:, 2:] = rng.random((n, 3)) < [0.5, 0.2, 0.05]
    return x, y


def all_binary(n, rng):
    y = rng.choice([-1.0, 1.0], n)
    return (rng.random((n, 5)) < 0.5 + np.outer(y, [0.25, 0.15, 0, 0, 0])).astype(float), y


def clustered(n, rng, size=25):
    """Within a cluster, the predictors are correlated and so are the labels' errors."""

    def shared(columns):
        own, common = rng.standard_normal((n, columns)), rng.standard_normal((n // size, columns))
        return (own + np.repeat(common, size, axis=0)) / np.sqrt(2)

    x = shared(5)
    return x, np.sign(x[:, 0] + shared(1)[:, 0])


NOISES = {
    "skewed (exponential)": lambda rng, size: rng.standard_exponential(size) - 1,
    "skewed (lognormal)": lambda rng, size: (rng.lognormal(size=size) - 1.6487) / 2.1612,
    "heavy-tailed (t, 3 df)": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
}
DESIGNS = [
    *(
        gaussian(f"Δ = {delta}, p = {p}", Population.canonical(delta, p=p))
        for delta in (2, 3)
        for p in (1, 5)
    ),
    *(
        gaussian(
            f"slides, d = {d}", Population.gaussian([1] * (d // 2), [0] * (d // 2), p=d), sizes=(500, 1000)
        )
        for d in (6, 12, 18, 24)
    ),
    gaussian("10% label noise", Population.canonical(2, p=5).with_label_noise("0.1")),
    gaussian("Δ = 1, π₊ = 0.7", Population.canonical(1, "0.7", 5), sizes=(500, 5000)),
    *(Design(name, partial(shifted, noise)) for name, noise in NOISES.items()),
    Design("four indicators", with_indicators, 2),
    Design("all binary", all_binary, 2),
    Design("clusters of 25", clustered, sizes=(250, 1000), cluster_size=25),
]


def generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


@cache
def limit(design, loss):
    """β* of the informative predictors. The others are independent of all else, so theirs is 0."""
    if design.population:
        return np.array(asymptotics(loss, design.population, digits=10).beta.tolist(), dtype=float).ravel()
    x, y = design.sample(LIMIT_POINTS, generator(design.name))
    return fit(loss, x[:, : design.informative], y).beta


def cell(design, n, loss, samples, seed):
    truth, covered, drawn = limit(design, loss), [], 0
    rng, model = generator(design.name, n, seed), MarginClassifier(loss)
    clusters = np.arange(n) // design.cluster_size if design.cluster_size else None
    while len(covered) < samples and drawn < MOST_DRAWS * samples:
        drawn += 1
        try:
            lower, upper = model.fit(*design.sample(n, rng), clusters=clusters).conf_int().T
        except NoInference:
            continue
        beta = np.pad(truth, (0, len(lower) - len(truth)))
        covered.append((lower <= beta) & (beta <= upper))
    refused = f" ({1 - len(covered) / drawn:.1%})" if len(covered) < drawn else ""
    if not covered:
        return "all refused"
    parts = np.split(np.array(covered), [1, len(truth)], axis=1)
    return " / ".join(f"{100 * part.mean():.1f}" if part.size else "–" for part in parts) + refused


def rows(samples, seed, only):
    for design in (design for design in DESIGNS if only in design.name):
        for n in design.sizes:
            yield design.name, f"{n:,}", *(cell(design, n, loss, samples, seed) for loss in LOSSES)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200, help="samples with intervals, for each cell")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="only the designs with these words in their name")
    given = parser.parse_args()
    with threadpool_limits(1):
        print_table(["design", "n", *LOSSES], rows(given.samples, given.seed, given.only))
