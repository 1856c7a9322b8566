"""The variable of an integral or a function, and the other symbols that may depend on it.

An entry of [notation] is written out as it is read, so the plain language never sees where its names came
from. They are checked here, by that language's rule for abbreviations.
"""

import keyword
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from derivations.quantities import QUANTITIES
from derivations.syntax import Node, canonical_name
from verify.claims.latex.atoms import MathAtom, key_of
from verify.claims.latex.notation import FUNCTION_NAMES, Entry, Match
from verify.language.abbreviations import Abbreviation, is_quantity, passed_into
from verify.language.bound_names import free_names
from verify.language.names import ARRAYS, CONSTANT_NAMES

if TYPE_CHECKING:
    from verify.claims.latex.translation import Translation

_NEVER_VARIABLES = frozenset([*CONSTANT_NAMES, "inf", "True", "False", *FUNCTION_NAMES - {"rho"}])


def _spelled(symbol: str) -> Node:
    name = "".join(each for each in symbol if each.isalnum() or each == "_")
    return Node("name", name if name.isidentifier() and name.isascii() else "t")


def variable_name(reader: "Translation", symbol: str) -> str:
    """The name that the symbol has outside the integral, so that what depends on it follows it."""
    meaning = reader.notation.meaning(symbol)
    is_named = meaning is not None and meaning.kind == "name"
    name = reader.bound.get(symbol) or (meaning if meaning and is_named else _spelled(symbol)).label
    taken = {*_NEVER_VARIABLES, *QUANTITIES, *ARRAYS, *reader.numbers}
    taken |= {other for key, other in reader.bound.items() if key != symbol}
    if symbol not in reader.bound and not is_named:
        taken |= reader.notation.own
    while name in taken or keyword.iskeyword(name) or canonical_name(name) != name:
        name += "_"
    return name


def check_font(reader: "Translation", match: Match | None, atom: MathAtom, name: str) -> None:
    """A variable is known by its letter in any font, but the bold letter may have an entry of its own."""
    if atom.bold and match and match.entry.bold and match.entry.value != Node("name", name):
        reader.refuse(
            [atom], "{} may be the variable or its entry in [notation]. Use another letter for one."
        )


def check_use(reader: "Translation", entry: Entry, atoms: Sequence[MathAtom]) -> None:
    """No variable may take over a name in the entry by chance, nor leave behind what depends on it."""
    notation, used = reader.notation, Abbreviation(entry.parameters, entry.value)
    arguments = {key_of([each]) for atom in atoms[1:] for part in atom.parts for each in part}
    for symbol, name in reader.bound.items():
        declared = notation.meaning(symbol)
        meaning, is_integrated = declared or _spelled(symbol), name in reader.numbers
        is_own_name = meaning == Node("name", name)
        # A dummy variable may be spelled like one of the scope's.
        is_followed = is_own_name and not (is_integrated and (name in notation.own or not declared))
        if name in free_names(used) and not is_followed:
            message = f"In {{}}, {name} may be the scope's or that of the variable '{symbol}'. Rename one."
            reader.refuse(atoms, message)
        elif symbol in arguments and not (declared and is_own_name) and name not in free_names(used):
            reader.refuse(
                atoms, f"The entry for {{}} does not use the variable '{symbol}'. Write its formula."
            )
        elif not is_own_name and any(
            notation.dependence.left_behind(used, other) for other in meaning.names() - _NEVER_VARIABLES
        ):
            advice = "Write its formula in its place"
            if not is_integrated and meaning.kind == "name":
                advice += f", or call the function's parameter {meaning}"
            reader.refuse(atoms, f"{{}} may follow the variable '{symbol}' or not. {advice}.")


def applied(reader: "Translation", entry: Entry, arguments: list[Node], atom: MathAtom) -> Node:
    """The value of a function of [notation]."""
    values = dict(zip(entry.parameters, arguments, strict=True))
    for name, given in values.items():
        function = Abbreviation(entry.parameters, entry.value)
        if given != Node("name", name) and (part := reader.notation.dependence.left_behind(function, name)):
            reader.refuse(
                [atom],
                f"In {{}}, the parameter {name} does not reach {part}, which takes the scope's. "
                "Pass it on, as in are(hinge, p=p), or give the parameter another name.",
            )
    return Node(*_substituted(entry.value, values))


def _substituted(node: Node, values: Mapping[str, Node]) -> Node:
    """An integral's variable is neither replaced, nor takes over a name in what is put in."""
    if node.kind == "name":
        return values.get(node.label, node)
    if (node.kind, node.label, len(node.children)) == ("call", "integral", 4):
        body, variable, *ends = node.children
        inner = {name: given for name, given in values.items() if name != variable.label}
        if variable.label in (incoming := {name for given in inner.values() for name in given.names()}):
            name = variable.label
            while name in incoming | body.names():
                name += "_"
            inner[variable.label] = Node("name", name)
        parts = _substituted(body, inner), _substituted(variable, inner)
        return node._replace(children=(*parts, *(_substituted(end, values) for end in ends)))
    return node._replace(
        children=tuple(
            passed_into(child, values)
            if is_quantity(node) and child.kind != "keyword"
            else _substituted(child, values)
            for child in node.children
        )
    )
