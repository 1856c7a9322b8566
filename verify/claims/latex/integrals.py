"""∫ from a to b of f dt, as integral(f, t, a, b)."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derivations.syntax import Node
from verify.claims.latex.atoms import MathAtom, key_of
from verify.claims.latex.binding import variable_name

if TYPE_CHECKING:
    from verify.claims.latex.translation import Translation

_INFINITY = Node("name", "inf")


def integral(reader: "Translation", sign: MathAtom, rest: deque[MathAtom]) -> Node:
    atoms = _with_differential_last(reader, list(rest))
    rest.clear()
    rest.extend(atoms)
    if (end := _differential(reader, atoms)) is None:
        rest.clear()
        return reader.refuse(
            [sign, *atoms], "Cannot tell where the integral {} ends. Close it with \\mathrm{d}t."
        )
    variable, length = atoms[end + 1], 2
    # dΦ(t) is φ(t) dt.
    is_normal = variable.text == r"\Phi" and [
        len(part) for each in atoms[end + 2 : end + 3] for part in each.parts
    ] == [1]
    is_redefined = reader.notation.meaning(r"\Phi") != Node("name", "Phi") or reader.notation.own & {
        "Phi",
        "phi",
    }
    if is_normal and (is_redefined or any(each.has_scripts for each in atoms[end + 1 : end + 3])):
        rest.clear()
        return reader.refuse(
            atoms[end : end + 3], "Cannot read the differential {}. Write the density and dt."
        )
    if is_normal:
        variable, length = atoms[end + 2].parts[0][0], 3
    for _ in range(end + length):
        rest.popleft()
    if variable.kind != "symbol" or variable.sup or (rest and rest[0].text == "("):
        return reader.refuse([sign, variable], "Cannot tell the variable of the integral {}.")
    if sign.sub and sign.sup:
        limits = reader.expression(sign.sub, sign), reader.expression(sign.sup, sign)
    elif key_of(sign.sub) == r"\mathbb{R}":
        limits = Node("negative", "", (_INFINITY,)), _INFINITY
    else:
        return reader.refuse([sign], "The integral {} needs a lower and an upper limit.")
    name, outer = variable_name(reader, key_of([variable])), dict(reader.bound)
    reader.bound[key_of([variable])] = name
    reader.numbers.add(name)
    integrand = reader.expression(atoms[:end], sign) if end else Node("number", "1")
    reader.bound = outer
    reader.numbers.remove(name)
    if not end and rest and rest[0].kind != "sign":
        return reader.refuse([sign, rest[0]], "In {}, put the integrand before its differential.")
    if is_normal:
        integrand = Node("binary", "*", (integrand, Node("call", "phi", (Node("name", name),))))
    return Node("call", "integral", (integrand, Node("name", name), *limits))


def _with_differential_last(reader: "Translation", atoms: list[MathAtom]) -> list[MathAtom]:
    """Where it is above a fraction's line, or before an integrand of one term."""

    def is_differential(pair: Sequence[MathAtom]) -> bool:
        is_d = len(pair) == 2 and pair[0].text == "d" and not pair[0].has_scripts
        return is_d and pair[1].kind == "symbol" and (pair[0].upright or not reader.notation.knows("d"))

    if any(atom.text == r"\int" for atom in atoms):
        return atoms
    if (
        is_differential(atoms[:2])
        and atoms[1].text != r"\Phi"
        and not any(atom.is_sign("+", "-") for atom in atoms)
    ):
        return [*atoms[2:], *atoms[:2]] if atoms[2:] and atoms[2].kind != "sign" else atoms
    at = next(
        (
            at
            for at, atom in enumerate(atoms)
            if atom.kind == "fraction" and is_differential(atom.parts[0][-2:])
        ),
        None,
    )
    if (
        at is None
        or _differential(reader, atoms) is not None
        or (atoms[at + 1 :] and not atoms[at + 1].is_sign("+", "-"))
    ):
        return atoms
    above, below = atoms[at].parts
    one = replace(above[-1], kind="number", text="1", sub=(), sup=(), bold=False)
    return [
        *atoms[:at],
        replace(atoms[at], parts=[above[:-2] or [one], below]),
        *above[-2:],
        *atoms[at + 1 :],
    ]


def _differential(reader: "Translation", atoms: list[MathAtom]) -> int | None:
    """Where this integral's d stands. If d is also a symbol of the author's, there must be none to spare."""
    found = [
        index
        for index, atom in enumerate(atoms[:-1])
        if atom.text == "d" and not atom.has_scripts and atoms[index + 1].kind == "symbol"
    ]
    found = [index for index in found if atoms[index].upright] or found
    inner = [index for index, atom in enumerate(atoms) if atom.text == r"\int"]
    if reader.notation.knows("d") and len(found) > len(inner) + 1:
        return None
    return next(
        (index for count, index in enumerate(found) if count == sum(each < index for each in inner)), None
    )
