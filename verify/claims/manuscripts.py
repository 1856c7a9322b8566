"""The losses, abbreviations and claims that a claims file types in LaTeX, or finds in a manuscript."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from derivations.catalogue import Definition
from derivations.errors import Refusal
from derivations.settings import SETTINGS
from derivations.syntax import parse
from verify.claims.assembly import Shared, assemble, scoped_values
from verify.claims.conditions import premises_of
from verify.claims.document import Document
from verify.claims.key_lines import KeyPath
from verify.claims.latex.adjoining import with_neighbours
from verify.claims.latex.atoms import MathAtom, key_of
from verify.claims.latex.equations import LatexEquation, as_written
from verify.claims.latex.formulas import read_formula
from verify.claims.latex.left_sides import left_side
from verify.claims.latex.macros import definitions_for
from verify.claims.latex.manuscript import Manuscript, Mathematics, typed_equation
from verify.claims.latex.notation import Notation, natural_symbol
from verify.claims.latex.sentences import Prose
from verify.claims.latex.tokens import Source
from verify.claims.latex.translation import Fault
from verify.claims.remarks import conditions_beside, require_stated
from verify.claims.tables.numbers import Numbers
from verify.claims.values import Keys
from verify.language.names import all_parameters, is_number, parameters_of
from verify.model.claim import Claim, Display, Written
from verify.model.place import located, refusal_at
from verify.model.wording import first_few

MAX_FAULTS_SHOWN = 200
_POINTERS = ("latex", "equation", "sentence")


class Found(NamedTuple):
    equation: LatexEquation
    manuscript: Manuscript | None = None
    within: Mathematics | None = None


class Manuscripts:
    """Faults are gathered, so that one run names them all."""

    def __init__(self, document: Document, notation: Mapping[str, str]) -> None:
        self.document, self.symbols = document, dict(notation)
        self._folder = Path(document.file).parent
        self.faults: list[Fault] = []
        self.written: dict[str, Written] = {}
        self._opened: dict[Path, Manuscript] = {}
        self._prose: dict[Manuscript, Prose] = {}
        self._covered: set[LatexEquation] = set()
        self._notations: dict[Any, Notation] = {}
        self._losses: dict[str, Definition] = {}

    def open(self, path: Path) -> Manuscript:
        if path not in self._opened:
            self._opened[path] = Manuscript.at(path)
        return self._opened[path]

    def _named(self, file: str) -> Manuscript:
        return self.open(self._folder / file)

    @contextmanager
    def gathering(self, *path: str | int) -> Iterator[None]:
        try:
            with located(self.document.source(*path)):
                yield
        except Refusal as refusal:
            place = refusal.__dict__["source"]
            self.faults.append(Fault(place, str(refusal).removeprefix(f"{place}: ")))

    def require_no_faults(self) -> None:
        """An unknown symbol is named once, where it first stands."""
        distinct: dict[Any, Fault] = {}
        for fault in (*self._unfilled(), *self.faults):
            distinct.setdefault(fault.symbol or fault, fault)
        if distinct:
            first, *others = distinct.values()
            lines = first_few([f"{each.place}: {each.message}" for each in others], MAX_FAULTS_SHOWN)
            raise refusal_at(first.place, "\n".join([first.message, *lines]))

    def _unfilled(self) -> Iterator[Fault]:
        """The entries that a draft leaves empty."""
        for symbol in (symbol for symbol, meaning in self.symbols.items() if not meaning):
            message = f"Say what the symbol '{symbol}' stands for, or remove it and the claims that use it."
            yield Fault(self.document.source("notation", symbol), message, symbol)

    def _found(self, keys: Keys, path: KeyPath) -> Found:
        if "latex" in keys:
            line = self.document.line(*path, "latex") if self.document.lines else None
            return Found(typed_equation(Source(self.document.file, keys["latex"], line)))
        pointer = keys["equation"]
        manuscript = self._named(pointer["file"])
        equation = manuscript.find(**{key: pointer[key] for key in pointer.keys() - {"file"}})
        self._covered.add(equation)
        return Found(with_neighbours(equation, manuscript), manuscript, manuscript.home(equation))

    def _notation(
        self, manuscript: Manuscript | None, written: Written, define: Mapping[str, str]
    ) -> Notation:
        macros = manuscript.macros if manuscript else {}
        key = (
            manuscript,
            *(tuple(each.items()) for each in (written.symbols, define)),
            written.variables,
        )
        if key not in self._notations:
            with located(self.document.source("notation")):
                parameters = self._rule_parameters(written, define)
                self._notations[key] = Notation(
                    written.symbols, define, written.variables, macros, parameters
                )
        return self._notations[key]

    def _rule_parameters(self, written: Written, define: Mapping[str, str]) -> set[str]:
        """Those of the losses in play, and the weight of wlda."""
        texts = filter(None, [*written.symbols.values(), *define.values()])
        named = {name for text in texts for name in parameters_of(text, self._losses)}
        return named | (all_parameters(self._losses) & {*written.variables}) | {"weight"}

    def _read(self, found: Found, written: Written, define: Mapping[str, str]) -> tuple[str, Written]:
        macros = found.manuscript.macros if found.manuscript else {}
        notation = self._notation(found.manuscript, written, define)
        formula = read_formula(found.equation, written.members, notation, written.bound)
        self.faults += formula.faults
        used = definitions_for(" ".join([written.latex, *written.symbols]), macros) if macros else ""
        return formula.text, replace(written, macros=used)

    def _definition(
        self, found: Found, keys: Keys, bound: Mapping[str, str], variables: Collection[str]
    ) -> Written:
        equation = found.equation
        members = (_members(equation, keys.get("member"))[0],)
        return Written(equation.latex, equation.place, members, self.symbols, tuple(variables), bound)

    def losses(self, losses: Mapping[str, Keys]) -> dict[str, Definition]:
        definitions = {}
        for name, keys in losses.items():
            expression, parameters = keys.get("expression", "0"), keys.get("parameters", {})
            if "expression" not in keys:
                with self.gathering("loss", name):
                    found = self._found(keys, ("loss", name))
                    written = self._definition(
                        found, keys, {self._margin(name, found.equation, parameters): "s"}, parameters
                    )
                    require_stated(
                        found.equation,
                        self._notation(found.manuscript, written, {}),
                        parameters,
                        "`parameters`",
                    )
                    expression, self.written[name] = self._read(found, written, {})
            definitions[name] = Definition(expression, parameters)
        self._losses = definitions
        return definitions

    def _margin(self, name: str, equation: LatexEquation, parameters: Collection[str]) -> str:
        if len(equation.members) == 1:
            return "s"
        own = {
            *map(natural_symbol, parameters),
            *(key for key, meaning in self.symbols.items() if meaning in parameters),
        }
        arguments = [key for key in left_side(equation, name, self.symbols).arguments if key not in own]
        if len(arguments) != 1:
            raise refusal_at(equation.place, r"A loss's left side must show one margin, as \ell(s) does.")
        return arguments[0]

    def abbreviations(self, given: Mapping[str, str | Keys], variables: Collection[str]) -> dict[str, str]:
        """The left side of each becomes its symbol."""
        define = {head: body if isinstance(body, str) else "" for head, body in given.items()}
        waiting: dict[str, tuple[Found, Written]] = {}
        for head, keys in given.items():
            if not isinstance(keys, str):
                with self.gathering("define", head):
                    found = self._found(keys, ("define", head))
                    waiting[head] = (
                        found,
                        self._definition(found, keys, self._heading(head, found), variables),
                    )
        # Twice, since whether a prime is a transpose depends on the shapes of the others.
        earlier = len(self.faults)
        for _ in range(2):
            del self.faults[earlier:]
            known = dict(define)
            for head, (found, written) in waiting.items():
                with self.gathering("define", head):
                    require_stated(found.equation, self._notation(found.manuscript, written, known), {}, "")
                    define[head], self.written[parse(head).label] = self._read(found, written, known)
        return {head: body or "0" for head, body in define.items()}

    def _heading(self, head: str, found: Found) -> dict[str, str]:
        """Enters the abbreviation's symbol, and gives those of its parameters."""
        equation, name = found.equation, parse(head).label
        parameters = [child.label for child in parse(head).children]
        if len(equation.members) == 1:
            return {natural_symbol(parameter) or parameter: parameter for parameter in parameters}
        symbol, arguments = left_side(equation, name, self.symbols)
        if not parameters:
            symbol, arguments = equation.members[0], []
        if len(arguments) != len(parameters):
            raise Refusal(f"{head} has {len(parameters)} argument(s), unlike '{equation.left}'.")
        if name not in self.symbols.values():
            self.symbols.setdefault(rf"\bm{{{key_of(symbol)}}}" if symbol[0].bold else key_of(symbol), name)
        return dict(zip(arguments, parameters, strict=True))

    def claims(self, given: Keys, shared: Shared, path: KeyPath) -> list[Claim]:
        """One for each member of a chain. Each has the place at which it is printed."""
        source = self.document.source(*path)
        sources = {key: self.document.source(*path, key) for key in given}
        earlier = len(self.faults)
        parts = self._in_plain(given, shared, path)
        if len(self.faults) > earlier:
            # Its scope would only seem to have names that nothing uses.
            return []
        return [
            replace(assemble(keys, shared, source, sources=sources), source=place) for keys, place in parts
        ]

    def _in_plain(self, given: Keys, shared: Shared, path: KeyPath) -> list[tuple[Keys, str]]:
        keys = {key: value for key, value in given.items() if key not in (*_POINTERS, "member", "notation")}
        forms = [form for form in ("printed", "formula", "holds", *_POINTERS) if form in given]
        if not set(forms) & set(_POINTERS):
            if unused := sorted(given.keys() - keys.keys()):
                raise Refusal(f"`{unused[0]}` belongs to a claim with `latex` or `equation`.")
            return [(keys, self.document.source(*path))]
        if len(forms) > 1:
            raise Refusal(f"A claim says what is printed in one way, but this has {' and '.join(forms)}.")
        if "sentence" in given:
            return [self._in_sentence(given["sentence"], keys, shared)]
        found = self._found(given, path)
        equation = found.equation
        scoped, variables = scoped_values(keys), _variables(keys, shared)
        symbols = self.symbols | given.get("notation", {})
        form, parts = _sides(equation, given.get("member"), "quantity" in keys)
        prose = self._prose_of(found.manuscript) if found.manuscript else None
        in_text = prose.nearby.around(found.within) if prose and found.within else []
        result = []
        for members in parts:
            written = Written(equation.latex, equation.place, members, symbols, variables)
            define = {**shared.define, **keys.get("define", {})}
            notation = self._notation(found.manuscript, written, define)
            require_stated(equation, notation, scoped | _arguments(keys), "`over` or `setting`")
            _require_exact([equation.members[index] for index in members])
            text, written = self._read(found, written, define)
            premises = premises_of(conditions_beside(equation, notation), in_text, notation)
            own = {"id": f"{keys['id']}/{members[-1]}"} if len(parts) > 1 and "id" in keys else {}
            atoms = equation.members[members[-1]] if len(parts) > 1 else equation.atoms
            place = (
                (atoms or equation.atoms)[0].token.place if found.manuscript else self.document.source(*path)
            )
            result.append((keys | own | {form: text, "written": {"": written}, "premises": premises}, place))
        return result

    def _prose_of(self, manuscript: Manuscript) -> Prose:
        return self._prose.get(manuscript) or self._prose.setdefault(manuscript, Prose(manuscript))

    def _in_sentence(self, pointer: Keys, keys: Keys, shared: Shared) -> tuple[Keys, str]:
        manuscript = self._named(pointer["file"])
        number = self._prose_of(manuscript).number_after(pointer["after"])
        if number.conditions:
            written = Written("", number.place, (), self.symbols, _variables(keys, shared))
            notation = self._notation(manuscript, written, {**shared.define, **keys.get("define", {})})
            keys = keys | {"premises": premises_of((), number.conditions, notation)}
        with located(number.place):
            if number.is_rough and "tolerance" not in keys:
                raise Refusal(
                    f"The text gives {number.printed} as a round figure, whose last digit may not be meant. "
                    "Give the claim a `tolerance`, or the value as `printed`."
                )
            return Numbers().value(number.printed).claimed(keys), number.place

    def displays(self) -> dict[Display, bool]:
        """The numbered equations of each manuscript, and whether each was read."""
        places = (place for paper in self._opened.values() for place in paper.displays)
        equations = (each for place in places for each in place.equations if each.is_numbered)
        return {
            Display(each.place, ", ".join(each.labels), each.latex): each in self._covered
            for each in equations
        }


def _variables(keys: Keys, shared: Shared) -> tuple[str, ...]:
    """The claim's own numbers, and the parameters of its loss."""
    own = (name for name, value in scoped_values(keys).items() if _is_one_number(name, value))
    return tuple(
        sorted({*own} - SETTINGS.keys() | {*parameters_of(keys.get("loss", "0"), shared.definitions)})
    )


def _is_one_number(name: str, value: Any) -> bool:
    return is_number(name) or (name == "x" and isinstance(value, str) and value != "any")


def _arguments(keys: Keys) -> Keys:
    """What the claim fixes by name in its rule or its quantity, as dwd(q=1) does."""
    nodes = (parse(keys[key]) for key in ("loss", "method", "quantity") if key in keys)
    return {part.label: part for node in nodes for part in node.walk() if part.kind == "keyword"}


def _require_exact(sides: list[list[MathAtom]]) -> None:
    """A formula is exact, but a side that is only a decimal or a percentage is as often rounded."""
    plain = [side for side in sides if all(atom.kind in ("number", "sign") for atom in side)]
    if len(plain) == 1 and any(map(_may_be_rounded, side := plain[0])):
        raise refusal_at(
            side[0].token.place,
            f"'{as_written(side):.80}' may be rounded or exact. Claim it as `printed` or by `sentence`, "
            "or write a fraction. `member` picks another part of a chain.",
        )


def _may_be_rounded(atom: MathAtom) -> bool:
    """Halves, quarters and eighths are taken as exact."""
    if atom.kind == "number" and "." in atom.text:
        return atom.text.endswith("0") or len(atom.text) > 20 or 8 % Fraction(atom.text).denominator != 0
    return atom.is_sign(r"\%", r"\dots")


def _members(equation: LatexEquation, chosen: int | None) -> list[int]:
    """Those that follow the first =."""
    count = len(equation.members) - 1
    if chosen is not None and not 0 < abs(chosen) <= count:
        raise Refusal(f"There is no member {chosen}: the equation has {count} after its first =.")
    members = [chosen if chosen > 0 else count + 1 + chosen] if chosen else list(range(1, count + 1)) or [0]
    if odd := [relation for relation in equation.relations[: members[-1]] if relation.text != "="]:
        raise refusal_at(
            odd[0].token.place, f"'{as_written(odd[:1])}' is not =, so what follows it is no formula."
        )
    return members


def _sides(
    equation: LatexEquation, chosen: int | None, has_quantity: bool
) -> tuple[str, list[tuple[int, ...]]]:
    if has_quantity:
        return "formula", [(member,) for member in _members(equation, chosen)]
    if len(equation.members) == 1:
        raise Refusal('A formula needs a quantity, such as quantity = "are"; an equation needs its =.')
    if chosen is None and any(relation.text != "=" for relation in equation.relations):
        return "holds", [()]
    return "holds", [(0, member) for member in _members(equation, chosen)]
