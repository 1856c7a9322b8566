"""Atoms as a formula of the plain language. What could mean two things is noted, and never guessed."""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from derivations.syntax import Node
from verify.claims.latex import factors
from verify.claims.latex.atoms import MathAtom, key_of, split, trimmed, unspaced
from verify.claims.latex.commands import BARS, EXTREMES, FUNCTION_WORDS, OTHER_RELATIONS, RELATIONS
from verify.claims.latex.connectives import in_words
from verify.claims.latex.equations import as_written
from verify.claims.latex.notation import Notation
from verify.claims.latex.shapes import Shape

UNREAD = Node("name", "unread")
"""Stands in for what could not be read, so that the rest is still searched for faults."""


class Fault(NamedTuple):
    """`symbol` is set where an entry in [notation] is all that is missing."""

    place: str
    message: str
    symbol: str = ""


class WrittenPart(NamedTuple):
    """Where a part of the formula is written, and where with the brackets around it."""

    node: Node
    inner: tuple[int, int]
    outer: tuple[int, int]
    is_atom: bool


class Translation:
    """`bound` has the variables of a function or an integral, by their symbols.

    `spans` is filled by each node's identity, since one symbol may be written many times.
    """

    def __init__(
        self,
        notation: Notation,
        bound: Mapping[str, str] | None = None,
        spans: dict[int, WrittenPart] | None = None,
    ) -> None:
        self.notation, self.bound = notation, dict(bound or {})
        self.numbers: set[str] = set()
        self.faults: list[Fault] = []
        self.spans = spans

    def refuse(self, atoms: Sequence[MathAtom], message: str, symbol: str = "") -> Node:
        """`message` may have {} for the atoms as they are written."""
        shown = " ".join(as_written(atoms).split())
        self.faults.append(Fault(atoms[0].token.place, message.replace("{}", f"'{shown:.80}'", 1), symbol))
        return UNREAD

    def shape(self, node: Node) -> Shape:
        """A parameter that is spelled like a vector or a matrix may be given anything."""
        shapes = self.notation.shapes
        bound: dict[str, Shape] = {
            name: "number"
            if name in self.numbers or shapes.of(Node("name", name), {}) == "number"
            else "unknown"
            for name in self.bound.values()
        }
        return shapes.of(node, bound)

    def placed(self, node: Node, first: MathAtom, last: MathAtom) -> Node:
        if self.spans is None:
            return node
        extent = first.start, last.end
        known = self.spans.get(id(node))
        self.spans[id(node)] = (
            known._replace(outer=extent) if known else WrittenPart(node, extent, extent, first is last)
        )
        return node

    def condition(self, atoms: Sequence[MathAtom], within: MathAtom) -> Node:
        atoms = in_words(self, atoms)
        for word, signs in (("or", ("or",)), ("and", ("and", ","))):
            marked = [
                factors.sign(word, each) if each.kind == "word" and each.text == word else each
                for each in atoms
            ]
            if len(parts := list(filter(None, map(trimmed, split(marked, *signs))))) > 1:
                if word == "and" and _bounds_one_thing_twice(split(atoms, ",")):
                    self.refuse(atoms, "In {}, the comma may mean 'and' or 'or'. Write the word.")
                return Node("logic", word, tuple(self.condition(part, within) for part in parts))
        relations = [atom for atom in atoms if atom.is_relation]
        members = split(atoms, *RELATIONS, *OTHER_RELATIONS)
        if not relations or len(members) != len(relations) + 1:
            return self.refuse(atoms or [within], "{} is not a condition.")
        if [relation.text for relation in relations] == [r"\in"] and len(members[1]) == 1:
            return self._within(self.expression(members[0], within), members[1][0])
        if odd := [relation for relation in relations if relation.text not in RELATIONS]:
            return self.refuse(odd[:1], "{} is not an exact relation, so there is nothing to check.")
        sides = pairwise(self.expression(member, within) for member in members)
        links = [
            Node("compare", RELATIONS[sign.text], pair) for sign, pair in zip(relations, sides, strict=True)
        ]
        return links[0] if len(links) == 1 else Node("logic", "and", tuple(links))

    def _within(self, value: Node, interval: MathAtom) -> Node:
        ends = split(interval.parts[0], ",") if interval.kind == "bracket" else []
        if interval.text + interval.closing == r"\{\}" and not interval.has_scripts:
            cases = [Node("compare", "==", (value, self.expression(each, interval))) for each in ends]
            return cases[0] if len(cases) == 1 else Node("logic", "or", tuple(cases))
        if (
            len(ends) != 2
            or interval.text not in "(["
            or interval.closing not in ")]"
            or interval.has_scripts
        ):
            return self.refuse([interval], "{} is not an interval.")
        lower, upper = (self.expression(end, interval) for end in ends)
        links = [
            Node("compare", "<=" if bracket in "[]" else "<", pair)
            for bracket, pair, is_endless in (
                (interval.text, (lower, value), str(lower) == "-inf"),
                (interval.closing, (value, upper), str(upper) == "inf"),
            )
            if not is_endless
        ]
        return Node("logic", "and", tuple(links)) if len(links) > 1 else (*links, Node("name", "True"))[0]

    def expression(self, atoms: Sequence[MathAtom], within: MathAtom) -> Node:
        if not (atoms := unspaced(atoms)):
            return self.refuse([within], "Something is missing at {}.")
        if len(atoms) == 1:
            return self._signed(deque(atoms), atoms)
        texts = {atom.text for atom in atoms}
        for sign, name in EXTREMES.items():
            if sign in texts and len(parts := split(atoms, sign)) > 1:
                if any(atom.is_sign("+", "-", r"\wedge") for part in parts for atom in part[1:]) or any(
                    map(_has_bare_argument, parts[:-1])
                ):
                    self.refuse(atoms, f"In {{}}, it is not clear how far {sign} reaches. Add brackets.")
                return Node("call", name, tuple(self.expression(part, within) for part in parts))
        for before, atom, after in zip([None, *atoms], atoms, [*atoms[1:], None], strict=False):
            is_sum = atom.kind == "group" and any(each.is_sign("+", "-") for each in atom.parts[0][1:])
            is_factor = (before and not before.is_sign("+")) or (after and not after.is_sign("+", "-"))
            is_extreme = atom.kind == "group" and any(each.is_sign(*EXTREMES) for each in atom.parts[0])
            if (is_sum and is_factor) or is_extreme:
                self.refuse([atom], "In {}, braces are not typeset, so they group nothing. Use brackets.")
        rest = deque(atoms)
        node = self._term(rest, atoms)
        while rest:
            operator = rest.popleft()
            if (sign := operator.text) == "-" and rest and rest[0].is_sign("-"):
                self.refuse(
                    [operator, rest[0]], "In {}, the minus may be repeated after a line break, or not."
                )
            node = Node("binary", sign, (node, self._term(rest, atoms)))
            self.placed(node, atoms[0], atoms[-len(rest) - 1])
        return node

    def _term(self, rest: deque[MathAtom], atoms: Sequence[MathAtom]) -> Node:
        """Takes from `rest`, which is the end of `atoms`, up to the next plus or minus."""
        start = len(atoms) - len(rest)
        node, previous = self._signed(rest, atoms), start
        while rest and not (rest[0].is_sign("+", "-") and not rest[0].has_scripts):
            here = len(atoms) - len(rest)
            sign = rest.popleft().text if rest[0].is_operator and not rest[0].has_scripts else ""
            if sign == r"\cdot" and rest:
                if _is_raised_point(*atoms[here - 1 : here + 2]):
                    self.refuse(atoms[here - 1 : here + 2], "{} may be a decimal. Write a point or \\times.")
                # Some authors repeat the sign after a line break.
                elif rest[0].is_sign(sign) and "\\\\" in as_written(atoms[here : here + 2]):
                    rest.popleft()
            if not sign and not (self.faults and UNREAD in (node, *node.children[-1:])):
                self._check_juxtaposed(atoms[previous:here], rest)
            node, previous = (
                Node("binary", "/" if sign == "/" else "*", (node, self._signed(rest, atoms))),
                here,
            )
            self.placed(node, atoms[start], atoms[-len(rest) - 1])
        return node

    def _signed(self, rest: deque[MathAtom], atoms: Sequence[MathAtom]) -> Node:
        if not rest:
            return self.refuse(atoms[-1:], "Nothing follows {}.")
        first = rest[0]
        if first.is_sign("+", "-") and not first.has_scripts:
            rest.popleft()
            node = self._signed(rest, atoms)
            if first.text == "+":
                return node
            return self.placed(Node("negative", "", (node,)), first, atoms[-len(rest) - 1])
        return self.placed(factors.factor(self, rest), first, atoms[-len(rest) - 1])

    def _check_juxtaposed(self, before: Sequence[MathAtom], rest: deque[MathAtom]) -> None:
        """Two factors side by side are a product, but for these."""
        last, following, both = before[-1], rest[0], [*before, rest[0]]
        after = list(islice(rest, 1, 3))
        if following.kind == "sign":
            return
        if before[0].is_sign("/"):
            self.refuse(
                both, "In {}, the last factor may be above or below the line. Use \\frac or brackets."
            )
        elif (
            following.kind == "number"
            and not (following.bold or following.sub)
            and _runs_into(last, following)
        ):
            self.refuse(both, "In {}, a number follows a factor. Write \\cdot or braces, whichever is meant.")
        elif last.kind == "number" and not last.has_scripts and _is_common_fraction(following):
            self.refuse(both, "{} may be a product or a mixed number. Write \\cdot or +.")
        elif _is_uncertainty(last, following):
            self.refuse(
                both, "{} may be a product or a number with its error. Write \\times, or drop the error."
            )
        elif last.kind == "number" and _is_exponent(following, after):
            self.refuse([*both, *after], "{} may be a power of 10 or a multiple of e. Write it out.")
        elif last.kind in ("symbol", "word") and _is_argument(following):
            self.refuse(
                both, "{} may be a product or a function's value. Give the whole an entry in [notation]."
            )
        elif _may_be_label(last, following, len(rest) == 1):
            self.refuse(both, "{} may end in a factor or an equation's number. Write \\cdot or \\tag.")
        elif _is_plain_bar(last) and following.text != last.text and _has_bars_before_a_sign(rest, last.text):
            self.refuse(both, "After {}, the bars can be paired in two ways. Use \\lvert and \\rvert.")

    def items(self, atoms: Sequence[MathAtom], *signs: str) -> list[list[MathAtom]]:
        if _has_comma_in_number(atoms):
            self.refuse(atoms, "In {}, a comma may be within a number. Remove it, or put a space after it.")
        return split(atoms, *signs)

    def listed(self, atoms: Sequence[MathAtom], within: MathAtom) -> list[Node]:
        return [self.expression(part, within) for part in self.items(atoms, ",", ";")]

    def cell(self, cell: MathAtom) -> Node:
        return self.expression(trimmed(cell.parts[0]), cell)


def _runs_into(factor: MathAtom, number: MathAtom) -> bool:
    """As in x 2 and x^23; and in \\sqrt23, which is typeset as √2·3."""
    touches_a_digit = number.token.source.text[number.start - 1 : number.start].isdigit()
    return factor.kind in ("number", "symbol") or factor.has_scripts or touches_a_digit


def _has_bare_argument(atoms: Sequence[MathAtom]) -> bool:
    """As in log a."""
    return any(name.text in FUNCTION_WORDS and held.kind != "bracket" for name, held in pairwise(atoms))


def _is_uncertainty(value: MathAtom, bracket: MathAtom) -> bool:
    """As in 0.16(2) and 0.76(0.02), but not in 2(3)."""
    if value.kind != "number" or bracket.text != "(" or value.has_scripts or bracket.has_scripts:
        return False
    inside = [each for part in bracket.parts for each in part]
    return len(value.text) > 1 and [(each.kind, each.has_scripts) for each in inside] == [("number", False)]


def _may_be_label(factor: MathAtom, bracket: MathAtom, is_last: bool) -> bool:
    r"""As in f(x) (3) and f(x)\;(3a), but not in 2(3), (2)(3) or f(x)\,(3a)."""
    label = re.fullmatch(r"[(\[]\d[\d.]*([a-z]?)[)\]]", key_of([bracket]))
    between = bracket.token.source.text[factor.end : bracket.start + 1].replace(r"\,", "").strip()
    is_set_off = between.startswith(("\\", "~")) and between != "\\"
    if not label or label[1]:
        return bool(label) and is_last and is_set_off
    is_arithmetic = re.fullmatch(r"\(?[\d.]+\)?", key_of([factor])) and between == "("
    return is_set_off or (is_last and not is_arithmetic)


def _has_comma_in_number(atoms: Sequence[MathAtom]) -> bool:
    """As in (1,500,u) and (0,5, u). With one comma, as in max(1,500), there would be no list."""
    commas = [atoms[at - 1 : at + 2] for at in range(1, len(atoms) - 1) if atoms[at].is_sign(",")]
    is_spaced = any(comma.end < after.start for _, comma, after in commas)
    return len(commas) > 1 and any(
        before.text.isdigit()
        and not before.has_scripts
        and after.kind == "number"
        and comma.end == after.start
        and (is_spaced or (len(after.text.partition(".")[0]) == 3 and before.text != "0"))
        for before, comma, after in commas
    )


def _bounds_one_thing_twice(conditions: Sequence[Sequence[MathAtom]]) -> bool:
    """As in s < 0, s > 1."""
    subjects = [
        key
        for condition in conditions
        for member in split(condition, *RELATIONS, *OTHER_RELATIONS)
        if any(atom.kind not in ("number", "sign", "fraction") for atom in member) and (key := key_of(member))
    ]
    return len(conditions) > 1 and len(set(subjects)) < len(subjects)


def _is_raised_point(whole: MathAtom, dot: MathAtom, decimals: MathAtom) -> bool:
    """Biometrika prints 1.96 as 1·96."""
    are_digits = all(each.text.isdigit() and not each.has_scripts for each in (whole, decimals))
    return are_digits and dot.token.text != r"\times" and dot.start <= whole.end


def _is_plain_bar(atom: MathAtom) -> bool:
    return atom.kind == "bracket" and atom.text in BARS and not atom.side and not atom.has_scripts


def _has_bars_before_a_sign(atoms: Iterable[MathAtom], bar: str) -> bool:
    term = takewhile(lambda atom: not atom.is_sign("+", "-"), atoms)
    return any(atom.kind == "bracket" and atom.text == bar and not atom.side for atom in term)


def _is_common_fraction(atom: MathAtom) -> bool:
    return atom.kind == "fraction" and all(
        len(half) == 1 and half[0].text.isdigit() and not half[0].has_scripts for half in atom.parts
    )


def _is_exponent(letter: MathAtom, after: Sequence[MathAtom]) -> bool:
    """As in 1e-3, with no space."""
    if letter.text not in ("e", "E") or letter.has_scripts or not after or after[0].start != letter.end:
        return False
    return after[0].is_sign("+", "-") and after[-1].kind == "number"


def _is_argument(atom: MathAtom) -> bool:
    """No one brackets a lone symbol in a product, unless to square one that has a superscript."""
    if atom.kind != "bracket" or atom.text != "(" or atom.sub or len(inside := atom.parts[0]) != 1:
        return False
    is_squared = inside[0].sup and [each.kind for each in atom.sup] == ["number"]
    return inside[0].kind in ("symbol", "number") and not is_squared
