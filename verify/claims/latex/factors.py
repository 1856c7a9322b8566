"""One factor of a product: a symbol, a number, a function's value, a bracket or a fraction."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from derivations.syntax import Node
from verify.claims.latex import arrays, binding, integrals
from verify.claims.latex.atoms import MathAtom, key_of
from verify.claims.latex.commands import FUNCTION_WORDS, MATRICES, OPENING
from verify.claims.latex.notation import Entry, Match
from verify.claims.latex.scripts import ONE, ROUND, ZERO, call, is_label, raised, scripted, unknown

if TYPE_CHECKING:
    from verify.claims.latex.translation import Translation

_INDICATORS = ("1", "I", r"\mathbb{1}", r"\mathbb{I}", r"\mathds{1}", r"\mathbbm{1}")
_LONGEST_WORD = max(map(len, FUNCTION_WORDS))


def sign(text: str, at: MathAtom) -> MathAtom:
    return replace(at, kind="sign", text=text)


def factor(reader: "Translation", rest: deque[MathAtom]) -> Node:
    first = rest[0]
    if first.text in _INDICATORS and (indicator := _indicator(reader, rest)):
        return indicator
    if (
        first.kind == "symbol"
        and first.text.isalpha()
        and len(rest) > 2
        and (word := _spelled_function(rest))
    ):
        if all(letter in reader.bound or reader.notation.knows(letter) for letter in word.text):
            return reader.refuse(
                [word], "{} may be a function or a product. Write it as a command, or with spaces."
            )
        return _function(reader, word, Entry(Node("name", FUNCTION_WORDS[word.text])), word.sup, rest)
    if first.kind != "sign" and (match := _match(reader, rest)):
        return _symbol(reader, match, rest)
    rest.popleft()
    if first.kind == "word" and first.text in FUNCTION_WORDS:
        return _function(reader, first, Entry(Node("name", FUNCTION_WORDS[first.text])), first.sup, rest)
    if first.text == r"\int":
        return integrals.integral(reader, first, rest)
    if first.kind in ("symbol", "word") or (first.kind == "number" and first.bold and first.text != "0"):
        return unknown(reader, first, rest)
    if first.kind == "sign":
        advice = " Write \\frac." * first.text.endswith(r"\over")
        return reader.refuse([first], "Cannot read {} here." + advice)
    if _is_row(first) and rest and _is_matrix(rest[0]):
        return Node("list", "", (Node("list", "", tuple(reader.listed(first.parts[0], first))),))
    node = (
        reader.placed(_nucleus(reader, first), first, first)
        if not first.has_scripts
        else _nucleus(reader, first)
    )
    if first.kind == "number" and rest and rest[0].is_sign(r"\%") and not first.has_scripts:
        if (percent := rest.popleft()).has_scripts:
            return reader.refuse([first, percent], "In {}, the script may be a power or a mark.")
        return Node("binary", "/", (node, Node("number", "100")))
    return scripted(reader, node, first)


def _is_row(atom: MathAtom) -> bool:
    """Elsewhere than before a matrix, (a, b) may be a column, an interval or an inner product."""
    is_round = atom.kind == "bracket" and atom.text + atom.closing in ("()", "[]") and not atom.has_scripts
    return is_round and {each.text for each in atom.parts[0] if each.is_sign(",", ";")} == {","}


def _is_matrix(atom: MathAtom) -> bool:
    return atom.kind == "grid" and atom.text in MATRICES and len(atom.parts) > 1


def _match(reader: "Translation", rest: deque[MathAtom]) -> Match | None:
    first = rest[0]
    match = reader.notation.match(list(islice(rest, reader.notation.longest)))
    is_longer = match and (match.length > 1 or len(match.rest) < len(first.sup))
    if reader.bound and not is_longer:
        for atom, left_over in ((first, ()), (first.without_superscript, first.sup)):
            if name := reader.bound.get(key_of([atom])):
                binding.check_font(reader, match, first, name)
                return Match(Entry(Node("name", name)), 1, left_over)
    # A parameter that is written as another symbol hides the name that this one spells.
    if match and not match.entry.is_given and match.entry.value.label in reader.bound.values():
        return None
    if match:
        binding.check_use(reader, match.entry, list(islice(rest, match.length)))
    return match


def _symbol(reader: "Translation", match: Match, rest: deque[MathAtom]) -> Node:
    *_, last = (rest.popleft() for _ in range(match.length))
    value = match.entry.value
    if match.entry.parameters or (value.kind == "name" and value.label in reader.notation.functions):
        return _function(reader, replace(last, sub=[]) if last.sub else last, match.entry, match.rest, rest)
    if is_label(match.rest):
        return unknown(reader, last, rest)
    # A copy, so that this use of the symbol has a place of its own.
    return raised(reader, Node(*value), match.rest, last, is_symbol=True)


def _spelled_function(rest: deque[MathAtom]) -> MathAtom | None:
    """exp(x) without its backslash is not e·x·p·x."""
    word = ""
    for count, atom in enumerate(islice(rest, _LONGEST_WORD + 1)):
        if (
            word in FUNCTION_WORDS
            and (atom.kind == "bracket" or len(word) > 2)
            and word + atom.text not in FUNCTION_WORDS
        ):
            letters = [rest.popleft() for _ in range(count)]
            return replace(letters[-1], kind="word", text=word, start=letters[0].start)
        if atom.kind != "symbol" or (
            count and (rest[count - 1].has_scripts or rest[count - 1].end != atom.start)
        ):
            break
        word += atom.text
    return None


def _indicator(reader: "Translation", rest: deque[MathAtom]) -> Node | None:
    first = rest[0]
    holder = first.sub or list(islice(rest, 1, 2))
    is_bracketed = len(holder) == 1 and holder[0].kind == "bracket" and not holder[0].has_scripts
    inside = holder[0].parts[0] if is_bracketed else first.sub
    if first.sup or not any(atom.is_relation for atom in inside):
        return None
    for _ in range(1 if first.sub else 2):
        rest.popleft()
    if (
        first.sub
        and rest
        and rest[0].text == "("
        and [[a.kind for a in p] for p in rest[0].parts] == [["symbol"]]
    ):
        reader.refuse([first, rest[0]], "{} may end in an argument or a factor. Drop it, or write \\cdot.")
    cases = (ONE, reader.condition(inside, first)), (ZERO, Node("name", "True"))
    return call("Piecewise", *(Node("list", "", case) for case in cases))


def _function(
    reader: "Translation", name: MathAtom, entry: Entry, power: Sequence[MathAtom], rest: deque[MathAtom]
) -> Node:
    label = "" if entry.parameters else entry.value.label
    is_normal = label in ("Phi", "phi") and not reader.notation.own & {label, "phi"}
    is_derivative = is_normal and len(power) == 1 and power[0].is_sign(r"\prime")
    if is_derivative:
        power = []
    if power and not (len(power) == 1 and power[0].kind == "number"):
        reader.refuse(
            [name], "{} may be an inverse, a derivative or a power. Give it an entry in [notation]."
        )
        power = []
    if name.sub and label != "log":
        return reader.refuse([name], "Cannot read the subscript of {}.")
    if not rest or (rest[0].kind == "sign"):
        return reader.refuse([name], "{} needs its argument in brackets.")
    holder = rest[0]
    is_bracketed = (
        holder.kind == "bracket" and holder.text in ROUND and holder.closing == OPENING[holder.text]
    )
    if is_bracketed and label == "diag":
        node = arrays.diagonal(reader, rest.popleft())
    else:
        arguments = (
            reader.listed(rest.popleft().parts[0], holder)
            if is_bracketed
            else [_bare_argument(reader, name, rest)]
        )
        if entry.parameters and len(arguments) != len(entry.parameters):
            return reader.refuse([name, holder], f"{{}} needs {len(entry.parameters)} argument(s).")
        if len(arguments) > 1 and label in ("log", "Phi", "phi", "exp"):
            return reader.refuse([name, holder], "{} has more than one argument.")
        if len(arguments) == 1 and label in ("Max", "Min"):
            return reader.refuse([name, holder], "{} does not say what it ranges over.")
        if name.sub and key_of(name.sub) != "e":
            arguments.append(reader.expression(name.sub, name))
        node = (
            binding.applied(reader, entry, arguments, name) if entry.parameters else call(label, *arguments)
        )
        if is_derivative:
            density = call("phi", *arguments)
            slope = Node("negative", "", (Node("binary", "*", (arguments[0], density)),))
            node = density if label == "Phi" else slope
        if label == "trace" and holder.text == "|":
            return reader.refuse([name, holder], "In {}, the bars may be a matrix's absolute value.")
    if is_bracketed and label == "log" and rest and rest[0].text == "(":
        return reader.refuse(
            [name, holder, rest[0]], "In {}, the last bracket may be inside the logarithm or outside."
        )
    if is_bracketed and holder.has_scripts:
        if power or label in ("log", "exp", "trace") or holder.sub:
            return reader.refuse(
                [name, holder], "In {}, the last script may be inside the function or outside."
            )
        return scripted(reader, node, holder)
    return raised(reader, node, power, name)


def _bare_argument(reader: "Translation", name: MathAtom, rest: deque[MathAtom]) -> Node:
    """As in log 2. It is one factor, and whatever else might belong to it is refused."""
    first = rest[0]
    if first.kind == "group" and not first.has_scripts:
        node = reader.expression(rest.popleft().parts[0], first)
    else:
        node = factor(reader, rest)
    # log a log b is a product, but exp a log b and log log a log b need not be.
    ends_at = () if first.text in FUNCTION_WORDS else ("exp",) if name.text == "exp" else FUNCTION_WORDS
    goes_on = rest and (rest[0].is_sign("/") or (rest[0].kind != "sign" and rest[0].text not in ends_at))
    if name.kind != "word" or goes_on:
        shown = [name, first, *islice(rest, 1)]
        return reader.refuse(
            shown, "In {}, it is not clear where the function's argument ends. Add brackets."
        )
    return node


def _nucleus(reader: "Translation", atom: MathAtom) -> Node:
    if atom.kind == "number":
        if atom.text[0] == "0" and atom.text[1:2].isdigit():
            return reader.refuse([atom], "{} may be the end of a longer number. Write that without a comma.")
        return Node("number", atom.text)
    if atom.kind == "grid":
        return arrays.grid(reader, atom)
    if atom.kind == "fraction":
        if atom.has_scripts:
            reader.refuse(
                [atom], "In {}, the script may belong to the whole fraction or to a half. Add brackets."
            )
        above, below = atom.parts
        if (
            above
            and above[0].text == "d"
            and [each.kind for each in below[:2]] == ["symbol"] * 2
            and below[0].text == "d"
        ):
            return reader.refuse([atom], "{} may be a derivative, which is not read.")
        return Node("binary", "/", tuple(reader.expression(half, atom) for half in atom.parts))
    if atom.kind == "root":
        radicand = reader.expression(atom.parts[0], atom)
        if atom.parts[1]:
            return _root(reader, radicand, reader.expression(atom.parts[1], atom))
        return call("sqrtm" if reader.shape(radicand) == "matrix" else "sqrt", radicand)
    if atom.kind == "group":
        inside = atom.parts[0]
        if (
            atom.has_scripts
            and len(inside) > 1
            and not (len(inside) == 2 and inside[1].kind == "bracket" and _is_function(reader, inside[0]))
        ):
            reader.refuse(
                [atom], "In {}, braces are not typeset, so the script seems to be the last factor's."
            )
        return reader.expression(inside, atom)
    return _bracket(reader, atom)


def _root(reader: "Translation", radicand: Node, order: Node) -> Node:
    """An odd root of a negative number is real, which the power 1/3 of the plain language is not."""

    def power(base: Node) -> Node:
        return Node("binary", "^", (base, Node("binary", "/", (ONE, order))))

    is_whole = order.kind == "number" and order.label.isdigit()
    is_even = is_whole and int(order.label[-1]) % 2 == 0
    if is_even or reader.shape(radicand) == "matrix" or all(map(_keeps_sign, radicand.walk())):
        return power(radicand)
    sign_of_power = Node("binary", "^", (Node("negative", "", (ONE,)), order))
    is_odd = Node("name", "True") if is_whole else Node("compare", "<", (sign_of_power, ZERO))
    mirrored = Node("negative", "", (power(Node("negative", "", (radicand,))),))
    cases = (power(radicand), Node("compare", ">=", (radicand, ZERO))), (mirrored, is_odd)
    return call("Piecewise", *(Node("list", "", case) for case in cases))


def _keeps_sign(part: Node) -> bool:
    return part.kind == "number" or (part.kind == "binary" and part.label != "-")


def _is_function(reader: "Translation", atom: MathAtom) -> bool:
    match = reader.notation.match([atom])
    return atom.text in FUNCTION_WORDS or bool(match and match.entry.value.label in reader.notation.functions)


def _bracket(reader: "Translation", atom: MathAtom) -> Node:
    inside = atom.parts[0]
    if atom.closing != OPENING.get(atom.text, atom.text):
        return reader.refuse([atom], "The brackets of {} do not match.")
    if len(inside) == 1 and inside[0].kind == "grid" and atom.text in ROUND:
        return reader.expression(inside, atom)
    items = reader.listed(inside, atom)
    if atom.text in ROUND and len(items) == 1:
        return items[0]
    if atom.text in ("(", "[") and not any(each.is_sign(";") for each in inside) and atom.sup:
        return Node("list", "", (Node("list", "", tuple(items)),))
    if atom.text == r"\langle" and len(items) == 2:
        return Node("binary", "*", (Node("transpose", "", (items[0],)), items[1]))
    if atom.text in ("|", r"\|") and len(items) == 1:
        shape = reader.shape(items[0])
        if atom.text == "|" and shape in ("number", "unknown"):
            return call("Abs", *items)
        if atom.text == "|" and shape == "matrix":
            return call("det", *items)
        if atom.text == r"\|" and key_of(atom.sub) == "F":
            return call("norm", *items)
        if atom.text == r"\|" and shape != "matrix":
            if shape != "unknown" and not items[0].names() & {*reader.bound.values()} - reader.numbers:
                return call("norm", *items)
            # Unlike norm, this is refused when it is evaluated, should the argument be a matrix.
            return call("sqrt", Node("binary", "*", (Node("transpose", "", (items[0],)), items[0])))
        return reader.refuse([atom], "{} may be one of several norms, or a determinant.")
    advice = " A column is written (a, b)' or as a matrix." * (len(items) > 1)
    return reader.refuse([atom], "Cannot read {}." + advice)
