"""The finished blocks of a long study, saved as their running sums so that it can resume."""

import contextlib
import hashlib
import io
import zipfile
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from derivations.loss import Loss
from numerics.atomic import write_file
from numerics.cache import cache_folder
from numerics.simulation.experiment import Experiment

LIBRARIES = ("numpy", "scipy", "sympy", "numba", "cvxpy", "clarabel")


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


@cache
def code_version() -> str:
    """A hash of all the source that a block may run, and of the libraries' versions."""
    root = Path(__file__).parents[2]
    files = sorted(path for package in ("derivations", "numerics") for path in (root / package).rglob("*.py"))
    return _digest([*map(Path.read_bytes, files), *(metadata.version(name).encode() for name in LIBRARIES)])


def _describe(experiment: Experiment) -> Iterable[bytes]:
    for population in (experiment.train, experiment.test):
        for value in vars(population).values():
            yield repr(np.shape(value)).encode() + np.asarray(value).tobytes()
    yield repr((experiment.size, experiment.seed, experiment.fitter)).encode()
    for task in experiment.tasks:
        # A loss prints as its name, which a user's file may give to another expression.
        rule = task.learner.rule
        yield repr((task, rule.expression if isinstance(rule, Loss) else None)).encode()


class Checkpoint:
    """One file, named by everything that determines the study. An unusable cache costs only time."""

    def __init__(self, experiments: Sequence[Experiment], replicates: int) -> None:
        parts = [part for experiment in experiments for part in _describe(experiment)]
        key = _digest([code_version().encode(), str(replicates).encode(), *parts])
        self.path = cache_folder() / "studies" / f"{key}.npz"

    def load(self) -> list[np.ndarray] | None:
        """The arrays last saved. The archive's checksums expose a damaged file."""
        try:
            with self.path.open("rb") as file, np.load(file) as archive:
                return [archive[f"arr_{i}"] for i in range(len(archive.files))]
        except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return None

    def save(self, arrays: Sequence[np.ndarray]) -> None:
        np.savez(archive := io.BytesIO(), *arrays)
        with contextlib.suppress(OSError):
            write_file(self.path, archive.getvalue())

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()
