"""The table of quantities: what the limit theory gives. `derivations.theory` has the formula of each.

Claims, studies, tables, commands and reports all take their names from it.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from derivations.syntax import canonical_name


@dataclass(frozen=True)
class Quantity:
    name: str
    shape: Literal["number", "vector", "matrix", "truth", "word"] = "number"
    of: Literal["population", "rule", "loss", "observation", "point"] = "rule"
    """What it needs: nothing more, any rule, a loss, a loss and an observation x, y, or a loss alone."""
    words: str = ""
    """For a title, if not its name with spaces."""
    latex: str = ""
    headings: tuple[str, ...] = ()
    scaling: tuple[int, int] = (0, 0)
    """The powers of c and d by which it changes when the loss ρ(s) becomes c·ρ(d·s)."""
    needs: str = ""
    """The setting without which it has no meaning."""
    with_kappa: bool = False
    """Whether it also has one when p grows with n."""
    variable: str = ""
    """What it is a function of, if it is of the `point` and knows no population."""

    @property
    def indices(self) -> int:
        return {"vector": 1, "matrix": 2}.get(self.shape, 0)

    @property
    def is_predicted(self) -> bool:
        """Whether it is an approximation at a finite n, and no limit."""
        return self.needs in ("n", "target_excess")

    def why_not_in(self, regime: Collection[str]) -> str:
        """Empty if it has a meaning where those of kappa, n and target_excess are given."""
        if self.needs and self.needs not in regime:
            return f"It needs a value of {self.needs}."
        if "kappa" in regime and not (self.with_kappa or self.of == "population"):
            return "It belongs to the limit at a fixed p, and kappa lets p grow with n."
        return ""


_TABLE = (
    Quantity(
        "are", words="ARE", latex=r"\mathrm{ARE}", with_kappa=True,
        headings=("efficiency", "relative efficiency", "asymptotic relative efficiency"),
    ),
    Quantity("are_regime", "word"),
    Quantity("consistent", "truth"),
    Quantity("limit_error", words="limiting error", headings=("limiting error",), with_kappa=True),
    Quantity("limit_excess", with_kappa=True),
    Quantity("lda_limit_error", of="population"),
    Quantity("lda_limit_excess", of="population"),
    Quantity("best_linear_error", of="population"),
    Quantity("bayes_error", of="population", headings=("Bayes", "Bayes error rate", "Bayes risk")),
    Quantity("excess_constant"),
    Quantity("a_star", words="a*", headings=("a*",)),
    Quantity("risk", of="loss", scaling=(1, 0)),
    Quantity("beta", "vector", words="optimal coefficient beta", scaling=(0, -1), with_kappa=True),
    Quantity("slope", "vector", latex=r"\beta_{1:p}", scaling=(0, -1), with_kappa=True),
    Quantity("S", "vector", "loss", "gradient S", scaling=(1, 1)),
    Quantity("H", "matrix", "loss", "Hessian H", scaling=(1, 2)),
    Quantity("G", "matrix", "loss", "score covariance G", scaling=(2, 2)),
    Quantity("V", "matrix", words="sandwich covariance V", scaling=(0, -2)),
    Quantity("error_hessian", "matrix", scaling=(0, 2)),
    Quantity("influence", "vector", "observation", scaling=(0, -1)),
    Quantity("noise_energy", scaling=(0, -2), needs="kappa", with_kappa=True),
    Quantity("separability_threshold", of="population"),
    Quantity("expected_error", words="predicted mean error", needs="n"),
    Quantity("expected_excess", words="predicted mean excess error", needs="n"),
    Quantity("sample_size", words="predicted sample size", needs="target_excess"),
    Quantity("minimiser", of="point", latex="f^*", scaling=(0, -1), variable="eta"),
    Quantity("least_risk", of="point", words="least conditional risk", scaling=(1, 0), variable="eta"),
    Quantity("psi", of="point", words="ψ-transform", latex=r"\psi", scaling=(1, 0), variable="theta"),
)  # fmt: skip
QUANTITIES = {quantity.name: quantity for quantity in _TABLE}
VARIABLES = tuple(dict.fromkeys(quantity.variable for quantity in _TABLE if quantity.variable))
OF_THE_POPULATION = tuple(quantity.name for quantity in _TABLE if quantity.of == "population")
OF_THE_PROBLEM = tuple(quantity.name for quantity in _TABLE if quantity.of not in ("observation", "point"))

_BY_LOWER_CASE = {name.lower(): name for name in QUANTITIES}
_INDEXED = re.compile(r"\s*(\w+)\s*(\[[\d, ]*\])?\s*")


def quantities_in(regime: Collection[str]) -> list[str]:
    """Those of a problem, but for any that need a setting which is not among these."""
    return [name for name in OF_THE_PROBLEM if QUANTITIES[name].needs in ("", *regime)]


def quantity_parts(text: str) -> tuple[str, str] | None:
    """The name and the index of a quantity written in any case: "v[1, 1]" gives ("V", "[1, 1]")."""
    parts = _INDEXED.fullmatch(text)
    name = parts and _BY_LOWER_CASE.get(canonical_name(parts[1]).lower())
    return (name, parts[2] or "") if parts and name else None
