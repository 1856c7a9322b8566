"""The words in which every format states a finding."""

import re
from collections.abc import Mapping
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from derivations.syntax import parse
from verify.claims.inputs import claim_inputs
from verify.model.claim import Claim
from verify.model.finding import NOT_RUN, PASSING, Correction, Finding, RouteFinding, Step
from verify.model.wording import setting_text, value_text

PROGRAM = "margin-verify"
DEFAULT_TITLE = "Verification report"

VERDICTS = {
    "conflict": "our own routes disagree, which is a fault of ours",
    "refuted": "wrong as printed",
    "last_digit": "not the correct rounding, but within one unit of the last place",
    "undecided": "not settled, for the reason given",
    "supported": "not proved, but a search found no counterexample",
    "confirmed": "the correct rounding, true on its whole scope, or a simulated value within its error",
}
"""From the gravest."""

DEFINITION = "It only restates a definition, so it could not fail."
LENIENT = "These claims are read in their source's favour. Each is followed by what a strict reading gives."
SUPPORTED = "A search found no counterexample to these, and they pass. None of them is proved."
NEEDS_SIMULATION = "the simulation route was not run, and no other can judge a simulated value"
INDICES = "Indices count from 0, which in β, H, G and V is the intercept."

BASES = {
    "proved": "shown exactly, on the whole scope",
    "certified": "enclosed in ball arithmetic, with convexity proved and the tails bounded",
    "numeric": "computed to high precision, or tested on points of a range",
    "statistical": "compared with a simulation, within its Monte Carlo error",
}

ROUTE_MEANINGS = {
    "symbolic": "closed forms derived from the loss, evaluated in ball arithmetic",
    "quadrature": "the loss's original expression, integrated numerically",
    "simulation": "classifiers fitted to simulated samples",
}

_CORRECTION_LABELS = {
    "rounding": ("Printed", "Correct"),
    "derived": ("Printed", "Derived"),
    "range": ("Claimed for", "Holds for"),
}
_CHECKED = {
    "proved": "proved",
    "certified": "certified",
    "numeric": "checked numerically",
    "statistical": "checked by simulation",
}
_PREDICATES = {
    "last_digit": "off in the last digit",
    "conflict": "in conflict",
    "definition": "true by definition",
}
_TRAILING_ZEROS = re.compile(r"\.0+$")
# Enough beyond a printed value's digits to show which way it rounds.
SHORT_DIGITS = 8
# Numbers that share this many digits do not do so by chance.
_TELLING_DIGITS = 4
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?")


def spoken(name: str | None) -> str:
    """A verdict, a basis or a status, as words."""
    return (name or "").replace("_", " ")


def predicate(verdict: str) -> str:
    """A verdict as it follows "the claim is"."""
    return _PREDICATES.get(verdict, verdict)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(value: str | None, digits: int = SHORT_DIGITS) -> str:
    """A decimal to that many significant digits; any other text as it is."""
    try:
        number = Decimal(value or "")
    except InvalidOperation:
        return value or ""
    if not number.is_finite() or len(number.as_tuple().digits) <= digits:
        return value or ""
    return format(Context(prec=digits).create_decimal(number), "g")


def counterexample_text(finding: Finding) -> str:
    example, claim = finding.counterexample, finding.claim
    if example is None:
        return ""
    setting = {key: _unwrapped(value) for key, value in example.setting.items()}
    where = f"At {setting_text(setting)}" if setting else "Here"
    if example.entry:
        is_index = claim.kind == "formula" and example.entry.startswith("[")
        where += f", in entry {example.entry} (counting from 0)" if is_index else f", in {example.entry}"
    printed, true = (_TRAILING_ZEROS.sub("", each) for each in rounded_apart(example.printed, example.true))
    if not claim.holds:
        return f"{where}, the printed form is {printed} and the true value is {true}."
    if claim.kind == "formula":
        return f"{where}, the two sides are {true} and {printed}."
    if printed == true:
        failing = (
            f"{claim.holds} fails: " if parse(claim.holds).kind == "compare" and not example.entry else ""
        )
        return f"{where}, {failing}both sides are {true}."
    if any(map(str.isdigit, true)):
        return f"{where}, the values compared are {printed} and {true}."
    return f"{where}, {printed} gives: {true}."


def _unwrapped(value: Any) -> Any:
    """In one dimension, a vector and a matrix are numbers."""
    return _unwrapped(value[0]) if isinstance(value, list) and len(value) == 1 else value


def further_reason(finding: Finding) -> str:
    """The reason, less a sentence that only gives the counterexample again."""
    example, sentences = finding.counterexample, re.split(r"(?<=\.) (?=[A-Z])", finding.reason)
    if example:
        sentences = [each for each in sentences if not _gives(each, example.printed, example.true)]
    return sentence(" ".join(sentences))


def _gives(words: str, first: str, second: str) -> bool:
    """Whether they state both values, in full or rounded."""
    if len(first) > 1 and first in words and second in words:
        return True
    last = _DECIMAL.findall(words)[-2:]
    digits = max((len(Decimal(each).as_tuple().digits) for each in last), default=0)
    return digits >= _TELLING_DIGITS and last == [rounded(first, digits), rounded(second, digits)]


def rounded_apart(first: str, second: str) -> tuple[str, str]:
    """Two values, shortened no further than leaves them different."""
    for digits in range(SHORT_DIGITS, max(len(first), len(second))):
        if rounded(first, digits) != rounded(second, digits):
            return rounded(first, digits), rounded(second, digits)
    return first, second


def correction_labels(correction: Correction) -> tuple[str, str]:
    return _CORRECTION_LABELS.get(correction.kind, ("Printed", "Corrected"))


def correction_text(correction: Correction) -> str:
    """What the correction changes, where, and how surely the result is right."""
    text = correction.description.rstrip(".")
    if correction.within not in text:
        text = ": ".join(
            filter(None, [f"In the abbreviation {correction.within}", re.sub("^The ", "the ", text)])
        )
    is_checked = correction.basis and correction.kind != "rounding"
    checked = f"The correction is {_CHECKED[correction.basis or '']}." if is_checked else ""
    # A description may start with one of the formula's names, whose case is its meaning.
    return " ".join(filter(None, [text and f"{text}.", checked]))


def sentence(text: str) -> str:
    """With its full stop. Only a plain first word gets a capital, since a symbol's case is its meaning."""
    first = text.split(" ")[0]
    if first.isascii() and first.isalpha() and first.islower() and len(first) > 1:
        text = text[0].upper() + text[1:]
    return text + "." * (bool(text) and text[-1] not in ".?!:")


def note(finding: Finding) -> str:
    """The acknowledgement's note, while it still applies."""
    return finding.claim.acknowledge.note if finding.claim.acknowledge and finding.acknowledged else ""


def text_label(claim: Claim) -> str:
    """A quoted sentence was printed as prose: the condition is only our reading of it."""
    return "Read as" if claim.quote and claim.holds else "Printed"


def value_label(finding: Finding) -> str:
    is_margin = finding.claim.kind == "statement" and finding.verdict in PASSING
    return "Least margin" if is_margin else "Found"


def verdict_text(finding: Finding) -> str:
    qualities = [
        finding.basis or "",
        "a definition" * finding.claim.definition,
        "read leniently" * bool(finding.claim.lenient),
        "acknowledged" * finding.acknowledged,
    ]
    return spoken(finding.verdict) + (f" ({', '.join(filter(None, qualities))})" if any(qualities) else "")


def strict_text(finding: Finding, with_evidence: bool = True) -> str:
    """What the strict reading of a lenient claim gives."""
    if (strictly := finding.strictly) is None:
        return "It was not checked."
    verdict = spoken(strictly.verdict) + (f" ({strictly.basis})" if strictly.basis else "")
    evidence = [counterexample_text(strictly), further_reason(strictly)] if with_evidence else []
    return " ".join(filter(None, [sentence(verdict), *evidence]))


def strict_changes(claim: Claim) -> str:
    """The keys in which the strict reading differs, such as "tolerance = 0.01"."""
    changes = claim.lenient.strict if claim.lenient else {}
    return "; ".join(
        f"{key}: {setting_text(value)}" if isinstance(value, dict) else f"{key} = {value_text(value)}"
        for key, value in changes.items()
    )


def route_status(finding: Finding, name: str) -> str:
    return status_among(finding.routes, name, is_decided=finding.verdict != "undecided")


def status_among(routes: Mapping[str, RouteFinding], name: str, is_decided: bool) -> str:
    """A route that decided alone must seem neither to agree with what was printed nor to have failed."""
    status = routes.get(name, NOT_RUN).status
    is_alone = sum(route.status != "not_run" for route in routes.values()) == 1
    has_answered = status == "agrees" or (status == "inconclusive" and is_decided)
    return "only_route" if has_answered and is_alone else status


def numbered(steps: tuple[Step, ...]) -> list[list[Step]]:
    """A step with no sentence continues the one before it."""
    items: list[list[Step]] = []
    for step in steps:
        if step.sentence or not items:
            items.append([])
        items[-1].append(step)
    return items


def abbreviations(claim: Claim) -> dict[str, str]:
    """Those of its file's abbreviations that a claim uses, itself or through another."""
    return claim_inputs(claim).get("define", {}) if claim.define else {}
