"""One thread at a time.

The working precisions of FLINT and of mpmath, which SymPy uses too, belong to the whole process. So every
public function is `exclusive`.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Given = ParamSpec("Given")
Returned = TypeVar("Returned")

_lock = threading.RLock()


def exclusive(function: Callable[Given, Returned]) -> Callable[Given, Returned]:
    @wraps(function)
    def alone(*arguments: Given.args, **keywords: Given.kwargs) -> Returned:
        with _lock:
            return function(*arguments, **keywords)

    return alone


def exclusive_property(compute: Callable[[Any], Any]) -> Any:
    """A cached property. Python 3.11's has a lock of its own, which could deadlock with ours."""

    @exclusive
    def recall(owner: Any) -> Any:
        if compute.__name__ not in vars(owner):
            vars(owner)[compute.__name__] = compute(owner)
        return vars(owner)[compute.__name__]

    return property(recall, doc=compute.__doc__)


@contextmanager
def released() -> Iterator[None]:
    """For waiting on workers, which may be threads that need the lock. No precision may be set meanwhile."""
    depth = 0
    try:
        while _let_go():
            depth += 1
        yield
    finally:
        for _ in range(depth):
            _lock.acquire()


def _let_go() -> bool:
    try:
        _lock.release()
    except RuntimeError:
        return False
    return True


def _renew() -> None:
    """A forked child lacks the thread that held the lock."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)
