from dataclasses import replace
from pathlib import Path

from typer import Context

from verify.commands import flags
from verify.commands.conclude import conclude
from verify.commands.invocation import command_line
from verify.commands.progress import progress_bar
from verify.model.options import Options

DEFAULT_FOLDER = Path("reports")
TITLE = "Lee and Wang's study of relative efficiency, and Lee's slides on the linear SVM"


def command(
    *,
    context: Context,
    only: flags.Only = None,
    options: Options,
    strict: flags.Strict = False,
    baseline: flags.Baseline = None,
    junit: flags.Junit = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
) -> None:
    """Check both bundled papers and write the report."""
    from verify.claims.bundled import bundled
    from verify.commands.destinations import reserve
    from verify.report.ownership import REPORT_FILES
    from verify.run import check_files

    if out is None and not only and set(options.routes) == set(Options().routes):
        out = DEFAULT_FOLDER
        reserve([baseline] if baseline else [], REPORT_FILES, out, junit, None)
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
