"""The limit theory of one rule in one population, as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import mpmath
import sympy
from flint import arb, arb_mat

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.method import Method
from derivations.population import Population
from derivations.scalar import exact
from numerics.precise.balls import to_mpmath, to_text

QUANTITIES = (
    *(
        "beta",
        "risk",
        "S",
        "H",
        "G",
        "V",
        "a_star",
        "consistent",
        "excess_constant",
        "limit_error",
        "limit_excess",
    ),
    *("lda_limit_error", "lda_limit_excess", "best_linear_error", "bayes_error", "are_regime", "are"),
)


@dataclass(frozen=True)
class Asymptotics:
    """Each name of `QUANTITIES` is an attribute: an mpmath number or matrix, or None with `reasons[name]`.

    Index 0 is the intercept. Matrices are the leading block, over the informative dimensions; the rest is
    diagonal, with the entries `noise_diagonal`. With a ridge, the risk, S, H and G include the penalty.
    """

    rule: Loss | Method
    population: Population = field(repr=False)
    ridge: sympy.Expr
    route: str
    digits: int
    basis: Literal["certified", "numeric"]
    basis_reason: str
    balls: Mapping[str, Any] = field(repr=False)
    noise_balls: Mapping[str, arb] = field(repr=False)
    reasons: Mapping[str, str] = field(repr=False)
    unresolved: tuple[str, ...] = field(default=(), repr=False)
    """The quantities that may exist, but that this route could not find."""

    def __getattr__(self, name: str) -> Any:
        if name not in QUANTITIES:
            raise AttributeError(f"Asymptotics has no attribute {name!r}")
        value = self.balls.get(name)
        return to_mpmath(value) if isinstance(value, arb | arb_mat) else value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *QUANTITIES]

    @property
    def noise_diagonal(self) -> dict[str, mpmath.mpf]:
        return {name: to_mpmath(value) for name, value in self.noise_balls.items()}

    def text(self, name: str, digits: int | None = None) -> Any:
        """A quantity, or `noise_diagonal`, as JSON holds it: decimal strings, in lists for a vector or a
        matrix.
        """
        if name == "noise_diagonal":
            return {key: to_text(value, digits or self.digits) for key, value in self.noise_balls.items()}
        value = self.balls.get(name)
        return to_text(value, digits or self.digits) if isinstance(value, arb | arb_mat) else value

    def influence(self, x: Sequence[Any], y: int) -> mpmath.matrix:
        """−H⁻¹ρ′(s)·y·x̃, by which one observation moves n(β̂ − β*). `x` may leave out noise dimensions."""
        from numerics.precise.influence import influence

        if self.H is None:
            raise Refusal(self.reasons["H"])
        if y not in (1, -1) or not self.population.dimension <= len(x) <= self.population.p:
            raise Refusal(f"An observation is x with {self.population.p} entries, and a label of 1 or -1.")
        return to_mpmath(influence(self, [exact(entry) for entry in x], y))

    def _repr_latex_(self) -> str:
        def shown(value: Any) -> str:
            if not isinstance(value, list):
                return rf"\text{{{value}}}"
            rows = (" & ".join(map(shown, row)) if isinstance(row, list) else shown(row) for row in value)
            return r"\begin{pmatrix}" + r" \\ ".join(rows) + r"\end{pmatrix}"

        names = [name for name in ("beta", "H", "G", "V", "limit_error", "are") if name in self.balls]
        lines = (rf"\text{{{name.replace('_', ' ')}}} &= {shown(self.text(name, 8))}" for name in names)
        return r"$$\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}$$"

    def __reduce__(self) -> tuple[Any, ...]:
        # Arb's types cannot be pickled, and results travel between processes.
        return _restore, ({**vars(self), **{key: _pack(vars(self)[key]) for key in _WITH_BALLS}},)


_WITH_BALLS = ("balls", "noise_balls")


def _pack(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _pack(entry) for key, entry in value.items()}
    if isinstance(value, arb_mat):
        return [[_pack(entry) for entry in row] for row in value.tolist()]
    if isinstance(value, arb):
        finite = value.is_finite()
        return (
            tuple(tuple(map(int, x.man_exp())) for x in (value.mid(), value.rad()))
            if finite
            else (float(value),)
        )
    return value


def _unpack(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unpack(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return arb_mat([[_unpack(entry) for entry in row] for row in value])
    return arb(*value) if isinstance(value, tuple) else value


def _restore(fields: dict[str, Any]) -> Asymptotics:
    return Asymptotics(
        **{key: _unpack(value) if key in _WITH_BALLS else value for key, value in fields.items()}
    )
