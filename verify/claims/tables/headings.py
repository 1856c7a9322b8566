"""What a heading means: a setting, a loss, a method or a quantity, or several of them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from typing import Literal

from derivations.catalogue import ALIASES, CATALOGUE, Definition, named_loss
from derivations.errors import Refusal, suggestion
from derivations.method import METHODS, method_name
from derivations.quantities import OF_THE_POPULATION, QUANTITIES, quantity_parts
from derivations.settings import SETTINGS
from derivations.syntax import parse
from verify.claims.tables.markup import plain
from verify.claims.tables.numbers import MARK, RAISED_DIGIT, Numbers
from verify.claims.values import Keys
from verify.language.names import NUMBERS, all_parameters

MAX_HEADING_LENGTH = 300
MAX_TERM_WORDS = 8

_LOSSES = {
    "logistic": "logistic regression, logit",
    "hinge": "linear SVM, support vector machine",
    "exponential": "AdaBoost",
    "squared_hinge": "smoothed SVM, L2 SVM",
    "huberized_hinge": "Huberized SVM, Huberised SVM, Huberised hinge",
    "squared": "least squares, squared error",
    "dwd": "distance weighted discrimination",
}
_METHODS = {
    "lda": "linear discriminant analysis",
    "dlda": "diagonal LDA",
    "wlda": "weighted LDA",
    "bayes": "Bayes rule, Bayes classifier",
}
_LABELS = "loss, losses, loss function, method, methods, classifier, rule, quantity, setting, scenario"
_NEUTRAL = "value, values, printed"
_ASSIGNMENT = re.compile(r"(.+?) ?(?:=|→|->) ?(\S+(?: %)?)")
# The settings that may be given in percent.
_RATES = frozenset(("prior", "noise", "noise_pos", "noise_neg"))
# A name of several words that is a classifier's, and so has no power.
_CLASSIFIER = re.compile(r" (?:SVM|regression|machine|discrimination)$", re.IGNORECASE)
# Known words that mean something else together.
_IDIOM = re.compile(
    r"\bloss(?:es)? (?:of|in)\b|(?:%|percent) of\b|\bp values?\b|\bvalue at risk|\bsquared [^\s=(][^=,(]*=",
    re.IGNORECASE,
)
# Losses that are named after a function.
_FUNCTIONS = ("squared", "exponential", "logit", "probit")
_COEFFICIENT = re.compile(r"(?:β|beta)\*?([0-9₀-₉])\*?")
_SEPARATORS = re.compile(r"[();:]|,(?![0-9])| / |(?<=\w)(?=%)(?<![0-9])|\b(?:of|with|at|for|and|in)\b")


@dataclass(frozen=True)
class HeadingTerm:
    """A heading, or a part of one. It sets claim `keys`, or by its `role` says what the cells below it are:

    the values of the setting `variable`, `labels` that are headings themselves, `percent`, or to be ignored.
    """

    text: str
    keys: Keys = field(default_factory=dict)
    role: Literal["keys", "variable", "labels", "percent", "ignore"] = "keys"
    variable: str = ""
    may_be_rule: bool = False
    """A bare "Bayes" is the Bayes error or the Bayes rule."""

    @property
    def rule(self) -> str | None:
        return self.keys.get("loss") or self.keys.get("method")

    @property
    def facts(self) -> Keys:
        """What it fixes, and so what another heading of the same cell may not contradict."""
        fixed = {
            "the loss": self.rule,
            "the quantity": self.keys.get("quantity"),
            "the column": self.variable,
        }
        return {name: value for name, value in fixed.items() if value} | self.keys.get("setting", {})


Meaning = tuple[HeadingTerm, ...]


def contradiction(terms: Iterable[HeadingTerm]) -> str | None:
    first: dict[str, HeadingTerm] = {}
    for term in terms:
        for name, value in term.facts.items():
            if first.setdefault(name, term).facts[name] != value:
                return f"{first[name].text!r} and {term.text!r} both give {name}"
    return None


def mixes_rule_and_population(terms: Sequence[HeadingTerm]) -> bool:
    """No rule has a Bayes error of its own, so the two are unlikely to head one cell."""
    return any(term.rule for term in terms) and any(
        term.keys.get("quantity") in OF_THE_POPULATION for term in terms
    )


def modifies_quantity(first: HeadingTerm, second: HeadingTerm, among_rules: bool = False) -> bool:
    """As in "Efficiency loss" and "Squared slope". Among other rules, "Squared" is one too."""
    for word, other in ((first, second), (second, first)):
        text, is_quantity = word.text.lower(), "quantity" in other.keys
        if word.role == "labels" and text in ("loss", "losses") and (is_quantity or other.role == "percent"):
            return True
        is_function = text == "squared" or (text in _FUNCTIONS and word is first)
        if word.rule and is_function and is_quantity and not among_rules:
            return True
    return False


def _shares_percent(terms: Sequence[HeadingTerm]) -> bool:
    """In "noise = 0.25 (%)", the % may be that of the noise or that of the cells."""
    return any(
        after.role == "percent" and term.keys.get("setting", {}).keys() & _RATES and "%" not in term.text
        for term, after in pairwise(terms)
    )


def _may_be_ratio(terms: Sequence[HeadingTerm]) -> bool:
    """Of terms with a slash between them. "SVM / ARE" is none, but "SVM / Bayes error" may be."""
    rule = next((index for index, term in enumerate(terms) if term.rule), None)
    return rule is not None and any(
        "quantity" in term.keys and (index < rule or term.keys["quantity"] in OF_THE_POPULATION)
        for index, term in enumerate(terms)
    )


def _squeezed(text: str) -> str:
    """The same for "Smooth SVM", "smooth_svm" and "Smooth-SVM"."""
    return re.sub(r"[\s_^\\]|(?<=[a-z0-9])-(?=[a-z])", "", text.lower())


def _built_in(definitions: Mapping[str, Definition]) -> dict[str, HeadingTerm]:
    def spellings(name: str, others: Mapping[str, str]) -> list[str]:
        return [name, *filter(None, others.get(name, "").split(", "))]

    terms = [HeadingTerm(word, role="labels") for word in _LABELS.split(", ")]
    terms += [HeadingTerm(word) for word in _NEUTRAL.split(", ")]
    terms += [
        HeadingTerm("%", role="percent"),
        HeadingTerm("percent", role="percent"),
        HeadingTerm("ignore", role="ignore"),
    ]
    for name in METHODS:
        terms += [HeadingTerm(word, {"method": name}) for word in spellings(name, _METHODS)]
    for name, quantity in QUANTITIES.items():
        # "LDA limit error" is read as a method and a quantity.
        words = () if name.startswith("lda_") else (name, *quantity.headings)
        terms += [
            HeadingTerm(word, {"quantity": name}, may_be_rule=word.lower() in METHODS) for word in words
        ]
    losses = [(word, name) for name in CATALOGUE for word in spellings(name, _LOSSES)]
    for word, name in [*losses, *ALIASES.items(), *((name, name) for name in definitions)]:
        terms += [HeadingTerm(word + ending, {"loss": name}) for ending in ("", " loss")]
    terms += [
        HeadingTerm(name, role="variable", variable=name) for name in sorted(all_parameters(definitions))
    ]
    terms.append(HeadingTerm("τ", role="variable", variable="tau"))
    for key in NUMBERS.values():
        terms += [HeadingTerm(word, role="variable", variable=key) for word in (key, *SETTINGS[key].headings)]
    for key, choice in ((key, choice) for key, setting in SETTINGS.items() for choice in setting.choices):
        terms += [
            HeadingTerm(word, {"setting": {key: choice}}) for word in (f"{choice} {key}", f"{key} = {choice}")
        ]
    return {_squeezed(term.text): term for term in terms}


class Headings:
    """The built-in vocabulary, the user's losses, and the headings that the user has mapped."""

    def __init__(self, definitions: Mapping[str, Definition] | None = None) -> None:
        self.definitions = definitions or {}
        self._known = _built_in(self.definitions)
        self._mapped: dict[str, Meaning] = {}
        self._targets: dict[str, str | Keys] = {}
        self._seen: dict[str, Meaning | None] = {}

    def map(self, heading: str, target: str | Keys) -> None:
        """Reads a heading as another heading, or as claim keys. Keys that name nothing add to its meaning."""
        text = plain(heading)
        if isinstance(target, str):
            if (meaning := self.meaning(plain(target)) or self._loss(plain(target))) is None:
                raise Refusal(f"Cannot map {heading!r} to {target!r}, which is unknown.{self.hint(target)}")
        elif target.keys() & {"id", "loss", "method", "quantity", "setting"} or not self.meaning(text):
            meaning = (HeadingTerm(text, target),)
        else:
            first, *rest = self.meaning(text) or ()
            meaning = (replace(first, keys=first.keys | target), *rest)
        self._mapped[_squeezed(text)] = meaning
        self._targets[heading] = target
        self._seen.clear()

    def respell(self, shown: Callable[[str], str]) -> None:
        """Maps each mapped heading also as a manuscript's macros show it."""
        for heading, target in list(self._targets.items()):
            if "\\" in heading:
                self.map(shown(heading), target)

    def without_ignored(self, text: str) -> str:
        """A caption or a note, less the words that are mapped to `ignore`."""
        for heading in self._targets:
            if (words := _squeezed(plain(heading))) and self._mapped[words][0].role == "ignore":
                letters = r"[\s_^]*".join(map(re.escape, plain(heading).replace(" ", "")))
                text = re.sub(
                    rf"(?<![\w.]){letters}(?![\w]|\.\d)(?: ?= ?[^\s,;]+)?", " ", text, flags=re.IGNORECASE
                )
        return text

    def hint(self, text: str) -> str:
        # Delta^2 and pi_- are other things than Delta and pi, not misspellings of them.
        if re.search(r"[\^_²]\{?[-+\d]|[²₋]", text):
            return ""
        alike = (term.text for term in self._known.values() if term.text[0].lower() == text[:1].lower())
        close = suggestion(text[:MAX_HEADING_LENGTH], alike)
        return close if close.endswith("?") else ""

    def meaning(self, text: str) -> Meaning | None:
        if text not in self._seen:
            readable = 0 < len(text) <= MAX_HEADING_LENGTH
            self._seen[text] = (
                (self.single(text) or self._compound(text) or self._loss_or_marked(text))
                if readable
                else None
            )
        return self._seen[text]

    def _loss_or_marked(self, text: str) -> Meaning | None:
        """Neither for "logistic²", which may be a power of the loss or have a footnote."""
        raised = re.fullmatch(r"(.+?) ?(?:\^[2-9]\^?|[²³⁴-⁹])", text)
        named = self.single(raised[1]) if raised else None
        if raised and named and "loss" in named[0].keys and not _CLASSIFIER.search(raised[1]):
            return None
        loss = self._loss(text)
        return loss if loss and self._is_plain_rule(text) else self._unmarked(text)

    def _is_plain_rule(self, text: str) -> bool:
        """Arithmetic on rules' names, as in "Boosting^-1" and "SVM/logistic", may be on their cells."""
        node = parse(text)
        if node.kind == "call" and (method_name(text) or named_loss(node.label, self.definitions)):
            return True
        names = {part.label for part in node.walk() if part.kind == "name"}
        return "s" in names and not any(named_loss(name, self.definitions) for name in names)

    def _unmarked(self, text: str) -> Meaning | None:
        """Without its footnote's mark. On a symbol, as in Δ² and β*, that would be no mark."""
        stem = re.sub(rf"(?:{MARK}|{RAISED_DIGIT})$", "", text)
        meaning = self.meaning(stem) if stem != text else None
        return meaning if meaning and (meaning[-1].rule or text[-1] in "†‡§¶ᵃᵇᶜᵈ") else None

    def variable(self, text: str) -> str:
        """The setting that the text names without giving it a value."""
        return next((term.variable for term in self.meaning(text) or () if term.variable), "")

    def is_leading(self, text: str) -> bool:
        """It heads a column that says what each row is, as "Δ" and "Method" do."""
        return any(term.role in ("variable", "labels") for term in self.meaning(text) or ())

    def knows_most(self, texts: Sequence[str]) -> bool:
        return 2 * sum(self.meaning(text) is not None for text in texts) > len(texts)

    def single(self, text: str) -> Meaning | None:
        """The meaning of one name, or of one "name = value"."""
        if len(text) > MAX_HEADING_LENGTH:
            return None
        key = _squeezed(text)
        if key in self._mapped:
            return self._mapped[key]
        # The case matters for these alone: C and c, G and g, S and the margin s.
        if text == "C":
            return (HeadingTerm(text, role="variable", variable="cov_ratio"),)
        if (parts := quantity_parts(text)) and (parts[1] or text in QUANTITIES):
            return (HeadingTerm(text, {"quantity": "".join(parts)}),)
        if key in self._known:
            return (replace(self._known[key], text=text),)
        if (coefficient := _COEFFICIENT.fullmatch(key)) and not re.search(r"\^\d", text):
            return (HeadingTerm(text, {"quantity": f"beta[{unicodedata.digit(coefficient[1])}]"}),)
        return self._assignment(text)

    def _assignment(self, text: str) -> Meaning | None:
        parts = _ASSIGNMENT.fullmatch(text)
        named = self.single(parts[1]) if parts and not _ASSIGNMENT.fullmatch(parts[1]) else None
        if not parts or not named or not (name := named[0].variable):
            return None
        if " %" in parts[2] and name not in _RATES:
            return None
        try:
            return (HeadingTerm(text, {"setting": {name: Numbers().setting(name, parts[2])}}),)
        except Refusal:
            return None

    def longest(self, words: list[str]) -> int:
        """How many of the first words make one term; 0 if none do."""
        lengths = range(min(len(words), MAX_TERM_WORDS), 0, -1)
        return next((length for length in lengths if self.single(" ".join(words[:length]))), 0)

    def _compound(self, text: str) -> Meaning | None:
        """Such as "Huberized SVM (k = -1)" or "Bayes error, %"."""
        terms: list[HeadingTerm] = []
        for words in map(str.split, _SEPARATORS.split(text)):
            while words:
                if not (length := self.longest(words)):
                    return None
                terms += self.single(" ".join(words[:length])) or ()
                words = words[length:]
        is_doubtful = (
            _shares_percent(terms)
            or (" / " in text and _may_be_ratio(terms))
            or _IDIOM.search(text)
            or mixes_rule_and_population(terms)
            or any(modifies_quantity(*pair) for pair in combinations(terms, 2))
        )
        return tuple(terms) if terms and not contradiction(terms) and not is_doubtful else None

    def _loss(self, text: str) -> Meaning | None:
        try:
            node = parse(text)
        except Refusal:
            return None
        if method_name(text) and node.kind == "call" and node.label not in self.definitions:
            return (HeadingTerm(text, {"method": text}),)
        of_loss = {name for name in node.names() if name == "s" or named_loss(name, self.definitions)}
        variables = {part.label for part in node.walk() if part.kind == "name"} - {"pi", "e", "E", "True"}
        is_loss = of_loss and variables <= of_loss and node.kind in ("call", "binary", "negative")
        return (HeadingTerm(text, {"loss": text}),) if is_loss else None
