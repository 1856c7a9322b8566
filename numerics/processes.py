"""Work spread over this machine's cores."""

import warnings
from collections.abc import Callable, Generator, Iterable
from typing import Any


def in_parallel(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], jobs: int
) -> Generator[Any, None, None]:
    """`function(*arguments)` for each of the calls, in their order and as they come."""
    if jobs == 1:
        yield from (function(*arguments) for arguments in calls)
        return
    from joblib import Parallel, delayed

    with warnings.catch_warnings():
        # joblib replaces a worker that has grown by 300 MB, as one does by loading cvxpy and Numba, and
        # remarks on the results that an interruption leaves unread. Neither loses anything.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        warnings.filterwarnings("ignore", module="joblib.parallel")
        yield from Parallel(jobs, return_as="generator", batch_size=1)(
            delayed(function)(*each) for each in calls
        )
