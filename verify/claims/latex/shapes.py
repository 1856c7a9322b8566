"""Whether a formula is a number, a vector or a matrix, as far as its names tell. A prime depends on it."""

from collections.abc import Collection, Mapping
from typing import Literal

from derivations.quantities import QUANTITIES
from derivations.syntax import Node
from verify.language.names import NUMBERS

Shape = Literal["number", "column", "row", "matrix", "unknown"]

_OF_NAME: dict[str, Shape] = {
    **dict.fromkeys((*NUMBERS, "pi", "e", "inf", "y", "s"), "number"),
    **dict.fromkeys(("mu_pos", "mu_neg", "e1", "x"), "column"),
    **dict.fromkeys(("Sigma", "eye", "diag", "block"), "matrix"),
    **{name: ("number", "column", "matrix")[each.indices] for name, each in QUANTITIES.items()},
    "zeros": "unknown",
}
_OF_PRODUCT: dict[tuple[Shape, Shape], Shape] = {
    ("row", "column"): "number",
    ("column", "row"): "matrix",
    ("row", "matrix"): "row",
    ("matrix", "column"): "column",
    ("matrix", "matrix"): "matrix",
}
_TRANSPOSED: dict[Shape, Shape] = {"row": "column", "column": "row"}


class Shapes:
    def __init__(self, abbreviations: Mapping[str, Node | None], numbers: Collection[str]) -> None:
        self._waiting = dict(abbreviations)
        self._known: dict[str, Shape] = {**_OF_NAME, **dict.fromkeys(numbers, "number")}

    def of(self, node: Node, bound: Collection[str] = ()) -> Shape:
        """`bound` names are numbers, as an integral's variable is."""
        is_of_parts = node.kind != "call" or node.label in ("inv", "sqrtm")
        parts = [self.of(child, bound) for child in node.children] if is_of_parts else []
        match node.kind, node.label:
            case "name", name if name in bound:
                return "number"
            case (("name" | "call"), name) if name in self._waiting:
                body, self._known[name] = self._waiting.pop(name), "unknown"
                self._known[name] = "unknown" if body is None else self.of(body)
                return self._known[name]
            case ("call", ("inv" | "sqrtm")) | ("negative", _) | ("binary", ("/" | "^")) if parts:
                return parts[0]
            case (("name" | "call"), name):
                return self._known.get(name, "unknown" if node.kind == "name" else "number")
            case "transpose", _:
                return _TRANSPOSED.get(parts[0], parts[0])
            case "binary", "*" if "number" in parts:
                return parts[parts[0] == "number"]
            case "binary", "*":
                return _OF_PRODUCT.get((parts[0], parts[1]), "unknown")
            case "binary", _:
                return parts[parts[0] == "unknown"]
            case "list", _:
                is_grid = node.children and node.children[0].kind == "list"
                return "column" if not is_grid else "matrix" if len(parts) > 1 else "row"
        return "number"
