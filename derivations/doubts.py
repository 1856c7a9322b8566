"""Doubts: the reasons why a value is an estimate, and not a proved enclosure.

A step that is unsure calls `doubt`, and whoever asked for the value hears of it through `collecting`.
A remembered value raises its doubts again each time, so they never depend on what was computed before.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from derivations.errors import Undefined

_listeners: ContextVar[tuple[set[str], ...]] = ContextVar("listeners", default=())


def doubt(*reasons: str) -> None:
    for heard in _listeners.get():
        heard.update(filter(None, reasons))


@contextmanager
def collecting(heard: set[str] | None = None) -> Iterator[set[str]]:
    """The doubts that are raised within the block."""
    heard = set() if heard is None else heard
    token = _listeners.set((*_listeners.get(), heard))
    try:
        yield heard
    finally:
        _listeners.reset(token)


def remembered(compute: Callable[[Any], Any]) -> Any:
    """A cached property that also keeps its doubts, and the reason if it is `Undefined`."""
    slot = compute.__qualname__

    def recall(owner: Any) -> Any:
        if slot not in vars(owner):
            with collecting() as heard:
                try:
                    found = compute(owner)
                except Undefined as failure:
                    found = failure
            vars(owner)[slot] = found, frozenset(heard)
        found, doubts = vars(owner)[slot]
        doubt(*doubts)
        if isinstance(found, Undefined):
            raise found.with_traceback(None)
        return found

    return property(recall, doc=compute.__doc__)
