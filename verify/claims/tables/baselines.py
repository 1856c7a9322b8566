"""What a caption compares an efficiency with. `are` is relative to LDA, so nothing else may be meant."""

import re
from collections.abc import Collection, Iterator

from verify.claims.magnitudes import COUNT
from verify.claims.tables.headings import MAX_TERM_WORDS, Headings

# No caption has these, so they can stand for the name of LDA, of another rule and of a setting.
_LDA, _RULE, _SETTING = "\ufdd0", "\ufdd1", "\ufdd2"
_EFFICIENCY = r"\b(?:efficienc(?:y|ies)|(?-i:AREs?))\b"
_SPEAKS_OF_IT = re.compile(r"(?i:fficienc|deficienc)|\bARE")
_RELATIVE = (
    r"relative to|normali[sz]ed (?:by|to)|(?:fraction|proportion|share|multiple)s? of(?= th(?:at|ose))"
)
_COMPARES = (
    rf"\b(?:{_RELATIVE}|respect to|w\.?r\.?t\.?|against|compar\w+ (?:to|with)|versus|vs\.?|over|divided by"
    rf"|than|vis-[aà]-vis|in (?:relation to|terms of)|fractions? of)(?!\w)"
    rf"|(?:{_EFFICIENCY}|[{_RULE}{_LDA}]+),? to\b"
)
_OF_LDA = (
    rf"\s*(?:(?:that|those|of|for|the|{_EFFICIENCY}|Fisher['’]s|plug-in|classical|standard) )*{_LDA}"
    rf"(?!{_LDA}* (?:trained|fitted) )"
)
# What is compared with these is no rule: "against Δ", "over 500 runs", "to three digits".
_NO_RULE = (
    rf"\s*(?:(?:the|a|an|all|several|various|different|range|grid|values|of|class) )*"
    rf"(?:{_SETTING}|table\b|{COUNT}|\w+ (?:decimal|digit|significant|place)|[\d.]+(?![\w-]))"
)
_IS_BASELINE = re.compile(
    rf"\b(?:baseline|benchmark|yardstick|reference(?! to| value)|ratios?(?! of the (?:co)?var)"
    rf"|{_EFFICIENCY} (?:is |of )?(?:one|unity))\b",
    re.IGNORECASE,
)
_NAMES_LDA = re.compile(
    rf"(?:\b(?:baseline|benchmark|yardstick|reference)(?: is|:)?|\bratio\b.* to){_OF_LDA}"
    rf"|{_LDA}(?:['’]s)? (?:as|is|has|being)\b",
    re.IGNORECASE,
)
_INVERTED = re.compile(
    rf"(?<!to the )(?<!of the )(?<!by the )(?<!to )(?<!of )"
    rf"(?:{_EFFICIENCY} (?:of|for) (?:the |Fisher['’]s )?{_LDA}+"
    rf"|(?<!{_LDA}){_LDA}+(?:['’]s)? (?:asymptotic |relative )*{_EFFICIENCY})(?!,| and\b)",
    re.IGNORECASE,
)
_DERIVED = re.compile(
    r"\b(?:\w+-?efficienc|deficienc)\w+"
    r"|\b(?!(?:values?|tables?|comparisons?|limits?|estimates?|summary|dependence|behaviou?r|terms)\b)"
    rf"\w+ (?:of|in) (?:the |asymptotic |relative )*{_EFFICIENCY}(?! of {_LDA})"
    rf"|{_EFFICIENCY} (?:loss|lost|gain|gap|deficit|shortfall|differen|drop|reduc|change|(?:in|de)crease)\w*"
    rf"|\b(?:lost|excess) {_EFFICIENCY}",
    re.IGNORECASE,
)
# The words before a rule that is only listed as one of the table's own.
_LISTED = re.compile(
    r"(?:^|[.;:=(]|(?<!that )(?<!those )\b(?:of|for|with|using|under|is|denotes))"
    rf"(?:[\s,`'\"“”{_RULE}{_LDA}]|\([^()]*\)|\b(?:the|a|and|or|both|linear|standard|loss(?:es)?|L_?\d"
    r"|(?:un)?(?:weighted|penali[sz]ed|regulari[sz]ed))\b)*$",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:[^.;]|(?<=vs)\.|\.(?! [A-Z]))+")
_FEW_WORDS = re.compile(r"(?: ?[^\s.,;:()]+){0,6}")


def other_baselines(text: str, headings: Headings, own: Collection[str], is_are: bool) -> Iterator[str]:
    """The phrases that may make the cells something else. `own` has the table's rules."""
    is_spoken_of = bool(_SPEAKS_OF_IT.search(text))
    if not (is_spoken_of or is_are):
        return
    masked, rules = _masked(text, headings)
    spans = [
        (found.start(), _words_end(masked, found.end()))
        for found in re.finditer(_COMPARES if is_spoken_of else _RELATIVE, masked, re.IGNORECASE)
        if not re.match(f"{_OF_LDA}|{_NO_RULE}", masked[found.end() :], re.IGNORECASE)
    ]
    spans += [
        (found.start(), _words_end(masked, found.end()))
        for sentence in _SENTENCE.finditer(masked)
        if (found := _IS_BASELINE.search(masked, *sentence.span())) and not _NAMES_LDA.search(sentence[0])
    ]
    if is_spoken_of:
        spans += [found.span() for pattern in (_INVERTED, _DERIVED) for found in pattern.finditer(masked)]
        spans += [
            (start, end)
            for (start, end), rule in rules.items()
            if (rule not in own or not _LISTED.search(masked[:start]))
            and not any(first <= start < last for first, last in spans)
        ]
    yield from (text[start:end].strip() for start, end in spans)


def _words_end(text: str, start: int) -> int:
    return found.end() if (found := _FEW_WORDS.match(text, start)) else start


def _masked(text: str, headings: Headings) -> tuple[str, dict[tuple[int, int], str]]:
    """The text, of the same length, with each name masked; and where it names each rule other than LDA."""
    words = list(re.finditer(r"[^\s.,;:()/`'’\"“”=]+", text))
    masked, at = list(text), 0
    rules: dict[tuple[int, int], str] = {}
    while at < len(words):
        ahead = [word[0] for word in words[at : at + MAX_TERM_WORDS]]
        length = headings.longest(ahead) or 1
        start, end = words[at].start(), words[at + length - 1].end()
        for term in (headings.single(" ".join(ahead[:length])) or ())[:1]:
            if term.rule or term.variable:
                mask = _SETTING if term.variable else _LDA if term.rule == "lda" else _RULE
                masked[start:end] = mask * (end - start)
                rules |= {(start, end): term.rule} if term.rule and mask == _RULE else {}
        at += length
    return "".join(masked), rules
