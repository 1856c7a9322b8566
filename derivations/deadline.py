"""A guard against SymPy's rare endless computations."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Not an Exception, since SymPy catches those and goes on."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raises OutOfTime after this much CPU time. It needs a signal, so it guards only a POSIX main thread."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise OutOfTime

    handler = signal.signal(signal.SIGPROF, interrupt)
    outer, _ = signal.getitimer(signal.ITIMER_PROF)
    allowed = min(seconds, outer or seconds)
    signal.setitimer(signal.ITIMER_PROF, allowed)
    try:
        yield
    finally:
        left, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        if outer:
            signal.setitimer(signal.ITIMER_PROF, max(outer - allowed + left, 1e-3))
