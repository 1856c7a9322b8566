"""Each key of a claim, read and checked on its own."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from derivations.catalogue import Definition
from derivations.errors import suggestion
from derivations.method import METHODS
from derivations.settings import setting_key
from derivations.syntax import Node, parse
from verify.claims.entry import Entry, located
from verify.claims.printed import SIGNS, printed_number
from verify.model.claim import Acknowledgement

Keys = dict[str, Any]
"""Some of a claim's keys, each already checked."""

# Of abbreviations, and of losses: each claim carries them all.
MAX_DEFINITIONS = 500
ACKNOWLEDGEABLE = ("last_digit", "refuted", "undecided")
_INTERVAL = re.compile(r"[(\[][^,]+,[^,]+[)\]]")
_WHOLE_SCOPES = ("means", "beta")


def syntax(entry: Entry, text: str) -> Node:
    with located(entry.source):
        return parse(text)


def expression(entry: Entry) -> str:
    text = str(entry.value) if type(entry.value) is int else entry.text()
    syntax(entry, text)
    return text


def identifier(entry: Entry) -> str:
    text = entry.text()
    if not text or not text.isprintable():
        raise entry.expected('one line of text, such as "table2/svm"')
    return text


def printed(entry: Entry) -> str:
    number = printed_number(str(entry.value)) if type(entry.value) in (int, str) else None
    if number is None:
        raise entry.expected('a decimal number as printed, such as "0.125" (an exact value is a formula)')
    return number


def choice(entry: Entry, known: Any, what: str) -> str:
    name = re.sub(r"[ -]", "_", entry.text().lower())
    if name not in known:
        raise entry.refusal(f"Unknown {what} {entry.value!r}.{suggestion(name, known)}")
    return name


def number(entry: Entry) -> int | str:
    """An int, or exact text such as "0.667", "2/3" and "inf"."""
    if type(entry.value) is int:
        return entry.value
    if isinstance(entry.value, str):
        text = entry.text().translate(SIGNS)
        if decimal := printed_number(text):
            return int(decimal) if decimal.lstrip("-").isdigit() else decimal
        if text.lower() not in ("nan", "any") and syntax(entry, text).kind not in ("list", "compare"):
            return text
    raise entry.expected('one number, such as 0.5 or "2/3" (a range belongs in `over`)')


def value(entry: Entry) -> Any:
    """A number, a vector, a matrix, or a mixture's components."""
    if isinstance(entry.value, list):
        return [setting(item) if isinstance(item.value, dict) else value(item) for item in entry.array()]
    return number(entry)


def spelled_key(name: str) -> str:
    """As `setting_key`, for the keys of a scope and of a component too."""
    others = (*_WHOLE_SCOPES, "weight", "label", "mean", "noise_variance")
    if name.lower() in others:
        return name.lower()
    return setting_key(
        name.capitalize() if name.lower() in ("sigma", "sigma_neg") and name.isupper() else name
    )


def setting(entry: Entry) -> Keys:
    return {key: value(item) for key, item in entry.table(spelled=spelled_key).items()}


def interval(entry: Entry) -> str:
    text = entry.value.strip().translate(SIGNS) if isinstance(entry.value, str) else ""
    if not _INTERVAL.fullmatch(text):
        raise entry.expected('an interval such as "(0, inf)" or "[1, 4]"')
    for end in text[1:-1].split(","):
        syntax(entry, end)
    return text


def _freedom(entry: Entry) -> Any:
    if isinstance(entry.value, list) and entry.value:
        return value(entry)
    text = entry.value.strip().lower() if isinstance(entry.value, str) else ""
    if text == "any":
        return text
    if not text.startswith(("(", "[")):
        raise entry.expected('an interval such as "(0, inf)", a list of values, or "any"')
    return interval(entry)


def abbreviation_name(head: str) -> str:
    """ "Theta(z)" defines Theta."""
    return parse(head).label


def abbreviations(entry: Entry) -> dict[str, str]:
    names: set[str] = set()
    entries = entry.table(spelled=str.strip)
    if len(entries) > MAX_DEFINITIONS:
        raise entry.refusal(f"There are {len(entries)} abbreviations; the limit is {MAX_DEFINITIONS}.")
    for head, item in entries.items():
        node = syntax(item, head)
        if node.kind not in ("name", "call") or any(child.kind != "name" for child in node.children):
            raise item.refusal(f'{head!r} cannot be defined. Write a name, or a function such as "Theta(z)".')
        if node.label in names:
            raise item.refusal(f"{node.label} is defined twice. Remove one of them.")
        names.add(node.label)
    return {head: expression(item) for head, item in entries.items()}


def acknowledgement(entry: Entry) -> Acknowledgement:
    keys = entry.table(("verdict", "note"))
    if "verdict" not in keys:
        raise entry.refusal('An acknowledgement names a verdict: { verdict = "refuted", note = "..." }.')
    if keys["verdict"].text().lower() == "conflict":
        raise entry.refusal("A conflict is a fault of margin-verify and cannot be acknowledged. Report it.")
    verdict = choice(keys["verdict"], ACKNOWLEDGEABLE, "verdict to acknowledge")
    return Acknowledgement(verdict, keys["note"].text() if "note" in keys else "")


def definition(entry: Entry) -> Definition:
    keys = entry.table(("expression", "parameters"))
    if not entry.name.isidentifier() or entry.name == "s":
        raise entry.refusal(f"{entry.name!r} cannot name a loss. Use one word, such as my_loss.")
    if "expression" not in keys:
        raise entry.refusal(f'The loss {entry.name} needs an expression, such as "Max(0, 1 - s)^3".')
    ranges = keys["parameters"].table(spelled=str) if "parameters" in keys else {}
    return Definition(expression(keys["expression"]), {name: interval(item) for name, item in ranges.items()})


def study(entry: Entry, named: Mapping[str, Keys]) -> Keys:
    if isinstance(entry.value, dict):
        return entry.plain()
    if (name := entry.text()) not in named:
        raise entry.refusal(f"There is no [study.{name}] in this file.{suggestion(name, named)}")
    return {**named[name], "name": name}


_READERS: dict[str, Callable[[Entry], Any]] = {
    "id": identifier,
    "title": Entry.text,
    "location": Entry.text,
    "quote": Entry.text,
    "loss": expression,
    "method": lambda entry: choice(entry, METHODS, "method"),
    "setting": setting,
    "over": lambda entry: {key: _freedom(item) for key, item in entry.table(spelled=spelled_key).items()},
    "limit": lambda entry: {key: str(number(item)) for key, item in entry.table(spelled=spelled_key).items()},
    "quantity": expression,
    "printed": printed,
    "formula": expression,
    "holds": expression,
    "tolerance": lambda entry: str(number(entry)),
    "define": abbreviations,
    "acknowledge": acknowledgement,
}
CLAIM_KEYS = (*_READERS, "study")


def claim_keys(entries: Mapping[str, Entry], studies: Mapping[str, Keys]) -> Keys:
    return {
        key: study(entry, studies) if key == "study" else _READERS[key](entry)
        for key, entry in entries.items()
    }
