"""What the closed forms assume of a loss and its minimiser, shown for the whole scope."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise

import sympy

from derivations.errors import BadLoss
from derivations.interval import Interval, between
from derivations.loss import Loss
from derivations.properties import is_calibrated, properties
from derivations.special import s
from numerics.precise.growth import growth
from numerics.precise.threshold import has_slope
from verify.checks.proof.field import NoProof


@contextmanager
def _for_all_parameters(loss: Loss) -> Iterator[None]:
    try:
        yield
    except BadLoss:
        raise NoProof(f"the shape of {loss} may change with its parameters") from None


@lru_cache(maxsize=256)
def require_convex(loss: Loss) -> None:
    with _for_all_parameters(loss):
        if not (_is_convex_family(loss) if loss.parameters else loss.convexity == "proved"):
            raise NoProof(f"{loss} is not proved to be convex")
        # H is then a second moment on the rule's own boundary.
        if not (any(_curvatures(loss)) or any(loss.sign(jump.at) for jump in loss.jumps)):
            raise NoProof(f"{loss} bends only at 0, so its Hessian is singular")


def _curvatures(loss: Loss) -> list[int]:
    """The sign of ρ″ on each piece, of a family or of a loss that is known to be convex."""
    return [
        loss.sign(piece.expression.diff(s, 2).subs(s, between(piece.lower, piece.upper, "s")))
        if loss.parameters
        else int(not piece.is_linear)
        for piece in loss.pieces
    ]


def _is_convex_family(loss: Loss) -> bool:
    steps = [loss.sign((b.expression - a.expression).subs(s, a.upper)) for a, b in pairwise(loss.pieces)]
    bends = _curvatures(loss) + [loss.sign(jump.size) for jump in loss.jumps]
    return min(bends) >= 0 and max(bends) > 0 and not any(steps)


def require_finite_moments(loss: Loss) -> None:
    """For a loss with no closed form. One that grows like exp(c·s²) has none at a steep β."""
    if loss.parameters:
        raise NoProof("its integrals have free parameters")
    if not (growth(loss).proved and growth(loss).rate == 0):
        raise NoProof(f"the moments of {loss} may be infinite")


@lru_cache(maxsize=256)
def require_minimiser(loss: Loss) -> None:
    """A convex loss that falls at 0, and does not keep falling at a linear rate, has a risk that grows in
    every direction. Any slope of its minimiser is a positive multiple of Fisher's.
    """
    require_convex(loss)
    with _for_all_parameters(loss):
        if not _falls_at_zero(loss):
            raise NoProof("the loss does not fall at margin 0")
        last = loss.pieces[-1].expression
        if last.is_polynomial(s):
            levels_off = not last.has(s) or loss.sign(sympy.Poly(last, s).LC()) > 0
        else:
            known = properties(loss)
            levels_off = known.slope_basis == "proved" and known.slope_range[1] >= 0
        if not levels_off:
            raise NoProof(f"the risk of {loss} may have no minimiser")


def _falls_at_zero(loss: Loss) -> bool:
    """A convex loss that falls further right does, as does one that is flat only from a positive break on."""
    last = loss.pieces[-1]
    if not last.expression.has(s) and loss.sign(last.lower) > 0:
        return True
    return loss.sign(loss.slopes_at(sympy.S.Zero)[1]) < 0


def require_slope(loss: Loss, priors: Interval, least_delta: sympy.Expr) -> None:
    """Where the loss is smooth at the best constant rule's margins, a small tilt lowers the risk."""
    with _for_all_parameters(loss):
        is_balanced = priors.lower == priors.upper == sympy.S.Half
        if not loss.jumps or (is_balanced and is_calibrated(loss)):
            return
    if loss.parameters or not has_slope(loss, priors, least_delta):
        raise NoProof(f"the minimiser of {loss} may be a constant rule")
