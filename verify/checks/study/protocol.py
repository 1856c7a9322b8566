"""A claim's `study` table, validated."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from derivations.errors import Refusal, suggestion
from derivations.settings import setting_key

MAX_POINTS = 500
# With fewer, a standard error is itself too uncertain to test against.
MIN_REPLICATES = 50
MAX_REPLICATES = 10**7


def spelled(setting: Mapping[str, Any]) -> dict[str, Any]:
    return {setting_key(key): value for key, value in setting.items()}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Number = int | str
Setting = Annotated[dict[str, Any], AfterValidator(spelled)]
Values = Annotated[list[Number], Field(min_length=1, max_length=MAX_POINTS)]
Sentences = Annotated[list[str], BeforeValidator(_listed)]
Replicates = Annotated[int, Field(ge=MIN_REPLICATES, le=MAX_REPLICATES)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PathGrid(_Table):
    """Penalties are spaced evenly on a logarithmic scale, and weights on a linear one."""

    first: float = Field(ge=0)
    last: float = Field(ge=0)
    points: int = Field(ge=2, le=MAX_POINTS)


class Rule(_Table):
    """With several penalties or weights, each sample takes the one of least error unless one is chosen."""

    loss: str | None = None
    method: str | None = None
    ridge: PathGrid | Values | Number | None = None
    weight: PathGrid | Values | Number | None = None
    standardise: bool = False


class Curve(_Table):
    label: str
    y: str
    style: Literal["line", "theory", "reference", "replicates", "box", "histogram", "normal"] = "line"
    variance: str = "1"
    setting: Setting = {}


class PanelPlan(_Table):
    title: str = ""
    x_label: str = ""
    setting: Setting = {}


class FigurePlan(_Table):
    id: str
    title: str
    caption: str = ""
    x: str = "n"
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    log_y: bool = False
    panels: list[PanelPlan] = Field([PanelPlan()], min_length=1, max_length=12)
    series: list[Curve] = Field(min_length=1, max_length=50)


class Protocol(_Table):
    """`stated` is what the source says it did, and `assumed` what it leaves out and we had to choose."""

    name: str = ""
    n: Annotated[
        list[Annotated[int, Field(ge=1)]], BeforeValidator(_listed), Field(max_length=MAX_POINTS)
    ] = []
    setting: Setting = {}
    sweep: Annotated[dict[str, Values], AfterValidator(spelled)] = {}
    rules: dict[str, Rule] = {}
    replicates: Replicates = 1000
    max_replicates: Replicates | None = None
    printed_replicates: Annotated[int, Field(ge=2, le=MAX_REPLICATES)] | None = None
    stated: Sentences = []
    assumed: Sentences = []
    figure: list[FigurePlan] = []

    @property
    def axes(self) -> dict[str, list[Any]]:
        return self.sweep | ({"n": list(self.n)} if self.n else {})


def read_protocol(table: Mapping[str, Any]) -> Protocol:
    try:
        return Protocol.model_validate(dict(table))
    except ValidationError as error:
        problems = error.errors()
        problem = next((each for each in problems if each["type"] == "extra_forbidden"), problems[0])
        place = ".".join(str(part) for part in problem["loc"] if part != "Grid")
        if problem["type"] == "extra_forbidden":
            known = [key for model in _Table.__subclasses__() for key in model.model_fields]
            hint = suggestion(str(problem["loc"][-1]), known)
            raise Refusal(f"The study has an unknown key {place!r}.{hint}") from None
        raise Refusal(f"In the study's {place}: {problem['msg']}.") from None
