"""`loss`: everything about a loss, cross-checked, and losses compared over a sweep."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from derivations.errors import Refusal
from verify.commands import OUR_FAULT, flags
from verify.commands.conclude import publish
from verify.commands.invocation import command_line
from verify.commands.progress import progress_bar
from verify.model.options import MAX_DIGITS, Options, route_names

if TYPE_CHECKING:
    from verify.commands.arguments import Family
    from verify.commands.loss.comparison import Comparison

DEFAULT_DELTA = "2"
# Fewer digits would save no time, and would test the routes' agreement less.
LEAST_WORKING_DIGITS = 15
# The simulation route takes about a second for each result; a sweep with more runs it only when asked to.
MAX_SIMULATED_UNASKED = 4

Losses = Annotated[
    list[str] | None, Argument(metavar="LOSS...", help="A name, such as dwd(q=1), or an expression in s.")
]
Compared = Annotated[
    str | None, Option("--quantity", metavar="Q", help="What a table compares: are, limit_error, V[1,1], …")
]
BestOf = Annotated[
    str | None,
    Option("--best", metavar="NAME=[LOW, HIGH]", help="Find the ridge or parameter of least error."),
]
Standardise = Annotated[
    bool, Option("--standardise", help="With --n: scale each predictor to unit variance before the ridge.")
]
Routes = Annotated[
    str | None,
    Option("--routes", metavar="NAMES", help="All three by default; a sweep leaves out simulation."),
]
Digits = Annotated[int | None, Option("--digits", help="Significant digits: 30, of which a table shows 6.")]
Latex = Annotated[bool, Option("--latex", help="Print the derived formulas as LaTeX.")]


def command(
    *,
    context: Context,
    losses: Losses = None,
    method: flags.Methods = None,
    setting: dict[str, str],
    population: flags.PopulationFile = None,
    defs: flags.Defs = None,
    param: flags.Parameters = None,
    quantity: Compared = None,
    best: BestOf = None,
    standardise: Standardise = False,
    routes: Routes = None,
    digits: Digits = None,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    format: flags.Format = "text",
    latex: Latex = False,
    json: flags.Json = False,
    plot: flags.Plot = None,
    out: flags.Out = None,
) -> None:
    """Everything about a loss, cross-checked. Several losses or a sweep give a table. Δ is 2 by default."""
    from derivations.problem import require_compatible
    from verify.commands import arguments
    from verify.commands.loss import output, plan, table
    from verify.commands.loss.best import BestSearch
    from verify.commands.loss.comparison import compare
    from verify.commands.loss.quantity import QuantityEntry
    from verify.language import sweeps
    from verify.report import escape
    from verify.report.tabulate import checked_format

    format = checked_format(format)
    if not (losses or method):
        raise Refusal(
            'Name a loss or a method, such as: loss hinge, loss "Max(0, 1 - s)^3" or loss --method lda.'
        )
    if digits is not None and not 1 <= digits <= MAX_DIGITS:
        raise Refusal(f"--digits must be from 1 to {MAX_DIGITS}, not {digits}.")
    search = None if best is None else BestSearch.parse(best)
    families = arguments.families(
        losses or (), method or (), defs, param or (), [search.name] if search else []
    )
    axes = arguments.setting_axes(setting, population)
    require_compatible(axes)
    if "n" in setting:
        sweeps.whole_numbers(setting["n"], "--n")
    if standardise and not axes.keys() & {"n", "target_excess"}:
        raise Refusal("--standardise bears on a prediction. Give --n or --target-excess.")
    if latex and not json:
        print(_formulas(families, "kappa" in axes))
        if not (axes or plot or out):
            return
    planned = plan.plan(families, _with_defaults(axes), search, standardise)
    entry = QuantityEntry.within(axes, quantity)
    if plot is not None:
        table.check_plot(planned, plot)
    is_small = not planned.swept or len(planned.rows) * len(planned.columns) <= MAX_SIMULATED_UNASKED
    names = route_names(routes or (flags.ALL_ROUTES if is_small else "symbolic,quadrature"))
    working_digits = max(digits or Options.digits, LEAST_WORKING_DIGITS)
    with progress_bar() as progress:
        options = Options(names, working_digits, seed, jobs, progress=progress)
        comparison = compare(planned, entry, options)
    _print(comparison, "json" if json else "latex" if latex else format, digits)
    if plot is not None:
        from verify.report.plot import draw

        draw(table.figure(comparison), plot)
    if out is not None:
        page = output.page_of(comparison, digits, command_line(context))
        publish(page, output.document(comparison, digits), out)
    for conflict in comparison.conflicts:
        print(escape.terminal(f"conflict: {conflict}"), file=sys.stderr)
    if comparison.conflicts:
        raise Exit(OUR_FAULT)


def _with_defaults(axes: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
    if "components" in axes:
        return axes
    is_canonical = "mu_pos" not in axes and "mu_neg" not in axes
    defaults = (
        {"delta": (DEFAULT_DELTA,), "prior": ("0.5",), "p": ("1",)} if is_canonical else {"prior": ("0.5",)}
    )
    return {key: value for key, value in defaults.items() if key != "p" or "kappa" not in axes} | axes


def _formulas(families: "list[Family]", with_kappa: bool) -> str:
    """A parameter with one value is bound; one that is swept, or has none, stays a symbol."""
    from derivations.loss import Loss
    from verify.commands.loss.output import latex

    losses = [
        rule.bind(**{name: values[0] for name, values in axes.items() if len(values) == 1})
        for rule, axes in families
        if isinstance(rule, Loss)
    ]
    if not losses:
        raise Refusal(
            "--latex prints a loss's formulas, and a method has none. For a table use --format latex."
        )
    return "\n\n".join(latex(loss, with_kappa) for loss in losses)


def _print(comparison: "Comparison", format: str, digits: int | None) -> None:
    from verify.commands.loss import output
    from verify.commands.loss.table import table
    from verify.report import escape
    from verify.report.document import json_text
    from verify.report.tabulate import tabulate

    if format == "json":
        print(json_text(output.document(comparison, digits)), end="")
    elif format == "text":
        print(output.text(comparison, digits))
    elif format == "latex":
        print(tabulate(table(comparison, digits or output.TABLE_DIGITS), format))
    else:
        shown = table(comparison, digits or Options.digits, for_programs=True)
        print(tabulate(shown, format))
        print(escape.terminal("\n".join([shown.title, *shown.notes])), file=sys.stderr)
