"""A table of coefficients, with what a reader must know to use it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from numerics.inference.estimates import Estimates, Term

if TYPE_CHECKING:
    import pandas

SMALLEST_SHOWN = 1e-16

_COVARIANCES = {
    "auto": "sandwich corrected for leverage, widened where few {units} inform a coefficient",
    "bootstrap": "bootstrap of the {units}",
}


@dataclass(frozen=True, repr=False)
class Summary:
    """`terms` has the intercept first. Print it, or take `to_frame()`."""

    title: str
    terms: tuple[Term, ...]
    alpha: float
    notes: tuple[str, ...]

    @property
    def headings(self) -> tuple[str, ...]:
        ends = (f"{100 * end:.6g}%" for end in (self.alpha / 2, 1 - self.alpha / 2))
        return ("term", "coef", "se", "z", "p-value", *ends)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return [
            (name, f"{coef:#.5g}", f"{se:#.4g}", f"{z:.2f}", p_text(p), f"{lower:#.5g}", f"{upper:#.5g}")
            for name, coef, se, z, p, lower, upper in self.terms
        ]

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.terms).set_index("name")

    def __repr__(self) -> str:
        rows = [self.headings, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
        return "\n".join([self.title, "", *lines, "", *self.notes])


def p_text(p_value: float) -> str:
    return f"{p_value:.3g}" if p_value >= SMALLEST_SHOWN else f"<{SMALLEST_SHOWN:g}"


def title(loss: str, n: int, positive: str, negative: str) -> str:
    return f"Loss {loss}, n = {n:,}. The positive class is {positive}, against {negative}."


def penalty_note(ridge: float, equivalent_c: float) -> str:
    if not ridge:
        return "No penalty: scikit-learn's C = inf."
    return (
        f"Ridge {ridge:g}: scikit-learn's C = {equivalent_c:.6g}. Intervals and tests are for the "
        "population's minimiser under this same penalty, which is shrunk towards 0, and not for the "
        "unpenalised coefficients."
    )


def covariance_note(kind: str, kernel: bool, estimates: Estimates) -> str:
    units = "clusters" if estimates.clusters else "observations"
    note = f"Standard errors: {_COVARIANCES.get(kind, f'{kind} sandwich').format(units=units)}"
    note += "; a kernel measures the curvature at the kink" if kernel and kind != "bootstrap" else ""
    note += f"; {estimates.clusters:,} clusters" if estimates.clusters else ""
    note += f"; {estimates.left_out} resamples with no estimate were left out" if estimates.left_out else ""
    return note + "."
