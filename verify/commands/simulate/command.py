"""`simulate`: one Monte Carlo study beside its theory."""

import sys
from typing import Annotated

from typer import Context, Exit, Option

from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.commands import INTERRUPTED, OUR_FAULT, flags
from verify.commands.progress import progress_bar

Losses = Annotated[
    list[str] | None, Option("--loss", metavar="LOSS", help="A name or an expression in s; may repeat.")
]
Sizes = Annotated[str, Option("--n", metavar="N", help="The sample size. A sweep gives nested samples.")]
ReplicateText = Annotated[str, Option("--replicates", metavar="R", help="The samples to draw of each size.")]


def command(
    *,
    context: Context,
    n: Sizes,
    loss: Losses = None,
    method: flags.Methods = None,
    replicates: ReplicateText = "1000",
    setting: dict[str, str],
    population: flags.PopulationFile = None,
    defs: flags.Defs = None,
    param: flags.Parameters = None,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    fitter: flags.Fitter = "engine",
    scheduler: flags.Scheduler = None,
    format: flags.Format = "text",
    json: flags.Json = False,
    plot: flags.Plot = None,
    out: flags.Out = None,
) -> None:
    """Run one Monte Carlo study beside its theory. After Ctrl-C, the same command resumes."""
    from derivations.problem import population_at
    from numerics.simulation.study import Conflict, simulate
    from verify.commands.arguments import families, setting_axes
    from verify.commands.invocation import command_line
    from verify.commands.simulate.output import Output
    from verify.language import sweeps
    from verify.report.plot import check_plot_path
    from verify.report.tabulate import checked_format

    format = checked_format(format)
    if plot is not None:
        check_plot_path(plot)
    if not (loss or method):
        raise Refusal("Name what to simulate, such as --loss hinge or --method lda.")
    if "delta" not in setting and population is None:
        raise Refusal("Give the setting: --delta 2, or --population FILE.")
    rules = [
        rule for family in families(loss or (), method or (), defs, param or ()) for rule in family.members()
    ]
    sizes, counts = sweeps.whole_numbers(n, "--n"), sweeps.whole_numbers(replicates, "--replicates")
    if len(counts) > 1:
        raise Refusal(f"--replicates takes one number, without commas; not {replicates[:80]!r}.")
    axes = setting_axes(setting, population)
    for key in sorted(axes.keys() & {"kappa", "target_excess"}):
        raise Refusal(
            f"A simulation has an --n and a --p. {SETTINGS[key].flag} belongs to the command `loss`."
        )
    penalties = {"ridge": axes.pop("ridge")} if "ridge" in axes else {}
    settings = sweeps.grid(axes | penalties | {"n": sizes})
    populations = [population_at(each) for each in sweeps.grid(axes)]
    try:
        with progress_bar() as progress:
            study = simulate(
                rules,
                populations,
                sizes,
                counts[0],
                ridge=penalties.get("ridge", 0),
                seed=seed,
                jobs=jobs,
                fitter=fitter,
                scheduler=scheduler,
                progress=lambda done, total: progress("Replicates", done, total),
            )
    except Conflict as conflict:
        study = conflict.study
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        raise Exit(INTERRUPTED) from None
    output = Output(study, settings, seed, fitter)
    output.print(format, json)
    output.write(plot, out, command_line(context))
    if study.conflict:
        print(f"conflict: {study.conflict}", file=sys.stderr)
        raise Exit(OUR_FAULT)
