"""The symbolic route for t_ν(0, I) against t_ν(Δe₁, C·I), whose Bayes boundary is a sphere.

With K^(ν + p) = (π₊/π₋)²/C^ν, the positive class is the likelier where K(Cν + ‖x − Δe₁‖²) > ν + ‖x‖². A point
Z/√W lies within R of c·e₁ where Q = ‖Z − c√W·e₁‖² − R²W is negative, and νW is χ²_ν. So

    E exp(−tQ) = (1 + 2t)^(−p/2)·(1 + (2t/ν)·(c² − R² − 2tR²)/(1 + 2t))^(−ν/2)

and the chance is the integral of that over 2πi·t, upwards past the real axis.
"""

from flint import acb, arb, ctx

from derivations.errors import Unresolved
from numerics.precise.balls import normal_cdf

MAX_OCTAVES = 2000
SADDLE_STEPS = 120
EXTRA_BITS = 16
# The contour leans to the side where the transform dies away; straight up it might only oscillate.
DIRECTIONS, PROBED_OCTAVES = (-0.25 + 1j, 0.25 + 1j), 80
EVALUATIONS_PER_BIT = 20
_NOT_ENCLOSED = "The Bayes error could not be enclosed in this setting."


def _sphere(delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> tuple[arb, arb, arb, arb]:
    """K − 1, the centre c, c² − R² and R²."""
    twice_log_odds = 2 * (prior / (1 - prior)).log()
    excess = ((twice_log_odds - df * ratio.log()) / (df + p)).expm1()
    centre = (1 + excess) * delta / excess
    # The first term is ν(CK − 1)/(K − 1), in a form that does not cancel for a large ν.
    gap = df * ((twice_log_odds + p * ratio.log()) / (df + p)).expm1() / excess + centre * delta
    if (squared_radius := centre * centre - gap).contains(0):
        raise Unresolved("The Bayes boundary is too nearly flat, or too nearly a point, for this precision.")
    return excess, centre, gap, squared_radius


def student_cuts(delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> list[arb]:
    _, centre, gap, squared_radius = _sphere(delta, prior, ratio, p, df)
    if squared_radius < 0:
        return []
    further = centre + squared_radius.sqrt() * (-1 if centre.mid() < 0 else 1)
    return [further, gap / further]


def student_bayes_error(delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> arb:
    excess, centre, gap, squared_radius = _sphere(delta, prior, ratio, p, df)
    # The positive class has the outside of the sphere if K > 1, and so errs inside it.
    side = 1 if excess > 0 else -1
    if squared_radius < 0:
        return 1 - prior if side > 0 else prior
    negative = (gap + delta * (delta - 2 * centre)) / ratio, squared_radius / ratio
    return prior * _chance(gap, squared_radius, p, df, side) + (1 - prior) * _chance(*negative, p, df, -side)


def student_endless_error(delta: arb, prior: arb, ratio: arb, df: arb) -> arb:
    """Endless noise dimensions reveal a point's precision u, given which the classes are Gaussian, Δ√u apart.

    In a class, e^x = u·C has a gamma law of shape and rate ν/2, and Chernoff's bound cuts off its tails.
    """
    goal, shape = ctx.prec, df / 2
    with ctx.workprec(goal + EXTRA_BITS + int(float(df.log1p()) * 1.5)):
        tolerance, height = arb(2) ** -goal, shape * (shape.log() - 1) - shape.lgamma()
        log_odds = (prior / (1 - prior)).log() - shape * ratio.log()

        def chance(label: int, scale: arb) -> arb:
            def integrand(x: acb, analytic: bool) -> acb:
                distance = delta * (x / 2).exp() / scale.sqrt()
                evidence = label * (log_odds + (ratio - 1) * shape * x.exp() / scale)
                return (height + shape * (x - x.expm1())).exp() * normal_cdf(
                    -distance / 2 - evidence / distance
                )

            found = arb(0, 2 * tolerance)
            for side in (1, -1):
                near, far = arb(0), (side / (1 + shape).sqrt()).mid()
                while _is_narrow(found, goal) and not (shape * (near - near.expm1())).exp() < tolerance:
                    limit = EVALUATIONS_PER_BIT * goal
                    found += (
                        side * acb.integral(integrand, near, far, tolerance, tolerance, eval_limit=limit).real
                    )
                    near, far = far, (1.5 * far).mid()
            return found

        if not _is_narrow(error := prior * chance(1, arb(1)) + (1 - prior) * chance(-1, ratio), goal):
            raise Unresolved(_NOT_ENCLOSED)
        return error


def _is_narrow(integral: arb, bits: int) -> bool:
    """Where Arb runs out of evaluations it returns a wide ball, which more bits would not mend."""
    return bool(integral.is_finite() and integral.rad() < arb(2) ** -(bits // 4))


def _chance(gap: arb, squared_radius: arb, p: int, df: arb, side: int) -> arb:
    """Of the inside (side 1) or the outside (−1) of a sphere with that c² − R² and R²."""
    goal = ctx.prec
    with ctx.workprec(goal + EXTRA_BITS + int(float(df.log1p()) * 1.5)):
        # The second factor's base is (1 + 2t·left)(1 − 2t·right)/(1 + 2t), with left ≥ 1.
        half = (1 + gap / df) / 2
        larger = abs(half) + (half * half + squared_radius / df).sqrt()
        left, right = (larger, squared_radius / df / larger)[:: 1 if half.mid() > 0 else -1]

        def log_transform(t: acb, analytic: bool = False) -> acb:
            base = 1 + 2 * t * (gap - 2 * t * squared_radius) / (df * (1 + 2 * t))
            return -(p * (1 + 2 * t).log(analytic=analytic) + df * base.log(analytic=analytic)) / 2

        # Through the saddle point, the integrand does not cancel.
        edge, low, high = (1 / (2 * right) if side > 0 else -1 / (2 * left)).mid(), arb(-200), arb(0)
        for _ in range(SADDLE_STEPS):
            thirds = ((2 * low + high) / 3).mid(), ((low + 2 * high) / 3).mid()
            first, second = ((log_transform(acb(edge * x.exp())).real - x).mid() for x in thirds)
            low, high = (low, thirds[1]) if first < second else (thirds[0], high)
        saddle = (edge * low.exp()).mid()
        if not (1 + 2 * saddle * left > 0 and 1 - 2 * saddle * right > 0):
            raise Unresolved("The Bayes error is out of reach at this precision.")
        peak, step = log_transform(acb(saddle)).real.mid(), min(abs(saddle), abs(edge - saddle).mid())
        tolerance = (step / abs(saddle) * arb(2) ** -goal).mid()

        def highest(way: complex) -> arb:
            probes = (saddle + acb(step * 2**octave) * way for octave in range(PROBED_OCTAVES))
            return max(log_transform(t).real.mid() for t in probes)

        direction = min(DIRECTIONS, key=highest)

        def integrand(y: acb, analytic: bool) -> acb:
            t = saddle + y * direction
            return (log_transform(t, analytic) - peak).exp() / t

        total, reach = arb(0), arb(0)
        for octave in range(MAX_OCTAVES):
            start, reach = reach, step * arb(2) ** octave
            part = acb.integral(
                integrand, start, reach, arb(2) ** -goal, tolerance, eval_limit=EVALUATIONS_PER_BIT * goal
            )
            if not _is_narrow(total := total + (part * direction).imag, goal):
                break
            # The rest goes straight up. There |1 + 2t·left|/|1 + 2t| moves monotonically to `left`, and the
            # other factors fall at least as fast as this power of the height.
            t = saddle + acb(reach) * direction
            rise = (abs(1 + 2 * t * left) / (abs(1 + 2 * t) * left)).log().max(arb(0)) * df / 2
            fall = 2 * reach**2 * (p / abs(1 + 2 * t) ** 2 + df * (right / abs(1 - 2 * t * right)) ** 2)
            if (rest := (log_transform(t).real + rise - peak).exp() / fall) < tolerance:
                return (total + arb(0, rest.upper())) * peak.exp() * side / arb.pi()
    raise Unresolved(_NOT_ENCLOSED)
