"""The risk of a loss, its gradient, its Hessian and the score's second moment, as formulas."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import sympy

from derivations.chain_rule import value_gradient_hessian, weighted_second_moment
from derivations.errors import BadLoss, Refusal
from derivations.frame import Frame, frame_of
from derivations.gaussian import Expectation, NormalIntegral, expectation, m, sigma
from derivations.loss import Loss, as_loss
from derivations.named_losses import parameter_symbol
from derivations.population import Population
from derivations.special import s

# Each entry of H has a term for every pair of coordinates, so larger explicit matrices help nobody.
MAX_EXPLICIT_DIMENSION = 12


@lru_cache(maxsize=256)
def margin_risk(loss: Loss) -> Expectation:
    """ℓ = E ρ(s), for s ~ N(m, σ²)."""
    return expectation(loss.pieces)


@lru_cache(maxsize=256)
def margin_score(loss: Loss) -> Expectation:
    """g = E ρ′(s)²."""
    return expectation(tuple(p._replace(expression=p.expression.diff(s) ** 2) for p in loss.pieces))


def margin_moment(loss: Loss, power: int) -> tuple[Expectation, dict[sympy.Symbol, sympy.Expr]]:
    """ℓ for power 1 and g for 2, with its parameters' values: a family's closed form is derived only once."""
    moment = (margin_risk, margin_score)[power - 1]
    values = {parameter_symbol(name): value for name, value in loss.values.items()}
    with suppress(BadLoss):
        if values and all(piece.expression.is_polynomial(s) for piece in loss.family.pieces):
            general = [sympy.Tuple(*piece).xreplace(values) for piece in loss.family.pieces]
            if general == [sympy.Tuple(*piece) for piece in loss.pieces]:
                return moment(loss.family), values
    return moment(loss), {}


def evaluated(moment: Expectation, highest: int, mean: sympy.Expr, spread: sympy.Expr) -> list[sympy.Expr]:
    """An expectation and its derivatives for a margin of this mean and standard deviation."""
    values = {m: mean, sigma: spread}
    values |= {a: threshold.xreplace(values) for a, threshold in moment.thresholds}
    return [derivative.xreplace(values) for derivative in moment.derivatives(highest)]


@dataclass(frozen=True)
class Formula:
    """One line of a derivation: `name` = `expression`."""

    name: str
    latex_name: str
    expression: sympy.Expr

    def __str__(self) -> str:
        return f"{self.name} = {self.expression}".replace("**", "^")

    @property
    def latex(self) -> str:
        return f"{self.latex_name} = {sympy.latex(self.expression)}"


@dataclass(frozen=True)
class Derivation:
    """`formulas` hold for any population and dimension. With a population, `risk`, `S`, `H`, `G` and `V` are
    explicit in the symbols `beta`; one last coordinate stands for each of its noise dimensions.
    """

    loss: Loss
    population: Population | None = None

    @cached_property
    def formulas(self) -> list[Formula]:
        """The thresholds, and the k-th derivatives in m of E ρ(s), Dₖ, and of E ρ′(s)², Qₖ."""
        risk, score = margin_risk(self.loss), margin_score(self.loss)
        lines = [Formula(str(a), sympy.latex(a), value) for a, value in risk.thresholds]
        for letter, values in (("D", risk.derivatives(4)), ("Q", score.derivatives(2))):
            lines += [Formula(f"{letter}{k}", f"{letter}_{k}", readable(v)) for k, v in enumerate(values)]
        return lines

    @property
    def is_closed_form(self) -> bool:
        return not margin_risk(self.loss).value.has(NormalIntegral)

    @cached_property
    def _frame(self) -> Frame:
        if self.population is None:
            raise Refusal("Explicit matrices need a population: derive(loss, Population.canonical(delta)).")
        if self.population.dimension > MAX_EXPLICIT_DIMENSION:
            raise Refusal(f"Explicit matrices stop at {MAX_EXPLICIT_DIMENSION} dimensions. Use `formulas`.")
        return frame_of(self.population)

    @cached_property
    def beta(self) -> sympy.Matrix:
        return sympy.Matrix(sympy.symbols(f"beta_0:{self._frame.identity.rows}", real=True))

    @cached_property
    def _risk_gradient_hessian(self) -> tuple[Any, ...]:
        moment = margin_risk(self.loss)
        return value_gradient_hessian(self._frame, self.beta, lambda *at: evaluated(moment, 4, *at))

    @property
    def risk(self) -> sympy.Expr:
        return self._risk_gradient_hessian[0]

    @property
    def S(self) -> sympy.Matrix:
        return self._risk_gradient_hessian[1]

    @property
    def H(self) -> sympy.Matrix:
        return self._risk_gradient_hessian[2]

    @cached_property
    def G(self) -> sympy.Matrix:
        moment = margin_score(self.loss)
        return weighted_second_moment(self._frame, self.beta, lambda *at: evaluated(moment, 2, *at))

    @property
    def V(self) -> sympy.MatrixExpr:
        """The sandwich H⁻¹GH⁻¹, left as a product; `doit()` multiplies it out."""
        bread = sympy.Inverse(sympy.ImmutableMatrix(self.H))
        return sympy.MatMul(bread, sympy.ImmutableMatrix(self.G), bread)

    def __str__(self) -> str:
        return "\n".join([*(text for text, _ in ASSEMBLY), *map(str, self.formulas)])

    def latex(self) -> str:
        """One display, for any population; `write_up` adds the sentences and the canonical setting."""
        from derivations.write_up import write_up

        rows = " \\\\\n".join(
            line.latex for paragraph in write_up(self.loss)[:-1] for line in paragraph.equations
        )
        return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


def _assembly(plain: str, mixed: str, along: str) -> tuple[str, str]:
    text = f"Σ w·({plain}·(μ̃μ̃′ + Σ̃) + {mixed}·y(μ̃u′ + uμ̃′) + {along}·uu′)".replace("_", "")
    mean = r"\tilde\mu"
    return text, (
        rf"\sum w \left( {plain} ({mean}{mean}' + \tilde\Sigma) + {mixed}\, y ({mean} u' + u {mean}')"
        rf" + {along}\, u u' \right)"
    )


# How the formulas combine, as text and as LaTeX. Each sum runs over the components, of weight w and label y.
ASSEMBLY = [
    (
        "m = y·μ̃′β,  σ² = β′Σ̃β,  u = Σ̃β,  with μ̃ and Σ̃ the mean and covariance of (1, x) in a component",
        r"m = y\,\tilde\mu'\beta, \quad \sigma^2 = \beta'\tilde\Sigma\beta, \quad u = \tilde\Sigma\beta",
    ),
    ("risk = Σ w·D0", r"L = \sum w\, D_0"),
    ("S = Σ w·(D1·yμ̃ + D2·u)", r"S = \sum w \left( D_1\, y \tilde\mu + D_2\, u \right)"),
    tuple(f"H = {form}" for form in _assembly("D_2", "D_3", "D_4")),
    tuple(f"G = {form}" for form in _assembly("Q_0", "Q_1", "Q_2")),
    ("V = H⁻¹GH⁻¹", r"V = H^{-1} G H^{-1}"),
]


def readable(expression: sympy.Expr) -> sympy.Expr:
    """Gathered by Φ, φ and exp, with integrals written out."""
    gathered: dict[sympy.Expr, sympy.Expr] = {}
    for term in sympy.Add.make_args(expression):
        special = [f for f in sympy.Mul.make_args(term) if f.atoms(sympy.Function) and f.free_symbols]
        key, rest = sympy.Mul(*special), [f for f in sympy.Mul.make_args(term) if f not in special]
        gathered[key] = gathered.get(key, 0) + sympy.Mul(*rest)
    result = sympy.Add(*(sympy.factor_terms(coefficient) * key for key, coefficient in gathered.items()))
    return result.replace(lambda part: isinstance(part, NormalIntegral), NormalIntegral.as_integral)


def derive(loss: Loss | str, population: Population | None = None) -> Derivation:
    """The formulas of a loss. A population may have SymPy symbols in it, such as Δ."""
    return Derivation(as_loss(loss), population)
