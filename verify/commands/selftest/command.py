from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verify.commands import OUR_FAULT, flags
from verify.commands.progress import progress_bar
from verify.model.options import Options

if TYPE_CHECKING:
    from verify.commands.selftest.campaign import Case
    from verify.commands.selftest.logic import Generated

GENERATED = 300


def _counts(cases: list["Case"]) -> dict[str, int]:
    mutants = [case for case in cases if case.is_mutant]
    return {
        "mutants": len(mutants),
        "caught": sum(case.verdict == "refuted" for case in mutants),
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


def _print_generated(cases: list["Generated"], by_family: dict[str, dict[str, int]]) -> None:
    from verify.report.tabulate import Table, tabulate

    headings = ["generated", *(key.replace("_", " ") for key in by_family["all"])]
    rows = [[family, *map(str, counts.values())] for family, counts in by_family.items()]
    print("", tabulate(Table(headings, rows), "text"), sep="\n")
    for case in cases:
        for fault in [f"It is {str(case.is_true).lower()}, but {case.verdict}."] * case.is_wrong + list(
            case.breaches
        ):
            print(f"{case.text}: {fault}")


def command(
    only: flags.Only = None,
    generate: Annotated[
        int | None,
        typer.Option(
            min=0, help=f"How many claims of known truth to generate: {GENERATED}, or none with --only."
        ),
    ] = None,
    mutate: Annotated[bool, typer.Option(help="Whether to mutate the bundled formulas.")] = True,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    as_json: flags.Json = False,
) -> None:
    """Measure what the verifier catches, repairs and wrongly rejects."""
    from verify.claims.bundled import bundled_claims
    from verify.claims.selection import select
    from verify.commands.selftest import logic
    from verify.commands.selftest.campaign import campaign
    from verify.report.document import FORMAT_VERSION, json_text

    with progress_bar() as progress:
        options = Options(seed=seed, jobs=jobs, progress=progress)
        cases = campaign(select(bundled_claims(), only or ()), options) if mutate else []
        made = logic.generated(GENERATED * (not only) if generate is None else generate, options)
    kinds = sorted({(not case.is_mutant, not case.is_single_edit, case.kind) for case in cases})
    by_kind = {kind: _counts([case for case in cases if case.kind == kind]) for *_, kind in kinds}
    by_family = {
        each.family: logic.counts([case for case in made if case.family == each.family])
        for each in made[:GENERATED]
    }
    if as_json:
        generated = {**logic.counts(made), "by_family": by_family, "cases": list(map(asdict, made))}
        details = {"by_kind": by_kind, "cases": list(map(asdict, cases)), "generated": generated}
        print(json_text({"format_version": FORMAT_VERSION, "seed": seed, **_counts(cases), **details}))
    else:
        if cases:
            _print_table(cases, by_kind)
        if made:
            _print_generated(made, by_family | {"all": logic.counts(made)})
    is_faulty = any(case.is_misjudged for case in cases) or any(
        case.is_wrong or case.breaches for case in made
    )
    raise typer.Exit(OUR_FAULT if is_faulty else 0)
