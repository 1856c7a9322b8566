"""Newton's method with a trust region for a convex risk, and the enclosure of its minimiser."""

from collections.abc import Callable

from flint import arb, arb_mat, ctx

from derivations.errors import Undefined, Unresolved
from derivations.frame import Frame, dot

Objective = Callable[[arb_mat], tuple[arb, arb_mat, arb_mat]]
"""β to (L, S, H). It raises `Undefined` where the risk is infinite."""

MAX_STEPS, REFINING_STEPS = 300, 60
# Lengths are changes of the margin, in its standard deviations. The risk is smooth on that scale, so a step
# this short needs no check, and its gain may be lost in rounding.
SURE_STEP = 2.0**-12
# A spread that has grown this much since the start is running away.
RUNAWAY = 2.0**50


class NoConvergence(Unresolved):
    pass


class Runaway(NoConvergence):
    pass


def _spread(frame: Frame, beta: arb_mat) -> arb:
    return min(component.margin(beta)[1].mid() for component in frame.components).sqrt()


def _solve(matrix: arb_mat, vector: arb_mat) -> arb_mat | None:
    try:
        return matrix.mid().solve(vector.mid(), algorithm="approx").mid()
    except ZeroDivisionError:
        return None


def newton(
    objective: Objective, frame: Frame, start: arb_mat, bits: int, max_steps: int = MAX_STEPS
) -> arb_mat:
    """A point within about 2^−bits standard deviations of the minimiser."""
    beta, radius, metric = start.mid(), arb(1), frame.second_moment
    value, gradient, hessian = objective(beta)
    limit = _spread(frame, beta) * RUNAWAY
    for _ in range(max_steps):
        spread = _spread(frame, beta)
        if not spread < limit:
            raise Runaway(
                "Newton's method ran away: the minimiser is too far out to be found, if there is one."
            )
        step = _solve(hessian, gradient)
        length = arb("inf") if step is None else dot(step, metric * step).mid().sqrt() / spread
        if step is not None and length * length < arb(2) ** -bits:
            return (beta - step).mid()
        if step is None or not (length < radius and (length < SURE_STEP or dot(step, gradient).mid() > 0)):
            # Damping by |S|/radius keeps the step inside the region even where the risk is flat.
            damping = dot(gradient, _solve(metric, gradient)).mid().sqrt() / (radius * spread)
            step, length = _solve(hessian + metric * damping, gradient), radius
        if step is None:
            break
        try:
            trial = objective((beta - step).mid())
        except Unresolved:
            raise
        except Undefined:
            trial = None
        if trial is not None and (trial[0].mid() < value.mid() or length < min(SURE_STEP, radius.mid())):
            beta, (value, gradient, hessian) = (beta - step).mid(), trial
            radius = max(radius, (2 * length).mid())
        else:
            radius = (length / 4).mid()
    raise NoConvergence("Newton's method found no minimiser of the risk.")


def refined(
    system: Objective, start: arb_mat, length: Callable[[arb_mat, arb_mat], arb], bits: int
) -> arb_mat:
    """A zero of any system's S, from a start that is near it. `length` measures a step from a point."""
    point, longest = start, arb(1)
    for _ in range(REFINING_STEPS):
        _, residual, jacobian = system(point)
        if (step := _solve(jacobian, residual)) is None or not (size := length(point, step)) < longest:
            break
        point, longest = (point - step).mid(), size
        if size * size < arb(2) ** -bits:
            return point
    raise NoConvergence("Newton's method did not settle on a solution of the equations.")


def enclose(objective: Objective, centre: arb_mat, narrow: bool = False) -> arb_mat | None:
    """A box around `centre` that holds a zero of S, by the interval Newton test; None if the test fails.

    The zeros form a convex set and H is regular on the box, so that zero is the only one. With `narrow`, the
    answer is where the test's own step lands, which has twice the centre's digits.
    """
    _, gradient, hessian = objective(centre)
    try:
        errors = [entry.abs_upper() for entry in hessian.solve(gradient).entries()]
        floor = max(errors) / 2**10 + max(abs(entry) for entry in centre.entries()) * arb(2) ** -ctx.prec
        radii = [(2 * error + floor).upper() for error in errors]
        box = centre + arb_mat([[arb(0, radius)] for radius in radii])
        step = objective(box)[2].solve(gradient)
    except (ZeroDivisionError, Undefined):
        return None
    if not all(entry.abs_upper() < radius for entry, radius in zip(step.entries(), radii, strict=True)):
        return None
    return centre - step if narrow else box
