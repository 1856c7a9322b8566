"""Streams the replicates of experiments through running sums, in the order of their blocks."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from itertools import groupby, islice

import numpy as np

from numerics.simulation.audit import Tally
from numerics.simulation.checkpoint import Checkpoint
from numerics.simulation.experiment import Block, Experiment, run_block
from numerics.simulation.moments import Moments
from numerics.simulation.workers import in_order

SAVE_EVERY_SECONDS = 2.0
# Large sums are saved less often, so that saving takes at most this share of the time.
SAVING_SHARE = 0.02


@dataclass(frozen=True)
class Sums:
    """The results at one sample size, with an entry for each learner and each place on its path.

    A replicate on which any fit gave no rule is left out for all, so that they stay paired.
    """

    errors: Moments
    betas: tuple[Moments, ...]
    tallies: tuple[Tally, ...]

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.errors + other.errors,
            tuple(a + b for a, b in zip(self.betas, other.betas, strict=True)),
            tuple(a + b for a, b in zip(self.tallies, other.tallies, strict=True)),
        )

    def arrays(self) -> Iterator[np.ndarray]:
        yield np.array([astuple(tally) for tally in self.tallies])
        for moments in (self.errors, *self.betas):
            yield from map(np.asarray, vars(moments).values())

    @classmethod
    def read(cls, tallies: np.ndarray, arrays: Iterator[np.ndarray]) -> "Sums":
        errors, *betas = (Moments(int(next(arrays)), *islice(arrays, 4)) for _ in range(len(tallies) + 1))
        return cls(errors, tuple(betas), tuple(Tally(*row) for row in tallies.tolist()))


def sum_block(block: Block) -> tuple[int, int, list[Sums]]:
    """The block's range, and its sums at each sample size. Tasks of one size must be neighbours."""
    sums = []
    pairs = zip(block.experiment.tasks, run_block(block), strict=True)
    for _, group in groupby(pairs, key=lambda pair: pair[0].n):
        columns = [(outcome, k) for task, outcome in group for k in range(len(task.learner.path))]
        errors = np.column_stack([outcome.error[:, k] for outcome, k in columns])
        usable = np.isfinite(errors).all(axis=1)
        betas = tuple(Moments.of(outcome.beta[usable, k]) for outcome, k in columns)
        sums.append(
            Sums(Moments.of(errors[usable]), betas, tuple(outcome.tally(k) for outcome, k in columns))
        )
    return block.start, block.stop, sums


@dataclass(frozen=True)
class _State:
    """One value, so that an interruption can never part the count of blocks from their sums."""

    blocks: int = 0
    replicates: int = 0
    sums: tuple[Sums, ...] = ()

    def after(self, start: int, stop: int, new: list[Sums]) -> "_State":
        earlier = self.sums
        if start:
            earlier, current = self.sums[: -len(new)], self.sums[-len(new) :]
            new = [a + b for a, b in zip(current, new, strict=True)]
        return _State(self.blocks + 1, self.replicates + stop - start, (*earlier, *new))

    def arrays(self) -> list[np.ndarray]:
        return [np.array([self.blocks, self.replicates]), *(a for sums in self.sums for a in sums.arrays())]

    @classmethod
    def read(cls, saved: list[np.ndarray]) -> "_State":
        arrays = iter(saved)
        blocks, replicates = next(arrays).tolist()
        return cls(blocks, replicates, tuple(Sums.read(tallies, arrays) for tallies in arrays))


def stream(
    experiments: Sequence[Experiment],
    replicates: int,
    jobs: int,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> tuple[Sums, ...]:
    """The sums of each experiment at each of its sizes. It resumes an interrupted run of the same study."""

    def blocks() -> Iterator[Block]:
        return (block for experiment in experiments for block in experiment.blocks(0, replicates))

    checkpoint = Checkpoint(experiments, replicates)
    saved = checkpoint.load()
    state = _State() if saved is None else _State.read(saved)
    left = sum(-(-replicates // experiment.step) for experiment in experiments) - state.blocks
    due = time.monotonic() + SAVE_EVERY_SECONDS
    progress(state.replicates, replicates * len(experiments))
    with closing(in_order(sum_block, islice(blocks(), state.blocks, None), left, jobs, scheduler)) as results:
        try:
            for result in results:
                state = state.after(*result)
                progress(state.replicates, replicates * len(experiments))
                if (now := time.monotonic()) > due:
                    checkpoint.save(state.arrays())
                    due = now + max(SAVE_EVERY_SECONDS, (time.monotonic() - now) / SAVING_SHARE)
        except BaseException:
            if state.blocks:
                checkpoint.save(state.arrays())
            raise
    checkpoint.discard()
    return state.sums
