"""The grammar of a clause that states a value: a word that says "equals", the number, and a harmless word.

English has too many ways to bound, shift or scale a number for them to be listed, so all else is refused.
"""

import re


def _any(words: str) -> str:
    """Each is a pattern, in which _ stands for a space."""
    return r"\b(?:" + "|".join(words.split()).replace("_", r"\s+") + r")\b"


_QUANTITY = _any(
    r"""errors? rates? risks? efficienc(?:y|ies) (?-i:AREs?) slopes? intercepts? coefficients?
    (?:co)?variances? values? limits? probabilit(?:y|ies) constants? accuracy bias means? thresholds?
    distances? sizes?"""
)
_IS = _any("is are was were be equals? equal_to given_by")
_EQUALS = _any(
    r"""attain(?:s|ed|ing)? reach(?:es|ed|ing)? achiev(?:es?|ed|ing) gives? gave giving yield(?:s|ed|ing)?
    ha(?:s|ve|d) becomes? became remains? gets? obtain(?:s|ed)? finds? found retains? namely
    (?:stays?|stands?|peaks?)_at (?:tends?|converges?|amounts?|comes?|evaluates?|rounds?)_to approaches"""
)
_CHANGES = _any("falls? fell drops? dropped rises? rose grows? grew (?:in|de)crease[sd]? declines? improves?")
_HEDGES = "about around roughly approximately nearly almost some"
_ABOUT = _any(f"{_HEDGES} only just still then now thus therefore simply also exactly")
_ROUNDED = r",?\sto\s+\w+\s+(?:decimals?|digits?|places|(?:decimal|significant)\s+\w+),?"
_FILLER = rf"(?:{_ROUNDED}|\s|{_ABOUT}|\b(?:approx|ca)\.|[≈≃∼~(\[:]|\\(?:approx|sim)\b)*$"
# "An error of", "the error (" and "has error", but not "differs from the value".
_NAMED = (
    rf"{_QUANTITY}\s*(?:of\b|[(:])"
    rf"|(?:{_EQUALS}|{_any('with and')})(?:\s+(?:an?|the))?(?:\s+\w+)?\s+{_QUANTITY}"
)
_STATES = re.compile(
    rf"(?:{_IS}|{_EQUALS}|{_NAMED}|{_CHANGES}(?:\s+from\s[^,;]+?)?\s+to){_FILLER}", re.IGNORECASE
)
_CONTRASTS = _any(r"against versus vs compared_(?:to|with)")
# A later item of a list, perhaps with its rule's name, as in "and the SVM 0.76".
_LISTS = re.compile(
    rf"(?:(?:\band|,)(?:\s+(?:for\s+)?(?:the\s+)?[A-Z]\w+)?|,\s+or|{_CONTRASTS}\.?|[\d%]\s*[(\[]){_FILLER}"
)
_DIGITS = re.compile(r"(?<![\w.])[<>≤≥]?\s?[-+]?\.?\d")
_DOUBT = re.compile(
    _any(
        r"""not no(?!_(?:label_)?(?:noise|penalty|ridge)) never cannot \w+n['’]t neither nor
        myth untrue wrongly erroneously mistakenly den(?:y|ies|ied) if_[^,;]*\swere
        hardly rarely fails? false differs? too by_\d square_root (?:log|ln)(?![\s-]+(?:loss|odds|lik))
        than less more fewer lower higher larger smaller greater better worse below above beyond within
        between(?!_the_(?:two_)?(?:class|means)) bound(?:s|ed)? exceed\w* surpass\w* capped ceiling
        (?:is|are|stays?)_(?:under|over) up_to (?:upper|lower)_\w+ max(?:imum)?(?=\s*[).,]) worst short
        at_(?:the_)?(?:very_)?(?:most|least(?![\s-]+squares)|best|max\w*|min\w*)(?!\s*(?:\d|one|two|three))
        minus plus times twice half halved doubled"""
    ),
    re.IGNORECASE,
)
# These qualify a number from anywhere in the rest of its sentence.
_QUALIFIES = re.compile(
    _any(
        r"""at_(?:most|least|best|worst)(?=\s*[.,;)]) (?:as|is)_(?:only_)?an?_(?:\w+_)?bound give_or_take
        (?:or|possibly|perhaps)_(?:more|less|higher|lower) in_(?:modulus|magnitude|size|absolute)
        (?:negative|minus|opposite|the)_sign (?:and|but)_negative(?=\s*[.,;)])"""
    ),
    re.IGNORECASE,
)
# An opening clause that only sets the scene, as "When Δ is larger than 1," does.
_SCENE = re.compile(
    rf"\s*{_any('when whenever if for although though while whereas since because')}"
    r"(?:(?!bound|worst|upper|lower\s+(?!than)|at\s+(?:most|best))[^,;])*,\s+"
    r"(?=(?:the|its?|we|(?-i:[A-Z]\w*))\b[^,]*$)",
    re.IGNORECASE,
)
# These only lead on from the sentence before.
_TRANSITION = re.compile(
    r"^\s*(?:(?:As|In the \w+)(?: \w+ed| shown| seen)? (?:above|below)|More (?:precisely|concretely)"
    r"|Not surprisingly),"
)
# A clause with a subject of its own, which nothing before it governs.
_FRESH_START = re.compile(
    rf"(?:;|,\s+{_any('but while whereas so yet')})\s+(?=(?:the|its)\s+(?:\w+\s+){{0,2}}{_QUANTITY})",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(rf"[,;:]\s|{_any('when while whereas but because since which')}")

_SIGN = re.compile(r"(?:&\s*)?(?::?=|[≈≃∼→]|\\(?:approx|simeq|sim)\b)")
_ENDS_IN_SIGN = re.compile(rf"{_SIGN.pattern}[\s(]*$")
_ARGUMENTS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_SYMBOL = re.compile(
    r"\s*(?:\\(?:hat|widehat|bar|tilde|mathcal|mathbb)\s*)?(?:[A-Z]{2,}|[a-zA-Z]{3,}|[^\W\d_][\u0300-\u036f]?)"
    r"(?:\^?\*)?(?:_(?:[-+]|[^\W_]+(?:,[^\W_]+)?))?(?:\^?\*)?\s*#?\s*"
)
_OPERATES = re.compile(r"(?:[+/×·*^√]\s*|(?<!-)-\s*|\d|\b(?:log|ln|exp|sqrt)\s*)$")
_QUANTITY_IS = re.compile(rf"{_QUANTITY}\s+{_IS}\s*$", re.IGNORECASE)

_CIRCUMSTANCE = _any(
    r"""models? loss(?:es)? noise priors? validation settings? assumptions? conditions? sampling optimum
    distances? dimensions? separations? points? values? sizes? penalty normality"""
)
_NUMERAL = _any(
    r"""\d+ one two three four five six seven eight nine ten eleven twelve \w+teen
    (?:twen|thir|for|fif|six|seven|eigh|nine)ty dozen hundred thousand \w+illion"""
)
_PLACE = _any(
    r"""cases? settings? models? limit dimensions? regimes? scenarios? examples? populations? mixtures?
    problems? simulations? experiments? stud(?:y|ies) theory general practice total fact particular turn
    tables? figures? fig sections? appendix theorem lemma proposition equation paper text rows? columns?
    agreement accordance line contrast which presence absence"""
)
# "3 errors" and "3 in about 19" count cases.
_COUNTS = re.compile(rf"\s+(?:errors\b|(?:\w+\s+)?(?:for|in)\s+(?:every|each)\s+{_NUMERAL})", re.IGNORECASE)
_OUT_OF = re.compile(
    rf"\s+{_QUANTITY}|\s+of\s+the\s+(?:cases|points)"
    rf"|\s+{_any('in on for across with')}\s+(?:(?:{_ABOUT}|an?|the|all)\s+)*{_NUMERAL}"
    r"(?![\s-]+(?:dimension|predictor|covariate|feature|class))",
    re.IGNORECASE,
)
_HARMLESS = "|".join(
    (
        _any(
            r"""for when whenever while whereas where without respectively here there throughout overall
            perhaps instead asymptotically assuming given once
            because since but which if(?!_not) using on(?!_top) or_so efficient
            with(?!_an?_(?:margin|tolerance|error|uncertainty)) even_(?:at|for|when|with) relative_to_LDA
            as_efficient_as_LDA according_to (?:regardless|irrespective|independently)_of across
            as_(?:in|shown|expected|claimed|\w(?!\w)) by_(?:Theorem|Lemma|Proposition|symmetry)
            and(?!_(?:a_half|above|below|up|over|under|change|rising|falling))"""
        ),
        _CONTRASTS,
        _QUANTITY,
        rf"in\s+(?!excess|{_NUMERAL}(?![\s-]+dimension|\s+(?:case|setting)\b))"
        rf"(?:(?!{_NUMERAL}\s+cases)[\w'’]+[\s-]+){{0,4}}{_PLACE}",
        rf"(?:at|under)\s+(?:\w+[\s-]+){{0,3}}{_CIRCUMSTANCE}|(?:at|under)\s+\S+\s*[=≈→]",
        r"to\s+\w+\s+(?:decimal|digit|significant|place)",
        # An efficiency is a share of LDA's, and an error one of the cases.
        r"of\s+(?:the\s+efficiency\s+of\s+LDA|LDA['’]s\s+efficiency|the\s+(?:time|cases|points))\b",
    )
)
_AFTER_A_COMMA = _any(
    "an? the its so that see or(?=_-?\\.?\\d) (?:below|above)_the close well far although though"
)
_ASIDES = r"(?:\s*(?:\^?[*†‡§¶]+(?!\s*[\w(])|\^[*†‡]+|[(\[](?:[^()\[\]]|\([^()]*\))*[)\]]))*+"
_ENDS = re.compile(
    rf"(?![(\[]){_ASIDES}(?:\s*(?:$|\.(?![\d.])|[;!?=≈&'\"’”]|:(?!\d)|[)\]](?!\s*[-+%×·*^/\d(])|\\(?:[a-z]*section|qed))"
    rf"|\s*(?:--+|—|\s-\s)\s*(?:[a-z]{{2}}|a\s)|,?\s+(?:{_HARMLESS})"
    rf"|,\s*(?:$|{_AFTER_A_COMMA}|[ie]\.[eg]\.|[-+]?\.?\d|\S+\s*[=≈]|(?-i:[A-Z]{{2}})))",
    re.IGNORECASE,
)
_REMARK = re.compile(r"[,;]\s+(?:an?|the|at|as|or|if|which\s+is)\b[^,;]*")


def equated_from(before: str) -> int | None:
    """Where the left side ends, if the number follows a sign such as =."""
    return len(before[: sign.start()].rstrip()) if (sign := _ENDS_IN_SIGN.search(before)) else None


def states_a_value(before: str, left: str | None = None) -> bool:
    """`before` is the sentence as far as the number, or as far as the `left` side of its equation."""
    if left is not None:
        is_named = _QUANTITY_IS.search(before) or _is_one_symbol(left)
        is_plain = is_named and not re.search(r"[<>≤≥≠]|\\[lg]e", _without_arguments(left))
        return bool(is_plain) and not _OPERATES.search(before) and not _DOUBT.search(_governing(before))
    if _STATES.search(before):
        return not _DOUBT.search(_governing(before))
    if not _LISTS.search(before):
        return False
    # An item of a list is as plain as the first.
    starts = [each.start() for each in _DIGITS.finditer(before)]
    heads = [at for at in starts if _STATES.search(before[:at])]
    heads = heads or [at for at in starts if equated_from(before[:at]) is not None][:1]
    return bool(heads) and not _DOUBT.search(_governing(before[: heads[-1]]) + before[heads[-1] :])


def ends_a_value(before: str, number: str, after: str) -> bool:
    """`after` is the rest of the sentence."""
    is_interval = before.rstrip().endswith(("(", "[")) and re.match(r",\s*[-+]?[\d.∞]+\s*[)\]]", after)
    # Only an efficiency is relative to LDA by itself.
    is_relative = re.match(r"[\s(,]*relative\s+to", after) and not re.search(r"fficienc|\bARE", before)
    is_count = "%" not in number and (_COUNTS.match(after) or (number.isdigit() and _OUT_OF.match(after)))
    return bool(_ENDS.match(after)) and not (is_interval or is_relative or is_count)


def is_hedged(before: str, after: str) -> bool:
    return bool(
        re.search(rf"(?:{_any(_HEDGES)}|\b(?:approx|ca)\.|[∼~])\s*$", before) or re.match(r"\s+or so", after)
    )


def doubt_after(after: str) -> str:
    """The rest of the clause and a remark on it, as in ", at most", if they negate or compare."""
    end = found.start() if (found := _CLAUSE_END.search(after)) else len(after)
    words = after[: remark.end() if (remark := _REMARK.match(after, end)) else end]
    if _DOUBT.search(words + "."):
        return words
    return after[: far.end()] if (far := _QUALIFIES.search(after + ".")) else ""


def _governing(before: str) -> str:
    """The words before a number that may negate it or make it a bound."""
    before = _FRESH_START.split(_TRANSITION.sub("", before))[-1]
    scene = _SCENE.match(before)
    return before[scene.end() :] if scene else before


def _without_arguments(formula: str) -> str:
    while (shorter := _ARGUMENTS.sub("#", formula)) != formula:
        formula = shorter
    return formula


def _is_one_symbol(left: str) -> bool:
    """The first member of the last chain: R in "Δ = 2, R = Φ(-1)", but not in "1 - R"."""
    chain = re.split(r"[,;]\s", _without_arguments(left))[-1].lstrip("(")
    return bool(_SYMBOL.fullmatch(_SIGN.split(chain)[0]))
