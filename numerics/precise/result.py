"""The limit theory of one rule in one population, as numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import mpmath
from flint import arb, arb_mat, ctx

from derivations.errors import Refusal
from derivations.exclusion import exclusive
from derivations.problem import Problem
from derivations.quantities import OF_THE_PROBLEM
from numerics.precise.balls import BITS_PER_DIGIT, to_mpmath, to_text
from numerics.precise.influence import influence
from numerics.precise.noise_block import with_noise

# A predicted excess error is typically right to 1%.
PREDICTED_DIGITS = 3


@dataclass(frozen=True)
class Asymptotics:
    """The limit theory of one problem, as `asymptotics` returns it.

    Each quantity is an attribute: an mpmath number or matrix, or None with `reasons[name]`. Index 0 is the
    intercept. Matrices are the leading block, over the informative dimensions; the rest is diagonal, with
    the entries `noise_diagonal`. With a ridge, the risk, S, H and G include the penalty.
    """

    problem: Problem = field(repr=False)
    route: str
    digits: int
    basis: Literal["certified", "numeric"]
    basis_reason: str
    balls: Mapping[str, Any] = field(repr=False)
    noise_balls: Mapping[str, arb] = field(repr=False)
    reasons: Mapping[str, str] = field(repr=False)
    unresolved: tuple[str, ...] = field(default=(), repr=False)
    """The quantities that may exist, but that this route could not find."""
    margins: Mapping[str, float] = field(default_factory=dict, repr=False)
    """How far each predicted quantity may be from the truth."""
    limit: "Asymptotics | None" = field(default=None, repr=False)
    """The same result without its predictions, if it has any."""

    @exclusive
    def __getattr__(self, name: str) -> Any:
        if name not in OF_THE_PROBLEM:
            raise AttributeError(f"Asymptotics has no attribute {name!r}")
        value = self.balls.get(name)
        return to_mpmath(value) if isinstance(value, arb | arb_mat) else value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *OF_THE_PROBLEM]

    @property
    @exclusive
    def noise_diagonal(self) -> dict[str, mpmath.mpf]:
        return {name: to_mpmath(value) for name, value in self.noise_balls.items()}

    @exclusive
    def text(self, name: str, digits: int | None = None) -> Any:
        """A quantity as JSON holds it: a decimal string, or lists of them for a vector or a matrix.

        Parameters
        ----------
        name : str
            A quantity, or "noise_diagonal".
        digits : int, optional
            Fewer digits than were computed.

        Examples
        --------
        >>> asymptotics("squared", Population.canonical(2)).text("are", 3)
        '1.00'
        """
        if name == "noise_diagonal":
            return {key: to_text(value, digits or self.digits) for key, value in self.noise_balls.items()}
        value = self.balls.get(name)
        if name in self.margins:
            return self._predicted_text(name, min(digits or self.digits, PREDICTED_DIGITS))
        return to_text(value, digits or self.digits) if isinstance(value, arb | arb_mat) else value

    def _predicted_text(self, name: str, digits: int) -> str:
        """An error is shown to the place that its excess earns, and a sample size whole."""
        value = float(self.balls[name])
        if name == "sample_size":
            return f"{value:.0f}"
        place = digits - 1 - math.floor(math.log10(float(self.balls["expected_excess"])))
        return f"{value:.{place}f}"

    @exclusive
    def influence(self, x: Sequence[Any], y: int) -> mpmath.matrix:
        """−H⁻¹ρ′(s)·y·x̃, by which one observation moves n(β̂ − β*).

        Parameters
        ----------
        x : sequence of numbers
            The predictors; noise dimensions may be left out.
        y : {1, -1}

        Examples
        --------
        >>> [float(entry) for entry in asymptotics("hinge", Population.canonical(2)).influence([3], 1)]
        [0.0, 0.0]
        """
        population = self.problem.population
        if self.H is None:
            raise Refusal(self.reasons["H"])
        if y not in (1, -1) or not population.dimension <= len(x) <= population.p:
            raise Refusal(f"An observation is x with {population.p} entries, and a label of 1 or -1.")
        with ctx.workprec(int(2 * self.digits * BITS_PER_DIGIT)):
            beta, hessian = (
                with_noise(self.balls[n], self.noise_balls.get(n), 1 + len(x)) for n in ("beta", "H")
            )
            return to_mpmath(influence(self.problem, beta, hessian, x, y))

    def _repr_latex_(self) -> str:
        def shown(value: Any) -> str:
            if not isinstance(value, list):
                return rf"\text{{{value}}}"
            rows = (" & ".join(map(shown, row)) if isinstance(row, list) else shown(row) for row in value)
            return r"\begin{pmatrix}" + r" \\ ".join(rows) + r"\end{pmatrix}"

        wanted = ("beta", "noise_energy", "H", "G", "V", "limit_error", "are", *self.margins)
        names = [name for name in wanted if name in self.balls]
        lines = (rf"\text{{{name.replace('_', ' ')}}} &= {shown(self.text(name, 8))}" for name in names)
        return r"$$\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}$$"
