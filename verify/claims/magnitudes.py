"""The words and numbers that may scale a printed number, and those that are known not to."""

import re

PERCENT = r"(?:[%％]|(?i:per[\s-]?cent)\b)"
POWER_IN_WORDS = r"(?:hundred|thousand|[a-z]+illion)"
SUPERSCRIPT = "[⁺⁻]?[⁰¹²³⁴-⁹]+"
POWER_OF_TEN = (
    rf"(?<![\d.,])(?:10\s*(?:(?:\^|\*\*)\s*\(?[-+]?\w+|{SUPERSCRIPT})"
    r"|10+(?:[, ]000)*(?![.,]?\d)|1(?:[, ]000)+)"
    rf"|(?<![\w.])1?e[-+]?\d+|\b{POWER_IN_WORDS}s?\b"
)
SCALE_WORDS = (
    rf"\b(?:(?:ten|{POWER_IN_WORDS})(?:ths?|-?fold(?! cross))|pp[mbt]|bps|pct|dB|decibels?|basis\s+points"
    r"|(?:text)?per[\s-]?(?:mil+e?|thousand|myriad)|(?:units?|multiples|factor|orders?)\s+of(?!\s+the\b)"
    r"|(?:(?:re)?scaled|multiplied|divided|inflated|magnified)\s+(?:by|up|down)|logarithm\w*"
    r"|(?:log\w*|ln|probit)[\s_\d-]+(?:scale|units)|(?:per|out\s+of)\s+(?:\d[\d,]*|ten\b))|[‰‱]"
)
REFERENCE = (
    r"\b(?:tables?|tab|sections?|sec|figures?|fig|eqs?|equations?|theorem|lemma|proposition|corollary|remark"
    r"|definition|assumption|example|algorithm|chapter|appendix|page|pp?(?=\.)|version|panel|rows?|columns?"
    r"|scenario|model)s?\.? ?\(?[A-Z]?\d[\d.]*(?:[a-z]\b)?(?:(?:-+| and )\(?[A-Z]?\d{1,2}\b[\d.]*)?"
)
_COUNTED = (
    r"(?:replicat\w+|repetitions|runs|simulations|draws|trials|seeds|iterations|data ?sets|samples"
    r"|observations|digits|decimals?|places|figures|fold cross|folds|losses|methods|classifiers|classes"
    r"|rules|nodes|points|values|settings|scenarios)"
)
_KIND = r"(?:Monte[ -]Carlo|independent|simulated|random|bootstrap|significant|quadrature|training|test)"
COUNT = (
    rf"(?<![\w.^])(?:\d+(?:[, ]\d{{3}})*(?:\^\d+|{SUPERSCRIPT})?|{POWER_IN_WORDS}s?(?: of)?)"
    rf"[ -](?:{_KIND} )*{_COUNTED}\b"
    r"|(?<![\w.^])\d+-(?:point|node)(?= (?:Gauss|quadrature|grid))"
)
"""Of something that has no bearing on a value, as in "500 replications"."""

_HARMLESS = re.compile(
    rf"{REFERENCE}|(?<!\bin )(?<!every ){COUNT}"
    # A setting, and a number that has its own unit.
    rf"|(?:[=≈<>≤≥→]|\bsize(?: of)?)\s*(?:\d+\s*/\s*)?(?:{POWER_OF_TEN})|(?<![\w.^-])\d[\d.]*[\s-]*{PERCENT}"
    rf"|\d\s*[×·]\s*(?:{POWER_OF_TEN})|\d+ (?:dimensions|predictors|covariates|features|variables)",
    re.IGNORECASE,
)
_WORDS, _POWER = re.compile(SCALE_WORDS, re.IGNORECASE), re.compile(POWER_OF_TEN, re.IGNORECASE)


def scale_in(prose: str) -> str:
    """The first words that may scale a number near them; nothing, if there are none."""
    found = _WORDS.search(prose) or _POWER.search(_HARMLESS.sub(" ", prose))
    return found[0] if found else ""
