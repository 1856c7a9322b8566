"""Work spread over this machine's cores."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from typing import Any

from derivations.exclusion import exclusive, released

PARENT_CHECK_SECONDS = 0.5
_DONE = object()


def in_parallel(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], jobs: int
) -> Generator[Any, None, None]:
    """`function(*arguments)` for each of the calls, in their order and as they come."""
    if jobs == 1:
        yield from (function(*arguments) for arguments in calls)
        return
    from joblib import Parallel, delayed

    pool = Parallel(
        jobs, "loky", return_as="generator", batch_size=1, initializer=_end_with, initargs=(os.getpid(),)
    )
    with warnings.catch_warnings():
        # joblib replaces a worker that has grown by 300 MB, as one does by loading cvxpy and Numba, and
        # remarks on the results that an interruption leaves unread. Neither loses anything.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        warnings.filterwarnings("ignore", module="joblib.parallel")
        yield from awaited(pool(delayed(_alone)(function, *each) for each in calls))


def has_workers() -> bool:
    """Whether earlier work has left processes waiting, which have paid for their imports."""
    from multiprocessing import active_children

    return any(child.name.startswith("LokyProcess") for child in active_children())


def awaited(results: Generator[Any, None, None]) -> Generator[Any, None, None]:
    """The results of other workers. Their pool's threads may need our lock, so it is free while we wait."""
    try:
        while True:
            with released():
                result = next(results, _DONE)
            if result is _DONE:
                return
            yield result
    finally:
        with released():
            results.close()


@exclusive
def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Where joblib cannot start processes, it makes the calls itself."""
    return function(*arguments)


def _end_with(parent: int) -> None:
    """A worker whose parent was killed would otherwise wait minutes for more work."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK_SECONDS)
        os._exit(1)

    # Only there does an orphan get a new parent.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
