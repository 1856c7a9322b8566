"""Whether a comparison is continuous between two points that are very near each other."""

from typing import Any

from flint import arb, arb_mat

from derivations.errors import Refusal, Undefined, Unresolved
from derivations.syntax import Node
from verify.language.forms import Atom
from verify.language.numeric import AtPoint

# A derived quantity that moves by more than this share between the points is taken to jump.
SMALL_MOVE = 1e-12


class _Across(AtPoint):
    """Each name's ball holds its values at both points, so a pole, a hole or a switch between them shows."""

    def __init__(self, first: AtPoint, second: AtPoint) -> None:
        super().__init__(first.question, first.setting, first.route, first.bits)
        self._ends = first, second

    def variable(self, name: str) -> Any:
        return _hull(*(end.variable(name) for end in self._ends))

    def quantity(self, node: Node) -> Any:
        return _hull(*(end.evaluate(node) for end in self._ends))

    def _cancels(self, difference: Node, value: Any) -> bool:
        return False


def _hull(first: Any, second: Any) -> Any:
    if isinstance(first, arb_mat):
        return arb_mat(first.nrows(), first.ncols(), list(map(_hull, first.entries(), second.entries())))
    if first == second:
        return first
    if not (isinstance(first, arb) and abs(first - second) < SMALL_MOVE * (1 + abs(first))):
        raise Unresolved("It jumps.")
    return first + arb(0, 2 * (first - second).abs_upper())


def is_continuous(atom: Atom, first: AtPoint, second: AtPoint) -> bool:
    """False also for matrices, whose entries need not pass through 0 together."""
    across = _Across(first, second)
    try:
        sides = [across.evaluate(side) for side in (atom.left, atom.right)]
    except (Undefined, Refusal):
        return False
    return all(isinstance(side, arb) and side.is_finite() for side in sides)
