"""Matrices, with or without dots, and cases."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import TYPE_CHECKING

from derivations.syntax import Node
from verify.claims.latex.atoms import MathAtom, key_of, trimmed, unspaced
from verify.claims.latex.commands import MATRICES
from verify.claims.latex.overlap import overlap

if TYPE_CHECKING:
    from verify.claims.latex.translation import Translation

_DOTS = r"\dots"
# Each pair of them is compared.
_MAX_CASES = 50
_OTHERWISE = ("otherwise", "else", "elsewhere", "o.w", "ow")
_IF = ("if", "for", "when", "whenever")


def _listed(items: Sequence[Node]) -> Node:
    return Node("list", "", tuple(items))


def transposed(reader: "Translation", node: Node) -> Node:
    """(a, b')' is the column of a and b."""
    if node.kind == "transpose":
        return node.children[0]
    if node.kind == "list" and len(node.children) == 1 and node.children[0].kind == "list":
        row = node.children[0].children
        return _listed([each if reader.shape(each) == "number" else transposed(reader, each) for each in row])
    return Node("transpose", "", (node,))


def grid(reader: "Translation", atom: MathAtom) -> Node:
    rows = atom.parts
    if atom.text == "vmatrix" and len(rows) > 1:
        return Node("call", "det", (grid(reader, replace(atom, text="matrix")),))
    if atom.text == "cases" and rows:
        cases = [_case(reader, row) for row in rows]
        if len(cases) > _MAX_CASES:
            return reader.refuse([atom], f"{{}} is past the limit of {_MAX_CASES} cases.")
        if not reader.faults and any(overlap(*pair) for pair in combinations(cases, 2)):
            reader.refuse([atom], "In {}, two cases hold at once. Write conditions that exclude each other.")
        # "Otherwise" means the same wherever it stands, but Piecewise takes the first case that holds.
        cases.sort(key=lambda case: case.children[1].label == "True")
        return Node("call", "Piecewise", tuple(cases))
    if atom.text not in MATRICES or not rows:
        return reader.refuse([atom], f"Cannot read this {atom.text} environment.")
    keys = [[key_of(trimmed(cell.parts[0])) for cell in row] for row in rows]
    if any(_DOTS in row for row in keys):
        return _dotted(reader, atom, keys)
    filled = [(i, j) for i, row in enumerate(keys) for j, key in enumerate(row) if key]
    if len(rows) > 1 and filled == [(i, i) for i in range(len(rows))]:
        return Node("call", "diag", tuple(reader.cell(rows[i][j]) for i, j in filled))
    if len(set(map(len, rows))) > 1 or not all(map(all, keys)):
        return reader.refuse([atom], "The matrix {} has blank entries.")
    cells = [[reader.cell(cell) for cell in row] for row in rows]
    if len(rows[0]) == 1 and not any(row[0].kind == "list" for row in cells):
        return _listed([row[0] for row in cells])
    return _listed([_listed(row) for row in cells])


def _case(reader: "Translation", row: list[MathAtom]) -> Node:
    cells = [content for cell in row if (content := trimmed(cell.parts[0]))]
    atoms = [atom for cell in cells for atom in cell]
    for before, after in pairwise(cells[1:]):
        if not any(atom.is_relation or atom.kind == "word" for atom in (before[-1], after[0])):
            reader.refuse(atoms, "In {}, it is not clear where the value ends and the condition starts.")
    words = [
        index
        for index, atom in enumerate(atoms)
        if atom.kind == "word" and atom.text.lower() in _IF + _OTHERWISE
    ]
    cut = len(cells[0]) if len(cells) > 1 else words[0] if words else len(atoms)
    value, condition = trimmed(atoms[:cut]), unspaced(atoms[cut:])
    if condition and condition[0].kind == "word" and condition[0].text.lower() in _IF:
        condition = condition[1:]
    if (
        len(condition) == 1
        and condition[0].text == "("
        and not condition[0].has_scripts
        and condition[0].parts
    ):
        condition = condition[0].parts[0]
    is_last = key_of(condition).lower() in _OTHERWISE
    return _listed(
        [
            reader.expression(value, row[0]),
            Node("name", "True") if is_last else reader.condition(condition, row[0]),
        ]
    )


def diagonal(reader: "Translation", bracket: MathAtom) -> Node:
    entries = reader.items(bracket.parts[0], ",")
    keys = list(map(key_of, entries))
    count = _before_repeats(keys) if _DOTS in keys else len(keys)
    if count is None:
        return reader.refuse([bracket], "In {}, the dots do not stand between equal entries at the end.")
    blocks = [reader.expression(entry, bracket) for entry in entries[:count]]
    if len(keys) == 1 and reader.shape(blocks[0]) != "number":
        return reader.refuse([bracket], "diag{} may make a matrix of a vector, or take a matrix's diagonal.")
    if _DOTS in keys:
        blocks.append(_repeated(reader, bracket, reader.expression(entries[-1], bracket), count))
    return _along_diagonal(*blocks)


def _before_repeats(keys: list[str]) -> int | None:
    """How many entries come before c, …, c."""
    count = len(keys)
    while count and keys[count - 1] in (_DOTS, keys[-1]):
        count -= 1
    return (
        count
        if keys[-1] not in (_DOTS, "") and keys[count] == keys[-1] and _DOTS not in keys[:count]
        else None
    )


def _dotted(reader: "Translation", atom: MathAtom, keys: list[list[str]]) -> Node:
    """A full corner, and after it one entry repeated down the diagonal."""
    along = [row[index] if index < len(row) else "" for index, row in enumerate(keys)]
    count = _before_repeats(along) if _DOTS in along else None
    filled = [
        (i, j)
        for i, row in enumerate(keys)
        for j, key in enumerate(row)
        if i != j and key not in ("", "0", _DOTS)
    ]
    if count is None or any(max(i, j) >= count or keys[i][j + 1 : j + 2] == [_DOTS] for i, j in filled):
        return reader.refuse(
            [atom], "Dots are read only where they repeat one entry down the diagonal, unlike in {}."
        )
    rows = atom.parts
    if filled:
        blocks = [_listed([_listed([reader.cell(cell) for cell in row[:count]]) for row in rows[:count]])]
    else:
        blocks = [reader.cell(rows[index][index]) for index in range(count) if along[index]]
    if not all(along[:count]):
        return reader.refuse([atom], "The matrix {} has blank entries.")
    return _along_diagonal(*blocks, _repeated(reader, atom, reader.cell(rows[-1][len(rows) - 1]), count))


def _repeated(reader: "Translation", atom: MathAtom, entry: Node, before: int) -> Node:
    match = reader.notation.match([MathAtom("sign", _DOTS, atom.token, atom.start, atom.end)])
    if match is None:
        message = "The dots hide the matrix's order. Give it in [notation], as in '\\dots' = \"p + 1\"."
        return reader.refuse([atom], message, _DOTS)
    order, change = match.entry.value, -before
    if order.label == "+" and order.children[1].label.isdigit():
        order, change = order.children[0], change + int(order.children[1].label)
    if change:
        order = Node("binary", "+" if change > 0 else "-", (order, Node("number", str(abs(change)))))
    identity = Node("call", "eye", (order,))
    return identity if entry == Node("number", "1") else Node("binary", "*", (entry, identity))


def _along_diagonal(*blocks: Node) -> Node:
    return blocks[0] if len(blocks) == 1 else Node("call", "diag", blocks)
