"""The settings that a caption or a note states, in symbols or in words."""

import re
from functools import cache
from typing import NamedTuple

from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.claims.magnitudes import REFERENCE, scale_in
from verify.claims.tables.baselines import other_baselines
from verify.claims.tables.generality import Subjects, speaks_of_every_cell, unread_premises
from verify.claims.tables.grid import CAPTION
from verify.claims.tables.headings import Headings
from verify.claims.tables.leftovers import leftovers
from verify.claims.tables.numbers import Numbers

_CLASSES = (
    r"(?:class )?(?:priors?|proportions?|sizes?|probabilit\w+|frequenc\w+|shares?|classes|groups)"
    r"(?: probabilit\w+)?"
)
_SIZES = r"(?:(?:class|group|sample)[- ](?:sizes?|counts?)|margin(?:al)?s)"
_WITHOUT = r"(?:no|without|zero)(?: an?y?)?"
# For each setting: words that give it its default, and words that only show that it has some other value.
_IN_WORDS = {
    "prior": (
        rf"(?:equal|uniform|the same) {_CLASSES}|balanced|equally (?:likely|probable)|π_?[+₊] ?= ?π_?[-₋]",
        r"priors?|(?:im|un)balanc\w+|proportions?|prevalence|positives|negatives|minority|majority"
        r"|(?:is|are) (?:positive|negative)|base rate|π\S*"
        rf"|(?:unequal|skewed|rare|positive|negative) class\w*"
        rf"|(?<!fixed )class (?:ratio|share|size|frequenc|probabilit)\w*|unequal {_CLASSES}",
    ),
    "noise": (
        rf"{_WITHOUT} (?:label )?noise|noise[- ]?(?:free|less)|clean labels",
        r"nois[ey]|mislabel\w*|flip\w*|contaminat\w+|corrupt\w*|label errors?"
        r"|(?:wrong|incorrect|swapped) labels",
    ),
    "ridge": (
        rf"un(?:penal|regular)i[sz]ed"
        rf"|{_WITHOUT} (?:ridge|penalty|penali[sz]ation|regulari[sz]ation)(?: penalty)?",
        r"ridge|penal\w+|regulari[sz]\w+|shrinkage|weight decay",
    ),
    "cov_ratio": (
        r"(?:equal|common|shared|the same) (?:co)?variances?(?: matri(?:x|ces))?"
        r"|homos[ck]edastic|Σ ?= ?I(?:_?p)?",
        r"QDA|quadratic discriminant|heteros[ck]edastic\w*|(?:twice|times) (?:as|the)|(?:co)?variance ratio"
        r"|(?:unequal|different|distinct|larger|smaller|inflated) (?:class )?(?:(?:co)?variances?|spreads?)",
    ),
    "p": (
        r"(?:one|a single|1)[- ](?:predictor|covariate|feature|dimension(?:al)?)|univariate",
        r"dimension\w*|predictors|covariates|features|variables|(?:bi|tri|multi)variate",
    ),
    "kappa": ("(?!)", r"proportional (?:limit|regime|asymptotics)|p ?/ ?n"),
    "correlation": (r"(?:uncorrelated|independent)(?: predictors| covariates| features)?", r"\w*correlat\w+"),
    "signal": (r"sparse signal", r"dense"),
    "weight_pos": (
        rf"unweighted|{_WITHOUT} (?:class )?weight(?:s|ing)|equal (?:class )?weights",
        r"weights|(?:class|positive|negative)[- ]weight\w*|re-?weight\w*|weighting|w_?[+₊₋]"
        r"|(?<!distance[- ])weighted(?! (?:LDA|average|mean))",
    ),
    "cost_pos": (r"(?:equal|unit|symmetric) (?:misclassification )?costs", r"costs?|costly|c_?[+₊₋]"),
    "sampling": (
        r"random sampling|mixture sampling|(?:random|binomial) (?:class|group) (?:sizes|counts)",
        r"case[-–/ ]control|stratifi\w+|retrospective\w*|(?:separate|fixed) sampl\w+|sampled separately"
        rf"|fixed {_SIZES}|{_SIZES} (?:(?:are|were|held|kept) )*fixed",
    ),
    "df": (
        "(?!)",
        r"student\S*|heavy[- ]tail\w*|t[- ]distribut\w+|multivariate[- ]t|degrees of freedom|cauchy",
    ),
    "components": ("(?!)", r"mixtures?|outliers?|non-?(?:normal|gaussian)"),
}
_VALUE = r"[-+]?(?:\d+ ?/ ?\d+|\d+,\d+|\d*\.?\d+(?:e[-+]?\d+| ?× ?10\^-?\d+)?(?: ?%)?|∞|inf\b)"
_EQUALS = r"=|→|->|:|\b(?:is|of|equals|equal to|set to|fixed at)\b"
_NUMBER = re.compile(
    rf"(?:(?P<equals>{_EQUALS})|(?P<other>[≈<>≤≥≠∈~] ?[\[({{]?))? ?(?<![\w.^])(?P<value>{_VALUE})"
)
_GOES_ON = re.compile(r"[^\s,;.)\]]|[.,]\d| ?[-+×·/^]| ?(?:,|and|or|to) (?:and )?[-.]?\d")
_REFERENCE = re.compile(REFERENCE, re.IGNORECASE)
_SPLIT = re.compile(r"\b\d+(?:[-/:]| to )\d+ (?:split|ratio)\b")
_SIGNIFICANCE = re.compile(r"\bp(?:-values?)? ?[<≤] ?0?\.\d+", re.IGNORECASE)
_OF_SYMBOLS = re.compile(r"(?<![\w^])(?:[^\W\da-zA-Z]|[a-zA-Z](?![a-zA-Z]))[^\s=≠,;()]* ?[=≠] ?[^\s,;]+")
_COUNT = "(?:one|two|three|four|five|six|seven|eight|nine|ten|twenty|hundred)"
_AMOUNT_IN_WORDS = re.compile(
    rf"\b(?:odds|{_COUNT}[- ](?:half|third|quarter|fifth|tenth|fold|times|(?:to|in)[- ]{_COUNT})s?"
    r"|(?!in )\w+ per ?cent|\d+ (?:controls|cases))\b",
    re.IGNORECASE,
)
_HUNDRED = r"(?:100|10\^2|10²)(?![\w^]|[,. ]\d)"
_IN_PERCENT = re.compile(
    r"(?<!\d)(?<!\d )(?:\(%\)|(?:in )?%)|\bin per ?cent(?:ages?)?\b|\b(?:percentages?|pct)\b"
    r"|(?<!\d )(?<!\d-)(?<!ty )(?<!ten )(?<!five )\bper ?cent\b"
    rf"|(?:(?<![\d ]) ?[×*·]|^×|\b(?:x|(?:scaled|multiplied) by|times|per|out of)) ?{_HUNDRED}"
    r"|\b100 ?(?:[×*·]|x\b|times\b)(?! ?\d)",
    re.IGNORECASE,
)
# Every quantity is a limit as n grows, and a guide to reading the cells does not change them.
_IDLE = re.compile(
    r"\b(?:as|when|for|limit) n ?(?:→|->) ?∞"
    r"|\b(?:values?|entries|an? value) (?:below|above|(?:less|greater|smaller|larger) than) (?:1|one)"
    r"(?= (?:favou?r|mean|indicate|show)s?\b)",
    re.IGNORECASE,
)
_EQUAL_PRIORS = re.compile(r"π_?[-+₊₋] ?= ?π_?[-+₊₋](?= ?= ?(?:1 ?/ ?2|0?\.50*)(?!\d))")
# Before a setting's name, these make the number that of something else.
_FUNCTION_OF = re.compile(
    r"(?:\b(?:log\w*|ln|lg|exp|sqrt|root|inverse|reciprocal|squared?|twice|half|times|minus|plus|over)"
    r"(?: of)?(?: the)?|[-+×·*/√^|]|\d(?! )) ?\(?$",
    re.IGNORECASE,
)
_OF_QUANTITY = re.compile(
    r"(?<![\w.])(?:log(?:arithm)?(?:_?\d+)?|ln|inverse|reciprocal|square root|squared?|10+|1 ?[-/])"
    r"(?: of)?(?: the)?[- (·*]*(?:asymptotic )?(?:relative )?"
    r"(?:(?-i:AREs?)|efficienc\w+|slopes?|(?:β|beta)\w*)\b\)?",
    re.IGNORECASE,
)
_NAME_WORDS = 3
# The sizes of a study, which its protocol gives.
_STUDY_SIZES = re.compile(
    r"= ?\d+(?:(?:,| and|, and) \d+)+|\b(?:repeated|replicated|run) \d[\d,]* times"
    r"|\b\d[\d,]* (?:\w+ )?(?:sets|splits|experiments|realis\w+|realiz\w+|reps|cases)\b"
)
_FACTOR = re.compile(r"(?<![\d ]) ?× ?\d[\d.^-]*|\b\d+ ?×(?! ?\d)")


class Stated(NamedTuple):
    """`key` is empty, or `value` None, where we cannot tell it.

    It `is_general` if its caption or note clearly speaks of every cell.
    """

    phrase: str
    key: str = ""
    value: int | str | None = None
    is_general: bool = False
    is_scale: bool = False


def _bearing(text: str, headings: Headings) -> str:
    text = text[found.end() :] if (found := CAPTION.match(text)) else text
    return headings.without_ignored(_SIGNIFICANCE.sub("", _REFERENCE.sub("table", text)))


def _percentages(text: str) -> list[Stated]:
    return [Stated(phrase.strip(), is_scale=True) for phrase in _IN_PERCENT.findall(text)]


def scales_in(text: str, headings: Headings) -> list[Stated]:
    """All that is read around a study's table, whose protocol gives its settings."""
    text = _STUDY_SIZES.sub(" ", _bearing(text, headings))
    rest = _IN_PERCENT.sub(" ", text)
    other = factor[0].strip() if (factor := _FACTOR.search(rest)) else scale_in(rest)
    return _percentages(text) + [Stated(other)] * bool(other)


def stated_in(text: str, headings: Headings, subjects: Subjects) -> list[Stated]:
    text = _bearing(text, headings)
    text = _EQUAL_PRIORS.sub("π₊", _IDLE.sub(" ", text))
    rest, stated = _with_numbers(_IN_PERCENT.sub(" ", _SPLIT.sub(" ", text)), headings)
    stated += [Stated(phrase, "prior") for phrase in _SPLIT.findall(text)]
    stated += _percentages(text)
    stated += map(Stated, _OF_QUANTITY.findall(rest))
    stated += map(Stated, other_baselines(rest, headings, subjects.names, "are" in subjects.names))
    for key, (words, _) in _IN_WORDS.items():
        default = _phrases(f"(?<!not )(?:{words})")
        stated += [Stated(phrase, key, SETTINGS[key].default) for phrase in default.findall(rest)]
        rest = default.sub(" ", rest)
    stated += [Stated(phrase) for phrase in _OF_SYMBOLS.findall(rest) if not phrase.startswith("π")]
    stated += map(Stated, _AMOUNT_IN_WORDS.findall(rest))
    unread = _AMOUNT_IN_WORDS.sub(" ", _OF_SYMBOLS.sub(" ", _OF_QUANTITY.sub(" ", rest)))
    # A whole number is accounted for if it is the value of a setting, as the 2 of "Δ = 1, 2" is.
    stated += [
        Stated(each, "", each if re.fullmatch("-?[0-9]+", each) else None)
        for each in leftovers(unread, headings)
    ]
    if speaks_of_every_cell(rest, headings, subjects) and all(
        each.is_scale or (each.key and each.value is not None) for each in stated
    ):
        stated = [each._replace(is_general=not each.is_scale) for each in stated]
    unusual = {
        each.key for each in stated if each.key in SETTINGS and each.value != SETTINGS[each.key].default
    }
    cues = (
        (key, _phrases(words).search(rest)) for key, (_, words) in _IN_WORDS.items() if key not in unusual
    )
    stated += [Stated(cue[0], key) for key, cue in cues if cue]
    # One that has a setting's words is about that setting.
    return stated + [
        Stated(premise)
        for premise in unread_premises(unread, headings)
        if not any(_phrases(words).search(premise) for _, words in _IN_WORDS.values())
    ]


@cache
def _phrases(words: str) -> re.Pattern[str]:
    """Compiled only when needed, since that is slow and most tables in a claims file have no caption."""
    return re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)


def _with_numbers(sentence: str, headings: Headings) -> tuple[str, list[Stated]]:
    """Each "name = number", and any other decimal or percentage; and the sentence without them."""
    rest, stated, position = "", [], 0
    for number in _NUMBER.finditer(sentence):
        before, origin, position = sentence[position : number.start()].rstrip(), position, number.end()
        starts = [word.start() for word in re.finditer(r"[^\s(\[,;]+", before)][-_NAME_WORDS:]
        start = next((at for at in starts if _variable(before[at:], headings)), None)
        try:
            value = Numbers().setting("", number["value"])
        except Refusal:
            value = None
        if start is not None and (function := _FUNCTION_OF.search(sentence, 0, origin + start)):
            stated.append(Stated(sentence[function.start() : position]))
            before = before[: max(function.start() - origin, 0)]
        elif start is not None:
            is_exact = not number["other"] and not _GOES_ON.match(sentence, position)
            phrase = f"{before[start:]} {number[0].strip()}"
            stated.append(Stated(phrase, _variable(before[start:], headings), value if is_exact else None))
            before = before[:start]
        elif starts and (number["other"] or number["equals"] in ("=", "→", "->")):
            stated.append(Stated(f"{before[starts[-1] :]} {number[0].strip()}"))
            before = before[: starts[-1]]
        elif re.search(r"[.,/%]", number["value"]) or (
            number["equals"] == ":" and not before and position > len(number[0])
        ):
            stated.append(Stated(number["value"], "", value))
        else:
            rest += sentence[origin:position]
            continue
        rest += f"{before} "
    return " ".join((rest + sentence[position:]).split()), stated


def _variable(name: str, headings: Headings) -> str:
    return next((term.variable for term in headings.single(name) or ()), "")
