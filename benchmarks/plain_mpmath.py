"""The baseline of benchmarks/losses.py: the canonical setting with mpmath.quad and findroot, written by hand.

It knows what a statistician would: ρ′ and its breaks, one-dimensional integrals split at the breaks, Stein's
identity for H, the symmetry of equal priors, and LDA's limit law and the excess error in closed form.
"""

from mpmath import diag, diff, findroot, inf, log, matrix, mpf, ncdf, npdf, quad


def moment(f, breaks, mean, spread):
    """E f(s, z) for s = mean + spread·z."""
    cuts = sorted((at - mean) / spread for at in {0, *breaks})
    return quad(lambda z: f(mean + spread * z, z) * npdf(z), [-inf, *cuts, inf])


def optimal_slope(slope, breaks, delta, start):
    def gradient(b):
        return moment(lambda s, z: slope(s) * (delta / 2 + z), breaks, b * delta / 2, b)

    return findroot(gradient, (start, start * mpf("1.01")))


def balanced_are(slope, breaks, delta, b):
    hessian = moment(lambda s, z: slope(s) * z, breaks, b * delta / 2, b) / b
    score = moment(lambda s, z: slope(s) ** 2, breaks, b * delta / 2, b)
    return (4 + delta**2) * (b * hessian / delta) ** 2 / score


def bayes_error(delta, prior):
    shift = log(prior / (1 - prior)) / delta
    return prior * ncdf(-delta / 2 - shift) + (1 - prior) * ncdf(-delta / 2 + shift)


def unbalanced_ares(slope, breaks, delta, prior):
    """Of a consistent loss, for p = 1 and p → ∞. Newton starts at its known multiple of Fisher's rule."""

    def mean(f, b0, b1):
        """E f(s, z, y, x), where the margin s has the standard score z."""

        def in_class(y):
            return moment(lambda s, z: f(s, z, y, y * (delta / 2 + z)), breaks, y * b0 + b1 * delta / 2, b1)

        return prior * in_class(1) + (1 - prior) * in_class(-1)

    odds = log(prior / (1 - prior))
    scale = slope(mpf(0)) / (-2 * diff(slope, 0))
    gradient = [lambda *b, k=k: mean(lambda s, z, y, x: slope(s) * y * x**k, *b) for k in (0, 1)]
    b0, b1 = findroot(gradient, (odds * scale, delta * scale))
    h = [
        mean(lambda s, z, y, x, k=k: slope(s) * (z * x**k - k * y * x ** max(k - 1, 0)), b0, b1) / b1
        for k in range(3)
    ]
    g = [mean(lambda s, z, y, x, k=k: slope(s) ** 2 * x**k, b0, b1) for k in range(3)]
    bread = matrix([h[:2], h[1:]]) ** -1
    sandwich = bread * matrix([g[:2], g[1:]]) * bread * (delta / b1) ** 2
    both, skew = prior * (1 - prior), delta * (2 * prior - 1) / 2
    lda = (diag([1 + delta**2 / 4, 1 + 2 * delta**2 * both]) + matrix([[0, skew], [skew, 0]])) / both
    boundary = matrix([1, -odds / delta])
    lda_part, loss_part = ((boundary.T * v * boundary)[0] for v in (lda, sandwich))
    return lda_part / loss_part, (1 / both + delta**2) / (g[0] / h[0] ** 2 * (delta / b1) ** 2)
