"""The file and the line that a refusal is about."""

from collections.abc import Iterator
from contextlib import contextmanager

from derivations.errors import Refusal


@contextmanager
def located(source: str) -> Iterator[None]:
    """Puts a file and a line before the message of any refusal that has none."""
    try:
        yield
    except Refusal as refusal:
        if not hasattr(refusal, "source"):
            refusal.args = (f"{source}: {refusal}",)
            refusal.__dict__["source"] = source
        raise


def refusal_at(source: str, message: str) -> Refusal:
    refusal = Refusal(f"{source}: {message}")
    refusal.__dict__["source"] = source
    return refusal
