"""β*, found by one route: where to start, whether it is a constant rule, and its enclosure."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

import sympy
from flint import arb, arb_mat, ctx

from derivations.doubts import doubt
from derivations.errors import Absent, InfiniteMoment, Undefined, Unresolved
from derivations.fisher import fisher_rule
from derivations.frame import Frame, dot, outer, total
from derivations.loss import Loss, as_loss
from derivations.population import Population
from numerics.precise.balls import ball, ball_frame
from numerics.precise.growth import growth
from numerics.precise.heavy_tails import require_moment
from numerics.precise.newton import NoConvergence, Objective, enclose, newton
from numerics.precise.route import Route
from numerics.precise.threshold import is_constant
from numerics.precise.unbounded import require_lower_bound

# Newton's first steps need few digits, and are cheaper with few.
ROUGH_BITS, ROUGH_TARGET = 70, 36
WARM_STEPS = 8
# A tilt is held to parting the class means by one amount, to this many bits.
HELD_BITS = 60
MAX_RESCALINGS = 80
_TOO_NEAR = "The setting is too near the threshold of the constant rule to be resolved."


@dataclass(frozen=True)
class PenalisedRisk:
    """mean w·ρ(s) + (λ/2)‖β‖² in a population, by one route; w is the class weight."""

    route: Route
    loss: Loss
    frame: Frame
    ridge: arb
    weighted: Frame = field(init=False)

    def __post_init__(self) -> None:
        # Not on first use, which may be at the low precision of Newton's first steps.
        object.__setattr__(self, "weighted", self.frame.weighted())
        self._require_moment(1)

    def _require_moment(self, power: int) -> None:
        for component in self.frame.components:
            require_moment(self.loss, component.df, power)

    def __call__(self, beta: arb_mat, with_error: bool = False) -> tuple[arb, arb_mat, arb_mat]:
        if self._diverges(beta, 1):
            raise Undefined("The risk is infinite at this β, or at the border of that.")
        value, gradient, hessian = self.route.risk(self.loss, self.weighted, beta, with_error)
        if self.ridge.is_zero():
            return value, gradient, hessian
        pull = self.frame.slopes * beta * self.ridge
        return value + dot(beta, pull) / 2, gradient + pull, hessian + self.frame.slopes * self.ridge

    def with_error(self, beta: arb_mat) -> tuple[arb, arb_mat, arb_mat]:
        return self(beta, True)

    def score_moment(self, beta: arb_mat) -> arb_mat:
        """The second moment of one observation's gradient, the penalty's included.

        With fixed class sizes it is taken about each class's mean, and so the penalty drops out.
        """
        self._require_moment(2)
        if self._diverges(beta, 2):
            # On the border itself, the terms below s² in the exponent decide.
            rate = ball(growth(self.loss).rate)
            if not any(4 * rate * c.margin(beta)[1] > 1 for c in self.frame.components):
                raise Unresolved("G is at the border between finite and infinite.")
            raise InfiniteMoment(
                f"G is infinite for {self.loss} in this setting: ρ′(s)² grows "
                "faster than the normal density falls, "
                "so there is no sandwich and no √n limit law. Use a loss that grows more slowly."
            )
        moment = self.route.score_moment(self.loss, self.frame.weighted(2), beta)
        if self.frame.strata:
            return self.frame.centred(
                moment, lambda stratum: self.route.risk(self.loss, stratum.weighted(), beta, True)[1]
            )
        if self.ridge.is_zero():
            return moment
        pull = self.frame.slopes * beta * self.ridge
        cross = outer(self.with_error(beta)[1], pull)
        return moment + cross + cross.transpose() - outer(pull, pull)

    def _diverges(self, beta: arb_mat, power: int) -> bool:
        bound = growth(self.loss)
        return bound.rate != 0 and any(
            bound.diverges(c.margin(beta)[1], power) for c in self.frame.components
        )

    def height(self, beta: arb_mat) -> arb:
        try:
            return self(beta.mid())[0].mid()
        except Unresolved:
            raise
        except Undefined:
            return arb("inf")


class ConstantRule(Absent):
    """The minimiser has no slope."""

    def __init__(self, intercept: sympy.Expr, risk: sympy.Expr) -> None:
        super().__init__(
            f"The minimiser is the constant rule β₀ = {intercept}, with no "
            "slope: the larger class sits on a kink of "
            "the loss, and no tilt gains as much on the other class as it "
            "loses there. The risk has no gradient or "
            "Hessian at that point, so no sandwich exists. It takes a prior "
            "nearer 1/2, class weights that even out the priors, or classes further apart."
        )
        self.intercept, self.risk = intercept, risk


def minimiser(
    risk: PenalisedRisk, population: Population, bits: int, guess: arb_mat | None = None
) -> tuple[arb_mat, bool]:
    """β* to about that many bits, and whether the box that is returned is known to hold it."""
    centre = None
    if guess is not None:
        with suppress(Undefined):
            centre = newton(risk, risk.frame, guess, bits, WARM_STEPS)
    if centre is None:
        centre = newton(risk, risk.frame, _rough_minimiser(risk, population), bits)
    box = enclose(risk.with_error, centre)
    if box is None:
        # An ill-conditioned risk may need one more step than its last one suggested.
        centre = newton(risk, risk.frame, centre, bits)
        box = enclose(risk.with_error, centre)
    return (centre, False) if box is None else (box, True)


def _rough_minimiser(risk: PenalisedRisk, population: Population) -> arb_mat:
    require_lower_bound(risk.loss, risk.weighted, not risk.ridge.is_zero())
    start = _start(risk, population)
    try:
        with ctx.workprec(ROUGH_BITS):
            return newton(risk, risk.frame, start, ROUGH_TARGET)
    except Undefined:
        pass
    return start


def _start(risk: PenalisedRisk, population: Population) -> arb_mat:
    if population.class_mean(1) == population.class_mean(-1):
        raise Undefined(
            "The classes have the same mean, so the minimiser has no slope and no rule is learnt."
        )
    loss, frame = risk.loss, risk.frame
    direction = fisher_rule(frame).mid() * -loss.sign(loss.slopes_at(sympy.S.Zero)[0])
    for intercept in _constants_on_a_kink(loss, population.weighted.prior):
        return _leave_constant(risk, population, intercept, frame.slopes * direction)
    with ctx.workprec(ROUGH_BITS):
        return _best_along(risk, direction * 0, direction)


def _best_along(risk: PenalisedRisk, origin: arb_mat, direction: arb_mat) -> arb_mat:
    """The best of origin + 2ᵏ·direction, which is unimodal in k."""
    height = risk.height(origin + direction)
    for factor in (0.5, 2.0):
        for _ in range(MAX_RESCALINGS):
            trial = risk.height(origin + direction * factor)
            if not (trial < height or (factor < 1 and not height.is_finite())):
                break
            direction, height = direction * factor, trial
    return (origin + direction).mid()


@lru_cache(maxsize=256)
def _kink_slopes(loss: Loss) -> list[tuple[sympy.Expr, ...]]:
    places = [place for jump in loss.jumps for place in (jump.at, -jump.at)]
    return [(place, *loss.slopes_at(place), *loss.slopes_at(-place)) for place in places]


def _constants_on_a_kink(loss: Loss, prior: sympy.Expr) -> Iterator[sympy.Expr]:
    """The best constant rule, if the risk has a corner there. Elsewhere its gradient along μ₊ − μ₋ is not
    0.
    """
    for place, before, after, mirror_before, mirror_after in _kink_slopes(loss):
        left, right = prior * before - (1 - prior) * mirror_after, prior * after - (1 - prior) * mirror_before
        if loss.sign(left) < 0 < loss.sign(right):
            yield place


def _leave_constant(
    risk: PenalisedRisk, population: Population, intercept: sympy.Expr, slope: arb_mat
) -> arb_mat:
    """A point below the constant rule's risk, from which Newton cannot fall back into the corner.

    By Jensen's inequality only a tilt that parts the class means can gain, so the best tilt is sought among
    those that part them by one amount.
    """
    loss, prior = risk.loss, population.weighted.prior
    level = prior * loss.value_at(intercept) + (1 - prior) * loss.value_at(-intercept)
    level *= population.mean_weight
    if population.scale_ratio == 1 and is_constant(loss, prior, population.distance, population.least_df):
        raise ConstantRule(intercept, level)
    with ctx.workprec(3 * HELD_BITS):
        frame = ball_frame(population)
        penalised, origin = replace(risk, frame=frame), frame.intercept * ball(intercept)
        rate = _rate_of_change(penalised, intercept)
        gap = frame.class_means[1] - frame.class_means[-1]
        slopes = (each for y in (1, -1) for each in loss.slopes_at(y * intercept))
        size = sum(abs(ball(each)) for each in slopes) * ball(population.mean_weight) * abs(dot(gap, slope))
        stiffness = outer(gap, gap) * (arb(2) ** HELD_BITS * size / dot(gap, slope) ** 2)

        def held(tilt: arb_mat) -> tuple[arb, arb_mat, arb_mat]:
            value, gradient, hessian = rate(tilt)
            return value, gradient, hessian + stiffness

        centred = slope - frame.intercept * dot(slope, frame.class_means[1] + frame.class_means[-1]) / 2
        best = newton(held, frame, centred, ROUGH_TARGET)
        if rate(best)[0] > arb(2) ** (-HELD_BITS // 2) * size * ball(min(prior, 1 - prior)):
            doubt("The constant rule was compared with the best small tilt numerically.")
            raise ConstantRule(intercept, level)
        start = _best_along(penalised, origin, best)
        if not penalised.height(start) < ball(level).mid():
            raise NoConvergence(_TOO_NEAR)
    return start


def _rate_of_change(risk: PenalisedRisk, intercept: sympy.Expr) -> Objective:
    """The risk's one-sided derivative at a constant rule, as a function of the tilt.

    It is the risk of the loss's tangents at each class's margin, which are a line plus a hinge. So no small
    step stands in for it, in which heavy tails or a nearby bend would still count. Nor has a ridge any part.
    """
    frame, hinge = risk.weighted, as_loss("hinge")
    tangents = {y: [*map(ball, risk.loss.slopes_at(y * intercept))] for y in (1, -1)}
    line = total(frame.class_means[y] * (frame.priors[y] * y * tangents[y][1]) for y in (1, -1))
    bends = {
        y: (after - before, replace(frame, components=tuple(c for c in frame.components if c.label == y)))
        for y, (before, after) in tangents.items()
        if after > before
    }

    def rate(tilt: arb_mat) -> tuple[arb, arb_mat, arb_mat]:
        found = dot(line, tilt), line, frame.identity * 0
        for y, (jump, members) in bends.items():
            parts = risk.route.risk(hinge, members, tilt + frame.intercept * y, False)
            found = found[0] + parts[0] * jump, found[1] + parts[1] * jump, found[2] + parts[2] * jump
        return found

    return rate
