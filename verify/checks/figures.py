"""A claims file's `[[figure]]` tables as figures: expressions of the formula language along a sweep.

A panel takes from its figure, and a series from its panel, each key that it does not give itself.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from flint import arb

from derivations.catalogue import Definition
from derivations.scalar import exact
from verify.claims import fields
from verify.claims.entry import Entry, located
from verify.language.outcomes import NoValue
from verify.language.question import Question
from verify.language.scope import exact_setting
from verify.language.sweeps import sweep
from verify.language.values import sharp_value
from verify.model.claim import Claim
from verify.model.figure import Figure, Panel, Series, Style
from verify.model.options import Options

# More points than a panel has pixels across, and more curves than a reader can tell apart.
MAX_POINTS, MAX_PANELS, MAX_SERIES = 500, 12, 20
# Far more than the eye can see.
DIGITS = 6

_RULE_KEYS = "loss", "method"
_SERIES_KEYS = "label", "y", "vertical", "lower", "upper", "style", "setting", *_RULE_KEYS
_PANEL_KEYS = "title", "sweep", "x_label", "y_label", "log_x", "log_y", "series", "setting", *_RULE_KEYS
_FIGURE_KEYS = "id", "caption", "assumed", "panels", *_PANEL_KEYS
_STYLES = "line", "theory", "faint", "area", "bars", "reference"

Keys = Mapping[str, Entry]


@dataclass(frozen=True)
class _Scope:
    """What expressions are evaluated in. `claim` carries the rule, the setting and the file's definitions."""

    claim: Claim
    route: str

    def within(self, keys: Keys) -> "_Scope":
        given = fields.claim_keys({key: keys[key] for key in ("setting", *_RULE_KEYS) if key in keys}, {})
        setting = {**self.claim.setting, **given.pop("setting", {})}
        rule: dict[str, Any] = dict.fromkeys(_RULE_KEYS) | given if given else {}
        return replace(self, claim=replace(self.claim, setting=setting, **rule))

    def values(self, expression: Entry, points: Sequence[Mapping[str, Any]]) -> list[float]:
        """NaN where it has no value, which leaves a gap in the curve."""
        question = Question.of(replace(self.claim, quantity=fields.expression(expression)))
        assert question.quantity is not None
        fixed, numbers, reason = exact_setting(self.claim.setting), [], ""
        for point in points:
            try:
                value, _ = sharp_value(question, question.quantity, {**fixed, **point}, self.route, DIGITS)
            except NoValue as absent:
                value, reason = arb("nan"), str(absent)
            if not isinstance(value, arb):
                raise expression.expected("one number, such as V[1, 1]")
            numbers.append(float(value))
        if all(map(math.isnan, numbers)):
            raise expression.refusal(f"{expression.value} has no value anywhere on the sweep. {reason}")
        return numbers


def draw_declared(
    raw_tables: Sequence[Mapping[str, Any]],
    definitions: Mapping[str, Definition],
    options: Options,
    define: Mapping[str, str] | None = None,
) -> list[Figure]:
    route = (*options.precise_routes, "symbolic")[0]
    scope = _Scope(Claim("figure", define=define or {}, definitions=definitions), route)
    figures = []
    for number, table in enumerate(raw_tables, start=1):
        entry = Entry(dict(table), f"The figure {table.get('id', number)!r}")
        with located(entry.source):
            figures.append(_figure(entry, scope))
        options.progress("Figures", number, len(raw_tables))
    return figures


def _figure(entry: Entry, scope: _Scope) -> Figure:
    keys = entry.table(_FIGURE_KEYS)
    name = fields.identifier(_required(entry, keys, "id", '"my-paper/figure1"'))
    scope = scope.within(keys)
    shared = {key: keys[key] for key in keys if key not in ("title", "setting", *_RULE_KEYS)}
    panels = (
        [each.table(_PANEL_KEYS) for each in _some(keys["panels"], MAX_PANELS)] if "panels" in keys else [{}]
    )
    return Figure(
        name,
        _text(keys, "title") or name,
        _text(keys, "caption"),
        tuple(_panel(entry, shared | own, scope.within(own)) for own in panels),
        tuple(each.text() for each in keys["assumed"].array()) if "assumed" in keys else (),
    )


def _panel(figure: Entry, keys: Keys, scope: _Scope) -> Panel:
    name, values = _sweep(_required(figure, keys, "sweep", '{ delta = "1:4:0.25" }'))
    listed = _required(figure, keys, "series", '[{ label = "SVM", y = "are(hinge)" }]')
    series = [each.table(_SERIES_KEYS) for each in _some(listed, MAX_SERIES)]
    if any(("y" in each) == ("vertical" in each) for each in series):
        raise figure.refusal("Each series needs either y, for a curve, or vertical, for an upright line.")
    curves = [_curve(each, scope.within(each), name, values) for each in series if "y" in each]
    heights = [y for curve in curves for y in curve.y if math.isfinite(y)]
    span = [min(heights, default=0.0), max(heights, default=1.0)]
    uprights = [
        Series(
            _text(each, "label"), scope.within(each).values(each["vertical"], [{}]) * 2, span, _style(each)
        )
        for each in series
        if "vertical" in each
    ]
    labels = _text(keys, "title"), _text(keys, "x_label") or name, _text(keys, "y_label")
    return Panel(*labels, (*curves, *uprights), _flag(keys, "log_x"), _flag(keys, "log_y"))


def _curve(keys: Keys, scope: _Scope, name: str, values: Sequence[Any]) -> Series:
    points = [{name: value} for value in values]
    y, lower, upper = (
        scope.values(keys[key], points) if key in keys else None for key in ("y", "lower", "upper")
    )
    assert y is not None
    if _style(keys) != "area" and (lower is None) != (upper is None):
        raise keys["y"].refusal("A band needs both lower and upper.")
    return Series(_text(keys, "label"), list(map(float, values)), y, _style(keys), lower, upper)


def _sweep(entry: Entry) -> tuple[str, list[Any]]:
    swept = entry.table(spelled=fields.spelled_key)
    if len(swept) != 1:
        raise entry.refusal('A sweep has one key, such as { delta = "1:4:0.25" }.')
    ((name, given),) = swept.items()
    text = ",".join(map(str, given.value)) if isinstance(given.value, list) else str(given.value)
    values = [exact(value) for value in sweep(text, "sweep")]
    if len(values) > MAX_POINTS or not all(value.is_finite for value in values):
        raise entry.refusal(f"A figure's sweep has at most {MAX_POINTS} values, all finite.")
    return name, values


def _required(figure: Entry, keys: Keys, key: str, example: str) -> Entry:
    if key not in keys:
        raise figure.refusal(f"It needs {key}, such as {key} = {example}.")
    return keys[key]


def _some(entry: Entry, most: int) -> list[Entry]:
    if not 1 <= len(entries := entry.array()) <= most:
        raise entry.refusal(f"{entry.name} must have from 1 to {most} entries, not {len(entries)}.")
    return entries


def _text(keys: Keys, key: str) -> str:
    return keys[key].text() if key in keys else ""


def _flag(keys: Keys, key: str) -> bool:
    if key in keys and not isinstance(keys[key].value, bool):
        raise keys[key].expected("true or false")
    return key in keys and keys[key].value


def _style(keys: Keys) -> Style:
    return cast(Style, fields.choice(keys["style"], _STYLES, "style") if "style" in keys else "line")
