"""Early warnings for the search along a line.

A formula can change suddenly where a Max, Min or Piecewise is about to switch, or where a negligible term
grows. A signal measures how far off each such event is, and the search descends into its dips.
"""

from typing import Any

from flint import arb

from derivations.syntax import Node
from verify.language.numeric import AtPoint

# A term that is smaller than this beside its neighbour may rise unseen between two points.
FAINT_TERM = 1e-3

Key = tuple[str, int]
"""A kind of signal, and the atom or the node that it belongs to."""


class Watchful(AtPoint):
    """`signals` holds how near each choice came to going the other way, and how faint each faint term is."""

    def __init__(self, *arguments: Any, watch: bool) -> None:
        super().__init__(*arguments, watch=watch)  # type: ignore[misc]
        self._nearness: dict[Key, arb] = {}

    @property
    def signals(self) -> dict[Key, arb]:
        return self._nearness | _quietness(self.faintness)

    def larger(self, branch: tuple[int, ...], first: arb, second: arb) -> arb:
        self._note_choice(branch[0], first, second)
        return super().larger(branch, first, second)

    def condition(self, node: Node) -> bool:
        if node.kind == "compare":
            self._note_choice(id(node), *map(self.value, node.children))
        return super().condition(node)

    def _note_choice(self, node: int, first: Any, second: Any) -> None:
        if (
            isinstance(first, arb)
            and isinstance(second, arb)
            and (first - second).is_finite()
            and first != second
        ):
            self._nearness["choice", node] = abs(first - second).mid()


def side_signals(index: int, size: arb | None, left: arb | None, right: arb | None) -> dict[Key, arb]:
    """An atom's gap; and one side may be faint beside the other, as a term is in a sum."""
    if size is None or left is None or right is None or not (size.is_finite() and size != 0):
        return {}
    found = {("gap", index): abs(size).mid()}
    if left != 0 and right != 0:
        found |= _quietness({index: min(abs(left / right).mid(), abs(right / left).mid())})
    return found


def _quietness(shares: dict[int, arb]) -> dict[Key, arb]:
    return {("faint", node): (-share.log()).mid() for node, share in shares.items() if 0 < share < FAINT_TERM}
