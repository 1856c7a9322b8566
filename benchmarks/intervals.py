"""How often MarginClassifier's default 95% intervals cover: python benchmarks/intervals.py

A cell gives coverage in per cent of the samples that got intervals: for a real population "the terms' mean /
the worst term", and otherwise "intercept / non-null slopes / null slopes". In brackets is the share refused.
Each table ends with the most that any term missed, and that any null slope was rejected, of all samples.
"""

import argparse
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from interval_designs import GROUPS, from_file, generator
from threadpoolctl import threadpool_limits
from timing import print_table

from numerics import MarginClassifier
from numerics.inference.classifier import ConstantRuleWarning
from numerics.inference.sample import NoInference

LOSSES = ("hinge", "squared_hinge", "logistic")
# A fitter's β* is exact only to about this, and so is a slope that it leaves at 0.
ROUNDING = 1e-7


class Cell(NamedTuple):
    text: str
    most_missed: float = 0.0
    most_rejected: float = 0.0


def misses(design, n, loss, truth, samples, seed):
    """A row for each sample that got intervals: whether each term's missed."""
    rng, model = generator(design.name, n, seed), MarginClassifier(loss, design.ridge)
    clusters = np.arange(n) // design.cluster_size if design.cluster_size else None
    for _ in range(samples):
        try:
            lower, upper = model.fit(*design.sample(n, rng), clusters=clusters).conf_int().T
        except NoInference:
            continue
        beta = np.pad(truth, (0, len(lower) - len(truth)))
        yield (beta < lower) | (upper < beta)


def cell(design, n, loss, samples, seed):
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100, help="for each cell of a smooth loss")
    parser.add_argument("--hinge-samples", type=int, default=20, help="each costs 200 fits")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help=f"one of {', '.join(GROUPS)}; or words in a design's name")
    parser.add_argument("--data", type=Path, nargs="+", help="CSV files as populations, with the label last")
    parser.add_argument("--losses", nargs="+", default=LOSSES)
    given = parser.parse_args()
    counts = {loss: given.hinge_samples if loss == "hinge" else given.samples for loss in given.losses}
    groups = {"files": lambda: map(from_file, given.data)} if given.data else GROUPS
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConstantRuleWarning):
        for group, designs in groups.items():
            if chosen := [each for each in designs() if given.only == group or given.only in each.name]:
                print_table([group, "n", *counts], rows(chosen, counts, given.seed))
