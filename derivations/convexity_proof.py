"""Proofs that a piece is convex: by rules of composition, or by the sign of its second derivative."""

from itertools import pairwise

import sympy

from derivations.interval import between
from derivations.pieces import Piece, Signs, inner_point
from derivations.roots import real_zeros
from derivations.special import Phi, phi, s

# Factoring a longer expression can take minutes.
MAX_OPERATIONS_TO_FACTOR = 150
# SymPy factors exp(k*s) as a polynomial of degree k.
MAX_RATE_TO_FACTOR = 24
_HYPERBOLIC = (sympy.cosh, sympy.sinh, sympy.tanh)


def is_provably_convex(piece: Piece, sign: Signs) -> bool:
    if not piece.expression.is_polynomial(s):
        return _Prover(piece, sign).convex(piece.expression)
    curvature = sympy.Poly(piece.expression, s).diff((s, 2))
    if curvature.degree() > 2 and not _is_rational(curvature):
        return False
    return negative_at(curvature.as_expr(), piece, sign) is None


def negative_at(polynomial: sympy.Expr, piece: Piece, sign: Signs) -> sympy.Expr | None:
    """A point of the piece at which the polynomial is negative."""
    ends = [piece.lower, *_zeros_inside(polynomial, piece, sign), piece.upper]
    points = (inner_point(*pair) for pair in pairwise(ends))
    return next((point for point in points if sign(polynomial.subs(s, point)) < 0), None)


def _zeros_inside(polynomial: sympy.Expr, piece: Piece, sign: Signs) -> list[sympy.Expr]:
    zeros = real_zeros(polynomial, piece.lower, piece.upper)
    return sorted({z for z in zeros if sign(z - piece.lower) > 0 and sign(piece.upper - z) > 0}, key=float)


class _Prover:
    def __init__(self, piece: Piece, sign: Signs) -> None:
        self.piece, self.sign = piece, sign
        self.inside = between(piece.lower, piece.upper, "t")

    def convex(self, part: sympy.Expr) -> bool:
        if _is_affine(part) or (part.is_Add and all(map(self.convex, part.args))):
            return True
        scale, rest = part.as_independent(s, as_Add=False)
        if isinstance(rest, sympy.log) and _log_is_convex(rest.args[0], self.sign(scale)):
            return True
        if self.sign(scale) > 0 and self._composes(rest):
            return True
        if part.is_Mul and rest.is_Add and all(self.convex(scale * term) for term in rest.args):
            return True
        return self._is_analytic(part) and self._has_sign(sympy.diff(part, s, 2), "is_nonnegative")

    def _composes(self, part: sympy.Expr) -> bool:
        """A convex, rising function of a convex one."""
        if isinstance(part, sympy.exp):
            return self.convex(part.args[0])
        if not (part.is_Pow and part.exp.is_number and self.sign(part.exp - 1) >= 0):
            return False
        positive = _is_positive_log(part.base) or self._has_sign(part.base, "is_positive")
        return positive and self.convex(part.base)

    def _is_analytic(self, part: sympy.Expr) -> bool:
        """No pole, and no root or logarithm of what may not be positive: 1/s² is not convex across 0."""
        powers = [power for power in part.atoms(sympy.Pow) if not (power.exp.is_Integer and power.exp > 0)]
        positive = [log.args[0] for log in part.atoms(sympy.log)]
        positive += [power.base**2 if power.exp.is_Integer else power.base for power in powers]
        return all(self._has_sign(value, "is_positive") for value in positive)

    def _has_sign(self, value: sympy.Expr, assumption: str) -> bool:
        if value.is_number:
            return self.sign(value) >= (assumption == "is_positive")
        if sympy.count_ops(value) > MAX_OPERATIONS_TO_FACTOR:
            return False
        moved = value.xreplace({s: self.inside})
        if getattr(moved, assumption):
            return True
        if not _is_cheap_to_factor(value):
            return False
        if getattr(self._with_signed_polynomials(_factored(value)), assumption):
            return True
        return _is_cheap_to_factor(moved) and bool(getattr(_factored(moved), assumption))

    def _with_signed_polynomials(self, value: sympy.Expr) -> sympy.Expr:
        """Each polynomial with no zero in the piece becomes a symbol of its sign."""
        if value.is_Add and value.has(s) and value.is_polynomial(s) and _is_rational(sympy.Poly(value, s)):
            if _zeros_inside(value, self.piece, self.sign):
                return value
            point = inner_point(self.piece.lower, self.piece.upper)
            return self.sign(value.subs(s, point)) * sympy.Dummy(positive=True)
        if not value.args or not value.has(s):
            return value.xreplace({s: self.inside})
        return value.func(*map(self._with_signed_polynomials, value.args))


def _is_rational(polynomial: sympy.Poly) -> bool:
    return bool(polynomial.domain.is_QQ or polynomial.domain.is_ZZ)


def _is_cheap_to_factor(value: sympy.Expr) -> bool:
    exponents = [part.args[0] for part in value.atoms(sympy.exp, *_HYPERBOLIC)]
    exponents += [part.exp for part in value.atoms(sympy.Pow)]
    rates = (term.as_coeff_Mul()[0] for power in exponents for term in sympy.Add.make_args(power.expand()))
    return all(abs(rate.p) <= MAX_RATE_TO_FACTOR for rate in rates)


def _factored(value: sympy.Expr) -> sympy.Expr:
    even = value.replace(phi, lambda x: phi(-x if x.could_extract_minus_sign() else x))
    return sympy.factor(even.rewrite(list(_HYPERBOLIC), sympy.exp), deep=True)


def _is_affine(part: sympy.Expr) -> bool:
    return bool(part.is_polynomial(s)) and not sympy.diff(part, s).has(s)


def _log_is_convex(argument: sympy.Expr, scale_sign: int) -> bool:
    """log Σ c·exp(affine) is convex for c > 0, and log Φ(affine) is concave."""
    if scale_sign < 0:
        return isinstance(argument, Phi) and _is_affine(argument.args[0])
    terms = (term.as_independent(s, as_Add=False) for term in sympy.Add.make_args(argument))
    return all(
        scale.is_positive and (rest == 1 or (isinstance(rest, sympy.exp) and _is_affine(rest.args[0])))
        for scale, rest in terms
    )


def _is_positive_log(base: sympy.Expr) -> bool:
    scale, rest = base.as_independent(s, as_Add=False)
    return bool(scale.is_positive and isinstance(rest, sympy.log) and (rest.args[0] - 1).is_positive)
