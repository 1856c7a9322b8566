"""Whether two routes found the same."""

from typing import Any

from flint import arb, arb_mat, ctx

from numerics.precise.balls import BITS_PER_DIGIT
from numerics.precise.result import QUANTITIES, Asymptotics


def agree(first: Any, second: Any, digits: int) -> bool:
    """Whether two values may be one, to that many digits. None, for what does not exist, agrees only with
    None.
    """
    if isinstance(first, arb_mat) and isinstance(second, arb_mat):
        pairs = list(zip(first.entries(), second.entries(), strict=True))
    elif isinstance(first, arb) and isinstance(second, arb):
        pairs = [(first, second)]
    else:
        return type(first) is type(second) and first == second
    with ctx.workprec(int(digits * BITS_PER_DIGIT) + 30):
        slack = arb(10) ** -digits
        return all(
            not abs(a - b) > abs(a) * slack if a.is_finite() and b.is_finite() else a.overlaps(b)
            for a, b in pairs
        )


def disagreements(first: Asymptotics, second: Asymptotics) -> list[str]:
    """The quantities on which two results of one problem differ."""
    digits = min(first.digits, second.digits)
    found = [name for name in QUANTITIES if name not in first.unresolved + second.unresolved]
    names = [name for name in found if not agree(first.balls.get(name), second.balls.get(name), digits)]
    noise = first.noise_balls.keys() & second.noise_balls.keys()
    differing = [
        name for name in sorted(noise) if not agree(first.noise_balls[name], second.noise_balls[name], digits)
    ]
    return list(dict.fromkeys(names + differing))
