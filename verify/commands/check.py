"""`check`: your own claims files, or bare tables."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from derivations.errors import Refusal
from verify.commands import flags
from verify.commands.conclude import conclude
from verify.commands.progress import progress_bar
from verify.model.options import Options

if TYPE_CHECKING:
    from verify.claims.reader import ClaimsFile

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...", help="Claims files (.toml), or tables: CSV, TSV, xlsx, Markdown, LaTeX or text."
    ),
]
Quantity = Annotated[str | None, Option("--quantity", help="What a table's cells hold, such as are.")]
Loss = Annotated[str | None, Option("--loss", help="The loss, where no heading names one.")]
Method = Annotated[str | None, Option("--method", help="A rule that is no loss, such as lda.")]
Delta = Annotated[str | None, Option("--delta", help="The distance Δ, where no heading gives it.")]
Heading = Annotated[
    list[str] | None,
    Option(
        "--heading", metavar="HEADING=MEANING", help="Such as 'Ours=dwd(q=1)' or 'Notes=ignore'; may repeat."
    ),
]
Which = Annotated[
    str | None, Option("--table", help="Which table of a file: its label, sheet, number or caption.")
]


def command(
    files: Files,
    quantity: Quantity = None,
    loss: Loss = None,
    method: Method = None,
    delta: Delta = None,
    prior: flags.Prior = None,
    p: flags.Dimension = None,
    noise: flags.Noise = None,
    noise_pos: flags.NoisePos = None,
    noise_neg: flags.NoiseNeg = None,
    cov_ratio: flags.CovRatio = None,
    ridge: flags.Ridge = None,
    population: flags.PopulationFile = None,
    heading: Heading = None,
    table: Which = None,
    defs: flags.Defs = None,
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
    """Check your own claims files, or a bare table with --quantity."""
    from verify.report import escape

    options = Options(flags.route_names(routes), digits, seed, jobs, fitter, scheduler)
    for_tables = {
        "quantity": quantity,
        "loss": loss,
        "method": method,
        "delta": delta,
        "prior": prior,
        "p": p,
    }
    for_tables |= {"noise": noise, "noise_pos": noise_pos, "noise_neg": noise_neg, "cov_ratio": cov_ratio}
    given = _given(
        for_tables | {"ridge": ridge, "population": population, "heading": heading, "table": table}
    )
    _keep_inputs([*files, defs, population, baseline], junit)
    read = _read(files, given, defs)
    for line in (line for file in read for reading in file.readings for line in reading.account):
        print(escape.terminal(line), file=sys.stderr if as_json else sys.stdout, flush=True)

    from verify.checks.runner import check_files

    words = escape.shell("check", *map(str, files), *_flag_words(given | _given({"defs": defs})))
    with progress_bar() as progress:
        options = replace(options, progress=progress)
        report = check_files(read, only or (), strict, baseline, options, words, with_figures=out is not None)
    conclude(report, as_json, out, junit)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [])}


def _flag_words(given: Mapping[str, Any]) -> list[str]:
    lists = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
    return [
        word for name in lists for each in lists[name] for word in (f"--{name.replace('_', '-')}", str(each))
    ]


def _keep_inputs(inputs: list[Path | None], junit: Path | None) -> None:
    if junit and junit.resolve() in {path.resolve() for path in inputs if path}:
        raise Refusal(f"--junit would overwrite {junit}, which is being read. Give it another name.")


def _read(paths: list[Path], given: Mapping[str, Any], defs: Path | None) -> list["ClaimsFile"]:
    from verify.claims.bare_table import read_bare_table
    from verify.claims.reader import read_claims, read_definitions

    definitions = read_definitions(defs)
    paths = list(dict.fromkeys(paths))
    tables = [path for path in paths if path.suffix.lower() != ".toml"]
    if given and not tables:
        raise Refusal(f"{_flag_words(given)[0]} applies to a bare table. A claims file states this itself.")
    stems = Counter(path.stem for path in tables)
    return [
        read_bare_table(path, path.stem if stems[path.stem] == 1 else path.as_posix(), definitions, **given)
        if path in tables
        else read_claims(path, definitions).require_claims()
        for path in paths
    ]
