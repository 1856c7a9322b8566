"""The risk of a loss, its gradient, its Hessian and the score's second moment, as formulas."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import sympy

from derivations.errors import BadLoss
from derivations.gaussian import Expectation, NormalIntegral, expectation, m, sigma
from derivations.loss import Loss
from derivations.named_losses import parameter_symbol
from derivations.special import s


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
