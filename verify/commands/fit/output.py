"""An analysis as text, CSV, LaTeX or JSON."""

import sys
from dataclasses import replace
from math import inf, isfinite
from typing import Any

import pandas

from numerics.inference.estimates import WaldTest
from numerics.inference.summary import p_text, title
from verify.commands.fit.analysis import Analysis
from verify.report import escape
from verify.report.document import FORMAT_VERSION, json_text
from verify.report.tabulate import Table, tabulate


def print_analysis(analysis: Analysis, format_name: str) -> None:
    summary, heading, notes = analysis.summary, _title(analysis), _notes(analysis)
    if format_name == "json":
        print(json_text(_document(analysis)).rstrip())
    elif format_name == "text":
        terms = tuple(term._replace(name=escape.line(term.name)) for term in summary.terms)
        print(replace(summary, title=escape.line(heading), terms=terms, notes=tuple(map(escape.line, notes))))
    elif format_name == "latex":
        main, *odds = summary.grids()
        tables = [
            Table(main[0], main[1:], heading, notes),
            *(Table(g[0], g[1:], "Odds ratios") for g in odds),
        ]
        print(*(tabulate(table, "latex") for table in tables), sep="\n\n")
    else:
        frame = summary.to_frame().reset_index()
        rows = [["" if pandas.isna(cell) else str(cell) for cell in row] for row in frame.to_numpy().tolist()]
        print(tabulate(Table(list(frame.columns), rows), "csv"))
        print(*map(escape.line, [heading, *notes]), sep="\n", file=sys.stderr)


def _title(analysis: Analysis) -> str:
    data, classifier = analysis.data, analysis.classifier
    return title(
        str(classifier.loss), classifier.n_observations_, f"{data.label} = {data.positive}", data.negative
    )


def _test_text(test: WaldTest) -> str:
    return f"chi-squared {test.statistic:.4g} on {test.df} df, p-value {p_text(test.p_value)}"


def _notes(analysis: Analysis) -> list[str]:
    data, elimination = analysis.data, analysis.elimination
    notes = [f"Wald test of {terms}: {_test_text(test)}." for terms, test in analysis.tests.items()]
    if elimination:
        notes += [f"Eliminated {name}: {_test_text(test)}." for name, test in elimination.dropped]
        notes += [
            elimination.stopped or f"Every predictor left is significant at {analysis.summary.alpha:g}."
        ]
    if data.weights is not None or analysis.classifier.class_weight:
        notes.append(
            "The weights are sampling weights: the coefficients are those of the reweighted population."
        )
    return [*notes, *data.notes, *analysis.summary.notes]


def _document(analysis: Analysis) -> dict[str, Any]:
    data, classifier, elimination = analysis.data, analysis.classifier, analysis.elimination
    return {
        "format_version": FORMAT_VERSION,
        "n": classifier.n_observations_,
        "terms": [term._asdict() for term in analysis.summary.terms],
        "bias": classifier.bias_.tolist(),
        "odds_ratios": [
            {key: None if value == inf else value for key, value in ratio._asdict().items()}
            for ratio in analysis.summary.odds_ratios
        ],
        "covariance": classifier.covariance_.tolist(),
        "loss": str(classifier.loss),
        "ridge": classifier.ridge,
        "C": classifier.C_ if isfinite(classifier.C_) else None,
        "objective": classifier.objective_,
        "cov": str(classifier.cov).lower(),
        "alpha": analysis.summary.alpha,
        "label": data.label,
        "positive": data.positive,
        "negative": data.negative,
        "reference_levels": classifier.reference_levels_,
        "dropped_rows": data.dropped_rows,
        "tests": [{"terms": terms, **test._asdict()} for terms, test in analysis.tests.items()],
        "eliminated": [{"name": name, **test._asdict()} for name, test in elimination.dropped]
        if elimination
        else [],
        "notes": _notes(analysis),
    }
