"""A family of piecewise quadratic losses is split and shown convex once, for the whole of its range."""

from collections.abc import Mapping
from itertools import pairwise

import sympy

from derivations.errors import BadLoss
from derivations.pieces import Piece, Signs, split
from derivations.special import s


def convex_throughout(expression: sympy.Expr, sign: Signs) -> tuple[Piece, ...] | None:
    """The pieces, if they are distinct and convex together wherever each parameter is inside its range.

    The family must also fall at 0 and have no case for a single point, as each member would be checked for.
    """
    try:
        pieces = split(expression, sign) if _has_plain_cases(expression) else ()
        if len(pieces) < 2 or not all(piece.expression.is_polynomial(s) for piece in pieces):
            return None
        if any((bend := piece.expression.diff(s, 2).expand()).has(s) or sign(bend) < 0 for piece in pieces):
            return None
        for left, right in pairwise(pieces):
            change = right.expression - left.expression
            value, slope, bend = (sign(change.diff(s, k).xreplace({s: left.upper})) for k in range(3))
            if value or slope < 0 or not (slope or bend):
                return None
        # The slope rises, so it is negative at 0 if a piece that is not flat falls to a break beyond 0.
        falling = (p for p in pieces[:-1] if sign(p.expression.diff(s).xreplace({s: p.upper})) <= 0)
        return pieces if any(_ends_after_zero(piece, sign) for piece in falling) else None
    except BadLoss:
        # A sign changes with a parameter.
        return None


def _ends_after_zero(piece: Piece, sign: Signs) -> bool:
    try:
        return sign(piece.upper) > 0 and bool(
            sign(piece.expression.diff(s, 2)) or sign(piece.expression.diff(s))
        )
    except BadLoss:
        return False


def _has_plain_cases(expression: sympy.Expr) -> bool:
    """Whether each Piecewise runs from left to right as s < a, s < b, …, True, and so leaves no point out."""
    for piecewise in expression.atoms(sympy.Piecewise):
        *tests, last = (condition for _, condition in piecewise.args)
        if last is not sympy.true or not all(isinstance(test, sympy.Lt | sympy.Gt) for test in tests):
            return False
        if not all(test.lts == s and not test.gts.has(s) for test in tests):
            return False
    return True


def of_member(pieces: tuple[Piece, ...], values: Mapping[sympy.Symbol, sympy.Expr]) -> tuple[Piece, ...]:
    return tuple(Piece(*(part.xreplace(values) for part in piece)) for piece in pieces)
