"""A table of coefficients, with what a reader must know to use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from derivations.loss import Loss
from numerics.inference.estimates import Estimates, Provenance, Term
from numerics.inference.link import has_logit_link

if TYPE_CHECKING:
    import pandas

SMALLEST_SHOWN = 1e-16
AFTER_ELIMINATION = "P-values after elimination are not exact: these data also chose the columns."


class OddsRatio(NamedTuple):
    name: str
    odds_ratio: float
    lower: float
    upper: float


Grid = list[tuple[str, ...]]


@dataclass(frozen=True, repr=False)
class Summary:
    """`terms` has the intercept first. Print it, or take `to_frame()`. `bias` may be empty."""

    title: str
    terms: tuple[Term, ...]
    alpha: float
    notes: tuple[str, ...]
    bias: tuple[float, ...] = ()
    is_log_odds: bool = False

    @property
    def odds_ratios(self) -> tuple[OddsRatio, ...]:
        return odds_ratios(self.terms) if self.is_log_odds else ()

    def grids(self) -> list[Grid]:
        """The coefficients as text, and any odds ratios. The first row of each has its headings."""
        ends = tuple(f"{100 * end:.6g}%" for end in (self.alpha / 2, 1 - self.alpha / 2))
        main = [("term", "coef", "se", "z", "p-value", *ends)] + [
            (name, f"{coef:#.5g}", f"{se:#.4g}", f"{z:.2f}", p_text(p), f"{lower:#.5g}", f"{upper:#.5g}")
            for name, coef, se, z, p, lower, upper in self.terms
        ]
        if self.bias:
            cells = ["bias", *(f"{bias:z.2g}" for bias in self.bias)]
            main = [(*row, cell) for row, cell in zip(main, cells, strict=True)]
        odds = [(name, *(f"{value:#.5g}" for value in values)) for name, *values in self.odds_ratios]
        return [main, [("term", "odds ratio", *ends), *odds]] if odds else [main]

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        frame = pandas.DataFrame(self.terms).set_index("name").assign(bias=self.bias or 0.0)
        if self.is_log_odds:
            columns = ["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]
            frame[columns] = [(np.nan,) * 3, *(ratio[1:] for ratio in self.odds_ratios)]
        return frame

    def __repr__(self) -> str:
        return "\n\n".join([self.title, *map(_aligned, self.grids()), "\n".join(self.notes)])


def _aligned(rows: Grid) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)


def p_text(p_value: float) -> str:
    return f"{p_value:.3g}" if p_value >= SMALLEST_SHOWN else f"<{SMALLEST_SHOWN:g}"


def title(loss: str, n: int, positive: str, negative: str) -> str:
    return f"Loss {loss}, n = {n:,}. The positive class is {positive}, against {negative}."


def penalty_note(ridge: float, equivalent_c: float) -> str:
    if not ridge:
        return "No penalty: scikit-learn's C = inf."
    return (
        f"Ridge {ridge:g}: scikit-learn's C = {equivalent_c:.6g}. Intervals and tests are for the "
        "population's minimiser under this same penalty, and not for the unpenalised coefficients. The "
        "penalty shrinks the slopes and shares them among correlated columns, so a column with no effect of "
        "its own can be significant. To test for such an effect, fit without a ridge."
    )


def covariance_note(how: Provenance) -> str:
    units = f"{how.clusters:,} clusters" if how.clusters else "observations"
    if how.resamples:
        kind = "weighted bootstrap" if how.kind == "auto" else "bootstrap"
        note = f"{kind} of the {units}, with {how.resamples + how.left_out:,} resamples"
        note += f", of which {how.left_out} had no estimate and were left out" if how.left_out else ""
    else:
        note = "sandwich corrected for leverage" if how.kind == "auto" else f"{how.kind} sandwich"
        note += f" of the {units}" if how.clusters else ""
        note += "; a kernel measures the curvature at the kink" if how.has_corner else ""
    if how.kind == "auto":
        note += "; widened for heavy tails. Intervals and tests are centred on coef − bias"
    return f"Standard errors: {note}."


def tails_note(freedom: np.ndarray) -> str:
    if np.isinf(freedom).all():
        return ""
    span = " to ".join(dict.fromkeys(f"{each:,.0f}" for each in (freedom.min(), freedom.max())))
    return (
        f"Below 0.05, p-values and intervals have Student's tails, on {span} degrees of freedom for the "
        "clusters; z is the normal value with the same p-value."
    )


def odds_ratios(terms: Sequence[Term]) -> tuple[OddsRatio, ...]:
    """For each slope. The intercept is no ratio."""
    with np.errstate(over="ignore"):
        return tuple(
            OddsRatio(term.name, *np.exp([term.coef, term.lower, term.upper]).tolist()) for term in terms[1:]
        )


def summarise(
    estimates: Estimates,
    loss: Loss,
    heading: str,
    penalty: str,
    references: Mapping[str, Any],
    alpha: float,
    eliminated: bool,
) -> Summary:
    how, levels = estimates.provenance, "; ".join(f"{name} = {level}" for name, level in references.items())
    notes = (
        levels and f"Reference levels: {levels}.",
        how.irregularity,
        covariance_note(how),
        tails_note(estimates.freedom),
        penalty,
        "Only the coefficients of logistic loss are log odds ratios.",
        AFTER_ELIMINATION if eliminated else "",
    )
    bias = tuple(estimates.bias.tolist()) if how.kind == "auto" else ()
    return Summary(
        heading, estimates.terms(alpha), alpha, tuple(filter(None, notes)), bias, has_logit_link(loss)
    )
