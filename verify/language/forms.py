"""A statement as `and` and `or` of atoms, each of which holds for certain signs of one number, its gap."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import sympy

from derivations.errors import BadExpression, Refusal
from derivations.scalar import exact
from derivations.settings import setting_key
from derivations.syntax import Node
from verify.language.abbreviations import Expander, is_quantity
from verify.language.question import Question

Truth = bool | None
"""None where we cannot tell."""

_SIGNS = frozenset((-1, 0, 1))
_STRICT, _WEAK, _ZERO = frozenset((1,)), frozenset((0, 1)), frozenset((0,))
_ORDERS = {">": (1, _STRICT), ">=": (1, _WEAK), "<": (-1, _STRICT), "<=": (-1, _WEAK)}
SIGNS_OF = {
    ">": _STRICT,
    ">=": _WEAK,
    "<": _SIGNS - _WEAK,
    "<=": _SIGNS - _STRICT,
    "==": _ZERO,
    "!=": _SIGNS - _ZERO,
}
"""Those of left − right for which each comparison holds."""
_NEGATIONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
TRENDS = {"increasing": ">", "nondecreasing": ">=", "decreasing": "<", "nonincreasing": "<="}
_FORMS = (*TRENDS, "exists", "somewhere")


@dataclass(frozen=True)
class Atom:
    """Its gap is direction·(left − right) + allowance, and it holds where the gap's sign is `accepted`.

    For a `trend`, left and right are one expression at a larger and a smaller value of `variable`.
    A `flag`, such as consistent(hinge), and an `exists` have the gap 1 or −1.
    """

    kind: Literal["order", "equality", "trend", "flag", "exists"]
    text: str
    left: Node
    right: Node
    direction: int = 1
    accepted: frozenset[int] = _STRICT
    allowance: sympy.Expr = sympy.S.Zero
    variable: str = ""
    holds_if_absent: bool = False

    @cached_property
    def is_derived(self) -> bool:
        return any(map(is_quantity, (*self.left.walk(), *self.right.walk())))

    def holds(self, sign: int | None) -> Truth:
        return None if sign is None else sign in self.accepted


def equality(left: Node, right: Node) -> Atom:
    return Atom("equality", f"{left} == {right}", left, right, accepted=_ZERO)


class Junction(NamedTuple):
    """`and` if `needs_all`, else `or`. A part is a junction, or an atom's index."""

    needs_all: bool
    parts: tuple["Junction | int", ...]

    def truth(self, atoms: Sequence[Truth]) -> Truth:
        found = [atoms[part] if isinstance(part, int) else part.truth(atoms) for part in self.parts]
        if (not self.needs_all) in found:
            return not self.needs_all
        return None if None in found else self.needs_all

    def culprit(self, atoms: Sequence[Truth]) -> int:
        """An atom that makes it false: of an `or`, the last, which is the conclusion of an implication."""
        for part in self.parts if self.needs_all else reversed(self.parts):
            if (atoms[part] if isinstance(part, int) else part.truth(atoms)) is False:
                return part if isinstance(part, int) else part.culprit(atoms)
        raise ValueError("The statement is not false.")


def has_choice(part: Junction | int) -> bool:
    """Whether an `or` is in it, so that an atom need not hold everywhere."""
    return not isinstance(part, int) and (not part.needs_all or any(map(has_choice, part.parts)))


class Statement:
    """With `is_existential`, the claim is somewhere(c), and this is `not c`: a counterexample proves it."""

    def __init__(self, question: Question) -> None:
        assert question.written is not None
        self.question, expand = question, Expander(question.abbreviations, {})
        self.tolerance = exact(question.claim.tolerance or 0)
        if not (self.tolerance.is_finite and self.tolerance >= 0):
            raise Refusal(f"A tolerance must be 0 or positive, not {question.claim.tolerance}.")
        self.atoms: list[Atom] = []
        written = question.written
        self.is_existential = self._is_form(written) and written.label == "somewhere"
        if question.quantity is None:
            root = self._read(_only_argument(written) if self.is_existential else written, False, expand)
        else:
            # An approximate formula is a statement about its distance from the truth.
            root = self._comparison(f"{question.claim.quantity} == {written}", "==", *question.sides)
        self.tree = Junction(True, (self._opposite(root) if self.is_existential else root,))

    def truth(self, atoms: Iterable[Truth]) -> Truth:
        return self.tree.truth(list(atoms))

    def _is_form(self, node: Node) -> bool:
        return node.kind == "call" and node.label in _FORMS and node.label not in self.question.abbreviations

    def _add(self, atom: Atom) -> int:
        for side in (atom.left, atom.right):
            if misplaced := next(filter(self._is_form, side.walk()), None):
                raise BadExpression(f"{misplaced} is a statement. Join it to others with and, or and not.")
        self.atoms.append(atom)
        return len(self.atoms) - 1

    def _opposite(self, part: Junction | int) -> Junction | int:
        if isinstance(part, Junction):
            return Junction(not part.needs_all, tuple(map(self._opposite, part.parts)))
        atom = self.atoms[part]
        self.atoms[part] = replace(
            atom,
            direction=-atom.direction,
            accepted=frozenset(-sign for sign in _SIGNS - atom.accepted),
            allowance=-atom.allowance,
            holds_if_absent=True,
        )
        return part

    def _read(self, node: Node, negated: bool, expand: Callable[[Node], Node]) -> Junction | int:
        """A `not` is pushed down to the atoms, so that a tolerance always counts for the statement."""
        if node.kind == "logic" and node.label == "not":
            return self._read(node.children[0], not negated, expand)
        if node.kind == "logic":
            parts = tuple(self._read(child, negated, expand) for child in node.children)
            return Junction((node.label == "and") != negated, parts)
        text = str(Node("logic", "not", (node,)) if negated else node)
        if node.kind == "compare":
            relation = _NEGATIONS[node.label] if negated else node.label
            return self._comparison(text, relation, *map(expand, node.children))
        if self._is_form(node):
            return self._form(text, node, negated, expand)
        if (expanded := expand(node)) != node:
            return self._read(expanded, negated, lambda part: part)
        return self._add(Atom("flag", text, node, node, -1 if negated else 1))

    def _comparison(self, text: str, relation: str, left: Node, right: Node) -> Junction | int:
        if relation in _ORDERS:
            return self._add(Atom("order", text, left, right, *_ORDERS[relation], self.tolerance))
        is_equal = relation == "=="
        if self.tolerance == 0:
            return self._add(Atom("equality", text, left, right, 1, _ZERO if is_equal else _SIGNS - _ZERO))
        accepted, allowance = (_WEAK, self.tolerance) if is_equal else (_STRICT, -self.tolerance)
        sides = (Atom("equality", text, left, right, direction, accepted, allowance) for direction in (1, -1))
        return Junction(is_equal, tuple(map(self._add, sides)))

    def _form(self, text: str, node: Node, negated: bool, expand: Callable[[Node], Node]) -> int:
        if node.label == "somewhere":
            raise BadExpression("somewhere(...) must be the whole statement. Make it a claim of its own.")
        if node.label == "exists":
            subject = expand(_only_argument(node))
            return self._add(Atom("exists", text, subject, subject, -1 if negated else 1))
        if len(node.children) != 2 or (variable := expand(node.children[1])).kind != "name":
            raise BadExpression(f"{node.label} takes an expression and a variable: {node.label}(are, Delta).")
        subject, relation = expand(node.children[0]), TRENDS[node.label]
        order = _ORDERS[_NEGATIONS[relation] if negated else relation]
        return self._add(Atom("trend", text, subject, subject, *order, variable=setting_key(variable.label)))


def _only_argument(node: Node) -> Node:
    if len(node.children) != 1 or node.children[0].kind == "keyword":
        raise BadExpression(f"{node.label} takes one argument, in {node}.")
    return node.children[0]
