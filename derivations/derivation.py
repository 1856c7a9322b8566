"""`derive`: the formulas of a loss, for any population and for a given one."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy

from derivations.chain_rule import value_gradient_hessian, weighted_second_moment
from derivations.errors import Refusal
from derivations.exclusion import exclusive, exclusive_property
from derivations.frame import Frame, frame_of
from derivations.gaussian import NormalIntegral
from derivations.loss import Loss, as_loss
from derivations.population import Population
from derivations.risk import ASSEMBLY, Formula, evaluated, margin_risk, margin_score, readable
from derivations.student import as_integrals
from derivations.write_up import write_up

# Each entry of H has a term for every pair of coordinates, so larger explicit matrices help nobody.
MAX_EXPLICIT_DIMENSION = 12


@dataclass(frozen=True)
class Derivation:
    """`formulas` hold for Gaussian components in any dimension. With any population, `risk`, `S`, `H`, `G`
    and `V` are explicit in the symbols `beta`; one last coordinate stands for each of its noise dimensions.
    """

    loss: Loss
    population: Population | None = None

    @exclusive_property
    def formulas(self) -> list[Formula]:
        """The thresholds, and the k-th derivatives in m of E ρ(s), Dₖ, and of E ρ′(s)², Qₖ."""
        risk, score = margin_risk(self.loss), margin_score(self.loss)
        lines = [Formula(str(a), sympy.latex(a), value) for a, value in risk.thresholds]
        for letter, values in (("D", risk.derivatives(4)), ("Q", score.derivatives(2))):
            lines += [Formula(f"{letter}{k}", f"{letter}_{k}", readable(v)) for k, v in enumerate(values)]
        return lines

    @property
    @exclusive
    def is_closed_form(self) -> bool:
        return not margin_risk(self.loss).value.has(NormalIntegral)

    @exclusive_property
    def _frame(self) -> Frame:
        if self.population is None:
            raise Refusal("Explicit matrices need a population: derive(loss, Population.canonical(delta)).")
        if self.population.dimension > MAX_EXPLICIT_DIMENSION:
            raise Refusal(f"Explicit matrices stop at {MAX_EXPLICIT_DIMENSION} dimensions. Use `formulas`.")
        return frame_of(self.population)

    @exclusive_property
    def beta(self) -> sympy.Matrix:
        return sympy.Matrix(sympy.symbols(f"beta_0:{self._frame.identity.rows}", real=True))

    @exclusive_property
    def _risk_gradient_hessian(self) -> tuple[Any, ...]:
        return self._risk_in(self._frame)

    def _risk_in(self, frame: Frame) -> tuple[Any, ...]:
        return value_gradient_hessian(frame.weighted(), self.beta, partial(self._derivatives, 1))

    def _derivatives(
        self, power: int, mean: sympy.Expr, spread: sympy.Expr, df: Any = None
    ) -> list[sympy.Expr]:
        if df is not None:
            return as_integrals(self.loss, power, mean, spread, df)
        return evaluated((margin_risk, margin_score)[power - 1](self.loss), 4 // power, mean, spread)

    @property
    def risk(self) -> sympy.Expr:
        return self._risk_gradient_hessian[0]

    @property
    def S(self) -> sympy.Matrix:
        return self._risk_gradient_hessian[1]

    @property
    def H(self) -> sympy.Matrix:
        return self._risk_gradient_hessian[2]

    @exclusive_property
    def G(self) -> sympy.Matrix:
        whole = weighted_second_moment(self._frame.weighted(2), self.beta, partial(self._derivatives, 2))
        return self._frame.centred(whole, lambda stratum: self._risk_in(stratum)[1])

    @property
    @exclusive
    def V(self) -> sympy.MatrixExpr:
        """The sandwich H⁻¹GH⁻¹, left as a product; `doit()` multiplies it out."""
        bread = sympy.Inverse(sympy.ImmutableMatrix(self.H))
        return sympy.MatMul(bread, sympy.ImmutableMatrix(self.G), bread)

    @exclusive
    def __str__(self) -> str:
        return "\n".join([*(text for text, _ in ASSEMBLY), *map(str, self.formulas)])

    @exclusive
    def latex(self) -> str:
        """One display, for any population; `write_up` adds the sentences and the canonical setting."""
        rows = " \\\\\n".join(
            line.latex for paragraph in write_up(self.loss)[:-1] for line in paragraph.equations
        )
        return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


@exclusive
def derive(loss: Loss | str, population: Population | None = None) -> Derivation:
    """The formulas of a loss: its risk, gradient S, Hessian H, score moment G and sandwich V.

    Parameters
    ----------
    loss : Loss or str
    population : Population, optional
        It may hold SymPy symbols. Without one there are only the general `formulas` and `latex()`.

    Examples
    --------
    >>> derive("exponential", Population.canonical(2)).H.shape
    (2, 2)
    """
    return Derivation(as_loss(loss), population)
