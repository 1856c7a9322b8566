"""How often MarginClassifier's default 95% intervals cover: python benchmarks/intervals.py

A cell gives coverage in per cent of the samples that got intervals: for a real population "the terms' mean /
the worst term", and otherwise "intercept / non-null slopes / null slopes". In brackets is the share refused.
Each table ends with the most that any term missed, and that any null slope was rejected, of all samples.

In the group "joint" a cell gives the per cent of all samples in which a test at 5% rejects: that the null
slopes are all 0 (its size) / that every slope is 0 (its power).
"""

import argparse
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from interval_designs import COVERAGE_GROUPS, from_file, generator
from interval_joint import JointDesign, joint_designs
from threadpoolctl import threadpool_limits
from timing import print_table

from derivations.errors import Refusal
from numerics import MarginClassifier
from numerics.inference.classifier import ConstantRuleWarning

GROUPS = COVERAGE_GROUPS | {"joint": joint_designs}
LOSSES = ("hinge", "squared_hinge", "logistic")
# A fitter's β* is exact only to about this, and so is a slope that it leaves at 0.
ROUNDING = 1e-7


class Cell(NamedTuple):
    text: str
    most_missed: float = 0.0
    most_rejected: float = 0.0


def misses(design, n, loss, truth, samples, seed):
    """A row for each sample that got intervals: whether each term's missed."""
    rng = generator(design.name, n, seed)
    model = MarginClassifier(loss, design.ridge, class_weight=design.class_weight)
    clusters = design.clusters and design.clusters(n)
    for _ in range(samples):
        try:
            lower, upper = model.fit(*design.sample(n, rng), clusters=clusters).conf_int().T
        except Refusal:
            continue
        beta = np.pad(truth, (0, len(lower) - len(truth)))
        yield (beta < lower) | (upper < beta)


def joint_cell(design, n, loss, samples, seed):
    rng, model = generator(design.name, n, seed), MarginClassifier(loss, **design.settings)
    rejected = []
    for _ in range(samples):
        try:
            end = len(model.fit(**design.sample(n, rng)).terms_)
            tests = [model.wald_test(range(first, end)) for first in (1 + design.informative, 1)]
        except Refusal:
            continue
        rejected.append([test.p_value < 0.05 for test in tests])
    if not rejected:
        return Cell("all refused")
    (size, power), refused = 100 * np.sum(rejected, axis=0) / samples, 1 - len(rejected) / samples
    text = f"{size:.1f} / " + (f"{power:.0f}" if design.informative else "–")
    return Cell(text + (f" ({refused:.1%})" if refused else ""), most_rejected=size)


def cell(design, n, loss, samples, seed):
    if isinstance(design, JointDesign):
        return joint_cell(design, n, loss, samples, seed)
    truth = design.limit(loss)
    if not design.alike and np.abs(truth[1:]).max() < ROUNDING:
        return Cell("no slope")
    missed = np.array(list(misses(design, n, loss, truth, samples, seed)))
    if not missed.size:
        return Cell("all refused")
    rates, given = 100 * missed.mean(axis=0), len(missed) / samples
    parts = np.split(rates, [1, len(truth)])
    shown = [part.mean() if part.size else None for part in parts]
    if not design.alike and len(truth) == len(rates):
        shown = [rates.mean(), rates.max()]
    text = " / ".join("–" if rate is None else f"{100 - rate:.1f}" for rate in shown)
    worst = [given * (np.mean if design.alike else np.max)(part) if part.size else 0 for part in parts]
    return Cell(text + (f" ({1 - given:.1%})" if given < 1 else ""), max(worst), worst[2])


def rows(designs, samples, seed):
    """`samples` has the number for each loss."""
    found = {}
    for design in designs:
        for n in design.sizes:
            cells = [cell(design, n, loss, count, seed) for loss, count in samples.items()]
            found[f"{design.name}, n = {n:,}"] = cells
            yield design.name, f"{n:,}", *(each.text for each in cells)
    for field in Cell._fields[1:]:
        columns = (
            max((getattr(cells[k], field), place) for place, cells in found.items())
            for k in range(len(samples))
        )
        if any(texts := [f"{rate:.1f}% ({place})" if rate else "" for rate, place in columns]):
            yield f"**{field.replace('_', ' ')}**", "", *texts


def is_chosen(only, group, name):
    return only == group if only in GROUPS else only in name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100, help="for each cell of a smooth loss")
    parser.add_argument("--hinge-samples", type=int, default=20, help="each costs 200 fits")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help=f"one of {', '.join(GROUPS)}; or words in a design's name")
    parser.add_argument("--data", type=Path, nargs="+", help="CSV files as populations, with the label last")
    parser.add_argument("--losses", nargs="+", default=LOSSES)
    parser.add_argument("--class-weight", choices=["balanced"], help="for the files of --data")
    given = parser.parse_args()
    counts = {loss: given.hinge_samples if loss == "hinge" else given.samples for loss in given.losses}
    files = {"files": lambda: (from_file(path, given.class_weight) for path in given.data)}
    groups = files if given.data else GROUPS
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConstantRuleWarning):
        for group, designs in groups.items():
            if chosen := [each for each in designs() if is_chosen(given.only, group, each.name)]:
                print_table([group, "n", *counts], rows(chosen, counts, given.seed))
