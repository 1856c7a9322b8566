"""A claim's `study`: the protocol of a simulation."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from derivations.errors import Refusal
from verify.claims.document import Document
from verify.claims.figure_schema import FigurePlan
from verify.claims.values import (
    BY_SETTING_KEY,
    ONE_OR_MORE,
    Expression,
    MethodText,
    Number,
    Text,
    TomlTable,
    Values,
    number,
)

MAX_POINTS = 500
# With fewer, a standard error is itself too uncertain to test against.
MIN_REPLICATES = 50
MAX_REPLICATES = 10**7

ReplicateCount = Annotated[int, Field(ge=MIN_REPLICATES, le=MAX_REPLICATES)]


class PathGrid(TomlTable):
    """Penalties are spaced evenly on a logarithmic scale, and weights on a linear one."""

    first: float = Field(ge=0)
    last: float = Field(ge=0)
    points: int = Field(ge=2, le=MAX_POINTS)


def _path(value: Any) -> Any:
    if isinstance(value, dict):
        return PathGrid.model_validate(value)
    if isinstance(value, list) and not 1 <= len(value) <= MAX_POINTS:
        raise Refusal(f"A path has from 1 to {MAX_POINTS} values.")
    return list(map(number, value)) if isinstance(value, list) else number(value)


class StudyRule(TomlTable):
    """With several penalties or weights, each sample takes the one of least error unless one is chosen."""

    loss: Expression = ""
    method: MethodText = ""
    ridge: Annotated[Any, PlainValidator(_path)] = None
    weight: Annotated[Any, PlainValidator(_path)] = None
    standardise: bool = False


class Protocol(TomlTable):
    """`stated` is what the source says it did, and `assumed` what it leaves out and we had to choose."""

    name: Text = ""
    n: Annotated[list[Annotated[int, Field(ge=1)]], ONE_OR_MORE] = Field([], max_length=MAX_POINTS)
    setting: Values = Field({})
    sweep: Annotated[
        dict[str, Annotated[list[Number], Field(min_length=1, max_length=MAX_POINTS)]], BY_SETTING_KEY
    ] = Field({})
    rules: dict[str, StudyRule] = Field({})
    replicates: ReplicateCount = 1000
    max_replicates: ReplicateCount | None = None
    printed_replicates: Annotated[int, Field(ge=2, le=MAX_REPLICATES)] | None = None
    stated: Annotated[list[Text], ONE_OR_MORE] = Field([])
    assumed: Annotated[list[Text], ONE_OR_MORE] = Field([])
    figure: list[FigurePlan] = Field([])

    @property
    def axes(self) -> dict[str, list[Any]]:
        return self.sweep | ({"n": list(self.n)} if self.n else {})


def read_protocol(table: Mapping[str, Any], source: str = "") -> Protocol:
    return Document(f"{source}, in its study", dict(table)).read_as(Protocol)
