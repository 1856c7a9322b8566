"""A fit with standard errors, against statsmodels and scikit-learn: python benchmarks/inference.py"""

import tracemalloc
from functools import partial

import numpy as np
import statsmodels.api as sm
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import best_time, duration, print_table

from numerics import MarginClassifier
from numerics.fitting.floats import objective

SIZES = (1_000, 10_000, 100_000, 1_000_000)


def data(n, p):
    rng = np.random.default_rng([n, p])
    x = rng.standard_normal((n, p))
    return x, (x @ np.full(p, 1.5 / np.sqrt(p)) + rng.logistic(size=n) > 0).astype(int)


def ours(x, y, **settings):
    return MarginClassifier(**settings).fit(x, y).standard_errors_


def theirs(design, y):
    return sm.Logit(y, design).fit(disp=0, cov_type="HC0").bse


def timed(job, slow):
    """A job's time and its result. A slow job runs once."""
    results = []
    seconds = best_time(lambda: results.append(job()), repeats=1 if slow else 5, at_least=0.1)
    return seconds, results[-1]


def peak_memory(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def logistic_rows():
    for p in (5, 50):
        for n in SIZES:
            (x, y), slow = data(n, p), n * p > 1e6
            peer, expected = timed(partial(theirs, sm.add_constant(x), y), slow)
            hc0, errors = timed(partial(ours, x, y, cov="hc0"), slow)
            default, _ = timed(partial(ours, x, y), slow)
            times = (duration(peer), duration(hc0), f"{peer / hc0:.1f}×", f"{peer / default:.1f}×")
            memory = peak_memory(partial(ours, x, y)) / x.nbytes
            yield f"{n:,}", p, *times, f"{np.abs(errors / expected - 1).max():.0e}", f"{memory:.1f}×"


def hinge_rows(n=10_000):
    for p in (5, 50):
        x, y = data(n, p)
        peer, svc = timed(partial(SVC(kernel="linear", C=1).fit, x, y), slow=True)
        own, model = timed(partial(MarginClassifier("hinge", ridge=1 / n).fit, x, y), slow=False)
        svc_value, own_value = (
            objective("hinge", np.append(each.intercept_, each.coef_), x, 2 * y - 1, 1 / n)
            for each in (svc, model)
        )
        yield f"{n:,}", p, duration(peer), duration(own), f"{peer / own:.1f}×", f"{own_value - svc_value:.0e}"


if __name__ == "__main__":
    with threadpool_limits(1):
        for loss in ("logistic", "hinge"):
            ours(*data(200, 2), loss=loss)
        print("Logistic fit and standard errors.\n")
        headings = ["n", "p", "statsmodels, HC0", "ours, hc0", "ratio", "ratio, default cov"]
        print_table([*headings, "largest relative difference in se", "peak memory ÷ data"], logistic_rows())
        print("Hinge fit at C = 1; ours includes its standard errors.\n")
        print_table(["n", "p", "SVC", "ours", "ratio", "our objective − SVC's"], hinge_rows())
