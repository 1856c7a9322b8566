"""Whether two values are the same, as far as their balls can tell."""

from typing import Any

from flint import arb, arb_mat, ctx

from numerics.precise.balls import BITS_PER_DIGIT


def agree(first: Any, second: Any, digits: int) -> bool:
    """Whether two values may be one, to that many digits. NaN agrees with nothing."""
    if isinstance(first, arb_mat) and isinstance(second, arb_mat):
        pairs = list(zip(first.entries(), second.entries(), strict=True))
    elif isinstance(first, arb) and isinstance(second, arb):
        pairs = [(first, second)]
    else:
        return type(first) is type(second) and first == second
    with ctx.workprec(int(digits * BITS_PER_DIGIT) + 30):
        slack = arb(10) ** -digits
        return all(
            not abs(a - b) > abs(a) * slack if a.is_finite() and b.is_finite() else a == b for a, b in pairs
        )
