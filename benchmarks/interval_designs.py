"""The populations on which intervals.py measures coverage."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn import datasets as sklearn_data
from sklearn.utils.class_weight import compute_sample_weight
from statsmodels import datasets as statsmodels_data

from derivations import Population
from numerics import asymptotics
from numerics.fitting import fit
from numerics.simulation.sampling import draw

SIZES = (100, 500, 5000)
# Where no theory gives β*, a fit to this many points does: its error is 4% of that at n = 5,000.
LIMIT_POINTS = 3_000_000
RIDGE_SIZE = 60


@dataclass(frozen=True)
class Design:
    """`sample(n, rng)` gives x, n-by-p, and y. `limit(loss)` is β* without the null slopes, which come last.

    With `alike`, the non-null slopes all have one law, and so have the null ones.
    """

    name: str
    sample: Callable
    limit: Callable
    sizes: tuple[int, ...] = SIZES
    alike: bool = True
    ridge: float = 0.0
    clusters: Callable | None = None
    class_weight: str | None = None


def generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def gaussian(name, population, ridge=0.0, **options):
    def sample(n, rng):
        x, y = draw(population, n, 1, rng)
        return x[0].T, y[0]

    def limit(loss):
        beta = asymptotics(loss, population, digits=10, ridge=ridge).beta
        return np.array(beta.tolist(), dtype=float).ravel()

    return Design(name, sample, cache(limit), ridge=ridge, **options)


def minimiser(loss, x, y, ridge, class_weight):
    weights = None if class_weight is None else compute_sample_weight(class_weight, y)
    return fit(loss, x, y, ridge, weights).beta


def simulated(name, sample, informative=1, ridge=0.0, class_weight=None, **options):
    """The predictors after the `informative` ones are independent of all else, so their β* is 0."""

    def limit(loss):
        x, y = sample(LIMIT_POINTS, generator(name))
        return minimiser(loss, x[:, :informative], y, ridge, class_weight)

    return Design(name, sample, cache(limit), ridge=ridge, class_weight=class_weight, **options)


def real(name, x, positive, class_weight=None):
    """A data set is the population, and a sample is as many rows, drawn with replacement."""
    x, y = pd.get_dummies(x, drop_first=True).to_numpy(dtype=float), np.where(positive, 1.0, -1.0)

    def sample(n, rng):
        rows = rng.integers(len(y), size=n)
        return x[rows], y[rows]

    limit = partial(minimiser, x=x, y=y, ridge=0.0, class_weight=class_weight)
    return Design(f"{name}, p = {x.shape[1]}", sample, limit, (len(y),), False, class_weight=class_weight)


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


def in_uneven_clusters(name, sizes, spread, **options):
    """Rare events, and a null indicator of the largest clusters. Each cluster has a random intercept with
    this `spread`; if that is None, its rows are copies of one."""
    total = sum(sizes)

    def clusters(n):
        repeated = np.tile(sizes, -(-n // total))
        return np.repeat(np.arange(len(repeated)), repeated)[:n]

    def sample(n, rng):
        cluster = clusters(n)
        source = np.arange(n) if spread else cluster
        x, noise = rng.standard_normal(n)[source], rng.logistic(size=n)[source]
        noise += (spread or 0) * rng.standard_normal(n)[cluster]
        is_large = np.bincount(cluster)[cluster] == max(sizes)
        return np.column_stack([x, is_large]), np.where(x + noise > 2.7, 1.0, -1.0)

    return simulated(name, sample, sizes=(total,), clusters=clusters, **options)


def scales(n, rng):
    """Answers from 1 to 5. The hinge's slope is then one of a few fractions, and two of them nearly tie."""
    x = rng.integers(1, 6, (n, 3)).astype(float)
    return x, np.sign(x[:, 0] + rng.logistic(size=n) - 3.2)


def pure_noise(p, n, rng):
    return rng.standard_normal((n, p)), rng.choice([-1.0, 1.0], n)


def rare_events(share, n, rng):
    """One normal predictor, and a null indicator of 10 rows, which often has no event."""
    x = np.column_stack([rng.standard_normal(n), np.arange(n) < 10])
    return x, np.where(x[:, 0] + rng.logistic(size=n) + np.log(share / (1 - share)) > 0, 1.0, -1.0)


NOISES = {
    "skewed (exponential)": lambda rng, size: rng.standard_exponential(size) - 1,
    "skewed (lognormal)": lambda rng, size: (rng.lognormal(size=size) - 1.6487) / 2.1612,
    "heavy-tailed (t, 3 df)": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
}


def gaussian_designs():
    for delta in (2, 3):
        for p in (1, 5):
            yield gaussian(f"Δ = {delta}, p = {p}", Population.canonical(delta, p=p))
    for d in (6, 12, 18, 24):
        population = Population.gaussian([1] * (d // 2), [0] * (d // 2), p=d)
        yield gaussian(f"slides, d = {d}", population, sizes=(500, 1000))
    yield gaussian("10% label noise", Population.canonical(2, p=5).with_label_noise("0.1"))
    yield gaussian("Δ = 1, π₊ = 0.7", Population.canonical(1, "0.7", 5), sizes=(500, 5000))


def other_designs():
    for name, noise in NOISES.items():
        yield simulated(name, partial(shifted, noise))
    yield simulated("four indicators", with_indicators, 2, alike=False)
    yield simulated("all binary", all_binary, 2, alike=False)
    yield simulated("five-point scales", scales, sizes=(200,))
    yield simulated("clusters of 25", clustered, sizes=(250, 1000), clusters=lambda n: np.arange(n) // 25)
    yield in_uneven_clusters(
        "pairs, and a level of 8 clusters of 30, balanced", [2] * 300 + [30] * 8, 2, class_weight="balanced"
    )
    yield Design("pure noise, p = 5", partial(pure_noise, 5), lambda loss: np.zeros(1), (200,))


def ridge_designs():
    for ridge in (0.01, 0.3, 3):
        for p in (RIDGE_SIZE // 5, RIDGE_SIZE, 4 * RIDGE_SIZE):
            name, options = f"λ = {ridge}, p = {p}", {"ridge": ridge, "sizes": (RIDGE_SIZE,)}
            yield Design(f"noise, {name}", partial(pure_noise, p), lambda loss: np.zeros(1), **options)
            yield gaussian(f"Δ = 2, {name}", Population.canonical(2, p=p), **options)
    for odds, share in (("1:15", 1 / 16), ("1:2", 1 / 3)):
        name = f"a level of 10 rows, odds {odds}, λ = 0.01"
        yield simulated(name, partial(rare_events, share), ridge=0.01, sizes=(300,))
    name = "a level of 10 rows, odds 1:15, balanced, λ = 0.01"
    yield simulated(name, partial(rare_events, 1 / 16), ridge=0.01, class_weight="balanced", sizes=(300,))
    name = "single rows, and a level of 10 rows copied 10 times, λ = 0.01"
    yield in_uneven_clusters(name, [1] * 300 + [10] * 10, None, ridge=0.01)


def real_designs():
    """These had a part in choosing the defaults. `--data` takes others."""

    def bundled(name):
        return getattr(statsmodels_data, name).load_pandas().data

    votes, fair, travel, schools = map(bundled, ("anes96", "fair", "modechoice", "star98"))
    yield real("anes96", votes.drop(columns=["vote", "logpopul"]), votes.vote > 0)
    yield real("fair", fair.drop(columns="affairs"), fair.affairs > 0)
    yield real("modechoice", travel[["ttme", "invc", "invt", "gc", "hinc", "psize"]], travel.choice > 0)
    shares = schools[["LOWINC", "PERASIAN", "PERBLACK", "PERHISP", "AVYRSEXP", "PTRATIO"]]
    yield real("star98", shares, schools.NABOVE > schools.NBELOW)
    cancer, diabetes, wine, digits = (
        getattr(sklearn_data, f"load_{name}")(as_frame=True)
        for name in ("breast_cancer", "diabetes", "wine", "digits")
    )
    yield real("breast cancer, means", cancer.data.iloc[:, :10], cancer.target > 0)
    yield real("breast cancer, errors", cancer.data.iloc[:, 10:20], cancer.target > 0)
    yield real("diabetes", diabetes.data, diabetes.target > diabetes.target.median())
    yield real(
        "wine", wine.data[["malic_acid", "ash", "magnesium", "total_phenols", "hue"]], wine.target == 1
    )
    yield real("digits, odd", digits.data.iloc[:, [18, 20, 27, 29, 34, 36, 43, 45]], digits.target % 2 == 1)


def from_file(path, class_weight):
    """A CSV file whose last column is the label."""
    table = pd.read_csv(path).dropna()
    return real(path.stem, table.iloc[:, :-1], table.iloc[:, -1] == table.iloc[:, -1].max(), class_weight)


COVERAGE_GROUPS = {
    "real": real_designs,
    "gaussian": gaussian_designs,
    "other": other_designs,
    "ridge": ridge_designs,
}
