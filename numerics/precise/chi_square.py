"""The noncentral χ² distribution function, enclosed."""

from flint import arb, ctx

# The series has about √λ·30 terms.
MAX_NONCENTRALITY = 1e8
# Near its mean, the central law's series has a multiple of √degrees terms.
MAX_DEGREES = 1e7


def chi2_cdf(x: arb, degrees: arb, noncentrality: arb) -> arb:
    """A Poisson(λ/2) mixture of central χ² laws; what the terms left out weigh is added as error."""
    half_x, mean = x / 2, noncentrality / 2
    if half_x <= 0 and degrees > 0 and mean >= 0:
        return arb(0)
    if not (half_x > 0 and 0 < degrees < MAX_DEGREES and mean >= 0 and noncentrality < MAX_NONCENTRALITY):
        return arb.nan()
    if mean.is_zero():
        return half_x.gamma_lower(degrees / 2, regularized=1)
    # By Bernstein's inequality a Poisson count strays further than this with probability below 2^−prec.
    reach = (2 * ctx.prec * float(mean)) ** 0.5 + ctx.prec
    first, last = max(0, int(float(mean) - reach)), int(float(mean) + reach)
    weight = (last * mean.log() - mean - arb(last + 1).lgamma()).exp()
    shape = degrees / 2 + last
    step = (shape * half_x.log() - half_x - (shape + 1).lgamma()).exp()
    central, total, covered = _lower_gamma(shape, half_x, step), arb(0), arb(0)
    # Downwards, P(a − 1, x) = P(a, x) + x^(a−1)·e^−x/Γ(a) adds only positive terms.
    for count in range(last, first - 1, -1):
        total += weight * central
        covered += weight
        weight = weight * count / mean
        step = step * shape / half_x
        central, shape = central + step, shape - 1
    return total + arb(0, (1 - covered).abs_upper())


def _lower_gamma(shape: arb, x: arb, first_term: arb) -> arb:
    """P(a, x) by its series, where that falls geometrically; Arb's own method can lose every digit there."""
    if not x < shape:
        return 1 - x.gamma_upper(shape, regularized=1)
    total, term, negligible = arb(0), first_term, arb(2) ** -ctx.prec
    while term.is_finite() and not term.mid() < total.mid() * negligible:
        total, shape = total + term, shape + 1
        term = term * x / shape
    return total + arb(0, (term / (1 - x / shape)).abs_upper())
