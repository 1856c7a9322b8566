"""A number in a sentence, found by the words before it."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from derivations.errors import Refusal
from verify.claims.latex.clauses import doubt_after, ends_a_value, equated_from, is_hedged, states_a_value
from verify.claims.latex.manuscript import Manuscript, Mathematics
from verify.claims.latex.nearby import Clause, Nearby
from verify.claims.latex.text import FOOTNOTES, typeset
from verify.claims.latex.tokens import Token
from verify.claims.magnitudes import PERCENT, REFERENCE, SUPERSCRIPT, scale_in
from verify.claims.printed import SIGNS

_NUMBER = r"(?:[<>≤≥]\s*)?[-+]?\s?(?:\d+(?:[.,]\d+)*|\.\d+)"
_POWER = rf"\s*[×·]\s*10(?:\s*\^\s*[-+]?\d+|{SUPERSCRIPT})"
NUMBER = re.compile(rf"{_NUMBER}(?:[eE][-+]?\d+|{_POWER})?(?:\s*±\s*[\d.]*\d)?(?:[\s-]*{PERCENT})?")
# A unit that may be this number's too: it ends a list, or has no number of its own in the sentence.
_SHARED_UNIT = re.compile(
    r"(?!,\s+or\s)(?:(?:\s*(?:[,;&]|\([^()]*\)|and|or|vs\.?|versus|against|resp\.|compared\s+(?:to|with)))+"
    rf"\s*{_NUMBER})+(?:[\s-]*{PERCENT}|{_POWER})"
    rf"|(?:(?![.!?]\s).){{0,200}}?(?<![\d\s-])[\s-]*+(?:{PERCENT}|percentages?)",
    re.DOTALL,
)
_BRACKET_AFTER = re.compile(r"[\s,]*[(\[]([^)\]]{0,200})")
# A reference, a setting, another number such as a standard error, and words.
_PLAIN_ASIDE = re.compile(
    rf"(?![-+]\d+$)(?:{REFERENCE}|[^\s=≈<>≤≥→]+\s*[=≈<>≤≥→]\s*[^\s,;]+|(?![xe]\s*-?\d)[^\W\d]+(?:-(?=[a-z]))?"
    rf"|{_NUMBER}(?:{_POWER}|\s*%)?|[\s,;:.'’&(=≈-])*+",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?]\s+(?=[A-Z])|\n\s*\n")
_LONE_PERCENT = re.compile(r"\(%\)|\bin\s+(?:%|per[\s-]?cent)|\bas\s+(?:a\s+)?percentage", re.IGNORECASE)
_SENTENCE_LENGTH = 300
_ADVICE = "Give the value as `printed`, or a bound as `holds`."
# All that may follow a number within its formula: a mark, a standard error, or another equation.
_ENDS_ITS_FORMULA = re.compile(r"(?:\^[*†‡]+|\s+\([\d.]+\))?[\s).,;:]*|\s*(?:[,;][^()=]*)?[=≈].*", re.DOTALL)
# A formula right after a number is a factor or a term of it, unless it is a mark or a remark.
_IS_ASIDE = re.compile(r"\s*(?:\^?[*†‡]|[(\[][^()]*[=≈]|[,;.])")
# No manuscript typesets these, so they can mark where a formula opens and closes, and a paragraph ends.
_OPENS, _CLOSES, _BREAKS = "\ufdd0", "\ufdd1", "\ufdd2"
_DASHES = re.compile(f"[{''.join(map(chr, SIGNS))}]")
_ROUND = re.compile(r"[-+]?(?:0?\.0*[1-9]5|[1-9]\.?5|[1-9]\d*0)\s*%?")
_LISTED = 6
_WORDS_SHOWN = 8
_MOST_PROPOSED = 40
_NUMBERED = re.compile("section|table|figure|theorem|lemma|equation|chapter|version", re.IGNORECASE)


class NumberInSentence(NamedTuple):
    """It `is_rough` if it may be rounded further than to its last digit, as "about 70%" is."""

    printed: str
    place: str
    conditions: list[Clause]
    is_rough: bool


def _lowered(text: str) -> str:
    """Of the same length, which only the dotted I would change."""
    return text.replace("İ", "I").lower()


def _with_formulas_marked(manuscript: Manuscript) -> tuple[list[Token], dict[int, Mathematics]]:
    """The tokens, and each formula by the identity of the mark that closes it."""
    tokens: list[Token] = []
    closed = {}
    position = 0
    for formula in manuscript.mathematics:
        opening = manuscript.tokens[formula.index]
        tokens += manuscript.tokens[position : formula.start]
        tokens += [opening.showing(_OPENS), *formula.tokens, opening.showing(_CLOSES)]
        closed[id(tokens[-1])] = formula
        position = formula.start + len(formula.tokens)
    return [*tokens, *manuscript.tokens[position:]], closed


def _with_footnotes_bracketed(tokens: list[Token]) -> Iterator[Token]:
    """A footnote interrupts its sentence as a bracket does."""
    depth, is_due = 0, False
    open_at: list[int] = []
    for token in tokens:
        depth += (token.text == "{") - (token.text == "}")
        if token.text == r"\par":
            yield from (token.showing(_BREAKS), token)
        elif token.text in FOOTNOTES:
            is_due = True
        elif is_due and token.text == "{":
            is_due = False
            open_at.append(depth)
            yield token.showing(" (")
        elif open_at and depth < open_at[-1]:
            open_at.pop()
            yield token.showing(")")
        elif not is_due:
            yield token


class Prose:
    """All that a manuscript typesets, as one text."""

    def __init__(self, manuscript: Manuscript) -> None:
        self.manuscript = manuscript
        self._pieces: list[Token] = []
        self._extents: dict[Mathematics, range] = {}
        self._formulas = self._extents.values()
        start = length = 0
        breaks = []
        tokens, closed = _with_formulas_marked(manuscript)
        for piece in typeset(list(_with_footnotes_bracketed(tokens))):
            if piece.text == _OPENS:
                start = length
            elif piece.text == _BREAKS:
                breaks.append(length)
            elif piece.text == _CLOSES:
                self._extents[closed[id(piece)]] = range(start, length)
            else:
                self._pieces.append(piece)
                length += len(piece.text)
        texts = [piece.text for piece in self._pieces]
        self._starts = [0, *accumulate(map(len, texts))]
        self.text = _DASHES.sub("-", "".join(texts))
        self._lowered = _lowered(self.text)
        self.nearby = Nearby(self.text, self._extents, breaks)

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
        gap = range(number.end(), len(self.text) - len(self.text[number.end() :].lstrip()) + 1)
        following = next((each for each in self._formulas if each.start in gap), None)
        if following and not _IS_ASIDE.match(self.text, following.start, following.stop):
            return following.stop
        if not ends_a_value(self._before(number), number[0], after := self._after(number)):
            return number.end() + len(after)
        has_own = re.search(f"{PERCENT}|{_POWER}", number[0])
        more = None if has_own else _SHARED_UNIT.match(self.text, number.end())
        return more.end() if more else number.end()

    def _before(self, number: re.Match[str]) -> str:
        return _SENTENCE_END.split(self.text[max(0, number.start() - _SENTENCE_LENGTH) : number.start()])[-1]

    def _after(self, number: re.Match[str]) -> str:
        """The rest of its sentence, which does not end within a bracket."""
        text = self.text[number.end() : number.end() + _SENTENCE_LENGTH]
        ends = (each.start() for each in _SENTENCE_END.finditer(text))
        return text[: next((at for at in ends if text.count("(", 0, at) <= text.count(")", 0, at)), None)]

    def _is_stated(self, number: re.Match[str]) -> bool:
        before = self._before(number)
        origin, end = number.start() - len(before), equated_from(before)
        if states_a_value(before):
            return True
        if end is None and number[0][0] not in "<>≤≥":
            return False
        end = len(before.rstrip()) if end is None else end
        formula = next((each for each in self._formulas if origin + end - 1 in each), None)
        start = max(formula.start - origin, 0) if formula else before.rfind(" ", 0, end) + 1
        return states_a_value(before[:start], before[start:end])

    def _require_plain_start(self, number: re.Match[str], place: str) -> None:
        before = self._before(number)
        is_parted = number[0][1:2].isspace() or before[-1:].isalpha()
        if number[0][0] == "-" and is_parted and not any(number.start() in each for each in self._formulas):
            raise Refusal(f"{place}: {number[0]!r} may start with a dash or a minus. Give it as `printed`.")
        if not self._is_stated(number):
            words = " ".join(f"{before}{number[0]}".split()[-_WORDS_SHOWN:])
            raise Refusal(
                f"{place}: {words!r} does not plainly state a value: perhaps it is a bound, or a part of a "
                f"formula. {_ADVICE}"
            )

    def _require_plain_sentence(self, number: re.Match[str], place: str) -> None:
        """Nothing else in it may bound the number or scale it."""
        before, after = self._before(number), self._after(number)
        if doubt := doubt_after(after):
            raise Refusal(f"{place}: {number[0] + doubt[:80]!r} may be a bound or a comparison. {_ADVICE}")
        aside = _BRACKET_AFTER.match(after)
        percent = None if re.search(PERCENT, number[0]) else _LONE_PERCENT.search(before)
        for words in (
            aside[0] + after[aside.end() :][:1] if aside and not _PLAIN_ASIDE.fullmatch(aside[1]) else "",
            percent[0] if percent else "",
            scale_in(" ".join(f"{before} # {after}".split())),
        ):
            if words:
                raise Refusal(
                    f"{place}: {words.strip()[:80]!r} may scale {number[0]!r}. Give the value as `printed`."
                )

    def number_after(self, words: str) -> NumberInSentence:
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
        self._require_plain_start(number, place)
        if (end := self._reach(number)) > number.end():
            raise Refusal(
                f"{place}: {self.text[number.start() : end][:80]!r} goes on, so it may not be one number. "
                + _ADVICE
            )
        self._require_plain_sentence(number, place)
        printed = re.sub(rf"[\s-]*{PERCENT}", "%", " ".join(number[0].split()))
        is_rough = bool(is_hedged(self._before(number), self._after(number)) and _ROUND.fullmatch(printed))
        return NumberInSentence(printed, place, self.nearby.around(range(*number.span())), is_rough)
