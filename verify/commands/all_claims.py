from pathlib import Path

from typer import Context

from verify.commands.conclude import Judging
from verify.commands.invocation import command_line
from verify.model.finding import ROUTES

DEFAULT_FOLDER = Path("reports")
TITLE = "Lee and Wang's study of relative efficiency, and Lee's slides on the linear SVM"


def command(*, context: Context, judging: Judging) -> None:
    """Check both bundled papers and write the report."""
    from verify.claims.bundled import bundled
    from verify.commands.destinations import reserve
    from verify.report.ownership import REPORT_FILES

    if judging.out is None and not judging.only and set(judging.options.routes) == set(ROUTES):
        judging = judging._replace(out=DEFAULT_FOLDER)
        reserve(filter(None, [judging.baseline]), REPORT_FILES, judging.out, judging.junit, None)
    judging.run(bundled(), command_line(context), TITLE)
