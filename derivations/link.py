"""Closed forms of the pointwise minimiser: solutions of ρ′(−f)/ρ′(f) = η/(1 − η) on one stretch.

They are candidates. Whoever uses one checks that it lies in the stretch and that C's slope is 0 there.
"""

from contextlib import suppress
from functools import lru_cache

import sympy

from derivations.deadline import OutOfTime, deadline
from derivations.pointwise import BetweenCuts, eta
from derivations.properties import GUARD_SECONDS
from derivations.scalar import has_high_root
from derivations.special import Phi, Phi_inverse, phi, s

# Neither an equation nor a solution that is longer than this is of use.
MAX_OPERATIONS = 60
# Factoring exp(k·s) for a larger k takes seconds, and cannot be interrupted.
MAX_RATE = 1000
_odds, _size, _root, _probability = (sympy.Dummy(name, positive=True) for name in "wfru")


def candidates(stretch: BetweenCuts, side: int) -> list[sympy.Expr]:
    """For a stretch on that side of 0. Exchanging η and 1 − η changes the minimiser's sign."""
    right, wrong = (stretch.own.expression, stretch.mirror.expression)[::side]
    odds = (eta / (1 - eta)) ** side
    found = (side * each.xreplace({_odds: odds}) for each in _in_odds(right, wrong))
    return [_tidy(each) for each in found]


def _tidy(value: sympy.Expr) -> sympy.Expr:
    value = value.replace(Phi_inverse, lambda share: Phi_inverse(sympy.factor(share)))
    return sympy.factor(value) if value.is_rational_function(eta) else value


@lru_cache(maxsize=256)
def _in_odds(right: sympy.Expr, wrong: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """The positive f, where ρ is `right` at f and `wrong` at −f."""
    ratio = wrong.diff(s).xreplace({s: -s}) / right.diff(s)
    rates = (abs(number.p) for part in ratio.atoms(sympy.exp) for number in part.atoms(sympy.Rational))
    if not ratio.has(s) or sympy.count_ops(ratio) > MAX_OPERATIONS or max(rates, default=0) > MAX_RATE:
        return ()
    if has_high_root(ratio):
        return ()
    ratio = ratio.xreplace({Phi(-s): 1 - _probability, Phi(s): _probability, phi(-s): phi(s)})
    # SymPy gives up on an equation in more ways than can be listed.
    with suppress(Exception, OutOfTime), deadline(GUARD_SECONDS):
        if not ratio.has(s):
            return tuple(map(Phi_inverse, _solutions(ratio, _probability)))
        if not ratio.has(_probability):
            # Roots come apart only for positive parameters. A wrong guess of that gives a wrong candidate.
            positive = {each: sympy.Dummy(positive=True) for each in ratio.free_symbols} | {s: _size}
            back = {dummy: symbol for symbol, dummy in positive.items()}
            return tuple(each.xreplace(back) for each in _solutions(ratio.xreplace(positive), _size))
    return ()


def _solutions(ratio: sympy.Expr, unknown: sympy.Symbol) -> tuple[sympy.Expr, ...]:
    """Of ratio = odds. A power is taken off first, since SymPy cannot solve for a symbolic one."""
    for inverse in ratio.atoms(sympy.log, sympy.atan):
        # Beside other terms in the unknown it leaves no closed form, which SymPy takes seconds to find out.
        if inverse.has(unknown) and ratio.xreplace({inverse: _root}).has(unknown):
            return ()
    plain = sympy.factor(ratio.rewrite([sympy.cosh, sympy.sinh, sympy.tanh], sympy.exp))
    plain = plain.replace(lambda part: part.is_Pow, lambda part: sympy.factor(part.base) ** part.exp)
    apart = sympy.powdenest(sympy.expand_power_base(plain, force=True), force=True)
    scale, rest = sympy.powsimp(apart, combine="exp").as_independent(unknown, as_Add=False)
    powers = dict(part.as_base_exp() for part in sympy.Mul.make_args(rest))
    order = next(iter(powers.values()))
    if order.has(unknown) or any(abs(sympy.cancel(power / order)) != 1 for power in powers.values()):
        order = sympy.S.One
    order = -order if order.could_extract_minus_sign() else order
    base = sympy.Mul(*(part ** sympy.cancel(power / order) for part, power in powers.items()))
    unit = sympy.powdenest(sympy.powsimp(scale) ** (1 / order), force=True)
    found = (
        sympy.expand_log(each.xreplace({_root: sign * _odds ** (1 / order) / unit}))
        for each in map(sympy.together, sympy.solve(base - _root, unknown, check=False, simplify=False))
        for sign in ((1, -1) if order.is_even else (1,))
    )
    return tuple(x for x in found if not x.has(sympy.I, sympy.zoo) and sympy.count_ops(x) <= MAX_OPERATIONS)
