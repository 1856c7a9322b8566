"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from verify.model.finding import ROUTES
from verify.model.options import route_names as route_names

ALL_ROUTES = ",".join(ROUTES)
_SWEEP = " A sweep is 1,2,3 or 1:4:0.5."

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

Delta = Annotated[str | None, Option("--delta", help="The distance Δ between the classes." + _SWEEP)]
Prior = Annotated[str | None, Option("--prior", help="π₊, the share of the positive class; 1/2 by default.")]
Dimension = Annotated[str | None, Option("--p", help="The dimension; 1 by default.")]
Noise = Annotated[str | None, Option("--noise", help="The rate at which training labels are flipped.")]
NoisePos = Annotated[str | None, Option("--noise-pos", help="That rate in the positive class.")]
NoiseNeg = Annotated[str | None, Option("--noise-neg", help="That rate in the negative class.")]
CovRatio = Annotated[
    str | None, Option("--cov-ratio", help="C: the negative class has C times the covariance.")
]
Ridge = Annotated[str | None, Option("--ridge", help="λ, in the penalty (λ/2)‖β‖².")]
PopulationFile = Annotated[
    Path | None,
    Option("--population", metavar="FILE", help="A TOML file of means, covariances or components."),
]
