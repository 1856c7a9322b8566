"""The symbolic route's closed forms, evaluated in Taylor models. It has the functions of a `Route`."""

from functools import lru_cache
from typing import Any

from flint import ctx

from derivations.chain_rule import value_gradient_hessian, weighted_second_moment
from derivations.frame import Frame
from derivations.lda_law import lda_covariance as lda_covariance
from derivations.loss import Loss
from numerics.precise.balls import identity_of
from numerics.precise.symbolic import ClosedForm
from numerics.precise.symbolic import doubt as doubt
from numerics.ranges.heat import moving_integrals
from numerics.ranges.taylor import Sloped, TaylorModel, TooWide


class MovingForm(ClosedForm):
    def _identity(self, value: Any) -> Any:
        if isinstance(value, Sloped):
            return self._identity(value.value), self._identity(value.slope)
        return tuple(map(identity_of, TaylorModel.of(value).polynomial.coeffs()))

    def _integrals(self, mean: Any, spread: Any) -> dict[Any, Any]:
        if not spread > 0:
            raise TooWide("The rule may have no slope.")
        return {lower: moving_integrals(piece, mean, spread) for lower, piece in self._pieces.items()}


moving_form = lru_cache(maxsize=64)(MovingForm)


def risk(loss: Loss, frame: Frame, beta: Any, with_error: bool) -> tuple[Any, Any, Any]:
    return value_gradient_hessian(frame, beta, moving_form(loss, 1, ctx.prec))


def score_moment(loss: Loss, frame: Frame, beta: Any) -> Any:
    return weighted_second_moment(frame, beta, moving_form(loss, 2, ctx.prec))


def error_rate(frame: Frame, beta: Any) -> Any:
    return value_gradient_hessian(frame, beta, moving_form(None, 1, ctx.prec))[0]


def error_hessian(frame: Frame, beta: Any) -> Any:
    return value_gradient_hessian(frame, beta, moving_form(None, 1, ctx.prec))[2]
