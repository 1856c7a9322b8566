"""The κ above which samples are separable."""

from functools import lru_cache

from flint import arb, arb_mat, ctx

from derivations.envelope import hard_margin, squared_hinge
from derivations.errors import Undefined, Unresolved
from derivations.fisher import fisher_rule
from derivations.frame import Frame, dot, outer
from derivations.population import Population
from derivations.proportional import noise_variance, shortfall
from numerics.precise.balls import ball_frame
from numerics.precise.newton import enclose, newton
from numerics.precise.route import Route

# A route's sums are good to this many bits less than the working precision.
LOST_BITS = 24


def noise_axis(frame: Frame) -> arb_mat:
    return arb_mat([row[-1:] for row in frame.identity.tolist()])


@lru_cache(maxsize=256)
def separability_threshold(route: Route, population: Population, bits: int) -> arb:
    """`bits` is the working precision."""
    if population.least_df is not None:
        raise Undefined("The separability threshold is derived for Gaussian classes, and not with df.")
    frame = ball_frame(population.with_noise_dimensions(1))
    noise = noise_axis(frame)
    pinned = outer(noise, noise)
    free = frame.identity - pinned

    def objective(beta: arb_mat, with_error: bool = False) -> tuple[arb, arb_mat, arb_mat]:
        """With r held at 1."""
        envelope = hard_margin(route.envelope(squared_hinge(), with_error), arb(1) / 2)
        value, gradient, hessian = shortfall(frame, noise, envelope, free * beta + noise)
        return value, free * gradient, free * hessian * free + pinned * value.mid()

    direction = fisher_rule(frame) * noise_variance(frame.components[0], noise).sqrt()
    try:
        centre = newton(objective, frame, direction / 3 + noise, ctx.prec - LOST_BITS)
        box = enclose(lambda beta: objective(beta, True), centre)
    except Undefined:
        box = None
    if box is None:
        raise Unresolved("The separability threshold is out of reach in this setting.")
    # The least value differs from that at the centre by at most the gradient there times the distance.
    value, gradient, _ = objective(centre, True)
    return value + arb(0, dot(gradient, box - centre).abs_upper())
