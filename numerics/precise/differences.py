"""The quadrature route's error rate, and its ∇²R and LDA covariance by finite differences.

A tiny step at twice the precision leaves the differences right to the working precision.
"""

from functools import lru_cache
from itertools import combinations_with_replacement, product

import gmpy2
import sympy
from flint import arb, arb_mat, ctx

from derivations.fisher import fisher_rule
from derivations.frame import Frame, Gaussian, Student, dot, outer, total
from numerics.precise.balls import ball, from_mpfr, to_mpfr
from numerics.precise.student_law import student_tail

# A result moves by about this many times the uncertainty of β, and loses about as much to rounding.
SENSITIVITY = 1000


def _with_error(matrix: arb_mat, relative: arb, sizes: list[arb]) -> arb_mat:
    """`sizes` has the natural size of each diagonal entry."""
    scale = [(size + max(sizes) * relative).sqrt() for size in sizes]
    return matrix.mid() + arb_mat([[arb(0, (a * b * relative).upper()) for b in scale] for a in scale])


@lru_cache(maxsize=64)
def _tail(z: gmpy2.mpfr, df: sympy.Expr | None, bits: int) -> arb:
    return from_mpfr(gmpy2.erfc(z / gmpy2.sqrt(2)) / 2 if df is None else student_tail(z, to_mpfr(ball(df))))


def error_rate(frame: Frame, beta: arb_mat) -> arb:
    """The chance that the margin is negative, in MPFR."""
    error = arb(0)
    for component in frame.components:
        mean, variance, _ = component.margin(beta)
        z = mean / variance.sqrt()
        with gmpy2.context(precision=ctx.prec):
            tail = _tail(to_mpfr(z), component.df, ctx.prec) * component.weight
        error += tail + arb(
            0, (tail * (z.rad() + arb(2) ** (2 - ctx.prec) * (1 + abs(z))) * (2 + abs(z))).upper()
        )
    return error


def _unit(component: Gaussian, beta: arb_mat) -> arb:
    mean, variance, _ = component.margin(beta)
    longest = max(component.second_moment[i, i].mid() for i in range(beta.nrows()))
    return ((variance / longest).sqrt() / (1 + mean * mean / variance)).mid()


def error_hessian(frame: Frame, beta: arb_mat) -> arb_mat:
    size, bits = beta.nrows(), ctx.prec
    hessian = arb_mat(size, size)
    # The error's logarithm changes by about 1 when a coefficient moves by `unit`.
    unit = min(_unit(component, beta) for component in frame.components)
    with ctx.workprec(2 * bits + 80), gmpy2.context(precision=2 * bits + 80):
        step = (unit * arb(2) ** -(bits // 2 + 10)).mid()

        for c in frame.components:
            # A class that is nearly always wrong has the error 1 − tiny; differences need the tiny part.
            side = 1 if c.margin(beta)[0].mid() >= 0 else -1
            covariance, means = c.covariance.mid(), c.mean.mid() * (c.label * side)
            u = covariance * beta.mid()
            mean, variance = dot(means, beta.mid()), dot(beta.mid(), u)
            for i, j in combinations_with_replacement(range(size), 2):
                for a, b in product((step, -step), repeat=2):
                    bend = a * a * covariance[i, i] + 2 * a * b * covariance[i, j] + b * b * covariance[j, j]
                    spread = (variance + 2 * (a * u[i, 0] + b * u[j, 0]) + bend).sqrt()
                    distance = (mean + a * means[i, 0] + b * means[j, 0]) / spread
                    hessian[i, j] += side * c.weight * _tail(to_mpfr(distance), c.df, ctx.prec) / (4 * a * b)
                hessian[j, i] = hessian[i, j]
    uncertainty = max(entry.rad() for entry in beta.entries()) / unit + arb(2) ** -bits
    # The error ignores β's scale, so a diagonal entry may cancel to 0. Its error is that of its terms.
    moments = [frame.second_moment[i, i].mid() for i in range(size)]
    curvature = max(abs(hessian[i, i].mid() / moments[i]).mid() for i in range(size))
    return _with_error(hessian, uncertainty * SENSITIVITY, [(curvature * moment).mid() for moment in moments])


def lda_covariance(frame: Frame) -> arb_mat:
    """The mean square of LDA's response to a little extra weight on one point."""
    bits = ctx.prec
    slope = (frame.slopes * fisher_rule(frame)).mid()
    if all(entry.is_zero() for entry in slope.entries()):
        # The response is then linear, and any direction serves.
        slope = arb_mat([row[1:2] for row in frame.identity.tolist()])
    points = {c: _cubature(c, slope) for c in frame.components}
    # The extra weight must be little even beside that of the rarest component.
    rarity = int(max(float(-c.weight.mid().log() / arb(2).log()) for c in frame.components))
    with ctx.workprec(2 * (bits + rarity) + 20):
        rule = _ContaminatedRule(frame)
        step = arb(2) ** -(bits + rarity)
        moves = {
            c: [((rule(c.label, x.mid(), step) - rule.beta) / step, c.weight * share) for x, share in own]
            for c, own in points.items()
        }
        covariance = frame.centred(
            total(outer(move, move) * weight for own in moves.values() for move, weight in own),
            lambda stratum: total(move * weight for c in stratum.components for move, weight in moves[c]),
        )
    sizes = [abs(covariance[i, i].mid()) for i in range(covariance.nrows())]
    return _with_error(covariance, arb(2) ** -bits * SENSITIVITY, sizes)


class _ContaminatedRule:
    """Fisher's rule after a point (x, label) gets the weight `step` beside the population's 1."""

    def __init__(self, frame: Frame) -> None:
        self.intercept = frame.intercept
        self.priors = {y: prior.mid() for y, prior in frame.priors.items()}
        self.means = {y: mean.mid() for y, mean in frame.class_means.items()}
        self.inverse = frame.pooled_covariance.mid().inv()
        self.beta = self(1, self.means[1], arb(0))

    def __call__(self, label: int, x: arb_mat, step: arb) -> arb_mat:
        weights, means, offset = dict(self.priors), dict(self.means), x - self.means[label]
        weights[label] += step
        means[label] += offset * (step / weights[label])
        # The scatter gains a matrix of rank one, so Sherman and Morrison's formula gives its inverse.
        gain, gap, pulled = (
            step * self.priors[label] / weights[label],
            means[1] - means[-1],
            self.inverse * offset,
        )
        shrink = gain * dot(pulled, gap) / (1 + gain * dot(pulled, offset))
        slope = (self.inverse * gap - pulled * shrink) * (1 + step)
        return slope + self.intercept * (
            (weights[1] / weights[-1]).log() - dot(slope, means[1] + means[-1]) / 2
        )


def _cubature(component: Gaussian, slope: arb_mat) -> list[tuple[arb_mat, arb]]:
    """Points that integrate degree 5 along the margin and degree 3 across it, which is exact for this
    response.
    """
    _, variance, u = component.margin(slope)
    along = u / variance.sqrt()
    axes = _factor(component.covariance - outer(along, along), component.covariance, slope.nrows() - 2)
    across = [axis * (sign * arb(len(axes)).sqrt()) for axis in axes for sign in (1, -1)] or [along * 0]
    hermite = [(arb(0), arb(2) / 3), (arb(3).sqrt(), arb(1) / 6), (-arb(3).sqrt(), arb(1) / 6)]
    offsets = [(along * z + r, share / len(across)) for z, share in hermite for r in across]
    if isinstance(component, Student):
        # Only the first two moments of its mixing variance count, and two points have them, one at 0.
        first, second = component.mixing
        stretch, chance = (second / first).sqrt(), first * first / second
        offsets = [
            (along * 0, 1 - chance),
            *((offset * stretch, share * chance) for offset, share in offsets),
        ]
    return [(component.mean + offset, share) for offset, share in offsets]


def _factor(matrix: arb_mat, scale: arb_mat, rank: int) -> list[arb_mat]:
    """Columns whose outer products sum to a semidefinite matrix: Cholesky's method, with pivoting."""
    columns = []
    for _ in range(rank):
        pivot = max(range(1, matrix.nrows()), key=lambda i: (matrix[i, i] / scale[i, i]).mid())
        columns.append(arb_mat([[row[pivot]] for row in matrix.tolist()]) / matrix[pivot, pivot].sqrt())
        matrix = (matrix - outer(columns[-1], columns[-1])).mid()
    return columns
