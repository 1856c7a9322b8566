"""Standard output and error, such that a reader who leaves or a disk that fills cannot stop a run midway."""

import errno
import io
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

# Windows reports a closed pipe as an invalid argument.
_READER_LEFT = errno.EPIPE, errno.EINVAL


class Outlet:
    """A stream that drops what it cannot write. `failure` says why, unless it is that the reader left."""

    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream or io.StringIO()
        self.failure: OSError | None = None
        # A console that lacks Δ should show an escape for it, not stop the run.
        self.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def reconfigure(self, **settings: Any) -> None:
        if isinstance(self.stream, io.TextIOWrapper):
            self.stream.reconfigure(**settings)

    def write(self, text: str) -> int:
        self._attempt(self.stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self.stream.flush)

    def _attempt(self, action: Callable[..., Any], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            if error.errno not in _READER_LEFT:
                self.failure = error
            # Python flushes the stream once more as it exits, and would change the exit status.
            with suppress(OSError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self.stream.fileno())
