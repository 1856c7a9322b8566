"""The words in which every format states a finding."""

import glob
import re
from decimal import Context, Decimal, InvalidOperation

from verify.claims.inputs import claim_inputs
from verify.model.claim import Claim
from verify.model.finding import Correction, Finding, Report, Step
from verify.model.wording import setting_text
from verify.report import escape

PROGRAM = "margin-verify"
DEFAULT_TITLE = "Verification report"

VERDICTS = {
    "conflict": "our own routes disagree, which is a fault of ours",
    "refuted": "wrong as printed",
    "last_digit": "not the correct rounding, but within one unit of the last place",
    "undecided": "not settled, for the reason given",
    "supported": "not proved, but a search found no counterexample",
    "confirmed": "the correct rounding, an identity that holds, or a simulated value within its error",
}
"""From the gravest."""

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
_PREDICATES = {"last_digit": "off in the last digit", "conflict": "in conflict"}
_TRAILING_ZEROS = re.compile(r"\.0+$")
# Enough beyond a printed value's digits to show which way it rounds.
SHORT_DIGITS = 8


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
    where = f"At {setting_text(example.setting)}" if example.setting else "Here"
    if example.entry:
        where += f", in {'entry ' * (claim.kind == 'formula')}{example.entry}"
    printed, true = (_TRAILING_ZEROS.sub("", each) for each in rounded_apart(example.printed, example.true))
    if not claim.holds:
        return f"{where}, the printed form is {printed} and the true value is {true}."
    if claim.kind == "formula":
        return f"{where}, the two sides are {true} and {printed}."
    if any(map(str.isdigit, true)):
        return f"{where}, the values compared are {printed} and {true}."
    return f"{where}, {printed} gives: {true}."


def further_reason(finding: Finding) -> str:
    """The reason, less a sentence that only gives the counterexample again."""
    example, sentences = finding.counterexample, re.split(r"(?<=\.) (?=[A-Z])", finding.reason)
    if example and len(example.printed) > 1:
        sentences = [each for each in sentences if not (example.printed in each and example.true in each)]
    return sentence(" ".join(sentences))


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
    parts = [
        f"In the abbreviation {correction.within}" if correction.within not in correction.description else "",
        correction.description.rstrip("."),
    ]
    text = ": ".join(filter(None, parts))
    is_checked = correction.basis and correction.kind != "rounding"
    checked = f"The correction is {_CHECKED[correction.basis or '']}." if is_checked else ""
    return " ".join(filter(None, [sentence(text), checked]))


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
    is_margin = finding.claim.kind == "statement" and finding.verdict == "confirmed"
    return "Least margin" if is_margin else "Found"


def verdict_text(finding: Finding) -> str:
    qualities = [finding.basis or "", "acknowledged" if finding.acknowledged else ""]
    return spoken(finding.verdict) + (f" ({', '.join(filter(None, qualities))})" if any(qualities) else "")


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


def run_command(command: str, seed: int = 0, digits: int = Report.digits) -> str:
    """The command line that repeats a run."""
    words = [PROGRAM, command]
    for flag, value, default in ("--seed", seed, Report.seed), ("--digits", digits, Report.digits):
        if value != default and flag not in command:
            words.append(f"{flag} {value}")
    return " ".join(words)


def claim_command(report: Report, finding: Finding) -> str:
    """The command line that repeats one claim."""
    command = report.command
    if command.split()[:1] in (["all"], ["show"]):
        command = escape.shell("show", finding.id)
    elif command.startswith("check ") and len(report.claims) > 1 and " --only" not in command:
        command += " " + escape.shell("--only", glob.escape(finding.id))
    return run_command(command, report.seed, report.digits) if command else ""
