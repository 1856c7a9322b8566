"""Whether a difference whose ball holds 0 is exactly 0, as 3*u - 1 is at u = 1/3."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import sympy

from derivations.errors import Refusal
from derivations.scalar import FUNCTIONS, ScalarReader
from derivations.syntax import Node
from verify.language.abbreviations import is_quantity

MAX_EXACT_NODES = 60
# For a higher root of a fraction, SymPy factors huge integers.
MAX_EXACT_ROOT = 12


class _AlgebraicReader(ScalarReader):
    """Irrational values of exp, log and Φ stay unknowns: SymPy takes log Φ(40) for 0, and |it| for itself."""

    def __init__(self, names: Mapping[str, sympy.Expr]) -> None:
        self._unknowns: dict[Any, sympy.Dummy] = defaultdict(partial(sympy.Dummy, real=True))
        super().__init__({k: self._unknowns[x] if x.has(sympy.Function) else x for k, x in names.items()})

    def _build(self, node: Node) -> sympy.Expr:
        if node.label == "^" and self.read(node.children[1]).as_coeff_Mul()[0].q > MAX_EXACT_ROOT:
            return self._unknowns[tuple(map(self.read, node.children))]
        value = super()._build(node)
        is_function = node.kind == "call" and node.label in FUNCTIONS.keys() - {"sqrt", "Abs"}
        return self._unknowns[value] if is_function and not value.is_Rational else value


def is_exactly_zero(difference: Node, values: Mapping[str, sympy.Expr]) -> bool:
    """False also where it is unknown."""
    parts = list(islice(difference.walk(), MAX_EXACT_NODES))
    with suppress(Refusal):
        is_plain = len(parts) < MAX_EXACT_NODES and not any(map(is_quantity, parts))
        return is_plain and _AlgebraicReader(values).read(difference) == 0
    return False
