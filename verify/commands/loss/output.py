"""A comparison for each audience: the terminal, a program, a paper and a page."""

import textwrap
from dataclasses import replace
from typing import Any

from derivations.loss import Loss
from derivations.method import Method
from derivations.quantities import quantities_in
from derivations.write_up import as_latex
from verify.commands.loss import account
from verify.commands.loss.comparison import Comparison
from verify.commands.loss.evaluation import CheckedTheory
from verify.commands.loss.table import figure, table
from verify.model.figure import MAX_PANELS
from verify.model.finding import Step
from verify.model.wording import setting_words
from verify.report import escape, page
from verify.report.document import FORMAT_VERSION, route_entry
from verify.report.tabulate import Best, Table, tabulate

WIDTH = 110
# What a table shows unless --digits says otherwise.
TABLE_DIGITS = 6


def text(comparison: Comparison, digits: int | None) -> str:
    """A comparison or a search is answered by its table. At one setting, each rule's account follows."""
    plan, blocks = comparison.plan, []
    if plan.swept or len(plan.columns) > 1 or plan.columns[0].search:
        blocks.append(tabulate(table(comparison, digits or TABLE_DIGITS)))
    if not plan.swept:
        for label, result in comparison.cells():
            blocks += _account(label, result, digits or comparison.options.digits)
    return escape.terminal("\n\n".join(blocks))


def _account(label: str, result: CheckedTheory, digits: int) -> list[str]:
    rule = result.problem.rule
    blocks = [f"{label}\n{'=' * min(len(label), WIDTH)}", _aligned(account.property_rows(rule))]
    for lead_in, equations in account.formulas_of(rule, result.problem.kappa is not None):
        blocks.append(
            "\n".join([textwrap.fill(lead_in.text, WIDTH), *(f"    {line.text}" for line in equations)])
        )
    heading = f"{label} at {setting_words(result.setting)} (index 0 is the intercept)"
    blocks.append(f"{heading}\n{_aligned(account.quantity_rows(result, digits), wrap=False)}")
    blocks.append("\n".join(textwrap.fill(remark, WIDTH) for remark in account.remarks(result)))
    return [*blocks, f"Routes\n{_aligned(account.route_rows(result))}"]


def _aligned(rows: account.Rows, wrap: bool = True) -> str:
    width = max((len(name) for name, _ in rows), default=0) + 6
    lines = (f"    {name}".ljust(width) + value for name, value in rows)
    return "\n".join(
        textwrap.fill(line, WIDTH, subsequent_indent=" " * width) if wrap else line for line in lines
    )


def latex(loss: Loss, with_kappa: bool) -> str:
    paragraphs = account.paragraphs_of(loss, with_kappa)
    return f"% {escape.line(loss.name)}; needs amsmath\n{as_latex(paragraphs)}"


def document(comparison: Comparison, digits: int | None) -> dict[str, Any]:
    by_setting = zip(*comparison.results, strict=True)
    return {
        "format_version": FORMAT_VERSION,
        "results": [_result_entry(result, digits) for results in by_setting for result in results],
        "quantity": str(comparison.quantity),
        "crossings": [
            {
                "losses": [crossing.first, crossing.second],
                "along": crossing.along,
                "at": crossing.at,
                "between": list(crossing.between),
                "setting": comparison.plan.fixed | crossing.beside,
            }
            for crossing in comparison.crossings
        ],
        "losses": [
            _rule_entry(column.rule, "kappa" in comparison.plan.axes) for column in comparison.plan.columns
        ],
        "notes": comparison.notes(),
        "conflicts": comparison.conflicts,
    }


def _result_entry(result: CheckedTheory, digits: int | None) -> dict[str, Any]:
    theory = result.theory
    names = [
        name
        for name in quantities_in(result.problem.regime)
        if not theory or name in theory.balls or name in theory.reasons
    ]
    reasons = {name: reason for name in names if (reason := result.why_no(name))}
    return {
        "loss": str(result.problem.rule),
        "setting": result.setting,
        **{name: theory and theory.text(name, digits) for name in (*names, "noise_diagonal")},
        **({"best": result.best.values, "best_caveat": result.best.caveat or None} if result.best else {}),
        **(
            {"margins": {name: f"{x:.2g}" for name, x in theory.margins.items()}}
            if theory and theory.margins
            else {}
        ),
        "reason": " ".join(dict.fromkeys(reasons.values())) or None,
        "reasons": reasons,
        "basis": theory and theory.basis,
        "basis_reason": theory and theory.basis_reason,
        "routes": {name: route_entry(route) for name, route in result.routes.items()},
    }


def _rule_entry(rule: Loss | Method, with_kappa: bool) -> dict[str, Any]:
    paragraphs = account.formulas_of(rule, with_kappa)
    return {
        "loss": str(rule),
        "expression": str(rule.expression).replace("**", "^") if isinstance(rule, Loss) else None,
        "properties": account.property_entry(rule),
        "formulas": [line.text for paragraph in paragraphs for line in paragraph.equations],
        "latex": as_latex(paragraphs),
    }


def page_of(comparison: Comparison, digits: int | None, command: str) -> page.Page:
    plan, shown = comparison.plan, table(comparison, digits or TABLE_DIGITS)
    parts: list[Any] = [f"Conflict: {conflict}" for conflict in comparison.conflicts]
    parts += [Table(shown.headings, shown.rows)]
    if any(isinstance(cell, Best) for row in shown.rows for cell in row):
        most = "largest" if comparison.quantity.merit > 0 else "smallest"
        parts.append(
            f"The best rule in each row, that of the {most} {comparison.quantity.label}, is in bold."
        )
    parts += [replace(figure(comparison), title="")] if plan.along and len(plan.lines) <= MAX_PANELS else []
    sections = [page.Section(shown.title, [*parts, *shown.notes])]
    for column, results in zip(plan.columns, comparison.results, strict=True):
        parts = [Table(("property", "finding"), account.property_rows(column.rule))]
        if not plan.swept:
            parts.append(
                Table(
                    ("quantity", "value"),
                    account.quantity_rows(results[0], digits or comparison.options.digits),
                )
            )
            parts += [
                *account.remarks(results[0]),
                Table(("route", "status"), account.route_rows(results[0])),
            ]
        for lead_in, equations in account.formulas_of(column.rule, "kappa" in plan.axes):
            for i, line in enumerate(equations):
                parts.append(Step("" if i else lead_in.text, line.text, line.standalone))
        sections.append(page.Section(column.label, parts))
    seed = comparison.options.seed if "simulation" in comparison.options.routes else None
    return page.Page(", ".join(column.label for column in plan.columns), sections, command, seed)
