"""Whether a formula is a number, a vector or a matrix, as far as its names tell. A prime depends on it."""

from collections.abc import Collection, Mapping
from typing import Literal

from derivations.quantities import QUANTITIES
from derivations.syntax import Node
from verify.language.abbreviations import Abbreviation
from verify.language.names import NUMBERS

Shape = Literal["number", "column", "row", "matrix", "unknown"]

_OF_NAME: dict[str, Shape] = {
    **dict.fromkeys((*NUMBERS, "pi", "e", "inf", "y", "s"), "number"),
    **dict.fromkeys(("mu_pos", "mu_neg", "e1", "x"), "column"),
    **dict.fromkeys(("Sigma", "eye", "diag"), "matrix"),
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
    def __init__(self, abbreviations: Mapping[str, Abbreviation | None], numbers: Collection[str]) -> None:
        self._abbreviations = abbreviations
        self._named: dict[str, Shape] = {**_OF_NAME, **dict.fromkeys(numbers, "number")}
        self._known: dict[tuple[str, tuple[Shape, ...]], Shape] = {}

    def of(self, node: Node, bound: Mapping[str, Shape]) -> Shape:
        """`bound` has the shapes of the variables of functions and integrals."""
        if node.kind == "list":
            return self._of_blocks(node, bound)
        is_of_parts = (
            node.kind != "call"
            or node.label in ("inv", "sqrtm", "block")
            or node.label in self._abbreviations
        )
        parts = [self.of(child, bound) for child in node.children] if is_of_parts else []
        match node.kind, node.label:
            case "name", name if name in bound:
                return bound[name]
            case (("name" | "call"), name) if name in self._abbreviations:
                return self._of_abbreviation(name, tuple(parts))
            case ("call", ("inv" | "sqrtm" | "block")) | ("negative", _) | ("binary", ("/" | "^")) if parts:
                return parts[0]
            case "call", "Piecewise":
                shapes = {self.of(case.children[0], bound) for case in node.children if case.children}
                return shapes.pop() if len(shapes) == 1 else "unknown"
            case (("name" | "call"), name):
                return self._named.get(name, "unknown" if node.kind == "name" else "number")
            case "transpose", _:
                return _TRANSPOSED.get(parts[0], parts[0])
            case "binary", "*" if "number" in parts:
                return parts[parts[0] == "number"]
            case "binary", "*":
                return _OF_PRODUCT.get((parts[0], parts[1]), "unknown")
            case "binary", _:
                # Unlike shapes add up only where each has one entry.
                known = {*parts} - {"unknown"}
                return known.pop() if len(known) == 1 else "unknown"
        return "number"

    def _of_abbreviation(self, name: str, arguments: tuple[Shape, ...]) -> Shape:
        if (key := (name, arguments)) not in self._known:
            # Entered first, since it may be defined in terms of itself.
            self._known[key] = "unknown"
            if known := self._abbreviations[name]:
                self._known[key] = self.of(known.body, dict(zip(known.parameters, arguments, strict=False)))
        return self._known[key]

    def _of_blocks(self, node: Node, bound: Mapping[str, Shape]) -> Shape:
        rows = [child.children if child.kind == "list" else (child,) for child in node.children]
        is_tall, is_wide = len(rows) > 1, any(len(row) > 1 for row in rows)
        if is_tall and is_wide:
            return "matrix"
        cells = {self.of(cell, bound) for row in rows for cell in row}
        along: Shape = "row" if is_wide else "column"
        if not (is_tall or is_wide) and len(cells) == 1:
            return cells.pop()
        if cells <= {"number", along}:
            return along
        return "matrix" if is_tall and "unknown" not in cells else "unknown"
