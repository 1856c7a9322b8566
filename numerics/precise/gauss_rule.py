"""Gauss–Legendre nodes and weights on [−1, 1]."""

from functools import lru_cache

from flint import arb, ctx


@lru_cache(maxsize=256)
def gauss_rule(count: int, bits: int) -> list[tuple[arb, arb]]:
    with ctx.workprec(bits):
        return [arb.legendre_p_root(count, k, weight=True) for k in range(count)]
