"""The grammar of a figure, be it a file's `[[figure]]` or a study's."""

from typing import Annotated, Any, get_args

from pydantic import AfterValidator, Field, StrictBool, model_validator

from derivations.errors import Refusal
from verify.claims.values import (
    BY_SETTING_KEY,
    ONE_OR_MORE,
    Expression,
    Identifier,
    RuleKeys,
    Text,
    one_of,
)
from verify.model.figure import MAX_PANELS, Style

MAX_SERIES = 50
OF_SINGLE_SAMPLES = ("replicates", "box", "histogram")


class Curve(RuleKeys):
    label: Text = ""
    y: Expression = ""
    vertical: Expression = ""
    lower: Expression = ""
    upper: Expression = ""
    style: Annotated[str, one_of((*get_args(Style), *OF_SINGLE_SAMPLES, "normal"), "style")] = "line"
    variance: Expression = "1"

    @model_validator(mode="after")
    def _is_whole(self) -> "Curve":
        if bool(self.y) == bool(self.vertical):
            raise Refusal("Each series needs either y, for a curve, or vertical, for an upright line.")
        if self.style != "area" and bool(self.lower) != bool(self.upper):
            raise Refusal("A band needs both lower and upper.")
        return self


def _one_sweep(sweep: dict[str, list[Any]]) -> dict[str, list[Any]]:
    if len(sweep) != 1:
        raise Refusal('A sweep has one key, such as { delta = "1:4:0.25" }.')
    return sweep


class PanelPlan(RuleKeys):
    """The curves run along `sweep`, or else along the name in `x` that their study sweeps.

    Settings merge from the figure inwards, and the innermost rule wins.
    """

    title: Text = ""
    sweep: Annotated[
        dict[str, Annotated[list[Any], ONE_OR_MORE]], BY_SETTING_KEY, AfterValidator(_one_sweep)
    ] = Field(default_factory=dict)
    x: Expression = ""
    x_label: Text = ""
    y_label: Text = ""
    log_x: StrictBool = False
    log_y: StrictBool = False
    series: list[Curve] = Field(default_factory=list, min_length=1, max_length=MAX_SERIES)


class FigurePlan(PanelPlan):
    id: Identifier
    caption: Text = ""
    assumed: Annotated[list[Text], ONE_OR_MORE] = Field(default_factory=list)
    panels: list[PanelPlan] = Field(
        default_factory=lambda: [PanelPlan()], min_length=1, max_length=MAX_PANELS
    )

    @model_validator(mode="after")
    def _has_series(self) -> "FigurePlan":
        if not (self.series or all(panel.series for panel in self.panels)):
            raise Refusal('It needs series, such as series = [{ label = "SVM", y = "are(hinge)" }].')
        return self

    @property
    def curves(self) -> list[Curve]:
        return [curve for panel in (self, *self.panels) for curve in panel.series]
