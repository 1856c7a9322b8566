"""The quadrature route's Student-t law, in MPFR at gmpy2's precision: its density and its tails."""

from functools import lru_cache
from itertools import count

import gmpy2
from gmpy2 import mpfr

# A complement is taken only where it loses fewer bits than this.
EXTRA_BITS = 64


def _with_extra_bits(size: mpfr) -> gmpy2.context:
    """Logarithms of gamma functions cancel in as many bits as their arguments have."""
    return gmpy2.context(precision=gmpy2.get_context().precision + EXTRA_BITS + int(size).bit_length())


@lru_cache(maxsize=256)
def _log_beta(a: mpfr, b: mpfr, bits: int) -> mpfr:
    return gmpy2.lgamma(a)[0] + gmpy2.lgamma(b)[0] - gmpy2.lgamma(a + b)[0]


def density_at_centre(df: mpfr) -> mpfr:
    with _with_extra_bits(df) as context:
        return gmpy2.exp(-_log_beta(df / 2, mpfr(0.5), context.precision)) / gmpy2.sqrt(df)


def ratio_below(limit: mpfr, a: mpfr, b: mpfr) -> mpfr:
    """The chance that χ²(2a)/χ²(2b) is below the limit, by the incomplete beta's continued fraction."""
    if not limit > 0:
        return mpfr(0)
    tolerance = gmpy2.exp2(-gmpy2.get_context().precision - EXTRA_BITS // 2)
    with _with_extra_bits(a + b) as context:
        x, rest = limit / (1 + limit), 1 / (1 + limit)
        height = gmpy2.exp(a * gmpy2.log(x) + b * gmpy2.log(rest) - _log_beta(a, b, context.precision))
        # Each fraction is quick below its own mean, and still converges quickly a little way above it.
        is_direct = x < 0.5 if height > gmpy2.exp2(-EXTRA_BITS // 2) else x < (a + 1) / (a + b + 2)
        if is_direct:
            return height / a * _fraction(a, b, x, tolerance)
        return 1 - height / b * _fraction(b, a, rest, tolerance)


def _fraction(a: mpfr, b: mpfr, x: mpfr, tolerance: mpfr) -> mpfr:
    """By the recurrence of its convergents, rescaled at each step."""
    above, below, value = mpfr(1), mpfr(1), mpfr(1)
    older = mpfr(0)
    for m in count():
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        older, below = above + odd * older, 1 + odd * below
        scale = 1 / (below + even)
        above, older, below = (older + even * above) * scale, older * scale, below * scale
        if abs(above - value) <= tolerance * abs(above):
            break
        value = above
    return above


def student_tail(z: mpfr, df: mpfr) -> mpfr:
    """The chance that T is above z."""
    if z == 0:
        return mpfr(0.5)
    with _with_extra_bits(df):
        limit = df / (z * z)
    half = ratio_below(limit, df / 2, mpfr(0.5)) / 2
    return half if z > 0 else 1 - half
