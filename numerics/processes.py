"""Work spread over this machine's cores."""

import warnings
from collections.abc import Generator, Iterable
from typing import Any

from joblib import Parallel


def in_parallel(jobs: int, tasks: Iterable[Any]) -> Generator[Any, None, None]:
    """The results of joblib's `delayed` tasks, in their order and as they come."""
    # joblib replaces a worker that has grown by 300 MB, as one does by loading cvxpy and Numba. Nothing is
    # lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    return Parallel(jobs, return_as="generator", batch_size=1)(tasks)
