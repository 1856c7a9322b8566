"""Judgement: claims, their verdicts, and the reports on them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verify.run import check

__all__ = ["check"]


def __getattr__(name: str) -> Any:
    # Nothing is imported before this, since `__main__` must first take the user's folder off the path.
    if name != "check":
        raise AttributeError(f"module 'verify' has no attribute {name!r}")
    from verify.run import check

    return check
