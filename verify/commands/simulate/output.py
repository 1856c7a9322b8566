"""A study as JSON, as tables, as a figure and as a page."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from derivations.loss import Loss
from derivations.scalar import exact
from derivations.settings import symbol
from numerics.simulation.audit import Tally
from numerics.simulation.results import Difference, Result, Study
from verify.checks.study.wording import (
    UNKNOWN_BAYES_ERROR,
    fit_sentences,
    fitter_names,
    rounded,
    with_error,
)
from verify.commands.conclude import publish
from verify.commands.conventions import conventions
from verify.language.sweeps import swept_keys
from verify.model.figure import BAND_ERRORS, MAX_PANELS, Figure, Panel, Series
from verify.model.wording import setting_words
from verify.report.document import FORMAT_VERSION, json_text
from verify.report.page import Page, Section
from verify.report.plot import draw
from verify.report.tabulate import Table, setting_heading, tabulate

ESTIMATES = ("mean_beta", "covariance", "mean_error", "mean_excess_error")
# The tables show the intercept and the first slopes; the JSON has them all.
SHOWN_TERMS = 3
# With fewer points than this for each coefficient, a reader is warned off the limit theory.
POINTS_PER_TERM = 8


class Output:
    """`settings` has one entry for each population, penalty and n, in the order of the study's results."""

    def __init__(self, study: Study, settings: Sequence[Mapping[str, Any]], seed: int, fitter: str) -> None:
        self.study, self.seed, self.fitter = study, seed, fitter
        rules = len(study) // len(settings)
        self.setting = {result: settings[i // rules] for i, result in enumerate(study)}
        self.swept = swept_keys(settings)
        self.fixed = {key: value for key, value in settings[0].items() if key not in self.swept}

    def print(self, format_name: str, as_json: bool) -> None:
        if as_json:
            sys.stdout.write(json_text(self.document()))
        elif format_name == "csv":
            print(tabulate(self._flat_table(), "csv"))
            print(*self._notes(), sep="\n", file=sys.stderr)
        else:
            print(*(tabulate(table, format_name) for table in self.tables()), sep="\n\n")

    def write(self, plot: Path | None, folder: Path | None, command: str) -> None:
        if plot is not None:
            draw(self.figure(), plot)
        if folder is not None:
            sections = [Section("Excess error", [self.figure()])]
            for table in self.tables():
                sections.append(Section(table.title, [Table(table.headings, table.rows), *table.notes]))
            publish(Page("A Monte Carlo study", sections, command, self.seed), self.document(), folder)

    def document(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "seed": self.seed,
            "conflict": self.study.conflict or None,
            "results": [self._result_entry(result) for result in self.study],
            "differences": [self._difference_entry(difference) for difference in self.study.differences],
        }

    def _place(self, result: Result) -> dict[str, Any]:
        setting = {key: value for key, value in self.setting[result].items() if key != "n"}
        return {"setting": setting, "n": result.n}

    def _result_entry(self, result: Result) -> dict[str, Any]:
        limit = result.theory
        entry = {"loss": str(result.rule), **self._place(result), "replicates": result.replicates}
        entry |= {key: _plain(getattr(result, key)) for name in ESTIMATES for key in (name, f"{name}_se")}
        if result.bayes_error is None:
            entry["reason"] = UNKNOWN_BAYES_ERROR
        theory = {name: _plain(limit.values.get(name)) for name in ("beta", "V", "are", "limit_error")}
        return entry | {
            "bayes_error": result.bayes_error,
            "separable": result.separable,
            "unbounded": result.tally.unbounded,
            "fitters": fitter_names(self.fitter, result.tally, isinstance(result.rule, Loss)),
            "counts": asdict(result.tally),
            "theory": theory
            | {
                "mean_excess_error": limit.mean_excess_error(result.n),
                "reasons": {name: limit.reasons[name] for name in theory if name in limit.reasons}
                | ({"mean_excess_error": why} if (why := limit.why_no_mean(result.n)) else {}),
            },
        }

    def _difference_entry(self, difference: Difference) -> dict[str, Any]:
        return {
            "loss": str(difference.first.rule),
            "against": str(difference.second.rule),
            **self._place(difference.first),
            "difference": difference.mean,
            "difference_se": difference.se,
            "efficiency": difference.ratio,
            "efficiency_se": difference.ratio_se,
        }

    def _row(self, result: Result) -> list[str]:
        return [*(str(self.setting[result][key]) for key in self.swept), str(result.rule)]

    def tables(self) -> Iterator[Table]:
        lead = [*map(setting_heading, self.swept), "rule"]
        replicates = max(result.replicates for result in self.study)
        yield Table(
            [*lead, "error", "excess error", "theory", "separable"],
            [self._row(result) + _error_cells(result) for result in self.study],
            f"Mean errors ± one standard error, from {replicates:,} replicates; {setting_words(self.fixed)}",
            self._notes(),
        )
        yield Table(
            [*lead, "term", "mean", "theory", "n × variance", "theory"],
            [self._row(result) + cells for result in self.study for cells in _term_cells(result)],
            "Coefficients",
        )
        if self.study.differences:
            yield Table(
                [*lead, "against", "difference in error", "efficiency", "theory"],
                [self._row(pair.first) + _difference_cells(pair) for pair in self.study.differences],
                "Paired differences",
            )

    def _flat_table(self) -> Table:
        """A row for each result and a number in each cell, for a spreadsheet."""
        keys = [key for key, value in self.setting[self.study[0]].items() if not isinstance(value, list)]
        rows = [
            {key: self.setting[result][key] for key in keys} | _flat_cells(result) for result in self.study
        ]
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        cells = [["" if row.get(key) is None else str(row[key]) for key in headings] for row in rows]
        return Table(headings, cells)

    def _notes(self) -> list[str]:
        tally = sum((result.tally for result in self.study), Tally())
        notes = [*conventions(result.population for result in self.study), *fit_sentences(tally)]
        if tally.separable:
            notes.append(
                "Nearly separable samples give the coefficients heavy tails, so their moments are unstable."
            )
        if tally.without_rule:
            notes.append(
                "A sample on which any fit gave no rule is left out of every rule's means, "
                "which describe only the other samples."
            )
        if any(result.ridge and not isinstance(result.rule, Loss) for result in self.study):
            notes.append("The ridge penalty applies to the losses, and not to the methods.")
        if any(result.bayes_error is None for result in self.study):
            notes.append(UNKNOWN_BAYES_ERROR)
        if any(result.n < POINTS_PER_TERM * len(result.mean_beta) for result in self.study):
            notes.append("The coefficients' theory is for n far above p, and is no guide where it is not.")
        notes.append("The theory of the excess error is a prediction for this n and p, and an approximation.")
        notes += filter(None, dict.fromkeys(result.theory.why_no_mean(result.n) for result in self.study))
        reasons = (result.theory.reasons.get("V") for result in self.study)
        return notes + [reason for reason in dict.fromkeys(reasons) if reason][:SHOWN_TERMS]

    def figure(self) -> Figure:
        """The mean error along n if that is swept, and otherwise along the last key that is."""
        axis = self.swept[-1] if self.swept else "n"
        panels: dict[str, dict[str, list[Result]]] = {}
        for result, setting in self.setting.items():
            title = setting_words({key: setting[key] for key in self.swept if key != axis})
            panels.setdefault(title, {}).setdefault(str(result.rule), []).append(result)
        shown = [self._panel(title, curves, axis) for title, curves in list(panels.items())[:MAX_PANELS]]
        left_out = f" (the first {MAX_PANELS} of {len(panels)} panels)" if len(panels) > MAX_PANELS else ""
        return Figure(
            "simulate",
            f"Simulated error: {setting_words(self.fixed)}{left_out}",
            f"Bands are {BAND_ERRORS} standard errors of the mean; dashed lines are the predictions.",
            tuple(shown),
        )

    def _panel(self, title: str, curves: Mapping[str, list[Result]], axis: str) -> Panel:
        def position(result: Result) -> float:
            return 1 / result.n if axis == "n" else float(exact(self.setting[result][axis]))

        known = all(result.bayes_error is not None for results in curves.values() for result in results)
        series = []
        for label, results in curves.items():
            results = sorted(results, key=position)
            x = list(map(position, results))
            y = np.array([result.mean_excess_error if known else result.mean_error for result in results])
            band = BAND_ERRORS * np.array([result.mean_error_se for result in results])
            series.append(Series(label, x, y.tolist(), "line", (y - band).tolist(), (y + band).tolist()))
            if known:
                limits = [result.theory.mean_excess_error(result.n) for result in results]
                series.append(Series(label, x, [math.nan if v is None else v for v in limits], "theory"))
        y_label = "mean excess error" if known else "mean error"
        return Panel(title, "1/n" if axis == "n" else symbol(axis), y_label, tuple(series))


def _plain(value: Any) -> Any:
    """JSON has no infinity, and an ARE may be infinite."""
    return "inf" if isinstance(value, float) and math.isinf(value) else np.asarray(value).tolist()


def _beside(value: float | None, se: float | None) -> str:
    return "-" if value is None else rounded(value, se or 0)


def _error_cells(result: Result) -> list[str]:
    excess, se = result.mean_excess_error, result.mean_error_se
    return [
        (with_error if excess is None else rounded)(result.mean_error, se),
        "-" if excess is None else with_error(excess, se),
        _beside(result.theory.mean_excess_error(result.n), se),
        str(result.separable),
    ]


def _terms(result: Result, count: int | None) -> Iterator[dict[str, float | None]]:
    beta, sandwich = result.theory.values.get("beta"), result.theory.values.get("V")
    for j in range(len(result.mean_beta))[:count]:
        yield {
            "mean_beta": result.mean_beta[j],
            "mean_beta_se": result.mean_beta_se[j],
            "theory_beta": None if beta is None else beta[j],
            "covariance": result.covariance[j, j],
            "covariance_se": result.covariance_se[j, j],
            "theory_V": None if sandwich is None else sandwich[j, j],
        }


def _term_cells(result: Result) -> Iterator[list[str]]:
    for j, term in enumerate(_terms(result, SHOWN_TERMS)):
        mean, mean_se, beta, variance, variance_se, limit = term.values()
        assert mean is not None and variance is not None
        yield [
            f"beta[{j}]",
            with_error(mean, mean_se or 0),
            _beside(beta, mean_se),
            with_error(variance, variance_se or 0),
            _beside(limit, variance_se),
        ]


def _flat_cells(result: Result) -> dict[str, Any]:
    names = ("replicates", "separable", "mean_error", "mean_excess_error", "mean_excess_error_se")
    cells = {"loss": str(result.rule), **{name: getattr(result, name) for name in names}}
    cells["theory_excess_error"] = result.theory.mean_excess_error(result.n)
    for j, term in enumerate(_terms(result, None)):
        cells |= {f"{name}_{j}": value for name, value in term.items()}
    return cells | {"unbounded": result.tally.unbounded}


def _difference_cells(pair: Difference) -> list[str]:
    own, other = (result.theory.mean_excess_error(result.n) for result in (pair.first, pair.second))
    return [
        str(pair.second.rule),
        with_error(pair.mean, pair.se),
        "-" if pair.ratio is None else with_error(pair.ratio, pair.ratio_se or 0),
        _beside(other / own if own and other is not None else None, pair.ratio_se),
    ]
