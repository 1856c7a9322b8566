from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from verify.commands import OUR_FAULT, flags
from verify.commands.progress import progress_bar
from verify.model.options import Options

if TYPE_CHECKING:
    from verify.commands.selftest.campaign import Case


def _counts(cases: list["Case"]) -> dict[str, int]:
    mutants = [case for case in cases if case.is_mutant]
    return {
        "mutants": len(mutants),
        "caught": sum(not case.is_misjudged for case in mutants),
        "repaired": sum(case.repaired for case in mutants),
        "single_edit_mutants": sum(case.is_single_edit for case in mutants),
        "single_edit_repaired": sum(case.is_single_edit and case.repaired for case in mutants),
        "equal_forms": len(cases) - len(mutants),
        "false_alarms": sum(case.is_misjudged and not case.is_mutant for case in cases),
    }


def _print_table(cases: list["Case"], by_kind: dict[str, Any]) -> None:
    from verify.report.tabulate import Table, tabulate

    columns = ("mutants", "caught", "repaired", "equal_forms", "false_alarms")
    rows = [
        [kind, *(str(counts[key]) for key in columns)]
        for kind, counts in (by_kind | {"all": _counts(cases)}).items()
    ]
    print(tabulate(Table(["kind", *(key.replace("_", " ") for key in columns)], rows), "text"))
    for case in (case for case in cases if case.is_misjudged):
        print(
            f"{'Missed' if case.is_mutant else 'False alarm'} ({case.verdict}): "
            f"{case.claim}, {case.kind}: {case.text}"
        )


def command(
    only: flags.Only = None, seed: flags.Seed = 0, jobs: flags.Jobs = -1, as_json: flags.Json = False
) -> None:
    """Measure what the verifier catches, repairs and wrongly rejects."""
    from verify.claims.bundled import bundled_claims
    from verify.claims.selection import select
    from verify.commands.selftest.campaign import campaign
    from verify.report.document import FORMAT_VERSION, json_text

    with progress_bar() as progress:
        cases = campaign(
            select(bundled_claims(), only or ()), Options(seed=seed, jobs=jobs, progress=progress)
        )
    kinds = sorted({(not case.is_mutant, not case.is_single_edit, case.kind) for case in cases})
    by_kind = {kind: _counts([case for case in cases if case.kind == kind]) for *_, kind in kinds}
    if as_json:
        details = {"by_kind": by_kind, "cases": list(map(asdict, cases))}
        print(json_text({"format_version": FORMAT_VERSION, "seed": seed, **_counts(cases), **details}))
    else:
        _print_table(cases, by_kind)
    raise typer.Exit(OUR_FAULT if any(case.is_misjudged for case in cases) else 0)
