"""The symbolic route's Moreau envelope: closed forms where its slope g is linear, else enclosures."""

from functools import cache, lru_cache

import sympy
from flint import arb, ctx

from derivations.envelope import EnvelopeMoments, envelope_slope, is_quadratic, tau
from derivations.gaussian import expectation, m, sigma
from derivations.loss import Loss
from derivations.pieces import Piece
from derivations.program import Program
from derivations.risk import evaluated
from derivations.special import s
from numerics.precise.balls import REAL, identity_of
from numerics.precise.envelope_integrals import CurvedPiece

_place, _value, _rise = sympy.symbols("c g_c g_1", real=True)


@cache
def _linear_forms(is_cut: bool) -> list[sympy.Expr]:
    """The moments of a g that is linear, with a given value at c: below c, or on the whole line."""
    forms = []
    for power, orders in ((1, slice(0, 4)), (2, slice(0, 3)), (3, slice(1, 2))):
        piece = Piece(-sympy.oo, _place if is_cut else sympy.oo, (_value + _rise * (s - _place)) ** power)
        rest = [Piece(_place, sympy.oo, sympy.S.Zero)] * is_cut
        forms += evaluated(expectation((piece, *rest)), orders.stop - 1, m, sigma)[orders]
    return forms


@lru_cache(maxsize=32)
def _linear_program(is_cut: bool, bits: int) -> Program:
    return Program(_linear_forms(is_cut), [m, sigma, _place, _value, _rise], REAL)


class EnclosedEnvelope:
    """Use it at the precision at which it was made."""

    def __init__(self, loss: Loss, bits: int) -> None:
        # An interval's moments are those below its upper end, less those below its lower end.
        self._terms = []
        for lower, upper, slope in envelope_slope(loss):
            for end, sign in ((upper, 1), (lower, -1)):
                if slope != 0 and end != -sympy.oo:
                    place = sympy.S.Zero if end == sympy.oo else end
                    line = Program([place, slope.xreplace({s: place}), slope.diff(s)], [tau], REAL)
                    self._terms.append((sign, line, _linear_program(end != sympy.oo, bits)))
        self._curved = [CurvedPiece(piece) for piece in loss.pieces if not is_quadratic(piece)]
        self._last: tuple[object, EnvelopeMoments | None] = None, None

    def __call__(self, mean: arb, spread: arb, step: arb) -> EnvelopeMoments:
        # The two classes of a symmetric population have one margin law.
        key, (last_key, found) = tuple(map(identity_of, (mean, spread, step))), self._last
        if found is None or key != last_key:
            parts = [
                [sign * x for x in forms(mean, spread, *line(step))] for sign, line, forms in self._terms
            ]
            parts += [piece(mean, spread, step) for piece in self._curved]
            sums = [sum(column, arb(0)) for column in zip(*parts, strict=True)]
            self._last = key, (found := EnvelopeMoments(sums[:4], sums[4:7], sums[7]))
        return found


_enclosed = lru_cache(maxsize=64)(EnclosedEnvelope)


def envelope(loss: Loss, with_error: bool) -> EnclosedEnvelope:
    return _enclosed(loss, ctx.prec)
