"""Error rates in closed form: of a linear rule, and of the best rules for N(μ₊, Σ) against N(μ₋, CΣ)."""

from functools import cache

import sympy

from derivations.gaussian import Expectation, expectation
from derivations.pieces import Piece

Delta, prior, ratio, dimension = sympy.symbols("Delta pi_+ C p", positive=True)
_log_odds = sympy.log(prior / (1 - prior))


class chi2_cdf(sympy.Function):
    """chi2_cdf(x, p, λ): the distribution function of χ² with p degrees of freedom and noncentrality λ."""

    is_real = True


def misclassification() -> Expectation:
    """The error rate is the risk of the 0-1 loss. Its Hessian ∇²R gives the excess error, ½·tr(∇²R·V)/n."""
    zero = sympy.S.Zero
    return expectation((Piece(-sympy.oo, zero, sympy.S.One), Piece(zero, sympy.oo, zero)))


def _log_likelihood_ratio(x: sympy.Expr, rest: sympy.Expr, p: sympy.Expr) -> sympy.Expr:
    """Whitened, the classes are N(0, I) and N(Δe₁, C·I); `rest` is the squared length of x beyond e₁."""
    return _log_odds + p * sympy.log(ratio) / 2 - (x**2 + rest) / 2 + ((x - Delta) ** 2 + rest) / (2 * ratio)


def _completed_square(p: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """The centre and the squared radius of the sphere on which the two classes are equally likely."""
    x = sympy.Dummy("x")
    quadratic = _log_likelihood_ratio(x, sympy.S.Zero, p)
    a, b, c = quadratic.diff(x, 2) / 2, quadratic.diff(x).subs(x, 0), quadratic.subs(x, 0)
    centre = sympy.cancel(-b / (2 * a))
    return centre, centre**2 - c / a


@cache
def bayes_error(negative_is_wider: bool) -> sympy.Expr:
    """For C ≠ 1. The Bayes rule gives the inside of the sphere to the narrower class."""
    centre, squared_radius = _completed_square(dimension)
    positive_inside = chi2_cdf(squared_radius, dimension, centre**2)
    negative_inside = chi2_cdf(squared_radius / ratio, dimension, (Delta - centre) ** 2 / ratio)
    error = prior * (1 - positive_inside) + (1 - prior) * negative_inside
    return error if negative_is_wider else 1 - error


@cache
def stationary_cuts() -> tuple[sympy.Expr, sympy.Expr]:
    """For C ≠ 1, the error of a cut across e₁ is stationary at centre ± √(squared radius): those two."""
    return _completed_square(sympy.S.One)
