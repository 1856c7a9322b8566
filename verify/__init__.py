"""Judgement: claims, their verdicts, and the reports on them."""

from typing import TYPE_CHECKING

from derivations.lazy import lazy_names

if TYPE_CHECKING:
    from verify.checks.runner import check

__all__ = ["check"]

__getattr__ = lazy_names(__name__, check="checks.runner")
