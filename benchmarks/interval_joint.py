"""The populations on which intervals.py measures the size and the power of joint tests."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from interval_designs import clustered, scales


@dataclass(frozen=True)
class JointDesign:
    """`sample(n, rng)` gives `fit`'s arguments by name. The slopes after the `informative` ones are 0."""

    name: str
    sample: Callable
    sizes: tuple[int, ...]
    informative: int = 1
    settings: dict = field(default_factory=dict)


def normal(p, slope, share, n, rng):
    """Only the first predictor has a slope. At its mean, `share` of the rows are positive."""
    x = rng.standard_normal((n, p))
    return {"X": x, "y": slope * x[:, 0] + rng.logistic(size=n) + np.log(share / (1 - share)) > 0}


def weighted(n, rng):
    return normal(6, 1, 0.5, n, rng) | {"sample_weight": rng.lognormal(sigma=1.5, size=n)}


def with_factor(shares, n, rng):
    data, level = normal(1, 1.5, 0.5, n, rng), rng.choice(len(shares), n, p=shares)
    return data | {"X": np.column_stack([data["X"], np.eye(len(shares))[level, 1:]])}


def on_scales(n, rng):
    return dict(zip("Xy", scales(n, rng), strict=True))


def in_clusters(n, rng, size=25):
    return dict(zip("Xy", clustered(n, rng, size), strict=True)) | {"clusters": np.arange(n) // size}


def with_cluster_factor(counts, n, rng):
    """Each level of a null factor is held by so many whole clusters."""
    size = n // sum(counts)
    data, level = in_clusters(n, rng, size), np.repeat(np.arange(len(counts)), size * np.array(counts))
    return data | {"X": np.column_stack([data["X"][:, 0], np.eye(len(counts))[level, 1:]])}


def joint_designs():
    for p in (2, 5, 10):
        yield JointDesign(f"pure noise, p = {p}", partial(normal, p, 0, 0.5), (200, 1000), 0)
    for slope in (0.3, 1, 3):
        yield JointDesign(f"one slope of {slope}, p = 6", partial(normal, 6, slope, 0.5), (100, 400))
    for weights in (None, "balanced"):
        name, settings = "3% events" + ", balanced" * bool(weights), {"class_weight": weights}
        yield JointDesign(f"{name}, p = 6", partial(normal, 6, 1, 0.02), (300, 1000), 1, settings)
    yield JointDesign("lognormal weights, p = 6", weighted, (200, 1000))
    yield JointDesign(
        "a factor of 5 uneven levels", partial(with_factor, [0.5, 0.25, 0.15, 0.05, 0.05]), (300,)
    )
    yield JointDesign("a factor of 10 equal levels", partial(with_factor, [0.1] * 10), (150, 500))
    yield JointDesign("five-point scales", on_scales, (200,))
    yield JointDesign("clusters of 25, p = 5", in_clusters, (250, 1000))
    for counts in ((4, 4, 4, 4), (11, 3, 2)):
        name = f"levels of {', '.join(map(str, counts))} clusters"
        yield JointDesign(name, partial(with_cluster_factor, counts), (480,))
