"""A LaTeX file with all that it inputs, and the mathematics in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from derivations.errors import Refusal, suggestion
from verify.claims.files import read_text
from verify.claims.latex.atoms import key_of
from verify.claims.latex.equations import LatexEquation, equations_of
from verify.claims.latex.expansion import Expansion
from verify.claims.latex.layout import atoms_of
from verify.claims.latex.notation import symbol_atoms
from verify.claims.latex.text import as_text
from verify.claims.latex.tokens import Source, Stream, Token

_DISPLAYS = "equation align gather multline eqnarray flalign alignat displaymath dmath IEEEeqnarray math"
_ENDS = {
    rf"\begin{{{name}{star}}}": rf"\end{{{name}{star}}}" for name in _DISPLAYS.split() for star in ("", "*")
} | {r"\[": r"\]", r"\(": r"\)", "$": "$"}
_ENSURED = r"\ensuremath"
# The words before a formula are sought among this many tokens and characters.
_LEAD_IN, _LEAD_IN_LENGTH = 150, 300
_LISTED = 6


@dataclass(eq=False)
class Mathematics:
    """A display or a formula in the text. Its tokens, with their delimiters, run from `index` to `stop`."""

    tokens: Sequence[Token]
    environment: str = ""
    is_inline: bool = False
    index: int = 0
    stop: int = 0
    start: int = 0
    """Of its own tokens."""

    @cached_property
    def labels(self) -> list[str]:
        return labels_in(self.tokens)

    @cached_property
    def equations(self) -> list[LatexEquation]:
        stream = Stream(self.tokens)
        stream.skip("m" * self.environment.startswith(("alignat", "IEEE")))
        equations = equations_of(atoms_of(stream.rest[::-1]), self.environment)
        if doubt := next((token.doubt for token in self.tokens if token.doubt), ""):
            return [replace(each, fault=f"What is typeset here depends on {doubt}.") for each in equations]
        return equations


def labels_in(tokens: Sequence[Token]) -> list[str]:
    found = (at for at, token in enumerate(tokens) if token.text == r"\label")
    return [Stream(tokens[at + 1 : at + 20]).word() for at in found]


def squeezed(text: str) -> str:
    """For comparing words, whatever their spaces and their case."""
    return "".join(text.split()).lower()


class Manuscript:
    def __init__(self, source: Source, folder: Path | None = None) -> None:
        expansion = Expansion(folder)
        self.name, self.tokens, self.macros = source.name, expansion.of(source), expansion.macros
        self._lead_ins: dict[Mathematics, str] = {}
        self._homes: dict[LatexEquation, Mathematics] = {}

    @classmethod
    def at(cls, path: Path) -> "Manuscript":
        return cls(Source(str(path), read_text(path)), path.parent)

    def shown(self, latex: str) -> str:
        """What a few of the author's words typeset."""
        return as_text(Expansion(None, self.macros).of(Source(repr(latex), latex, None), has_comments=False))

    @cached_property
    def mathematics(self) -> list[Mathematics]:
        return list(_mathematics(self.tokens))

    @cached_property
    def displays(self) -> list[Mathematics]:
        return [each for each in self.mathematics if not each.is_inline]

    @cached_property
    def with_equations(self) -> list[Mathematics]:
        """The displays, and the formulas in the text that could define something."""
        return [each for each in self.mathematics if not each.is_inline or _may_equate(each.tokens)]

    @cached_property
    def _labelled(self) -> dict[str, list[Mathematics]]:
        labelled: dict[str, list[Mathematics]] = {}
        for display in self.displays:
            for label in dict.fromkeys(display.labels):
                labelled.setdefault(label, []).append(display)
        return labelled

    def words_before(self, mathematics: Mathematics) -> str:
        if mathematics not in self._lead_ins:
            tokens = self.tokens[max(0, mathematics.index - _LEAD_IN) : mathematics.index]
            self._lead_ins[mathematics] = as_text(tokens)[-_LEAD_IN_LENGTH:].rstrip(" \n:,")
        return self._lead_ins[mathematics]

    def home(self, equation: LatexEquation) -> Mathematics:
        """The display or the formula in which `find` found it."""
        return self._homes[equation]

    def find(self, label: str = "", left: str = "", after: str = "") -> LatexEquation:
        """The one equation that has this label and this left side, and that follows these words."""
        places = self._labelled.get(label, []) if label else self.with_equations
        if label and not places:
            raise Refusal(
                f"{self.name} has no display with the label {label!r}.{suggestion(label, self._labelled)}"
            )
        if after:
            words = squeezed(self.shown(after)).rstrip(":,")
            places = [each for each in places if squeezed(self.words_before(each)).endswith(words)]
        found = [each for place in places for each in place.equations if not label or label in each.labels]
        self._homes |= {each: place for place in places for each in place.equations}
        if left:
            key = key_of(symbol_atoms(left, self.macros))
            found = [each for each in found if each.left == key]
        if len(found) == 1:
            return found[0]
        asked = {"the label": label, "the left side": left, "the words before it": after}
        wanted = " and ".join(f"{what} '{text}'" for what, text in asked.items() if text)
        if not found:
            raise Refusal(f"{self.name} has no equation with {wanted}.")
        listed = "".join(f"\n  {each.place}  {each.left}" for each in found[:_LISTED])
        raise Refusal(
            f"{self.name} has {len(found)} equations with {wanted}. Pick one by its `left` side, "
            f"or by the words that it comes `after`:{listed}"
        )


def _may_equate(tokens: Sequence[Token]) -> bool:
    return any(
        "=" in token.text or token.text.startswith((r"\equiv", r"\coloneq", r"\triangleq"))
        for token in tokens
    )


def _mathematics(tokens: Sequence[Token]) -> Iterator[Mathematics]:
    resume = 0
    for index in [
        index for index, token in enumerate(tokens) if token.text in _ENDS or token.text == _ENSURED
    ]:
        if index < resume:
            continue
        opening, start = tokens[index].text, index + 1
        if opening == _ENSURED:
            is_braced = [token.text for token in tokens[start : start + 1]] == ["{"]
            inside = Stream(tokens[start : start + _LEAD_IN]).argument()
            resume = start + len(inside) + 2 * is_braced
            yield Mathematics(inside, "", True, index, resume, start + is_braced)
            continue
        is_double = opening == "$" and start < len(tokens) and tokens[start].text == "$"
        start += is_double
        end, depth = start, 0
        # TeX too gives up on a formula at the end of its paragraph.
        while (
            end < len(tokens)
            and (text := tokens[end].text) != r"\par"
            and (depth > 0 or text != _ENDS[opening])
        ):
            depth += (text == "{") - (text == "}")
            end += 1
        if end < len(tokens) and tokens[end].text != r"\par":
            is_inline = opening in ("$", r"\(", r"\begin{math}") and not is_double
            environment = opening[7:-1] if opening.startswith(r"\begin") and not is_inline else ""
            yield Mathematics(tokens[start:end], environment, is_inline, index, end + 1 + is_double, start)
        elif opening.startswith(r"\begin"):
            raise Refusal(f"{tokens[index].place}: This {opening} does not end before its paragraph does.")
        resume = end + 1 + is_double


def typed_equation(source: Source) -> LatexEquation:
    """LaTeX that is one formula, with or without the dollars or the environment around it."""
    manuscript = Manuscript(source)
    tokens = [token for token in manuscript.tokens if not token.text.isspace()]
    is_enclosed = tokens and tokens[0].text in _ENDS
    found = manuscript.mathematics if is_enclosed else [Mathematics(manuscript.tokens)]
    if len(found) == 1 and is_enclosed and tokens[-1].text != _ENDS[tokens[0].text]:
        raise Refusal("Nothing may follow the end of the formula.")
    equations = [equation for each in found for equation in each.equations]
    if len(equations) != 1:
        raise Refusal(f"The LaTeX must be one formula or one chain of equations, but holds {len(equations)}.")
    return equations[0]
