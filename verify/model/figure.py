"""Figures as data. Checks and commands describe them; the report draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# A band around a simulated curve is this many standard errors on each side.
BAND_ERRORS = 2
MAX_PANELS = 12
Style = Literal["line", "theory", "faint", "bars", "area", "reference"]


@dataclass(frozen=True)
class Series:
    """One curve; a NaN in `y` breaks it. `lower` and `upper` bound a band. One label has one colour."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: Style = "line"
    lower: Sequence[float] | None = None
    upper: Sequence[float] | None = None


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Figure:
    """`assumed` lists the parts of its protocol that the source does not state."""

    id: str
    title: str
    caption: str
    panels: tuple[Panel, ...]
    assumed: tuple[str, ...] = ()
