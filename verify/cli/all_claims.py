from dataclasses import replace
from pathlib import Path

from typer import Context

from verify.cli import flags
from verify.cli.conclude import conclude
from verify.cli.invocation import command_line
from verify.cli.progress import progress_bar
from verify.options import Options

DEFAULT_FOLDER = Path("reports")
TITLE = "Lee and Wang's study of relative efficiency, and Lee's slides on the linear SVM"


def command(
    context: Context,
    only: flags.Only = None,
    routes: flags.Routes = flags.ALL_ROUTES,
    digits: flags.Digits = 30,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    fitter: flags.Fitter = "engine",
    scheduler: flags.Scheduler = None,
    strict: flags.Strict = False,
    baseline: flags.Baseline = None,
    junit: flags.Junit = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
) -> None:
    """Check both bundled papers and write the report."""
    from verify.claims.bundled import bundled
    from verify.runner import check_files

    options = Options(flags.route_names(routes), digits, seed, jobs, fitter, scheduler)
    if out is None and not only and set(options.routes) == set(Options().routes):
        out = DEFAULT_FOLDER
    with progress_bar() as progress:
        options = replace(options, progress=progress)
        report = check_files(
            bundled(),
            only or (),
            strict,
            baseline,
            options,
            command_line(context),
            with_figures=out is not None,
        )
    conclude(replace(report, title=TITLE), as_json, out, junit)
