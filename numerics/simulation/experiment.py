"""An experiment: rules fitted to the same samples. Any range of its replicates can be run on its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.method import Method
from numerics.fitting import fit_path
from numerics.fitting.floats import loss_values
from numerics.fitting.lda import fit_lda_path
from numerics.simulation.audit import NOT_AUDITED, Tally, audit
from numerics.simulation.sampling import Gaussians

# Replicates share a generator until they hold this many values: enough to hide the cost of a call.
CHUNK_VALUES = 2**18
# A block is about a tenth of a second's work: this many fitted values, or this many fits by cvxpy.
BLOCK_VALUES = 2**23
BLOCK_CVXPY_FITS = 40
# A study that has drawn this many values repays loading Numba for its generator alone.
COMPILED_DRAWS_FROM = 2 * 10**8
MAX_SAMPLE_VALUES = 5 * 10**7
MIN_SIZE = 4


@dataclass(frozen=True)
class Learner:
    """A loss along a `path` of ridge penalties, or Fisher's rule along a path of weights of the diagonal.

    With `standardise`, each predictor is scaled to unit variance in the sample before the penalty applies.
    """

    rule: Loss | Method
    path: tuple[float, ...]
    standardise: bool = False

    @classmethod
    def of(cls, rule: Loss | Method, ridges: Iterable[Any] = (0,), standardise: bool = False) -> "Learner":
        """A loss at each penalty, or a method, which takes none, at its own weight."""
        path = ridges if isinstance(rule, Loss) else [rule.diagonal_weight or 0]
        return cls(rule, tuple(map(float, path)), standardise)

    def __post_init__(self) -> None:
        if isinstance(self.rule, Method) and self.rule.diagonal_weight is None:
            raise Refusal(
                f"{self.rule} is not fitted to a sample, so it cannot be simulated. "
                "Use a loss, or the method lda, dlda or wlda."
            )


class Task(NamedTuple):
    """A learner, on the first n points of each sample. `score_at` asks for the mean score at that β."""

    learner: Learner
    n: int
    keep_beta: bool = True
    score_at: tuple[float, ...] = ()
    is_audited: bool = True


class Outcome(NamedTuple):
    """A task's results, by replicate and then by place on the path. What is not asked for is empty."""

    error: np.ndarray
    beta: np.ndarray
    score: np.ndarray
    status: np.ndarray
    audit_status: np.ndarray
    beaten: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, replicates: slice) -> "Outcome":
        return Outcome(*(array[replicates] for array in self))

    def tally(self, place: int | slice = slice(None)) -> Tally:
        return Tally.of(self.status[:, place], self.audit_status[:, place], self.beaten[:, place])


@dataclass(frozen=True)
class Experiment:
    """Samples of `size` points from `train`; rules are scored on `test`.

    Replicate i depends only on the seed, the size, p and i. So experiments that differ in anything else use
    common random numbers, and their results may be paired.
    """

    train: Gaussians
    test: Gaussians
    size: int
    tasks: tuple[Task, ...]
    seed: int
    fitter: str

    def __post_init__(self) -> None:
        if (smallest := min(task.n for task in self.tasks)) < MIN_SIZE:
            raise Refusal(f"A sample needs at least {MIN_SIZE} points, not {smallest}.")
        if self.size * (self.train.p + 1) > MAX_SAMPLE_VALUES:
            raise Refusal(f"n·(p + 1) is past the limit of {MAX_SAMPLE_VALUES:,} values for one sample.")
        if self.train.strata.size and len(set(self.train.strata_of(smallest))) < 2:
            raise Refusal(f"With fixed class sizes, n = {smallest} leaves one class empty. Use a larger n.")

    @property
    def chunk(self) -> int:
        return max(1, CHUNK_VALUES // (self.size * (self.train.p + 1)))

    @property
    def step(self) -> int:
        """The replicates in a block. It never depends on the number of workers, and so no sum does."""
        fits = sum(len(task.learner.path) for task in self.tasks if isinstance(task.learner.rule, Loss))
        if self.fitter == "cvxpy" and fits:
            return max(1, BLOCK_CVXPY_FITS // fits)
        points = self.size + sum(task.n * len(task.learner.path) for task in self.tasks)
        return self.chunk * max(1, BLOCK_VALUES // (points * (self.train.p + 1) * self.chunk))

    @property
    def _uses_engine(self) -> bool:
        return self.fitter == "engine" and any(isinstance(task.learner.rule, Loss) for task in self.tasks)

    def blocks(self, start: int, stop: int) -> Iterator["Block"]:
        step = self.step
        for edge in range(start - start % step, stop, step):
            yield Block(self, max(edge, start), min(edge + step, stop))

    def samples(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """The number of each batch's first replicate, and its x and y."""
        for edge in range(start - start % self.chunk, stop, self.chunk):
            stream = np.random.SeedSequence(self.seed, spawn_key=(self.size, self.train.p, edge))
            rng = np.random.Generator(np.random.SFC64(stream))
            compiled = self._uses_engine or edge * self.size * self.train.p >= COMPILED_DRAWS_FROM
            x, y = self.train.draw(self.size, self.chunk, rng, compiled)
            wanted = slice(max(start - edge, 0), stop - edge)
            yield edge + wanted.start, x[wanted], y[wanted]


class Block(NamedTuple):
    """The unit of work: the replicates from `start` up to `stop`."""

    experiment: Experiment
    start: int
    stop: int


def run_block(block: Block) -> list[Outcome]:
    """An outcome for each of the experiment's tasks."""
    experiment = block.experiment
    # glibc keeps freed memory up to twice the largest array that it has freed. Without this one it hands
    # each chunk's arrays back to the system, and faults them in again for the next chunk.
    np.empty(8 * CHUNK_VALUES)
    batches = [
        [_run(task, experiment, first, x[..., : task.n], y[:, : task.n]) for task in experiment.tasks]
        for first, x, y in experiment.samples(block.start, block.stop)
    ]
    return [Outcome.joined(parts) for parts in zip(*batches, strict=True)]


def _run(task: Task, experiment: Experiment, first: int, x: np.ndarray, y: np.ndarray) -> Outcome:
    rule, weights = task.learner.rule, experiment.train.weights_of(y)
    score = np.empty((len(x), 0))
    if isinstance(rule, Method):
        beta = fit_lda_path(x, y, task.learner.path, experiment.train.class_weights)
        status = np.zeros(beta.shape[:2], np.int8)
        records = status, status + NOT_AUDITED, status.astype(bool)
    else:
        beta, records = _minimise(rule, task, experiment.fitter, first, x, y, weights)
        if task.score_at:
            score = _mean_score(rule, np.array(task.score_at), x, y, weights)
    return Outcome(
        experiment.test.error(beta), beta if task.keep_beta else np.empty((len(x), 0)), score, *records
    )


def _minimise(
    loss: Loss, task: Task, fitter: str, first: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    learner, ridges = task.learner, np.array(task.learner.path)
    # The intercept is free, so centring would change nothing.
    unit = x.std(axis=2) if learner.standardise else np.ones((len(x), 1))
    if weights is not None:
        # A fitter divides the loss by the mean weight. In these units, it divides the penalty by that too.
        unit = unit / np.sqrt(weights.mean(axis=1, keepdims=True))
    if is_scaled := learner.standardise or weights is not None:
        x = x / unit[..., None]
    fits = fit_path(loss, x, y, ridges, weights, fitter)
    records = fits.status, *audit(loss, x, y, weights, ridges if task.is_audited else ridges[:0], fits, first)
    if is_scaled:
        fits.beta[..., 1:] /= unit[:, None]
    return fits.beta, records


def _mean_score(
    loss: Loss, beta: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """The mean of w·ρ′(s)·y·(1, x) over each sample."""
    pull = (y if weights is None else y * weights) * loss_values(loss, y * (beta[0] + beta[1:] @ x), 1)
    pull /= y.shape[1]
    return np.column_stack([pull.sum(axis=1), (x @ pull[..., None])[..., 0]])
