"""`check`: your own claims files, or bare tables."""

import re
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from derivations.errors import Refusal
from verify.commands import flags
from verify.commands.conclude import Judging
from verify.commands.invocation import command_line

if TYPE_CHECKING:
    from verify.claims.reader import ClaimsFile

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...", help="Claims files (.toml), or tables: CSV, TSV, xlsx, Markdown, LaTeX or text."
    ),
]
CellQuantity = Annotated[str | None, Option("--quantity", help="What a table's cells hold, such as are.")]
HeadingMaps = Annotated[
    list[str] | None,
    Option(
        "--heading", metavar="HEADING=MEANING", help="Such as 'Ours=dwd(q=1)' or 'Notes=ignore'; may repeat."
    ),
]
Which = Annotated[
    str | None, Option("--table", help="Which table of a file: its label, sheet, number or caption.")
]


def command(
    *,
    context: Context,
    files: Files,
    quantity: CellQuantity = None,
    loss: flags.LossText = None,
    method: flags.MethodText = None,
    setting: dict[str, str],
    population: flags.PopulationFile = None,
    heading: HeadingMaps = None,
    table: Which = None,
    defs: flags.Defs = None,
    judging: Judging,
) -> None:
    """Check your own claims files, or a bare table with --quantity."""
    from verify.commands.destinations import reserve
    from verify.report import escape
    from verify.report.ownership import REPORT_FILES

    for_tables: dict[str, Any] = {"quantity": quantity, "loss": loss, "method": method, **setting}
    for_tables |= {"population": population, "heading": heading, "table": table}
    given = {name: value for name, value in for_tables.items() if value}
    read = _read(files, given, defs)
    # Only now is it known which tables and manuscripts the claims files name.
    reserve(_named_in(read), REPORT_FILES, judging.out, judging.junit, None)
    for line in (line for file in read for reading in file.readings for line in reading.account):
        print(escape.terminal(line), file=sys.stderr if judging.as_json else sys.stdout, flush=True)
    judging.run(read, command_line(context))


def _named_in(files: list["ClaimsFile"]) -> set[Path]:
    claims = [claim for file in files for claim in file.claims]
    places = {claim.source for claim in claims}
    places |= {each.source for claim in claims for each in claim.written.values()}
    places |= {display.source for file in files for display in file.displays}
    return {Path(re.sub(r":\d+$", "", place)) for place in places}


def _read(paths: list[Path], given: Mapping[str, Any], defs: Path | None) -> list["ClaimsFile"]:
    from verify.claims.bare_table import read_bare_table
    from verify.claims.reader import read_claims
    from verify.claims.side_files import read_definitions

    definitions = read_definitions(defs)
    paths = list(dict.fromkeys(paths))
    tables = [path for path in paths if path.suffix.lower() != ".toml"]
    if given and not tables:
        raise Refusal(
            f"--{min(given).replace('_', '-')} applies to a bare table. A claims file states this itself."
        )
    stems = Counter(path.stem for path in tables)
    return [
        read_bare_table(path, path.stem if stems[path.stem] == 1 else path.as_posix(), definitions, **given)
        if path in tables
        else read_claims(path, definitions).require_claims()
        for path in paths
    ]
