"""A first claims file for a manuscript. What only its author can say is left empty, and never guessed."""

import keyword
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from derivations.catalogue import Definition
from derivations.errors import Refusal
from derivations.quantities import QUANTITIES
from derivations.settings import SETTINGS
from derivations.syntax import canonical_name
from verify.claims.latex.atoms import key_of
from verify.claims.latex.conventions import usual_meaning, usual_quantity
from verify.claims.latex.equations import LatexEquation
from verify.claims.latex.formulas import read_formula
from verify.claims.latex.manuscript import Manuscript, Mathematics
from verify.claims.latex.notation import BUILT_IN, FUNCTION_NAMES, Notation, arguments_of
from verify.claims.latex.sentences import Prose
from verify.claims.tables.columns import unknown_headings
from verify.claims.tables.grid import Grid
from verify.claims.tables.headings import Headings
from verify.claims.tables.latex import latex_grids
from verify.claims.tables.regions import holds_table
from verify.claims.writing import toml_value
from verify.language.names import ARRAYS, NUMBERS, needs_rule
from verify.model.claim import FORMAT_VERSION

_LOSS = re.compile(r"(?:\\ell|\\rho|\\varrho|\\mathcal\{L\}|l)(?![a-z])")
_RESERVED = {
    *QUANTITIES,
    *SETTINGS,
    *NUMBERS,
    *ARRAYS,
    *FUNCTION_NAMES,
    *BUILT_IN.values(),
    "E",
    "x",
    "y",
    "s",
}
_MOST_WORDS = 12


class _Found(NamedTuple):
    """`symbols` are those that it leaves unknown, each with its place. `faults` no entry would mend."""

    equation: LatexEquation
    within: Mathematics
    symbols: dict[str, str]
    faults: list[str]

    @property
    def arguments(self) -> list[str]:
        return list(map(key_of, arguments_of(self.equation.members[0])))

    @property
    def symbol(self) -> str:
        """Its left side, without a function's arguments."""
        return key_of(self.equation.members[0][: -1 if self.arguments else None])


def _quoted(text: str) -> str:
    return f"'{text}'" if "'" not in text and text.isprintable() else toml_value(text)


def _comment(text: str) -> str:
    return "# " + "".join(filter(str.isprintable, " ".join(text.split())))


def _identifier(symbol: str) -> str:
    words = re.findall(
        r"[A-Za-z0-9]+", symbol.replace("*", " star").replace("+", " pos").replace("-", " neg")
    )
    name = "_".join(words) if words and words[0][0].isalpha() else "_".join(["f", *words])
    return name + "_" * (name in _RESERVED or keyword.iskeyword(name) or canonical_name(name) != name)


class Draft:
    """`file` is the manuscript's path from the claims file's folder."""

    def __init__(self, manuscript: Manuscript, file: str) -> None:
        self.manuscript, self.file = manuscript, _quoted(file)
        self.symbols: dict[str, str] = {}
        self.headings: dict[str, str] = {}
        self._names: set[str] = set()
        self._notation = Notation({})

    def text(self) -> str:
        places = self.manuscript.with_equations
        found = [self._examined(each, place) for place in places for each in place.equations]
        losses = {self._unique("ours"): each for each in found if self._is_loss(each)}
        rest = [each for each in found if each not in losses.values()]
        displayed = [each for each in rest if not each.within.is_inline]
        claims = [
            each for each in displayed if usual_quantity(each.equation.left) or not _is_definition(each)
        ]
        claims = [each for each in claims if not each.faults and len(each.equation.members) > 1]
        abbreviations = self._abbreviations([*losses.values(), *claims], rest)
        used = {each.equation for each in (*claims, *abbreviations.values())}
        rule = next(iter(losses)) if len(losses) == 1 else ""
        blocks = [f"[loss.{name}]\n{self._pointer(each)}" for name, each in losses.items()]
        if abbreviations:
            blocks.append(
                "\n".join(
                    [
                        "[define]",
                        *(
                            f"{_quoted(head)} = {{ {self._pointer(each)} }}"
                            for head, each in abbreviations.items()
                        ),
                    ]
                )
            )
        blocks += [
            self._claim(each, rule, each.equation in used)
            for each in displayed
            if each not in abbreviations.values()
        ]
        blocks += self._tables(Headings({name: Definition("s") for name in losses}))
        if not (blocks := [*blocks, *self._sentences(rule)]):
            raise Refusal(f"{self.manuscript.name} has no display, table or decimal number to check.")
        return "\n\n".join([*self._opening(), *blocks]) + "\n"

    def _opening(self) -> Iterator[str]:
        advice = f"Drafted from {self.file}. Fill in each empty text, and check each loss and quantity."
        yield f"{_comment(advice)}\nformat_version = {FORMAT_VERSION}"
        for title, meaning, entries in (
            ("notation", 'What each symbol stands for, such as "beta[1]" or "1 - prior".', self.symbols),
            (
                "headings",
                'What each heading names: a setting, a loss, a quantity or "ignore".',
                self.headings,
            ),
        ):
            lines = [f'{_quoted(key)} = ""  {_comment(note)}' for key, note in entries.items()]
            yield from ["\n".join([_comment(meaning), f"[{title}]", *lines])] if lines else []

    def _unique(self, name: str) -> str:
        numbered = (f"{name}_{count}" for count in range(2, len(self._names) + 3))
        name = next(each for each in (name, *numbered) if each not in self._names)
        self._names.add(name)
        return name

    def _examined(self, equation: LatexEquation, within: Mathematics) -> _Found:
        found = _Found(equation, within, {}, [])
        is_named = len(equation.members) > 1 and (usual_quantity(equation.left) or _is_definition(found))
        bound = dict.fromkeys(found.arguments if is_named and not usual_quantity(equation.left) else (), "t")
        for member in range(bool(is_named), len(equation.members)):
            for fault in read_formula(equation, (member,), self._notation, bound).faults:
                if fault.symbol:
                    found.symbols.setdefault(fault.symbol, fault.place)
                else:
                    found.faults.append(fault.message)
        if any(relation.text != "=" for relation in equation.relations):
            found.faults.append("It is not a plain equation.")
        if equation.remarks:
            found.faults.append("State the condition beside it in `over` or `setting`.")
        return found

    def _is_loss(self, found: _Found) -> bool:
        if (
            found.faults
            or not _is_definition(found)
            or len(found.arguments) != 1
            or found.arguments[0].startswith(r"\beta")
        ):
            return False
        is_called_so = re.search(r"\bloss(?: function)?(?: is)?$", self.manuscript.words_before(found.within))
        return (all if found.within.is_inline else any)([_LOSS.match(found.symbol), is_called_so])

    def _abbreviations(self, users: list[_Found], candidates: list[_Found]) -> dict[str, _Found]:
        """Each unknown symbol is defined in one way in the manuscript, or else is left to the author."""
        defining: dict[str, list[_Found]] = {}
        for each in filter(_is_definition, candidates):
            defining.setdefault(each.symbol, []).append(each)
        abbreviations: dict[str, _Found] = {}
        seen: set[str] = set()
        waiting = [pair for each in users for pair in each.symbols.items()]
        for symbol, place in waiting:
            if symbol in seen:
                continue
            seen.add(symbol)
            places, meaning = defining.get(symbol, []), usual_meaning(symbol)
            bodies = {key_of(each.equation.members[1]) for each in places}
            if len(bodies) != 1 or meaning or (only := places[0]).faults or _is_a_value(only):
                self.symbols[symbol] = place + f'; perhaps "{meaning}"' * bool(meaning)
                continue
            parameters = ", ".join(map(_identifier, only.arguments))
            abbreviations[self._unique(_identifier(symbol)) + f"({parameters})" * bool(parameters)] = only
            waiting += only.symbols.items()
        return abbreviations

    def _pointer(self, found: _Found) -> str:
        """The fewest keys that single the equation out."""
        equation, words = found.equation, self.manuscript.words_before(found.within).split()
        label = {"label": equation.labels[0]} if equation.labels else {}
        left = {"left": equation.left} if equation.left else {}
        leads = ({"after": " ".join(words[-count:])} for count in range(2, _MOST_WORDS))
        keys: dict[str, str] = {}
        for keys in filter(None, (label, label | left, *(label | left | lead for lead in leads))):
            with suppress(Refusal):
                if self.manuscript.find(**keys) is equation:
                    break
        pairs = ", ".join(f"{key} = {_quoted(text)}" for key, text in keys.items())
        return f"equation = {{ file = {self.file}, {pairs} }}"

    def _claim(self, found: _Found, rule: str, is_ready: bool) -> str:
        equation, quantity = found.equation, usual_quantity(found.equation.left)
        name = (
            equation.labels[0] if equation.labels else _identifier(quantity or found.symbol[:20]).strip("_")
        )
        lines = ["[[claim]]", f"id = {_quoted(self._unique(name))}"]
        lines += [f'loss = "{rule}"'] * (not quantity or needs_rule(quantity))
        lines += [f'quantity = "{quantity}"'] * bool(quantity or _is_definition(found))
        lines.append(self._pointer(found))
        why = found.faults[0] if found.faults else "Its left side does not show a quantity that we know."
        return "\n".join(lines if is_ready else map(_comment, [f"{equation.place}: {why}", *lines]))

    def _tables(self, headings: Headings) -> Iterator[str]:
        grids = [grid for grid in latex_grids(self.manuscript) if holds_table(grid, headings)]
        for number, grid in enumerate(grids, 1):
            own = [name for name in grid.names if sum(name in other.names for other in grids) == 1]
            lines = ["[[table]]", f"id = {_quoted(self._unique(own[0] if own else f'table{number}'))}"]
            lines += [f"file = {self.file}", f"which = {_quoted(own[0] if own else str(number))}"]
            if (quantity := _quantity_of(grid, headings)) is not None:
                lines.append(f'quantity = "{quantity}"')
            for text, place in unknown_headings(grid, headings).items():
                self.headings.setdefault(text, place)
            yield "\n".join(lines)

    def _sentences(self, rule: str) -> Iterator[str]:
        for number, place, words in Prose(self.manuscript).decimals(_MOST_WORDS):
            lines = [f"{place}: to check {number}, say what it is.", "[[claim]]"]
            lines += [
                f"id = {_quoted(self._unique('sentence'))}",
                f'loss = "{rule}"',
                'setting = { delta = "" }',
            ]
            lines += ['quantity = ""', f"sentence = {{ file = {self.file}, after = {_quoted(words)} }}"]
            yield "\n".join(map(_comment, lines))


def _is_definition(found: _Found) -> bool:
    """Its left side is one symbol of the author's, perhaps with arguments."""
    left = found.equation.members[0][: -1 if found.arguments else None]
    is_one = len(found.equation.members) > 1 and [atom.kind for atom in left] in (["symbol"], ["word"])
    return is_one and found.symbol not in BUILT_IN and found.equation.relations[0].text == "="


def _is_a_value(found: _Found) -> bool:
    """As in "with k = 0", which holds for that sentence alone."""
    return found.within.is_inline and not re.search(
        "[A-Za-z]", key_of(found.equation.members[1]).replace(r"\frac", "")
    )


def _quantity_of(grid: Grid, headings: Headings) -> str | None:
    """The one that its caption names. None if it names none and the table's own cells do."""

    def named(text: str) -> set[str]:
        words = [word for word in re.findall(r"[^\s.,;:()]+", text) if word != "are"]
        phrases = (" ".join(words[at : at + headings.longest(words[at:])]) for at in range(len(words)))
        terms = (term for phrase in filter(None, phrases) for term in headings.single(phrase) or ())
        return {term.keys["quantity"] for term in terms if "quantity" in term.keys}

    if len(in_caption := named(grid.caption)) == 1:
        return in_caption.pop()
    cells = [cell for row in grid.rows for cell in row.filled]
    has_rules = any(term.rule for cell in cells for term in headings.meaning(cell) or ())
    return None if any(map(named, cells)) and not has_rules else ""
