"""The separate equations of a display, each of which may run over several lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, dropwhile, pairwise

from verify.claims.latex.atoms import MathAtom, key_of, split, trimmed, unspaced
from verify.claims.latex.commands import FUNCTION_WORDS, LIMITING, OTHER_RELATIONS, RELATIONS
from verify.claims.latex.tokens import Source

_ASSERTING = frozenset(("and", "so", "hence", "thus", "while", "then", "whereas"))
_JOINING = _ASSERTING | {"where", "with", "that"}
CONNECTING = _JOINING | LIMITING
_REASONS = ("by", "since", "because", "using", "see")


@dataclass(eq=False)
class LatexEquation:
    """`remarks` are the conditions and the words that stand beside it, such as "for Δ > 2".

    `beside` are the display's other equations, and `around` its remarks that may govern this one too.
    `fault` says why it cannot be read, whatever its symbols mean.
    """

    atoms: list[MathAtom]
    labels: tuple[str, ...] = ()
    is_numbered: bool = False
    remarks: list[list[MathAtom]] = field(default_factory=list)
    fault: str = ""
    beside: list[list[MathAtom]] = field(default_factory=list)
    around: list[list[MathAtom]] = field(default_factory=list)

    @cached_property
    def members(self) -> list[list[MathAtom]]:
        return split(self.atoms, *RELATIONS, *OTHER_RELATIONS)

    @property
    def relations(self) -> list[MathAtom]:
        return [atom for atom in self.atoms if atom.is_relation and not atom.has_scripts]

    @cached_property
    def left(self) -> str:
        return key_of(self.members[0]) if len(self.members) > 1 else ""

    @property
    def source(self) -> Source:
        return self.atoms[0].token.source

    @property
    def place(self) -> str:
        return self.atoms[0].token.place

    @property
    def latex(self) -> str:
        return as_written(self.atoms)


def as_written(atoms: Sequence[MathAtom]) -> str:
    return atoms[0].token.source.text[atoms[0].start : max(atom.end for atom in atoms)] if atoms else ""


def equations_of(atoms: Sequence[MathAtom], environment: str = "") -> list[LatexEquation]:
    """In align and its kin each line has a number and a label of its own."""
    by_line = environment.rstrip("*") in ("align", "gather", "eqnarray", "flalign", "alignat", "IEEEeqnarray")
    equations: list[LatexEquation] = []
    shared: list[tuple[list[MathAtom], list[list[MathAtom]]]] = []
    for lines, fault in _joined_lines(split(atoms, r"\\"), environment.startswith("multline")):
        units = lines if by_line else [list(atoms)]
        tags = [[atom for atom in unit if atom.kind == "tag"] for unit in units]
        labels = tuple(tag.closing for each in tags for tag in each if tag.text == r"\label")
        is_numbered = any(_is_numbered({tag.text for tag in each}, environment) for each in tags)
        bare, reasons = _without_reasons(lines)
        statements, remarks = _statements(bare)
        remarks += reasons
        shared += [(each, statements) for each in remarks if not (statements and _is_reason(each))]
        shared += [
            ([tag], []) for tag in chain(*lines) if tag.text.endswith("intertext") and _says_something(tag)
        ]
        if any(
            atom.is_sign(r"\implies", r"\Rightarrow", r"\iff") for each in statements for atom in each[1:]
        ):
            fault = "The display is an implication. Type its conclusion alone, as `latex`."
        if any(not _has_relation(each) and not _has_words(each) for each in remarks):
            fault = "What follows the gap or the comma may be a factor or not. Write \\cdot, or remove it."
        if any(_is_alternative(each) for each in (*statements[1:], *remarks[:1])):
            fault = "The display offers alternatives, which are read only with no gap between them."
        # Words that come before the equation's first line are only around it.
        own = dropwhile(lambda atom: atom.kind == "tag" and atom.text != r"\tag", chain(*lines))
        remarks += [[atom] for atom in own if _says_something(atom)]
        equations += [LatexEquation(each, labels, is_numbered, remarks, fault) for each in statements]
    for equation in equations:
        equation.beside = [other.atoms for other in equations if other is not equation]
        equation.around = [each for each, owners in shared if not _is_local(each, owners, equation.atoms)]
    return equations


def _symbols(atoms: Sequence[MathAtom]) -> set[str]:
    inner = chain(atoms, *map(_within, atoms))
    return {atom.text for atom in inner if atom.kind == "symbol"}


def _is_local(remark: list[MathAtom], owners: list[list[MathAtom]], other: list[MathAtom]) -> bool:
    """It is the range of a Latin argument of its own line, as in "g(v) = v, v > 0", which `other` lacks."""
    lefts = (LatexEquation(owner).members[0] for owner in owners)
    arguments = _symbols([left[-1] for left in lefts if left and left[-1].kind == "bracket"])
    symbols = _symbols(remark)
    is_range = (
        symbols
        and symbols <= arguments & {*"stuvwz"}
        and not _has_words([a for a in remark if not _is_prose(a)])
    )
    return bool(is_range) and not symbols & _symbols(other)


def _is_reason(remark: Sequence[MathAtom]) -> bool:
    """It says why its own line holds, and so governs no other."""
    return bool(remark) and remark[0].text.lower() in _REASONS and not _has_relation(remark)


def _without_reasons(lines: list[list[MathAtom]]) -> tuple[list[list[MathAtom]], list[list[MathAtom]]]:
    """The lines of a chain without the words that end them, as "&& (by symmetry)" does; and those words."""
    bare, reasons = [], []
    for line, following in pairwise([*lines, []]):
        gap = max((at for at, atom in enumerate(line) if atom.is_sign("&", r"\quad")), default=0)
        formula, words = unspaced(line[:gap]), _unbracketed(unspaced(line[gap:]) or line) if line else []
        goes_on = _has_relation(unspaced(following)[:1]) and _has_relation(formula) and not _is_open(formula)
        is_reason = goes_on and _has_words(words[:1]) and not _has_relation(words)
        bare.append(line[:gap] if is_reason else line)
        reasons += [words] * is_reason
    return bare, reasons


def _says_something(atom: MathAtom) -> bool:
    """A tag of numbers, marks and capitals is only a label."""
    inside = [*_within(atom)] if atom.kind == "tag" else []
    return any(
        each.is_relation or each.is_sign(r"\cdot", "/") or (each.kind == "word" and not each.text.isupper())
        for each in inside
    )


def _within(atom: MathAtom) -> Iterator[MathAtom]:
    for each in chain(*atom.parts):
        yield each
        yield from _within(each)


def _is_numbered(tags: set[str], environment: str) -> bool:
    by_itself = environment not in ("", "displaymath") and not environment.endswith("*")
    return r"\tag" in tags or (by_itself and not tags & {r"\nonumber", r"\notag"})


def _has_relation(atoms: Sequence[MathAtom]) -> bool:
    return any(atom.is_relation for atom in atoms)


def _is_alternative(atoms: Sequence[MathAtom]) -> bool:
    return atoms[0].is_sign(r"\vee") or (atoms[0].kind == "word" and atoms[0].text.lower() == "or")


def _has_words(atoms: Sequence[MathAtom]) -> bool:
    return any(atom.kind == "word" and atom.text not in FUNCTION_WORDS for atom in atoms)


def _is_open(atoms: Sequence[MathAtom]) -> bool:
    return bool(atoms) and (atoms[-1].is_operator or atoms[-1].is_relation)


def _joined_lines(lines: list[list[MathAtom]], is_one: bool) -> list[tuple[list[list[MathAtom]], str]]:
    groups: list[tuple[list[list[MathAtom]], str]] = []
    before: list[MathAtom] = []
    for line in lines:
        content, fault = unspaced(line), ""
        if not groups:
            continues = False
        elif (
            is_one
            or not content
            or _is_open(before)
            or content[0].is_relation
            or not _has_relation(content)
            or not _has_relation(before)
        ):
            continues = True
        elif content[0].is_operator and not before[-1].is_sign(",", ".", ";"):
            is_aligned = any(atom.is_sign("&") for atom in line) and not line[0].is_sign("&")
            continues = not (content[0].text == "-" and is_aligned)
            is_listed = groups[-1][0][0][0].is_sign("&") or not line[0].is_sign("&")
            if continues and content[0].text == "-" and is_listed:
                fault = "A line that starts with a minus may continue the one above it, or not."
        else:
            continues = False
        if continues:
            groups[-1] = [*groups[-1][0], line], groups[-1][1] or fault
            before += content
        else:
            groups.append(([line], ""))
            before = content
    return groups


def _is_prose(atom: MathAtom) -> bool:
    return atom.kind == "word" and atom.text not in FUNCTION_WORDS and atom.text.lower() in CONNECTING


def _pieces(lines: list[list[MathAtom]]) -> Iterator[tuple[list[MathAtom], list[MathAtom]]]:
    """Each stretch of mathematics, with the punctuation, the words and the space before it."""
    between: list[MathAtom] = []
    piece: list[MathAtom] = []
    for line in lines:
        # An indent is no gap between two things.
        start = next((index for index, atom in enumerate(line) if unspaced([atom])), len(line))
        for atom in line[start:]:
            if atom.is_sign(",", ";", ".", r"\quad", "&") or _is_prose(atom):
                if piece:
                    yield between, piece
                    between, piece = [], []
                between.append(atom)
            elif atom.kind != "tag":
                piece.append(atom)
    if piece:
        yield between, piece


def _statements(lines: list[list[MathAtom]]) -> tuple[list[list[MathAtom]], list[list[MathAtom]]]:
    found: list[tuple[list[MathAtom], list[MathAtom]]] = []
    pieces = list(_pieces(lines))
    for (between, piece), (_, following) in pairwise([*pieces, ([], [])]):
        # In a second column of equations, -c &= d.
        is_left_side = piece[0].is_sign("-") and following and following[0].is_relation
        if found and _continues(found[-1][1], between, piece, bool(is_left_side)):
            found[-1][1].extend([*unspaced(between), *piece])
        else:
            found.append((between, piece))
    statements: list[list[MathAtom]] = []
    remarks: list[list[MathAtom]] = []
    for between, piece in found:
        words = {atom.text.lower() for atom in between if atom.kind == "word"}
        is_asserted = words & _ASSERTING and _has_relation(piece) and not remarks
        is_condition = words & LIMITING or (statements and remarks and "and" in words)
        if (not statements or is_asserted or any(a.is_sign("=") for a in piece)) and not is_condition:
            statements.append(piece)
        elif not _is_equation_number(piece) and not _says_it_is_real(piece):
            remarks.append(trimmed([*between, *_unbracketed(piece)]))
    return statements, remarks


def _continues(
    before: list[MathAtom], between: list[MathAtom], piece: list[MathAtom], is_left_side: bool
) -> bool:
    if unspaced(between):
        # In 1,000 and in a.b the sign separates nothing, and the translation must refuse it.
        is_within_number = before[-1].kind == piece[0].kind == "number" and not _has_relation(piece)
        return len(between) == 1 and (is_within_number or between[0].is_sign(".") or _is_open(before))
    if _is_open(before) or piece[0].is_relation or not _has_relation(before):
        return True
    return piece[0].is_operator and not (is_left_side or (piece[0].text == "-" and _has_relation(piece)))


def _unbracketed(piece: list[MathAtom]) -> list[MathAtom]:
    """A condition or words in round brackets, as in (q > 1), are no factor."""
    first = piece[0]
    is_round = len(piece) == 1 and first.kind == "bracket" and first.text == "(" and not first.has_scripts
    inside = first.parts[0] if is_round else []
    return inside if _has_relation(inside) or _has_words(inside) else piece


def _says_it_is_real(piece: list[MathAtom]) -> bool:
    return key_of(piece).endswith(r"\in\mathbb{R}") and not _has_words(piece)


def _is_equation_number(piece: list[MathAtom]) -> bool:
    return bool(re.fullmatch(r"\([0-9.]+\)", key_of(piece)))
