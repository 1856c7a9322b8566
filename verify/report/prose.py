"""The formulas inside a sentence about a claim, found so that they can be typeset."""

import re

from derivations.syntax import canonical_name, parse
from verify.model.finding import Finding
from verify.report import escape, typeset

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_CODE = re.compile(r"[*_^/(\[]")
# The search for a formula's end is quadratic in its words.
_MOST_WORDS = 60


def pieces(sentence: str, finding: Finding) -> list[tuple[str, str | None]]:
    """Runs of the sentence, each with its LaTeX if it is a formula in the names that the claim uses."""
    names, words = _names(finding), sentence.split(" ")
    found: list[tuple[str, str | None]] = []
    start = 0
    while start < len(words):
        count, formula, latex = _longest_formula(words[start : start + _MOST_WORDS], names)
        whole = " ".join(words[start : start + count])
        start += count
        found += [(formula, latex)] if latex else []
        rest = whole.removeprefix(formula) + " " * (start < len(words))
        found.append((found.pop()[0] + rest if found and not found[-1][1] else rest, None))
    return found


def _names(finding: Finding) -> set[str]:
    claim, correction = finding.claim, finding.correction
    texts = [claim.text, claim.quantity or "", *claim.define]
    texts += [correction.before, correction.after] if correction and correction.kind != "range" else []
    return {canonical_name(name) for text in texts for name in _NAME.findall(text)} - {"and", "or", "not"}


def _longest_formula(words: list[str], names: set[str]) -> tuple[int, str, str | None]:
    """How many of the first words make a formula, its text and its LaTeX; else one word of prose."""
    is_foreign = (not set(map(canonical_name, _NAME.findall(word))) <= names for word in words)
    for count in range(next((i for i, foreign in enumerate(is_foreign) if foreign), len(words)), 0, -1):
        text = " ".join(words[:count]).rstrip(".,:;")
        used = _NAME.findall(text)
        is_code = used and (_CODE.search(text) or escape.GREEK.intersection(used))
        # The commas of a sentence would read as a list.
        if is_code and (latex := typeset.formula_latex(text)) and parse(text).kind != "list":
            return count, text, latex
    return 1, "", None
