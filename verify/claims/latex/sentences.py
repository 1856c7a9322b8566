"""A number in a sentence, found by the words before it."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, islice

from derivations.errors import Refusal
from verify.claims.latex.manuscript import Manuscript
from verify.claims.latex.text import typeset
from verify.claims.latex.tokens import Token
from verify.claims.magnitudes import PERCENT, POWER_IN_WORDS, REFERENCE, SUPERSCRIPT, scale_in
from verify.claims.printed import SIGNS

_NUMBER = r"(?:[<>≤≥]\s*)?[-+]?\s?(?:\d+(?:[.,]\d+)*|\.\d+)"
_POWER = rf"\s*[×·]\s*10(?:\s*\^\s*[-+]?\d+|{SUPERSCRIPT})"
NUMBER = re.compile(rf"{_NUMBER}(?:[eE][-+]?\d+|{_POWER})?(?:\s*±\s*[\d.]*\d)?(?:[\s-]*{PERCENT})?")
_COUNT = r"(?:a|one|two|three|four|five|six|seven|eight|nine|ten|twenty|fifty|every|each)"
_UNIT = (
    r"(?:pp[mbt]|bps?|pct|pp|basis|percentage|parts?|per|out\s+of|squared|cubed|tenths?|thirds?|quarters?)"
)
_OPERATION = r"(?:x|times|over|to\s+the(?:\s+power(?:\s+of)?)?)"
_QUALIFIER = (
    r"(?:plus|minus|divided|multiplied|raised|or\s+(?:\w+er|less|more|above|below|worse)|and\s+(?:above|below|up)"
    r"|at\s+(?:the\s+)?(?:most|least|best|worst))"
)
_RANGE = r"(?:(?:up\s+|down\s+)?to|through|thru|until|or)"
# After one of these, the number is only the start of a formula, of a range or of a bound.
_GOES_ON = re.compile(
    r"\s*[/^_×·*±÷(]\s*[-+(]?[\w\\]|[^\W\d]|\s+\.?\d|:\d|\)\s*[%×·^/]|\s*[¼-¾⅐-⅞]|\s+and\s+a\s+half"
    # Any sign that is not punctuation, and any dash that no word follows.
    r"|\s*[^-\w\s.,;:!?()\[\]'\"’”*†‡§¶&=≈^…—]|\s*-++\s*+(?![a-z]{2}|a\s|$)"
    rf"|\s+{_RANGE}\s+[-+]?\.?\d+(?:\.\d+)?|,?\s+{_QUALIFIER}\b"
    rf"|[\s-]+(?:in\s+)?(?:{_COUNT}[\s-]+)*{POWER_IN_WORDS}|\s+in\s+(?:every\s+)?(?:10[\d,^-]*|ten\b)"
    rf"|\s+{_UNIT}\b|\s+{_OPERATION}\s*(?:[-+]?\.?\d+|[^\x00-\x7f]|\\|(?:ten|{POWER_IN_WORDS})\b)|\s+e[-+]?\d+",
    re.IGNORECASE,
)
# A unit that may be this number's too: it ends a list, or has no number of its own in the sentence.
_SHARED_UNIT = re.compile(
    r"(?!,\s+or\s)(?:(?:\s*(?:[,;&]|\([^()]*\)|and|or|vs\.?|versus|against|resp\.|compared\s+(?:to|with)))+"
    rf"\s*{_NUMBER})+(?:[\s-]*{PERCENT}|{_POWER})"
    rf"|(?:(?![.!?]\s).){{0,200}}?(?<![\d\s-])[\s-]*+(?:{PERCENT}|percentages?)",
    re.DOTALL,
)
_BOUND = (
    r"bound(?:s|ed)?|exceed\w*|surpass\w*|capped|ceiling|(?:upper|lower)\s+(?:limit|estimate)"
    r"|at\s+(?:the\s+)?(?:very\s+)?(?:most|least(?![\s-]+squares)|best|worst|max\w*|min\w*)"
)
_ABOUT = (
    r"(?:\s*(?:about|around|roughly|approximately|some|just|only|even|or\s+equal\s+to|[≈(]"
    r"|(?:an?|the)\s+(?:level|value|rate|threshold)(?:\s+of)?))*"
)
# Each is sought in the number's own clause, as far as the next number.
_BOUND_BEFORE = re.compile(
    rf"\b(?:(?:{_BOUND})\b[^,;\d]*|(?:than|below|above|under|over|up\s+to|down\s+to|between|within|beyond"
    rf"|short\s+of|excess\s+of|not|never|minus|negative){_ABOUT}\s*)$",
    re.IGNORECASE,
)
_BOUND_AFTER = re.compile(
    rf",?(?:(?!\b(?:below|above|than)\b)[^,;.\d])*?\b(?:{_BOUND}|max(?:imum)?(?=\s*[).,])"
    r"|(?:or|if\s+not)\s+(?:less|more|lower|higher|smaller|larger)(?=\s*[).,]))"
    r"\b(?!\s*(?:\d|one|two|three))",
    re.IGNORECASE,
)
_SIGN_BEFORE = re.compile(r"(?:[^\w\s=≈≃∼~→:.,;(\[)\]'\"“‘—]|[<>!]\s*=|\\(?!approx|sim)[a-zA-Z]+)[\s(]*$")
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
_IN_SO_MANY = re.compile(r"\d+\s+(?:in|over|of)\s+\d+")
# All that may follow a number within its formula: a mark, a standard error, or another equation.
_ENDS_ITS_FORMULA = re.compile(r"(?:\^[*†‡]+|\s+\([\d.]+\))?[\s).,;:…]*|\s*(?:[,;][^()=]*)?[=≈].*", re.DOTALL)
# A formula right after a number is a factor or a term of it, unless it is a mark or a remark.
_IS_ASIDE = re.compile(r"\s*(?:\^?[*†‡]|[(\[][^()]*[=≈]|[,;.])")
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
        gap = range(number.end(), len(self.text) - len(self.text[number.end() :].lstrip()) + 1)
        following = next((each for each in self._formulas if each.start in gap), None)
        if following and not _IS_ASIDE.match(self.text, following.start, following.stop):
            return following.stop
        more = _GOES_ON.match(self.text, number.end()) or _IN_SO_MANY.match(self.text, number.start())
        if not more or re.match(r"\s+\(", more[0]):
            has_own = re.search(f"{PERCENT}|{_POWER}", number[0])
            more = None if has_own else _SHARED_UNIT.match(self.text, number.end())
        return more.end() if more else number.end()

    def _require_plain_start(self, number: re.Match[str], place: str) -> None:
        before = self.text[max(0, number.start() - _SENTENCE_LENGTH) : number.start()]
        before = _SENTENCE_END.split(before)[-1]
        if bound := _BOUND_BEFORE.search(before) or _SIGN_BEFORE.search(before):
            raise Refusal(
                f"{place}: {bound[0] + number[0]!r} is a bound or a part of a formula. Claim it with `holds`."
            )
        is_parted = number[0][1:2].isspace() or before[-1:].isalpha()
        if number[0][0] == "-" and is_parted and not any(number.start() in each for each in self._formulas):
            raise Refusal(f"{place}: {number[0]!r} may start with a dash or a minus. Give it as `printed`.")

    def _require_plain_sentence(self, number: re.Match[str], place: str) -> None:
        """Nothing else in it may bound the number or scale it."""
        start, end = number.span()
        before = _SENTENCE_END.split(self.text[max(0, start - _SENTENCE_LENGTH) : start])[-1]
        after = _SENTENCE_END.split(self.text[end : end + _SENTENCE_LENGTH])[0]
        if bound := _BOUND_AFTER.match(after):
            raise Refusal(f"{place}: {number[0] + bound[0]!r} may be a bound. Claim it with `holds`.")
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
        self._require_plain_start(number, place)
        if (end := self._reach(number)) > number.end():
            raise Refusal(
                f"{place}: {self.text[number.start() : end][:80]!r} goes on, so it is not one number."
            )
        self._require_plain_sentence(number, place)
        return re.sub(rf"[\s-]*{PERCENT}", "%", " ".join(number[0].split())), place
