"""A guard against SymPy's rare endless computations."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

# The error is raised again this often, since an inner guard's caller may take it for its own.
REPEAT_SECONDS = 0.05


class OutOfTime(BaseException):
    """Not an Exception, since SymPy catches those and goes on."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raises OutOfTime after this much CPU time, in any thread and on any system."""
    thread, clock = threading.get_ident(), _cpu_clock()
    end, running = clock() + seconds, threading.Lock()

    def watch() -> None:
        while not running.acquire(timeout=max(end - clock(), REPEAT_SECONDS)):
            if clock() >= end and running.locked():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(OutOfTime)
                )

    watcher = threading.Thread(target=watch, name="deadline", daemon=True)
    try:
        with running:
            watcher.start()
            yield
    finally:
        # So that a late error still arrives inside the block.
        if watcher.is_alive():
            watcher.join()


def _cpu_clock() -> Callable[[], float]:
    """This thread's, where another thread can read it, and else the whole process's."""
    if hasattr(time, "pthread_getcpuclockid"):
        return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))
    return time.process_time
