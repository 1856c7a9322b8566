"""The engine's time for a fit, against the fastest accurate peer and the floor of drawing the sample.

Each peer runs at the loosest tolerance with which its objective is within 1e-8 of the best on every sample.
The engine is timed through `fit_path` on a batch, as studies call it, and on one sample at a time.
"""

import warnings

import engine_peers as peers
import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_time, duration, print_table

from numerics.fitting import Status, fit_path
from numerics.fitting.floats import objective

ACCURACY = 1e-8
TOLERANCES = (1e-3, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 1e-8)
BATCH_NUMBERS = 200_000
# (n, p, penalties)
SIZES = [(100, 5, 1), (1000, 5, 1), (20_000, 2, 1), (100, 100, 50)]
OTHER_SIZES = [(70, 2, 1), (600, 9, 1), (5000, 20, 1), (60_000, 4, 1), (60, 150, 30)]

# Each loss with its peers: those for any penalty, those only for none, and those only for a positive one.
LOSSES = {
    "logistic": (
        {"L-BFGS-B": peers.lbfgsb(peers.logistic), "scikit-learn": peers.scikit_logistic},
        {"statsmodels": peers.LOGIT},
        {},
    ),
    "exponential": ({"L-BFGS-B": peers.lbfgsb(peers.exponential)}, {}, {}),
    "squared_hinge": ({"L-BFGS-B": peers.lbfgsb(peers.squared_hinge)}, {}, {}),
    "hinge": ({}, {"HiGHS": peers.highs_dual(0.0)}, {"scikit-learn": peers.scikit_svc}),
}
OTHER_LOSSES = {
    "probit": ({"L-BFGS-B": peers.lbfgsb(peers.probit)}, {"statsmodels": peers.PROBIT}, {}),
    "dwd(q=1)": ({"L-BFGS-B": peers.lbfgsb(peers.dwd)}, {}, {}),
    "Max(0, 1 - s)^4": ({"L-BFGS-B": peers.lbfgsb(peers.quartic_hinge)}, {}, {}),
    "pinball(tau=0.2)": ({}, {"HiGHS": peers.highs_dual(-0.2)}, {}),
    "Max(0, 1 - s, 1 - 3*s)": ({}, {}, {}),
}


def draw(rng, samples, n, p):
    """The canonical setting at Δ = 2."""
    x, y = rng.standard_normal((samples, p, n)), 2.0 * rng.integers(2, size=(samples, n)) - 1
    x[:, 0] += y
    return x, y


def time_at_accuracy(loss, peer, tolerances, samples, ridges, best):
    """Seconds for each sample, or ∞ if the peer is never accurate enough."""
    for tolerance in tolerances:

        def run(tolerance=tolerance):
            return [peer(x, y, ridges, tolerance) for x, y in samples]

        reached = [
            [objective(loss, rule, *sample, ridge) for rule, ridge in zip(rules, ridges, strict=True)]
            for rules, sample in zip(run(), samples, strict=True)
        ]
        if (reached <= best + ACCURACY).all():
            return best_time(run, repeats=2, at_least=0.02) / len(samples)
    return np.inf


def row(loss, rivals, n, p, penalties):
    rng, count = np.random.default_rng(0), max(4, BATCH_NUMBERS // (n * p * penalties))
    ridges = np.logspace(1, -4, penalties) if penalties > 1 else np.zeros(1)
    x, y = draw(rng, count, n, p)
    assert (fit_path(loss, x, y, ridges).status <= Status.SEPARABLE).all()
    batched = best_time(lambda: fit_path(loss, x, y, ridges)) / count
    alone = best_time(lambda: fit_path(loss, x[:1], y[:1], ridges), at_least=0.02)
    floor = best_time(lambda: draw(rng, count, n, p), at_least=0.02) / count

    shared = 1 if penalties > 1 else 3
    samples = [(x[i].T, y[i]) for i in range(shared)]
    best = fit_path(loss, x[:shared], y[:shared], ridges).objective
    entrants = rivals[0] | rivals[2 if penalties > 1 else 1]
    times = {
        name: time_at_accuracy(loss, peer, TOLERANCES, samples, ridges, best)
        for name, peer in entrants.items()
    }
    # cvxpy takes over a millisecond for any fit, so it runs only where that could win.
    if min(times.values(), default=np.inf) > 2e-3 * penalties:
        times["cvxpy"] = time_at_accuracy(loss, peers.cvxpy(loss), [None], samples, ridges, best)
    name = min(times, key=times.get)
    size = f"n={n}, p={p}" + (f", {penalties} penalties" if penalties > 1 else "")
    peer = [name, duration(times[name]), f"{times[name] / batched:.1f}×"]
    peer = peer if np.isfinite(times[name]) else ["none reaches 1e-8", "", ""]
    return [f"`{loss}`", size, duration(batched), duration(alone), *peer, f"{batched / floor:.1f}×"]


def main():
    headings = [
        "loss",
        "size",
        "engine",
        "called alone",
        "fastest peer",
        "its time",
        "speed-up",
        "time ÷ floor",
    ]
    for title, losses, sizes in (
        ("The sizes of the papers' studies", LOSSES, SIZES),
        ("Other sizes", LOSSES, OTHER_SIZES),
        ("Other losses", OTHER_LOSSES, SIZES),
    ):
        print(f"{title}:\n")
        print_table(headings, (row(*entry, *size) for entry in losses.items() for size in sizes))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
