"""What stands beside a formula. It is not read, so it must be harmless or be in the claim's scope."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, dropwhile, pairwise
from typing import Any

from derivations.quantities import QUANTITIES
from derivations.settings import SETTINGS
from derivations.syntax import canonical_name, parse
from verify.claims.latex.atoms import MathAtom, key_of, unspaced
from verify.claims.latex.commands import FUNCTION_WORDS
from verify.claims.latex.conventions import usual_meaning
from verify.claims.latex.equations import CONNECTING, LatexEquation, as_written
from verify.claims.latex.notation import FUNCTION_NAMES, Notation, natural_symbol
from verify.claims.tables.headings import Headings
from verify.language.names import ARRAYS, CONSTANT_NAMES, NUMBERS, VECTORS, all_parameters
from verify.model.place import refusal_at

# Beside those that connect: words that quantify, or that only say why an equation holds.
_HARMLESS_WORDS = """any each every real fixed given the case equal is we have get therefore by from of
see using definition symmetry parts integration substitution lemma theorem proposition corollary
eq equation ii iii iv similarly likewise also moreover finally its are gives yields obtain it follows
as claimed required desired hessian gradient score risk error bayes efficiency slope intercept matrix"""
_HARMLESS_SYMBOLS = (
    "I",
    "I_p",
    r"\mathbb{R}",
    r"\mathbb{R}_+",
    r"\eqref",
    r"\square",
    r"\blacksquare",
    r"\qed",
)
CONSTANTS = frozenset((*CONSTANT_NAMES, *FUNCTION_NAMES, "inf", "eye", "zeros", "e1"))
_VARIABLES = ("eta", "theta", "kappa", "n", "x", "y")
# The keys of a scope that state a name, beside its own.
_MEANS = ("mu_pos", "components")
_STATED_BY = {"delta": _MEANS, "p": _MEANS, "Sigma": ("covariance", "correlation", "components")}
_STATED_BY |= dict.fromkeys(("mu_pos", "mu_neg"), ("means", *_MEANS))
UNKNOWN, _PROSE = "an unknown symbol", "an unknown word"
# A claim that gives no Δ is judged at every Δ. Other settings have defaults, so their ranges say more.
_ANY_DISTANCE = re.compile(r"#(?:>|\\ge)0|0(?:<|\\le)#(?:<\\infty)?|#\\in(?:\(0,\\infty\)|\\mathbb\{r\}_\+)")
_NORMAL = "(?:is|denotes|being)?(?:the(?:standard)?(?:normal|gaussian)|its)"
_GLOSSES = {
    "Phi": re.compile(f"#{_NORMAL}(?:cdf|(?:cumulative)?distributionfunction)"),
    "phi": re.compile(f"#{_NORMAL}(?:pdf|density(?:function)?)"),
    "Delta": re.compile(f"{_ANY_DISTANCE.pattern}|#(?:is|denotes)themahalanobisdistance"),
}
_ALONE = "Type the formula alone, as `latex`."


def conditions_beside(equation: LatexEquation, notation: Notation) -> list[list[MathAtom]]:
    qualifying = (each for each in equation.beside if _qualifies(each, notation))
    remarks = (*equation.remarks, *equation.around, *qualifying)
    return [each for each in remarks if not _restates(each, notation)]


def require_stated(equation: LatexEquation, notation: Notation, scope: Mapping[str, Any], where: str) -> None:
    """`scope` has the values that are given to names, and `where` the keys that give them, if any can."""
    if equation.fault:  # which is the better reason to give
        return
    # Any covariance is no condition on it.
    given = (canonical_name(key) for key, value in scope.items() if not (key in VECTORS and value == "any"))
    stated = {NUMBERS.get(name, name) for name in given}
    for remark in conditions_beside(equation, notation):
        names = set(names_in(remark, notation)) - CONSTANTS
        keys = {NUMBERS.get(name, name) for name in names}
        missing = sorted(key for key in keys if not stated & {key, *_STATED_BY.get(key, ())})
        if _PROSE in names or _is_no_condition(remark, names) or (missing and not where):
            advice = _ALONE
        elif UNKNOWN in names:
            advice = f"Explain its symbols in [notation] and state it in {where}, or type the formula alone."
        elif {*missing} & QUANTITIES.keys():
            advice = f"It may be a condition or a second claim. {_ALONE}"
        elif missing:
            advice = f"State it in {where}, for {' and '.join(missing)}."
        elif _says_equal(remark) and "prior" in keys and str(scope.get("prior")) not in ("0.5", "1/2"):
            advice = f"State it in {where}, as prior = 0.5."
        else:
            continue
        shown = " ".join(as_written(remark).split())
        raise refusal_at(equation.place, f"The display adds '{shown:.80}', which is not read. {advice}")


def _restates(remark: Sequence[MathAtom], notation: Notation) -> bool:
    """It says of a symbol only what holds anyway, as "Δ > 0" and "where Φ is the normal cdf" do."""
    skipped = ("where", "with", "and", "for", "all", "any", "every", r"\forall")
    atoms = list(dropwhile(lambda atom: atom.text in skipped, unspaced(remark)))
    symbol = next((atom for atom in atoms if atom.kind == "symbol"), None)
    meaning = notation.meaning(key_of([symbol])) if symbol else None
    text = "".join("#" if atom is symbol else key_of([atom]).lower() for atom in atoms)
    return bool(meaning and (gloss := _GLOSSES.get(str(meaning))) and gloss.fullmatch(text))


def _says_equal(remark: Sequence[MathAtom]) -> bool:
    atoms = (each for atom in remark for each in (atom.parts[0] if atom.kind == "tag" else [atom]))
    return any(atom.kind == "word" and atom.text.lower() == "equal" for atom in atoms)


def _is_no_condition(remark: Sequence[MathAtom], names: set[str]) -> bool:
    """It compares constants, as π = 1/2 does, or it is a loose term or factor."""
    atoms = [each for atom in remark for each in (atom.parts[0] if atom.kind == "tag" else [atom])]
    return not names if any(atom.is_relation for atom in atoms) else any(atom.is_operator for atom in atoms)


def _qualifies(statement: list[MathAtom], notation: Notation) -> bool:
    """It has words, or fixes a setting or a variable as Δ = 2 does, and so is no equation of its own."""
    left, *others = LatexEquation(statement).members
    pairs = chain(*map(pairwise, (left, *others[:-1])))
    words = (atom for atom, after in pairs if atom.kind == "word" and after.kind != "bracket")
    if any(not atom.has_scripts and _PROSE in names_in([atom], notation) for atom in words):
        return True
    names, right = (
        set(names_in(side, notation)) - CONSTANTS for side in (left, others[-1] if others else [])
    )
    if (
        right
        and (match := left and notation.match(left))
        and match.entry.value.label in notation.abbreviations
    ):
        return False  # its definition
    if key_of(left) == r"\pi" and not names:
        return True  # the prior, though [notation] does not say so
    if names == {UNKNOWN} and others and not right and not any(atom.is_sign("=") for atom in statement):
        return True  # a range, of a symbol that may be a setting
    names = names or right
    return bool(names) and names <= {*NUMBERS, *ARRAYS, *notation.own, *_usual().values()} - {*QUANTITIES}


def names_in(atoms: Sequence[MathAtom], notation: Notation) -> Iterator[str]:
    """Those that its symbols stand for, or usually do, with the abbreviations written out."""
    index = 0
    while index < len(atoms):
        atom, length = atoms[index], 1
        inner = [*atom.parts, atom.sup]
        if atom.kind in ("symbol", "word") and (match := notation.match(atoms[index:])):
            yield from notation.written_out(match.entry.value.names() - {*match.entry.parameters})
            length, inner = match.length, [match.rest]
        elif atom.kind in ("symbol", "word"):
            key = key_of([atom.without_superscript])
            if usual := _usual().get(key) or usual_meaning(key):
                yield from () if key in _HARMLESS_SYMBOLS else parse(usual).names()
            elif atom.kind == "word":
                yield from _word_names(atom.text)
            elif key not in _HARMLESS_SYMBOLS:
                yield UNKNOWN
        for part in inner:
            yield from names_in(part, notation)
        index += length


@cache
def _usual() -> dict[str, str]:
    return {natural_symbol(name) or name: name for name in (*_VARIABLES, *all_parameters({}))}


@cache
def _word_names(word: str) -> tuple[str, ...]:
    """The name of a rule only labels the formula, and that of a setting is a condition on it."""
    lowered = word.lower()
    if word in FUNCTION_WORDS or lowered in (*CONNECTING, *_HARMLESS_WORDS.split()):
        return ()
    if (key := lowered.removesuffix("s")) in SETTINGS:
        return (key,)
    is_label = any(term.rule or term.role == "labels" for term in Headings().single(word) or ())
    return () if is_label else (_PROSE,)
