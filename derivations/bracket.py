"""The search for a change of sign between two numbers."""

from collections.abc import Callable, Iterable
from typing import Any

import mpmath

# Interpolation must halve the bracket within this many steps, or the next step bisects it.
PATIENCE = 3


def narrowed(function: Callable[[Any], Any], bracket: Iterable[Any], share: Any) -> tuple[Any, Any]:
    """A bracket no wider than `share` of the ends' size, by the Illinois method in mpmath's numbers.

    A function that only says yes or no, as +1 or −1, is bisected.
    """
    ends = list(map(mpmath.mpf, bracket))
    heights, width = [mpmath.mpf(function(end)) for end in ends], share * max(map(abs, ends))
    moved, spans = None, [mpmath.inf] * PATIENCE
    while (span := ends[1] - ends[0]) > width:
        step = span / 2 if span > spans[-PATIENCE] / 2 else span * heights[0] / (heights[0] - heights[1])
        middle = ends[0] + min(max(step, width / 2), span - width / 2)
        if not (height := mpmath.mpf(function(middle))):
            return middle - width / 2, middle + width / 2
        side = int((height > 0) == (heights[1] > 0))
        if side == moved and height != heights[side]:
            heights[1 - side] /= 2
        ends[side], heights[side], moved = middle, height, side
        spans.append(span)
    return ends[0], ends[1]
