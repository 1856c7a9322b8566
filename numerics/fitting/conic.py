"""The cvxpy form of a loss, derived from its pieces.

A convex ρ is the infimal convolution of its pieces: ρ(s) = min Σ fₖ(uₖ) − Σ ρ(bₖ), over uₖ in the k-th
piece's interval with Σ uₖ − Σ bₖ = s, where bₖ are the breaks. Each fₖ is written in cvxpy's atoms, or,
where it has none, stands as its second-order expansion about given margins.
"""

from functools import lru_cache
from typing import Any

import cvxpy as cp
import numpy as np
import sympy

from derivations.loss import Loss
from derivations.pieces import Piece, inner_point
from derivations.special import s
from numerics.fitting.floats import loss_values

# An expansion's curvature is kept in this range, so that its problem is bounded and well scaled.
CURVATURE_RANGE = (1e-9, 1e7)
# cvxpy rounds an exponent that is not a ratio of integers this small.
MAX_POWER_TERM = 1024


class NoAtom(Exception):
    """cvxpy's rules cannot show that this expression is convex."""


def mean_loss(loss: Loss, margin: Any, weights: np.ndarray, around: np.ndarray) -> Any:
    """Σ wᵢρ(sᵢ) as a cvxpy expression. Its auxiliary variables are minimised along with the rest."""
    pieces = loss.pieces
    breaks = np.array(loss.breaks, dtype=float)
    # One share is the remainder. The cheapest to write as an affine expression is a linear piece's.
    last = min(range(len(pieces)), key=lambda k: pieces[k].expression.diff(s).has(s))
    shares: dict[int, Any] = {k: cp.Variable(len(weights)) for k in range(len(pieces)) if k != last}
    shares[last] = margin + breaks.sum() - sum(shares.values())
    total, limits = -loss_values(loss, breaks).sum() * weights.sum(), []
    for k, piece in enumerate(pieces):
        if _has_atoms(piece):
            total += cp.sum(cp.multiply(weights, _atoms(piece.expression, shares[k], piece)))
        else:
            total += _expansion(loss, piece, shares[k], weights, around)
        limits += [shares[k] >= float(piece.lower)] if k > 0 else []
        limits += [shares[k] <= float(piece.upper)] if k < len(breaks) else []
    return total + cp.transforms.indicator(limits, err_tol=np.inf) if limits else total


def has_conic_form(loss: Loss) -> bool:
    return all(map(_has_atoms, loss.pieces))


@lru_cache(maxsize=1024)
def _has_atoms(piece: Piece) -> bool:
    try:
        return bool((cp.Constant(0) + _atoms(piece.expression, cp.Variable(2), piece)).is_convex())
    except NoAtom:
        return False


def _expansion(loss: Loss, piece: Piece, share: Any, weights: np.ndarray, around: np.ndarray) -> Any:
    centre = np.clip(around, float(piece.lower), np.nextafter(float(piece.upper), -np.inf))
    value, slope, curvature = (loss_values(loss, centre, order) for order in range(3))
    root = np.sqrt(weights * np.clip(curvature, *CURVATURE_RANGE) / 2)
    step = share - centre
    return weights @ value + (weights * slope) @ step + cp.sum_squares(cp.multiply(root, step))


def _atoms(expression: sympy.Expr, u: Any, piece: Piece) -> Any:
    if expression.is_number:
        return float(expression)
    if expression.is_polynomial(s):
        return _polynomial(expression, u, piece)
    factor, rest = expression.as_independent(s, as_Add=False)
    if rest.is_Pow and rest.exp.is_number:
        return float(factor) * _power(rest.base, rest.exp, u, piece)
    if factor != 1:
        return float(factor) * _atoms(rest, u, piece)
    if expression.is_Add:
        return sum(_atoms(term, u, piece) for term in expression.args)
    if isinstance(expression, sympy.exp):
        return cp.exp(_atoms(expression.args[0], u, piece))
    if isinstance(expression, sympy.cosh):
        return _atoms(expression.rewrite(sympy.exp), u, piece)
    if isinstance(expression, sympy.log):
        return _logarithm(expression.args[0].rewrite(sympy.cosh, sympy.exp), u, piece)
    raise NoAtom


def _polynomial(expression: sympy.Expr, u: Any, piece: Piece) -> Any:
    """In powers of the distance from an end of the piece, or from the centre of its roots."""
    polynomial = sympy.Poly(expression, s)
    degree, coefficients = polynomial.degree(), polynomial.all_coeffs()
    if degree < 2:
        return float(polynomial.nth(1)) * u + float(polynomial.nth(0))
    centre = -coefficients[1] / (degree * coefficients[0])
    origins = [(centre, -1 if centre >= piece.upper else 1), (piece.upper, -1), (piece.lower, 1)]
    for origin, way in origins:
        if origin.is_infinite:
            continue
        terms = sympy.Poly(expression.subs(s, origin + way * s), s).terms()
        inside = piece.lower < origin < piece.upper
        if all(k < 2 or (size > 0 and not (inside and k % 2)) for (k,), size in terms):
            distance = way * (u - float(origin))
            return sum(float(size) * (distance**k if k > 1 else distance if k else 1) for (k,), size in terms)
    raise NoAtom


def _power(base: sympy.Expr, exponent: sympy.Expr, u: Any, piece: Piece) -> Any:
    if not exponent.is_Rational or max(abs(exponent.p), exponent.q, exponent.q - exponent.p) > MAX_POWER_TERM:
        raise NoAtom
    if exponent.is_Integer and base.subs(s, inner_point(piece.lower, piece.upper)) < 0:
        return (-1) ** int(exponent) * _power(-base, exponent, u, piece)
    return cp.power(_atoms(base, u, piece), float(exponent))


def _logarithm(argument: sympy.Expr, u: Any, piece: Piece) -> Any:
    """log Σ cₖ·exp(aₖ), folded by log(eᵃ + eᵇ) = a + logistic(b − a); or the logarithm of a concave part."""
    terms = [term.as_independent(s, as_Add=False) for term in sympy.Add.make_args(argument)]
    if not all(size.is_positive and (part == 1 or isinstance(part, sympy.exp)) for size, part in terms):
        return cp.log(_atoms(argument, u, piece))
    exponents = [sympy.log(size) + (0 if part == 1 else part.args[0]) for size, part in terms]
    first, *others = (_atoms(exponent, u, piece) for exponent in sorted(exponents, key=lambda e: e.has(s)))
    for other in others:
        first = first + cp.logistic(other - first)
    return first
