"""When a kink makes the minimiser a constant rule, for two classes that differ only in their means.

Let the best constant rule put one class, of weight w, on a kink with the jump J and the slope `after` to its
right, and the other on a slope g. A small tilt sends a share r = (w·after − (1 − w)·g)/(w·J) of the first
class left of the kink, and changes the risk at the rate w·J·φ(Φ⁻¹(r)) − (1 − w)·|g|·Δ. The rule has a slope
where that is negative. A ridge changes nothing, being of the second order.
For Student-t classes, E[T; T > t] at the quantile t takes the place of φ(Φ⁻¹(r)).
"""

from collections.abc import Iterator
from functools import lru_cache

import sympy
from flint import arb, ctx

from derivations.interval import Interval
from derivations.loss import Loss
from numerics.precise.balls import ball, normal_pdf
from numerics.precise.student_tails import student_kernel

BITS = 100
MAX_PARTS = 200
# A quantile in double precision is tried as the middle of a bracket this wide, beside 1 + |t|.
QUANTILE_SLACK = 1e-9


@lru_cache(maxsize=256)
def _kinks(loss: Loss) -> list[tuple[sympy.Expr, ...]] | None:
    """J, `after` and g at each kink. None where the formula does not apply: both classes on kinks."""
    found = [(jump.size, loss.slopes_at(jump.at)[1], *loss.slopes_at(-jump.at)) for jump in loss.jumps]
    if any(loss.sign(left - right) for *_, left, right in found):
        return None
    return [kink[:3] for kink in found]


def _mean_beyond_quantile(share: sympy.Expr, df: sympy.Expr | None) -> arb:
    if not (tail := min(share, 1 - share)) > 0:
        return arb(0)
    if df is None:
        return normal_pdf(ball(2 * tail).erfcinv() * arb(2).sqrt())
    from scipy.special import stdtrit

    kernel, near = student_kernel(df, 0, ctx.prec), -float(stdtrit(float(df), float(tail)))
    quantile = arb(near, QUANTILE_SLACK * (1 + abs(near)))
    below, above = (kernel.tails(end, 0)[0] * kernel.height for end in (quantile.lower(), quantile.upper()))
    return kernel.tails(quantile, 1)[1] * kernel.height if above < ball(tail) < below else arb.nan()


def _rates(
    loss: Loss, low: sympy.Expr, high: sympy.Expr, delta: sympy.Expr, df: sympy.Expr | None = None
) -> Iterator[tuple[arb, arb]]:
    """Bounds on the rate for priors from `low` to `high`, at each kink that a class can sit on."""
    for jump, after, other in _kinks(loss) or ():
        for weights in ((low, high), (1 - low, 1 - high)):
            # Divided by w, the rate depends on the odds (1 − w)/w alone, and r is linear in them.
            odds = sorted((1 - w) / w if w else sympy.oo for w in weights)
            least, most = sorted((after - each * other) / jump if other else after / jump for each in odds)
            if most <= 0 or least >= 1:
                continue
            nearest, ends = min(max(least, sympy.S.Half), most), (least, most)
            gains = [ball(abs(other) * delta * each) if other and delta else arb(0) for each in odds]
            lowest = min((_mean_beyond_quantile(end, df) for end in ends), key=arb.lower)
            yield ball(jump) * lowest - gains[1], ball(jump) * _mean_beyond_quantile(nearest, df) - gains[0]


def is_constant(loss: Loss, prior: sympy.Expr, delta: sympy.Expr, df: sympy.Expr | None = None) -> bool:
    """Whether the minimiser certainly has no slope."""
    if df is not None and not df > 1:
        return False
    with ctx.workprec(max(BITS, ctx.prec)):
        return prior.is_Rational and any(lowest > 0 for lowest, _ in _rates(loss, prior, prior, delta, df))


def has_slope(loss: Loss, priors: Interval, least_delta: sympy.Expr) -> bool:
    """Whether Gaussian classes certainly give it one, for all those priors and every Δ from `least_delta`."""
    if _kinks(loss) is None or not (priors.lower.is_Rational and priors.upper.is_Rational):
        return False
    pending = [(priors.lower, priors.upper)]
    with ctx.workprec(BITS):
        for _ in range(MAX_PARTS):
            low, high = pending.pop()
            if not all(highest < 0 for _, highest in _rates(loss, low, high, least_delta)):
                pending += [(low, (low + high) / 2), ((low + high) / 2, high)]
            if not pending:
                return True
    return False
