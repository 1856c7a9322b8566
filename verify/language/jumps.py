"""The operations that may jump, and so cannot take a limit in place of the values that approach it."""

from collections.abc import Callable, Iterator
from typing import Any

from flint import arb

from derivations.syntax import Node
from verify.language.abbreviations import is_quantity


def unsteady_parts(node: Node, value: Callable[[Node], Any]) -> Iterator[Node]:
    """The parts of an operation in which it may not be continuous at their values."""
    parts = node.children
    if is_quantity(node):
        # A keyword may pass a setting on, as p=p does.
        yield from (part for part in parts if part.kind != "keyword" or part.children[0].children)
    elif node.kind == "call" and node.label in ("integral", "sqrtm", "eye", "zeros", "chi2_cdf"):
        yield from parts
    elif node.kind == "index":
        yield from parts[1:]
    elif node.kind == "compare" and all(part.label != "inf" for part in parts):
        left, right = map(value, parts)
        yield from parts if isinstance(left, arb) and isinstance(right, arb) and left.overlaps(right) else ()
    elif node.label in ("^", "sqrt") and parts:
        base, exponent = value(parts[0]), value(parts[1]) if node.label == "^" else arb(0.5)
        if not (isinstance(base, arb) and isinstance(exponent, arb)):
            yield from parts[1:] if isinstance(exponent, arb) and exponent.is_integer() else parts
        elif not base > 0 or (not base.is_finite() and exponent.contains(0)):
            yield from parts[1:] if exponent.is_integer() else parts
