"""The replicates of one run. Claims and figures share the fits that they need; none outlives the run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cache
from typing import NamedTuple

from derivations.errors import Refusal
from numerics.simulation.audit import Tally
from numerics.simulation.experiment import Experiment, Outcome, Task, run_block
from numerics.simulation.prediction import predict
from numerics.simulation.sampling import Gaussians
from numerics.simulation.workers import in_order
from verify.model.options import Options

# A claim may be any function of its replicates, so they are kept: about 800 MB at this limit.
MAX_KEPT_VALUES = 10**8


class Need(NamedTuple):
    """One task, on samples of `size` points."""

    train: Gaussians
    test: Gaussians
    size: int
    task: Task

    @property
    def width(self) -> int:
        """The numbers kept for each replicate."""
        return len(self.task.learner.path) * (2 + self.task.keep_beta * (self.train.p + 1))


class Store:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.outcomes: dict[Need, Outcome] = {}
        self.predict = cache(predict)

    def count(self, need: Need) -> int:
        return len(self.outcomes[need].error) if need in self.outcomes else 0

    def has_room(self, wanted: Mapping[Need, int]) -> bool:
        counts = {need: max(self.count(need), wanted.get(need, 0)) for need in (*self.outcomes, *wanted)}
        return sum(need.width * count for need, count in counts.items()) <= MAX_KEPT_VALUES

    def tally(self, needs: Iterable[Need], replicates: int) -> Tally:
        return sum((self.outcomes[need].rows(slice(replicates)).tally() for need in needs), Tally())

    def fill(self, wanted: Mapping[Need, int], stage: str) -> None:
        """Simulates whatever is missing of the first so many replicates of each need."""
        if not self.has_room(wanted):
            raise Refusal(
                f"The studies would keep more than {MAX_KEPT_VALUES:,} numbers, which is the limit. "
                "Use fewer replicates or settings, or the simulate command, which keeps only running sums."
            )
        options = self.options
        together: dict[tuple[Gaussians, Gaussians, int, int, int], list[Task]] = defaultdict(list)
        for need, count in wanted.items():
            if self.count(need) < count:
                together[need.train, need.test, need.size, self.count(need), count].append(need.task)
        blocks = [
            block
            for (train, test, size, start, stop), tasks in together.items()
            for block in Experiment(train, test, size, tuple(tasks), options.seed, options.fitter).blocks(
                start, stop
            )
        ]
        parts: dict[Need, list[Outcome]] = defaultdict(list)
        with closing(in_order(run_block, blocks, len(blocks), options.jobs, options.scheduler)) as results:
            for done, ((experiment, _, _), outcomes) in enumerate(zip(blocks, results, strict=True), 1):
                for task, outcome in zip(experiment.tasks, outcomes, strict=True):
                    parts[Need(experiment.train, experiment.test, experiment.size, task)].append(outcome)
                options.progress(stage, done, len(blocks))
        while parts:
            need, new = parts.popitem()
            self.outcomes[need] = Outcome.joined([self.outcomes[need], *new] if self.count(need) else new)
