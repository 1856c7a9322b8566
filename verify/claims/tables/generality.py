"""Whether a caption or a note speaks of every cell, or may single out some by their rule or quantity."""

import re
from typing import NamedTuple

from derivations.catalogue import ALIASES
from derivations.quantities import OF_THE_POPULATION
from verify.claims.tables.grid import NOTE
from verify.claims.tables.headings import Headings

_NEUTRAL = """a against all and are as assume assumed asymptotic at canonical cases classes classification
classifiers compared entries every for here in is limiting loss losses methods model note notes of on
relative results setting table the throughout to under use used value values we when where with"""
# Here LDA and QDA name a baseline or a model, and so no cells.
_NO_RULE = re.compile(
    r"\b(?:to|against|compared with) LDA\b|\b[LQ]DA(?= (?:setting|model)\b)|\bunder QDA\b", re.IGNORECASE
)
_PREMISE = re.compile(
    r"\b(?:when(?:ever)?|if|assuming|under|after|provided|unless|supposing)\b[^.,;:()]*", re.IGNORECASE
)
_AS_BY_DEFAULT = """an assumption assumptions be best bold bolded changes class conditions correct data
different distribution distributions each from gaussian grows highest increases infinite infinity it its large
largest lowest normal normality population populations rounding sample samples scenario scenarios section
separation settings several size smallest standard tends that true two varied varies various varying"""
_LETTER_MARK = re.compile(r"^\W*a\b|\ba[).]|\ba [A-Z][a-z]")


class Subjects(NamedTuple):
    """The rules and the quantities of a table's cells. A cell that has none adds an empty one."""

    rules: frozenset[str]
    quantities: frozenset[str]

    @property
    def names(self) -> set[str]:
        """With and without their parameters."""
        names = {name for each in self.rules | self.quantities for name in (each, each.partition("(")[0])}
        return (names | {ALIASES.get(name, name) for name in names}) - {""}


def speaks_of_every_cell(rest: str, headings: Headings, subjects: Subjects) -> bool:
    """`rest` is the text without its settings."""
    words = re.findall(r"[^\s.,;:()]+", _NO_RULE.sub(" ", rest))
    neutral = [*_NEUTRAL.split(), *(["lda"] if subjects.rules == {"lda"} else [])]
    if all(quantity.endswith("_error") for quantity in subjects.quantities) and len(subjects.quantities) == 1:
        neutral += ["error", "errors"]
    has_verb = bool({"is", "are"} & {*words})
    named: set[str] = set()
    is_list_over = False
    while words:
        length = 0 if words[0] == "are" else headings.longest(words)
        terms = headings.single(" ".join(words[:length])) if length else None
        if terms and (quantity := terms[0].keys.get("quantity")):
            # Each of two clauses may have a setting of its own.
            if is_list_over and quantity not in named:
                return False
            named.add(quantity)
        elif words[0].lower() in neutral:
            is_list_over |= bool(named) and words[0] not in ("and", "the", "asymptotic", "limiting")
            length = 1
        else:
            return False
        words = words[length:]
    # A title such as "Efficiency when π₊ = 0.9" gives the population, and so its Bayes error too.
    is_title = not has_verb and not NOTE.match(rest.lstrip(".: "))
    left_out = subjects.quantities - named
    is_implied = is_title and (len(subjects.quantities) == 1 or left_out <= {*OF_THE_POPULATION})
    return (not named or not left_out or is_implied) and not _LETTER_MARK.search(rest)


def unread_premises(rest: str, headings: Headings) -> list[str]:
    """A clause such as "when one class dominates" may give a setting in any words, so each must be known."""
    known = {*_NEUTRAL.split(), *_AS_BY_DEFAULT.split()}
    return [
        clause.strip()
        for clause in _PREMISE.findall(_NO_RULE.sub(" ", rest))
        if not all(
            word.lower() in known or headings.single(word) for word in re.findall(r"[^\W\d_]{2,}", clause)[1:]
        )
    ]
