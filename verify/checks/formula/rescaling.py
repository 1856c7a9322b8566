"""Whether a wrong formula is right for another convention: the loss c·ρ(d·s)."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import sympy

from derivations.loss import Loss
from derivations.quantities import QUANTITIES
from derivations.scalar import exact
from derivations.syntax import Node
from numerics.precise.balls import ball
from verify.checks.formula.comparison import PointComparison
from verify.checks.formula.repair import holds_at
from verify.language.numeric import AtPoint

LOSS_SCALES = ("1", "1/2", "2", "1/4", "4", "1/3", "1/log(2)", "log(2)")
MARGIN_SCALES = ("1", "2", "1/2")


class _Rescaled(AtPoint):
    def __init__(self, at: AtPoint, loss_scale: sympy.Expr, margin_scale: sympy.Expr) -> None:
        super().__init__(at.question, at.setting, at.route, at.bits)
        self._original, self._scales = at, (loss_scale, margin_scale)

    def quantity(self, node: Node) -> Any:
        value, (c, d) = self._original.quantity(node), self._scales
        if node.children:
            return value
        if node.label == "a_star":
            half = self.variable("Delta") / 2
            return (value + half) * ball(d) - half
        of_loss, of_margin = QUANTITIES[node.label].scaling
        return value * ball(c**of_loss * d**of_margin) if of_loss or of_margin else value


def rescaling(failures: Sequence[PointComparison]) -> str:
    """A sentence, if some rescaling makes the formula right at each of the points where it fails."""
    question, setting = failures[0].at.question, failures[0].at.setting
    if not isinstance(question.rule, Loss) or setting.get("ridge"):
        return ""
    # At a β that is given, only the loss can be rescaled.
    for d, c in product(MARGIN_SCALES[: 1 if "beta" in setting else None], LOSS_SCALES):
        moved = (PointComparison("differs", f.point, _Rescaled(f.at, exact(c), exact(d))) for f in failures)
        if all(holds_at(question, comparison) for comparison in moved):
            what = " and ".join(name for name, scale in (("loss", c), ("margin", d)) if scale != "1")
            loss = ("" if c == "1" else f"({c})·" if "/" in c else f"{c}·") + (
                "ρ(s)" if d == "1" else f"ρ({d}·s)"
            )
            return (
                f"A rescaled {what} explains the mismatch: where it fails for ρ(s), it is right for {loss}."
            )
    return ""
