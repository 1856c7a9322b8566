"""The options that several commands share."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from derivations.settings import SETTINGS
from verify.commands.conclude import Judging
from verify.model.finding import ROUTES
from verify.model.options import Options

ALL_ROUTES = ",".join(ROUTES)

Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Write the report to this folder.")]
Only = Annotated[list[str] | None, Option("--only", metavar="PATTERN", help="A glob on ids; may repeat.")]
Routes = Annotated[str, Option("--routes", metavar="NAMES", help="The routes to run, separated by commas.")]
Digits = Annotated[int, Option("--digits", help="Significant digits of the deterministic routes.")]
Seed = Annotated[int, Option("--seed", help="Seeds every simulation.")]
Jobs = Annotated[int, Option("--jobs", help="Processes to use; -1 is every core.")]
Fitter = Annotated[str, Option("--fitter", metavar="engine|cvxpy", help="What fits a study's samples.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run studies on a Dask cluster.")
]
Strict = Annotated[bool, Option("--strict", help="Ignore acknowledgements.")]
Baseline = Annotated[
    Path | None, Option("--baseline", metavar="FILE", help="Fail on a change from this earlier report.json.")
]
Junit = Annotated[
    Path | None, Option("--junit", metavar="FILE", help="Also write the verdicts as JUnit XML.")
]
Defs = Annotated[Path | None, Option("--defs", metavar="FILE", help="A TOML file of [loss.name] tables.")]
Format = Annotated[str, Option("--format", metavar="text|csv|latex", help="How to print the table.")]
Plot = Annotated[Path | None, Option("--plot", metavar="FILE", help="Draw the results as PDF, SVG or PNG.")]

Parameters = Annotated[
    list[str] | None, Option("--param", metavar="NAME=VALUES", help="Values of a loss's free parameter.")
]
Methods = Annotated[
    list[str] | None,
    Option("--method", metavar="NAME", help="A rule that is no loss: lda, wlda(weight=1/4), …; may repeat."),
]
LossText = Annotated[str | None, Option("--loss", help="A named loss, or an expression in s.")]
MethodText = Annotated[str | None, Option("--method", help="A rule that is no loss, such as lda.")]
PopulationFile = Annotated[
    Path | None,
    Option("--population", metavar="FILE", help="A TOML file of means, covariances or components."),
]


def _setting_flag(key: str) -> tuple[Any, None]:
    setting = SETTINGS[key]
    default = (
        f"; by default {'--' * (setting.default in SETTINGS)}{setting.default}" if setting.default else ""
    )
    text = re.sub("^[a-z]", lambda first: first[0].upper(), f"{setting.meaning}{default}.")
    return Annotated[
        str | None, Option(setting.flag, metavar="|".join(setting.choices) or "VALUES", help=text)
    ], None


_OPTIONS: dict[str, tuple[Any, Any]] = {
    "routes": (Routes, ALL_ROUTES),
    "digits": (Digits, Options.digits),
    "seed": (Seed, Options.seed),
    "jobs": (Jobs, Options.jobs),
    "fitter": (Fitter, Options.fitter),
    "scheduler": (Scheduler, Options.scheduler),
}
# For each parameter that stands for several flags: their types and defaults, and what their values make.
_GROUPS: dict[str, tuple[dict[str, tuple[Any, Any]], Callable[..., Any]]] = {
    "setting": (
        {key: _setting_flag(key) for key, setting in SETTINGS.items() if setting.range or setting.choices},
        lambda **given: {key: text for key, text in given.items() if text is not None},
    ),
    "options": (_OPTIONS, Options),
    "judging": (
        {"only": (Only, None), **_OPTIONS, "strict": (Strict, False), "baseline": (Baseline, None)}
        | {"junit": (Junit, None), "out": (Out, None), "as_json": (Json, False)},
        lambda **given: Judging(Options(**{key: given.pop(key) for key in _OPTIONS}), **given),
    ),
}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A command's parameter `setting` becomes a flag for each setting, and so for the other groups."""
    own = inspect.signature(command).parameters

    @wraps(command)
    def gathered(**given: Any) -> None:
        for name in own.keys() & _GROUPS.keys():
            flags, make = _GROUPS[name]
            given[name] = make(**{key: given.pop(key) for key in flags if key not in own})
        command(**given)

    parameters = []
    for name, parameter in own.items():
        group = _GROUPS[name][0] if name in _GROUPS else {name: (parameter.annotation, parameter.default)}
        parameters += [
            inspect.Parameter(key, parameter.KEYWORD_ONLY, annotation=kind, default=default)
            for key, (kind, default) in group.items()
            if key == name or key not in own
        ]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
