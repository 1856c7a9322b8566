"""The keys of a claims file."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationInfo,
    field_validator,
)

from derivations.errors import Refusal, UnknownName
from verify.claims.figure_schema import FigurePlan
from verify.claims.values import (
    BY_SETTING_KEY,
    Abbreviations,
    BadKey,
    Expected,
    Expression,
    Freedoms,
    Identifier,
    IntervalText,
    Keys,
    NumberText,
    PrintedText,
    RuleKeys,
    Text,
    TomlTable,
    as_it_stands,
    at_most,
    expression,
    one_of,
    text,
    with_heads_checked,
)
from verify.model.claim import Acknowledgement, Leniency

ACKNOWLEDGEABLE = ("last_digit", "refuted", "undecided")


class _Acknowledged(TomlTable):
    verdict: Annotated[str, one_of(ACKNOWLEDGEABLE, "verdict to acknowledge")]
    note: Text = ""


def _acknowledgement(value: Any) -> Acknowledgement:
    if not isinstance(value, dict):
        raise Expected('{ verdict = "refuted", note = "..." }, which a table gives under the id of a cell')
    if any(str(each).lower() == "conflict" for key, each in value.items() if key.lower() == "verdict"):
        raise Refusal("A conflict is a fault of margin-verify and cannot be acknowledged. Report it.")
    return Acknowledgement(**dict(_Acknowledged.model_validate(value)))


def _study(value: Any, info: ValidationInfo) -> dict[str, Any]:
    """A protocol is checked once it is whole, since a table's headings may each give a part."""
    if isinstance(value, dict):
        return as_it_stands(value)
    named = (info.context or {}).get("studies", {})
    if (name := text(value)) not in named:
        raise UnknownName(f"There is no [study.{name}] in this file.", name, named)
    return {**named[name], "name": name}


class CellKeys(RuleKeys):
    """What a table, a heading or a flag may say of a printed value."""

    id: Identifier = ""
    title: Text = ""
    location: Text = ""
    quote: Text = ""
    over: Freedoms = Field({})
    limit: Annotated[dict[str, NumberText], BY_SETTING_KEY] = Field({})
    quantity: Expression = ""
    tolerance: NumberText = ""
    define: Abbreviations = Field({})
    study: Annotated[Any, PlainValidator(_study)] = None
    acknowledge: Annotated[Any, PlainValidator(_acknowledgement)] = None


class _LenientKeys(TomlTable):
    note: Text
    strict: dict[str, Any]


def _leniency(value: Any, info: ValidationInfo) -> Leniency:
    keys = _LenientKeys.model_validate(value)
    strict = ClaimKeys.model_validate(keys.strict, context=info.context).given()
    if in_latex := sorted(strict.keys() & {*_InLatex.model_fields, "sentence", "notation"}):
        raise Refusal(f"A strict reading is written in the plain syntax, and cannot have `{in_latex[0]}`.")
    return Leniency(keys.note, strict)


class _EquationKeys(TomlTable):
    file: Text
    label: Text = ""
    left: Text = ""
    after: Text = ""


class _SentenceKeys(TomlTable):
    file: Text
    after: Text


def _equation(value: Any) -> Keys:
    if len(keys := _EquationKeys.model_validate(value).given()) == 1:
        raise Expected("a file with a `label`, a `left` side or the words that it comes `after`")
    return keys


def _sentence(value: Any) -> Keys:
    return _SentenceKeys.model_validate(value).given()


def _meaning(value: Any) -> str:
    """A draft leaves it empty."""
    return value if value == "" else expression(value)


Symbols = Annotated[
    dict[str, Annotated[str, PlainValidator(_meaning)]],
    AfterValidator(lambda table: at_most(table, "symbols")),
]


class _InLatex(TomlTable):
    """A formula in LaTeX: typed here, or followed in a manuscript."""

    latex: StrictStr = ""
    equation: Annotated[Any, PlainValidator(_equation)] = None
    member: StrictInt = 0


class ClaimKeys(CellKeys, _InLatex):
    lenient: Annotated[Any, PlainValidator(_leniency)] = None
    definition: StrictBool = False
    assume_slope: StrictBool = False
    printed: PrintedText = ""
    formula: Expression = ""
    holds: Expression = ""
    sentence: Annotated[Any, PlainValidator(_sentence)] = None
    notation: Symbols = Field({})


def _heading(value: Any, info: ValidationInfo) -> Any:
    return (
        value.strip()
        if isinstance(value, str)
        else CellKeys.model_validate(value, context=info.context).given()
    )


_Headings = dict[str, Annotated[Any, PlainValidator(_heading)]]


class TableKeys(CellKeys):
    id: Identifier
    text: StrictStr = ""
    file: Text = ""
    which: Annotated[str, PlainValidator(str)] = ""
    headings: _Headings = Field({})
    pair: list[CellKeys] = Field([])
    acknowledge: dict[str, Annotated[Any, PlainValidator(_acknowledgement)]] = Field({})

    @field_validator("pair")
    @classmethod
    def _is_two(cls, pair: list[CellKeys]) -> list[CellKeys]:
        if len(pair) != 2 or not all(part.id for part in pair):
            raise Expected('two tables with an id each, such as [{ id = "mean", ... }, { id = "sd", ... }]')
        return pair


class _LossKeys(_InLatex):
    expression: Expression = ""
    parameters: dict[str, IntervalText] = Field({})


def _losses(losses: dict[str, _LossKeys]) -> dict[str, Keys]:
    for name, keys in at_most(losses, "losses").items():
        if not name.isidentifier() or name == "s":
            raise BadKey(name, f"{name!r} cannot name a loss. Use one word, such as my_loss.")
        if len(keys.model_fields_set & {"expression", "latex", "equation"}) != 1:
            raise BadKey(
                name,
                f'The loss {name} needs an expression, such as "Max(0, 1 - s)^3", '
                "or else `latex` or `equation`.",
            )
    return {name: keys.given() for name, keys in losses.items()}


def _abbreviation(value: Any) -> str | Keys:
    if not isinstance(value, dict):
        return expression(value)
    if len((keys := _InLatex.model_validate(value).given()).keys() - {"member"}) != 1:
        raise Expected("an expression, or a table with one of `latex` and `equation`")
    return keys


_Abbreviations = Annotated[
    dict[str, Annotated[Any, PlainValidator(_abbreviation)]], AfterValidator(with_heads_checked)
]


def _studies(studies: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """They are kept in the context, where the claims that name them look."""
    assert info.context is not None
    return info.context.setdefault("studies", as_it_stands(studies))


class FileKeys(TomlTable):
    format_version: Any = 1
    title: Text = ""
    notation: Symbols = Field({})
    loss: Annotated[dict[str, _LossKeys], AfterValidator(_losses)] = Field({})
    define: _Abbreviations = Field({})
    study: Annotated[dict[str, dict[str, Any]], AfterValidator(_studies)] = Field({})
    headings: _Headings = Field({})
    claim: list[ClaimKeys] = Field([])
    table: list[TableKeys] = Field([])
    figure: list[FigurePlan] = Field([])
