"""The kinds of value in a claims file, as types for pydantic. Numbers stay exact, as ints or as text."""

import re
from collections.abc import Callable, Collection
from functools import cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from derivations.errors import Refusal, UnknownName, suggestion
from derivations.method import METHODS, method_name
from derivations.settings import setting_key
from derivations.syntax import parse
from verify.claims.printed import SIGNS, printed_number, whole_or_text

Keys = dict[str, Any]
"""Some of a claim's keys, each already checked."""

# Of abbreviations, and of losses: each claim carries them all.
MAX_DEFINITIONS = 500
_INTERVAL = re.compile(r"[(\[][^,]+,[^,]+[)\]]")
_OTHER_KEYS = ("means", "beta", "weight", "label", "mean", "noise_variance")


class Expected(Refusal):
    """A value of the wrong kind. The message is the right kind, and goes after "must be"."""


class BadKey(Refusal):
    """A mistake in one key of a table, which is where the message will point."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.path = (key,)


def respelled(table: Any, spelled: Callable[[str], str], known: Collection[str] | None = None) -> Any:
    if not isinstance(table, dict):
        return table
    written: dict[str, str] = {}
    for name in table:
        if known is not None and spelled(name) not in known:
            raise BadKey(name, f"Unknown key {name!r}.{suggestion(name, known)}")
        if (first := written.setdefault(spelled(name), name)) != name:
            raise BadKey(name, f"{name!r} repeats {first!r}. Remove one of them.")
    return {key: table[name] for key, name in written.items()}


class TomlTable(BaseModel):
    """Its keys may be in any letter case, and an unknown one is refused with the nearest."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, table: Any) -> Any:
        return respelled(table, str.lower, cls.model_fields)

    def given(self) -> Keys:
        """The keys that the file has."""
        return {name: value for name, value in self if name in self.model_fields_set}


def spelled_key(name: str) -> str:
    """As `setting_key`, for the keys of a scope and of a component too."""
    if name.lower() in _OTHER_KEYS:
        return name.lower()
    return setting_key(name.capitalize() if name in ("SIGMA", "SIGMA_NEG") else name)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise Expected("text in quotes")
    return value.strip()


def expression(value: Any) -> str:
    if value == "":
        raise Expected("filled in")
    parse(written := str(value) if type(value) is int else text(value))
    return written


def _identifier(value: Any) -> str:
    if not (name := text(value)) or not name.isprintable():
        raise Expected('one line of text, such as "table2/svm"')
    return name


def _printed(value: Any) -> str:
    if type(value) not in (int, str) or (number := printed_number(str(value))) is None:
        raise Expected('a decimal number as printed, such as "0.125" (an exact value is a formula)')
    return number


def _method(value: Any) -> str:
    if not (name := method_name(text(value))):
        raise UnknownName(f"Unknown method {value!r}.", value, METHODS)
    return expression(name + "".join(value.partition("(")[1:]))


def one_of(known: Collection[str], what: str) -> PlainValidator:
    def chosen(value: Any) -> str:
        if (name := re.sub(r"[ -]", "_", text(value).lower())) not in known:
            raise UnknownName(f"Unknown {what} {value!r}.", name, known)
        return name

    return PlainValidator(chosen)


def number(value: Any) -> int | str:
    """An int, or exact text such as "0.667", "2/3" and "inf"."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        written = value.strip().translate(SIGNS)
        if decimal := printed_number(written):
            return whole_or_text(decimal)
        if written.lower() not in ("nan", "any") and parse(written).kind not in ("list", "compare"):
            return written
    raise Expected('one number, such as 0.5 or "2/3" (a range belongs in `over`)')


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _value(value: Any) -> Any:
    """A number, a vector, a matrix, or a mixture's components."""
    if not isinstance(value, list):
        return number(value)
    return [
        _adapter(Values).validate_python(item) if isinstance(item, dict) else _value(item) for item in value
    ]


def _interval(value: Any) -> str:
    written = value.strip().translate(SIGNS) if isinstance(value, str) else ""
    if not _INTERVAL.fullmatch(written):
        raise Expected('an interval such as "(0, inf)" or "[1, 4]"')
    for end in written[1:-1].split(","):
        parse(end)
    return written


def _freedom(value: Any) -> Any:
    if isinstance(value, list) and value:
        return _value(value)
    written = value.strip().lower() if isinstance(value, str) else ""
    if written != "any" and not written.startswith(("(", "[")):
        raise Expected('an interval such as "(0, inf)", a list of values, or "any"')
    return written if written == "any" else _interval(value)


def with_heads_checked(define: dict[str, Any]) -> dict[str, Any]:
    names: set[str] = set()
    for head in at_most(define, "abbreviations"):
        try:
            node = parse(head)
        except Refusal as refusal:
            raise BadKey(head, str(refusal)) from None
        if node.kind not in ("name", "call") or any(child.kind != "name" for child in node.children):
            raise BadKey(head, f'{head!r} cannot be defined. Write a name, or a function such as "Theta(z)".')
        if node.label in names:
            raise BadKey(head, f"{node.label} is defined twice. Remove one of them.")
        names.add(node.label)
    return {head.strip(): body for head, body in define.items()}


def at_most(table: dict[str, Any], what: str) -> dict[str, Any]:
    if len(table) > MAX_DEFINITIONS:
        raise Refusal(f"There are {len(table)} {what}; the limit is {MAX_DEFINITIONS}.")
    return table


def as_it_stands(value: Any) -> Any:
    """A value that is checked later, provided that JSON can hold it."""
    if isinstance(value, dict):
        return {key: as_it_stands(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_it_stands, value))
    return value if isinstance(value, int) else text(value)


BY_SETTING_KEY = BeforeValidator(lambda table: respelled(table, spelled_key))
ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

Text = Annotated[str, PlainValidator(text)]
Identifier = Annotated[str, PlainValidator(_identifier)]
Expression = Annotated[str, PlainValidator(expression)]
MethodText = Annotated[str, PlainValidator(_method)]
PrintedText = Annotated[str, PlainValidator(_printed)]
Number = Annotated[Any, PlainValidator(number)]
NumberText = Annotated[str, PlainValidator(lambda value: str(number(value)))]
IntervalText = Annotated[str, PlainValidator(_interval)]
Values = Annotated[dict[str, Annotated[Any, PlainValidator(_value)]], BY_SETTING_KEY]
Freedoms = Annotated[dict[str, Annotated[Any, PlainValidator(_freedom)]], BY_SETTING_KEY]
Abbreviations = Annotated[dict[str, Expression], AfterValidator(with_heads_checked)]


class RuleKeys(TomlTable):
    """A rule at a setting, as a claim and each part of a figure give it."""

    loss: Expression = ""
    method: MethodText = ""
    setting: Values = Field(default_factory=dict)
