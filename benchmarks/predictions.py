"""`expected_excess` against simulation on random settings: `python benchmarks/predictions.py [SEED] [COUNT]`.

The approximation was developed on seed 1 and on a set of small samples. Each rule's error is exact, so only
the samples are random.
"""

import math
import sys
from random import Random

import numpy as np
from timing import print_table

from derivations.errors import Undefined
from derivations.loss import Loss
from derivations.problem import Problem
from derivations.rule import read_rule
from numerics.predicted.expected import expected
from numerics.simulation.experiment import Experiment, Learner, Task, run_block
from numerics.simulation.prediction import bayes_error
from numerics.simulation.sampling import gaussians

RULES = (
    "logistic", "hinge", "squared_hinge", "exponential", "modified_huber", "dwd(q=1)", "squared", "lda",
    "sqrt(s^2 + 4) - s", "Max(0, 1 - s)^1.5", "Max(0, 1 - s, 1/2 - 2*s)", "softplus(1 - s)^2",
)  # fmt: skip
# A setting is simulated until its standard error is this share of its excess, or its work is spent.
PRECISION, MOST_WORK, LEAST_REPLICATES = 0.007, 1.2e9, 12
# A fit's work is about n·(p + 1)·(this + min(n, p)). A setting whose one fit is past the limit gets a new p.
WORK_OF_A_VALUE, MOST_WORK_OF_A_FIT = 12, 3e8


def work(n, p):
    return n * (p + 1) * (WORK_OF_A_VALUE + min(n, p))


def random_setting(rng):
    def spread(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    rule, n = rng.choice(RULES), round(spread(50, 5000))
    while work(n, p := round(spread(1, 3 * n))) > MOST_WORK_OF_A_FIT:
        pass
    setting = {"n": n, "p": p, "delta": f"{rng.uniform(1, 3.5):.2f}", "prior": f"{rng.uniform(0.2, 0.8):.2f}"}
    options = {
        "noise": (0.4, f"{rng.uniform(0.01, 0.2):.2f}"),
        "ridge": (0.55 * (rule != "lda"), f"{spread(0.001, 3):.2g}"),
        "correlation": (0.2 * (1 < p <= 60), f"{rng.uniform(0.1, 0.7):.1f}"),
        "cov_ratio": (0.1, f"{spread(0.5, 2):.2f}"),
    }
    return rule, setting | {key: value for key, (chance, value) in options.items() if rng.random() < chance}


def simulated(rule, setting, seed):
    """The mean excess error and its standard error."""
    learnt, n = Problem.at(read_rule(rule), setting), setting["n"]
    path = (float(learnt.ridge if isinstance(learnt.rule, Loss) else learnt.rule.diagonal_weight),)
    task, population = Task(Learner(learnt.rule, path), n, False, (), False), learnt.population
    experiment = Experiment(gaussians(population), gaussians(population.test), n, (task,), seed, "engine")
    most = max(LEAST_REPLICATES, int(MOST_WORK / work(n, setting["p"])))
    excess, least = np.empty(0), bayes_error(population)
    while len(excess) < most:
        blocks = experiment.blocks(len(excess), min(most, max(3 * len(excess) // 2, min(most // 8, 400), 12)))
        excess = np.concatenate([excess, *(run_block(block)[0].error[:, 0] - least for block in blocks)])
        if (error := excess.std(ddof=1) / math.sqrt(len(excess))) < PRECISION * excess.mean():
            break
    return excess.mean(), error


def main(seed=2, count=230):
    rng, rows, refused = Random(seed), [], []
    for rule, setting in (random_setting(rng) for _ in range(count)):
        problem = Problem.at(read_rule(rule), setting)
        try:
            found = expected(problem, bayes_error(problem.population))
        except Undefined as reason:
            refused.append((rule, setting, reason))
            continue
        mean, error = simulated(rule, setting, seed)
        rows.append(
            (
                abs(found.excess / mean - 1),
                error / mean,
                abs(found.excess - mean) / found.margin,
                rule,
                setting,
            )
        )
    misses, errors, shares = np.array([row[:3] for row in rows]).T
    print_table(
        [
            "predicted",
            "null",
            "median miss",
            "95th percentile",
            "within 8%",
            "within its margin",
            "median se",
        ],
        [
            [len(rows), len(refused), *(f"{x:.1%}" for x in np.quantile(misses, [0.5, 0.95]))]
            + [f"{x:.1%}" for x in (np.mean(misses <= 0.08), np.mean(shares <= 1), np.median(errors))]
        ],
    )
    worst = sorted(rows, key=lambda row: -row[0])[:8]
    print_table(
        ["miss", "se", "rule", "setting"], [(f"{a:.1%}", f"{b:.1%}", *rest) for a, b, _, *rest in worst]
    )
    print_table(["null for", "setting", "reason"], refused)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
