"""An axis of a chart in the page: its range, its round ticks, and where a value falls on it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_WANTED_TICKS = 5
_MOST_DECADES = 7
_MARGIN = 0.04
# A range narrower than this share of its size is rounding noise around a constant.
_FLAT = 1e-9
# Larger values are left out, so that a range's width cannot overflow.
_LARGEST = 1e300
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Axis:
    """`low` and `high`, which are logarithms on a log axis, fall on the pixels `start` and `end`."""

    low: float
    high: float
    is_log: bool
    start: float
    end: float

    @classmethod
    def covering(cls, values: Iterable[float], is_log: bool, start: float, end: float) -> "Axis":
        shown = [value for value in values if _can_show(value, is_log)] or [1.0]
        low, high = (math.log10(edge) if is_log else edge for edge in (min(shown), max(shown)))
        size = max(abs(low), abs(high))
        is_flat = high - low <= max(_FLAT * size, 1 / _LARGEST)
        margin = (size if size > 1 / _LARGEST else 1) / 10 if is_flat else _MARGIN * (high - low)
        starts_at_zero = low == 0 and not is_log and not is_flat
        return cls(low if starts_at_zero else low - margin, high + margin, is_log, start, end)

    def shows(self, value: float) -> bool:
        return _can_show(value, self.is_log)

    def place(self, value: float) -> float:
        """What a log axis cannot show, such as a band's negative edge, falls at its start."""
        if not self.shows(value):
            return self.end if value > 0 else self.start
        share = ((math.log10(value) if self.is_log else value) - self.low) / (self.high - self.low)
        return self.start + min(max(share, 0), 1) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        if not self.is_log:
            return _round_ticks(self.low, self.high)
        if self.high - self.low < 1:
            return _round_ticks(10**self.low, 10**self.high)
        stride = math.ceil((self.high - self.low) / _MOST_DECADES)
        leads = (1, 2, 5) if self.high - self.low < _MOST_DECADES / 3 else (1,)
        return [
            (value, _label(value, 1))
            for decade in range(math.floor(self.low), math.ceil(self.high) + 1)
            for lead in leads
            if decade % stride == 0 and self.low <= decade + math.log10(lead) <= self.high
            if (value := float(f"{lead}e{decade}"))
        ]


def _can_show(value: float, is_log: bool) -> bool:
    return (1 / _LARGEST if is_log else -_LARGEST) < value < _LARGEST


def _round_ticks(low: float, high: float) -> list[tuple[float, str]]:
    rough = (high - low) / _WANTED_TICKS
    unit = 10.0 ** math.floor(math.log10(rough))
    step = min((lead * unit for lead in (1, 2, 5, 10)), key=lambda each: abs(math.log(each / rough)))
    counts = range(math.ceil(low / step), math.floor(high / step) + 1)
    digits = len(str(max(abs(counts[0]), abs(counts[-1])))) + 1
    return [(count * step, _label(count * step, digits)) for count in counts]


def _label(value: float, digits: int) -> str:
    lead, _, exponent = f"{float(f'{value:.{digits}g}'):.{max(digits, 5)}g}".replace(
        "-", "−", value < 0
    ).partition("e")
    if not exponent:
        return lead
    return f"{lead}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}".removeprefix("1×")
