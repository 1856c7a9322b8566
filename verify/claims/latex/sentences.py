"""A number in a sentence, found by the words before it."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, islice

from derivations.errors import Refusal
from verify.claims.latex.manuscript import Manuscript
from verify.claims.latex.text import typeset
from verify.claims.latex.tokens import Token
from verify.claims.printed import SIGNS

_NUMBER = r"(?:[<>≤≥]\s*)?[-+]?\s?(?:\d+(?:[.,]\d+)*|\.\d+)"
NUMBER = re.compile(
    rf"{_NUMBER}(?:[eE][-+]?\d+|\s*[×·]\s*10\s*\^\s*[-+]?\d+)?(?:\s*±\s*[\d.]*\d)?(?:\s*(?:%|per\s?cent\b))?"
)
_COUNT = r"(?:a|one|two|three|four|five|six|seven|eight|nine|ten|twenty|fifty|every|each)"
_POWER_OF_TEN = r"(?:hundred|thousand|[a-z]+illion)"
_UNIT = (
    r"(?:pp[mbt]|bps?|pct|pp|basis|percentage|parts?|per|out\s+of|squared|cubed|tenths?|thirds?|quarters?)"
)
_OPERATION = (
    r"(?:x|times|plus(?:\s+or\s+minus)?|minus|(?:divided|multiplied)\s+by|to\s+the(?:\s+power(?:\s+of)?)?)"
)
# After one of these, the number is only the start of a formula or of a range.
_GOES_ON = re.compile(
    r"\s*[/^_×·*±÷(]\s*[-+(]?[\w\\]|\s*[-+]+\s*\.?\d|\s+to\s+-?\.?\d|[^\W\d]|\\|\s\d{3}\b|:\d|\s*‰"
    r"|\)\s*[%×·^/]|\s+or\s+[-+]?\.?\d+(?:\.\d+)?|\s*[¼-¾⅐-⅞]|\s+\d+\s*/\s*\d+|\s+and\s+a\s+half"
    rf"|[\s-]+(?:in\s+)?(?:{_COUNT}[\s-]+)*{_POWER_OF_TEN}|\s+in\s+(?:every\s+)?(?:10[\d,^-]*|ten\b)"
    rf"|\s+{_UNIT}\b|\s+{_OPERATION}\s*(?:[-+]?\.?\d+|(?:ten|{_POWER_OF_TEN})\b)|\s+e[-+]?\d+",
    re.IGNORECASE,
)
_IN_SO_MANY = re.compile(r"\d+\s+(?:in|over|of)\s+\d+")
# All that may follow a number within its formula: a mark, a standard error, or another equation.
_ENDS_ITS_FORMULA = re.compile(r"(?:\^[*†‡]+|\s+\([\d.]+\))?[\s).,;:…]*|\s*(?:[,;][^()=]*)?[=≈].*", re.DOTALL)
# No manuscript typesets these, so they can mark where a formula opens and closes.
_OPENS, _CLOSES = "\ufdd0", "\ufdd1"
_DASHES = re.compile(f"[{''.join(map(chr, SIGNS))}]")
_LISTED = 6
_MOST_PROPOSED = 40
_NUMBERED = re.compile("section|table|figure|theorem|lemma|equation|chapter|version", re.IGNORECASE)


def _lowered(text: str) -> str:
    """Of the same length, which only the dotted I would change."""
    return text.replace("İ", "I").lower()


def _with_formulas_marked(manuscript: Manuscript) -> list[Token]:
    tokens: list[Token] = []
    position = 0
    for formula in manuscript.mathematics:
        opening = manuscript.tokens[formula.index]
        start = formula.index + 1 + (opening.text == "$" and not formula.is_inline)
        tokens += manuscript.tokens[position:start]
        tokens += [opening.showing(_OPENS), *formula.tokens, opening.showing(_CLOSES)]
        position = start + len(formula.tokens)
    return [*tokens, *manuscript.tokens[position:]]


class Prose:
    """All that a manuscript typesets, as one text."""

    def __init__(self, manuscript: Manuscript) -> None:
        self.manuscript = manuscript
        self._pieces: list[Token] = []
        self._formulas: list[range] = []
        start = length = 0
        for piece in typeset(_with_formulas_marked(manuscript), with_footnotes=True):
            if piece.text == _OPENS:
                start = length
            elif piece.text == _CLOSES:
                self._formulas.append(range(start, length))
            else:
                self._pieces.append(piece)
                length += len(piece.text)
        texts = [piece.text for piece in self._pieces]
        self._starts = [0, *accumulate(map(len, texts))]
        self.text = _DASHES.sub("-", "".join(texts))
        self._lowered = _lowered(self.text)

    def place(self, offset: int) -> str:
        index = bisect(self._starts, offset) - 1
        within = offset - self._starts[index]
        return self._pieces[index].part(within, within + 1).place

    def numbers_after(self, words: str) -> list[re.Match[str]]:
        letters = "".join(_lowered(self.manuscript.shown(words).translate(SIGNS)).split())
        pattern = r"\s*".join(map(re.escape, letters)) + r"(?!\.?\d)" * letters[-1:].isdigit() + r"[\s:=≈(]*+"
        found = re.finditer(pattern, self._lowered) if letters else ()
        # They must not start in the middle of a word or of a number.
        whole = (each for each in found if not self.text[each.start() - 1 : each.start() + 1].isalnum())
        return list(filter(None, (NUMBER.match(self.text, each.end()) for each in whole)))

    def decimals(self, most_words: int) -> Iterator[tuple[str, str, str]]:
        """Each decimal or percentage that follows a word, its place, and the fewest words that find it."""
        for start in islice(re.finditer(r"(?<=[a-z]{2})\s+(?=-?\d*\.\d|\d+\s*%)", self.text), _MOST_PROPOSED):
            words = self.text[max(0, start.start() - 200) : start.start()].split()[-most_words:]
            leads = (" ".join(words[-count:]) for count in range(1, len(words) + 1))
            lead = next((each for each in leads if len(self.numbers_after(each)) == 1), "")
            if (number := NUMBER.match(self.text, start.end())) and lead and not _NUMBERED.search(words[-1]):
                yield number[0], self.place(number.start()), lead

    def _reach(self, number: re.Match[str]) -> int:
        """Where the formula, the range or the amount that starts with this number ends."""
        end = next((each.stop for each in self._formulas if number.end() - 1 in each), number.end())
        if not _ENDS_ITS_FORMULA.fullmatch(self.text, number.end(), end):
            return end
        more = _GOES_ON.match(self.text, number.end()) or _IN_SO_MANY.match(self.text, number.start())
        return more.end() if more and not re.match(r"\s+\(", more[0]) else number.end()

    def number_after(self, words: str) -> tuple[str, str]:
        """The number as it is printed, and its file and line."""
        found, name = self.numbers_after(words), self.manuscript.name
        if not found:
            raise Refusal(f"{name} has no number right after the words {words!r}.")
        if len(found) > 1:
            listed = "".join(f"\n  {self.place(each.start())}  {each[0]}" for each in found[:_LISTED])
            raise Refusal(f"{name} has {len(found)} numbers after {words!r}. Give more of the words:{listed}")
        (number,) = found
        place = self.place(number.start())
        if doubt := self._pieces[bisect(self._starts, number.start()) - 1].doubt:
            raise Refusal(f"{place}: What is typeset here depends on {doubt}.")
        if (end := self._reach(number)) > number.end():
            raise Refusal(
                f"{place}: {self.text[number.start() : end][:80]!r} goes on, so it is not one number."
            )
        return re.sub(r"\s*per\s?cent", "%", " ".join(number[0].split())), place
