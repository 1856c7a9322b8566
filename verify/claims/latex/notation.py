"""What the author's symbols stand for in the plain language."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import NamedTuple

from derivations.errors import Refusal
from derivations.quantities import VARIABLES
from derivations.settings import SETTINGS, formula_name
from derivations.syntax import Node, parse
from verify.claims.latex.atoms import MARKS, MathAtom, key_of, script, split, unspaced
from verify.claims.latex.commands import FUNCTION_WORDS
from verify.claims.latex.expansion import Expansion
from verify.claims.latex.layout import atoms_of
from verify.claims.latex.macros import Macro, definitions_for
from verify.claims.latex.shapes import Shapes
from verify.claims.latex.tokens import Source
from verify.language.abbreviations import Abbreviation
from verify.language.bound_names import Dependence
from verify.language.names import all_parameters

BUILT_IN = {r"\Delta": "Delta", r"\Sigma": "Sigma", r"\Phi": "Phi", r"\phi": "phi", r"\varphi": "phi"}
BUILT_IN |= {r"\pi": "pi", "e": "e", r"\infty": "inf"}
_OTHER_FUNCTIONS = "Phi phi sqrt Abs log1p expm1 log2 log10 chi2_cdf rho inv sqrtm norm"
FUNCTION_NAMES = frozenset([*FUNCTION_WORDS.values(), *_OTHER_FUNCTIONS.split()])
_GREEK = """alpha beta gamma epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau chi psi omega
Gamma Theta Lambda Xi Psi Omega"""
# In bold these are vectors, and no longer the constants.
_NEVER_BOLD = ("e", r"\pi")


class Entry(NamedTuple):
    """With `parameters` it is a function, and `value` its body. `is_given` means by the author."""

    value: Node
    bold: bool = False
    parameters: tuple[str, ...] = ()
    is_given: bool = False


class Match(NamedTuple):
    """It takes `length` atoms, and of the last one's superscript it leaves `rest`."""

    entry: Entry
    length: int
    rest: Sequence[MathAtom]


def symbol_atoms(latex: str, macros: Mapping[str, Macro] | None = None) -> list[MathAtom]:
    return _symbol_atoms(latex, definitions_for(latex, macros) if macros else "")


@lru_cache(maxsize=4096)
def _symbol_atoms(latex: str, definitions: str) -> list[MathAtom]:
    return unspaced(atoms_of(Expansion().of(Source(f"'{latex:.60}'", definitions + latex, None))))


def natural_symbol(name: str) -> str | None:
    """The symbol that a name spells: \\kappa_{1} for kappa_1."""
    stem, _, index = name.partition("_")
    if not (re.fullmatch("[A-Za-z]", stem) or stem in _GREEK.split()) or not re.fullmatch(
        r"[A-Za-z0-9]*", index
    ):
        return None
    letter = stem if len(stem) == 1 else f"\\{stem}"
    return letter + (f"_{index}" if len(index) == 1 else f"_{{{index}}}" if index else "")


def arguments_of(atoms: Sequence[MathAtom]) -> list[list[MathAtom]]:
    """The symbols in the brackets of a left side such as f(x, y); none, if it is anything else."""
    if len(atoms) < 2 or atoms[-1].kind != "bracket" or atoms[-1].has_scripts:
        return []
    arguments = split(atoms[-1].parts[0], ",", ";")
    return arguments if all([atom.kind for atom in each] == ["symbol"] for each in arguments) else []


class Notation:
    """`symbols` has the author's entries. A name in `define` or `variables` needs none for its letter.

    An abbreviation whose text is empty has yet to be read. A quantity may depend on `rule_parameters`.
    """

    def __init__(
        self,
        symbols: Mapping[str, str],
        define: Mapping[str, str] | None = None,
        variables: Collection[str] = (),
        macros: Mapping[str, Macro] | None = None,
        rule_parameters: Collection[str] = (),
    ) -> None:
        heads = {parse(head): body for head, body in (define or {}).items()}
        self.abbreviations = {head.label for head in heads}
        self.own = own = {*variables, *self.abbreviations}
        self.functions = FUNCTION_NAMES - own | {head.label for head in heads if head.children}
        read = {
            head.label: Abbreviation(tuple(each.label for each in head.children), parse(body))
            for head, body in heads.items()
            if body
        }
        self._bodies = read
        self.shapes = Shapes({name: read.get(name) for name in self.abbreviations}, variables)
        self.dependence = Dependence(read, rule_parameters)
        self._usual_names = {*VARIABLES, *all_parameters({}), *rule_parameters}
        self.longest = 1
        given: dict[str, list[Entry]] = {}
        for latex, meaning in symbols.items():
            if meaning:
                self._enter(given, latex, symbol_atoms(latex, macros), parse(meaning))
        natural = {symbol: name for name in sorted(own) if (symbol := natural_symbol(name))}
        self._entries = {key: [Entry(Node("name", name))] for key, name in (BUILT_IN | natural).items()}
        self._built_in = BUILT_IN.keys() - given.keys() - natural.keys()
        named = {entry.value for each in given.values() for entry in each}
        for symbol, name in BUILT_IN.items():
            # The author's e or phi has another symbol, so this one may be the constant or the density.
            if name in own and (Node("name", name) in named or symbol.lstrip("\\") != name):
                del self._entries[symbol]
        if "e" in given and all(entry.bold for entry in given["e"]):
            given["e"] += self._entries.get("e", [])
        self._entries |= given
        self._initials = {key[0] for key in self._entries}

    def _enter(self, entries: dict[str, list[Entry]], latex: str, atoms: list[MathAtom], value: Node) -> None:
        if not atoms or any(atom.kind == "sign" and atom.text != r"\dots" for atom in atoms):
            raise Refusal(f"'{latex}' in [notation] is not a symbol, such as 'a^*' or 'R(\\phi_B)'.")
        parameters = tuple(key_of(each).lstrip("\\") for each in arguments_of(atoms))
        if parameters and set(parameters) <= value.names() - {*BUILT_IN.values(), "beta"}:
            atoms = atoms[:-1]
        else:
            parameters = ()
        entry = Entry(value, atoms[0].bold, parameters, is_given=True)
        same = entries.setdefault(key_of(atoms), [])
        if any(other.bold == entry.bold and other != entry for other in same):
            raise Refusal(
                f"[notation] gives '{latex}' two meanings. Fonts and spacing do not tell them apart."
            )
        same.append(entry)
        # A word in one place may be separate letters in another.
        self.longest = max(self.longest, sum(len(atom.text) if atom.kind == "word" else 1 for atom in atoms))

    def written_out(self, names: Collection[str]) -> set[str]:
        """With the names that each abbreviation uses in place of its own."""
        found, waiting = set(), [*names]
        while waiting:
            if (name := waiting.pop()) not in found and name in self._bodies:
                waiting += self._bodies[name].body.names() - {*self._bodies[name].parameters}
            found.add(name)
        return found - self._bodies.keys()

    def with_usual_symbols(self) -> "Notation":
        """A symbol that it does not know, such as π₊, stands for what is usually written so."""
        usual = {each.latex: formula_name(key) for key, each in SETTINGS.items() if each.latex}
        usual |= {symbol: name for name in self._usual_names if (symbol := natural_symbol(name))}
        usual |= {
            r"\pi_-": "1 - prior",
            r"\mu_+": "mu_pos",
            r"\mu_-": "mu_neg",
            "I": "eye(p)",
            "I_p": "eye(p)",
        }
        entries = {key_of(symbol_atoms(latex)): [Entry(parse(meaning))] for latex, meaning in usual.items()}
        other = copy(self)
        other._entries = entries | self._entries
        other._initials = {key[0] for key in other._entries}
        return other

    def knows(self, key: str) -> bool:
        return key in self._entries

    def meaning(self, key: str) -> Node | None:
        """That of the plain letter, if a bold one has another."""
        entries = [entry for entry in self._entries.get(key, ()) if not entry.parameters]
        return min(entries, key=lambda entry: entry.bold).value if entries else None

    def match(self, atoms: Sequence[MathAtom]) -> Match | None:
        """The longest symbol with which the atoms start."""
        first = atoms[0]
        if first.text[:1] not in self._initials:
            return None
        for length in range(min(self.longest, len(atoms)), 0, -1):
            last = atoms[length - 1]
            if last.kind == "sign" and length > 1:
                continue
            stem = key_of([*atoms[: length - 1], last.without_superscript if last.sup else last])
            for kept in _own_superscripts(last.sup) if last.sup else (0,):
                key = stem + script("^", last.sup[:kept])
                if entries := self._entries.get(key):
                    alike = [entry for entry in entries if entry.bold == first.bold]
                    is_strict = first.kind == "number" or (key in _NEVER_BOLD and key in self._built_in)
                    if alike or not is_strict:
                        return Match((alike or entries)[0], length, last.sup[kept:])
        return None


def _own_superscripts(superscript: Sequence[MathAtom]) -> Iterator[int]:
    """How much of it may belong to the symbol: all, or what stands before a power or a transpose."""
    for kept in range(len(superscript), -1, -1):
        if (
            kept in (0, len(superscript))
            or superscript[kept - 1].is_sign(*MARKS)
            or superscript[kept].is_sign(*MARKS)
        ):
            yield kept
