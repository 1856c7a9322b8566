"""The closed forms of the pointwise minimiser, its risk and the ψ-transform, for η above 1/2."""

from collections import defaultdict
from itertools import groupby, pairwise
from typing import NamedTuple

import sympy

from derivations.errors import Unresolved
from derivations.link import candidates
from derivations.loss import Loss
from derivations.named_losses import parameter_symbol
from derivations.pieces import by_sign, inner_point
from derivations.pointwise import ConditionalRisk, Least, eta
from derivations.properties import properties
from derivations.scalar import has_high_root
from derivations.special import Phi, Phi_inverse, s

theta = sympy.Symbol(r"\theta", real=True)
# A candidate is tested at this many digits, and must be right to half of them.
DIGITS = 40
# SymPy factors x^(k/n) as a polynomial of degree k, which takes minutes for k = 100.
MAX_FACTORED_DEGREE = 20
# η and 1 − η, as numbers that SymPy knows to be positive.
_right, _wrong = sympy.symbols("right wrong", positive=True, cls=sympy.Dummy)


class FormsOnRange(NamedTuple):
    """For η from `lower` to `upper`. A form is None where there is none."""

    lower: sympy.Expr
    upper: sympy.Expr
    least: Least
    minimiser: sympy.Expr | None
    least_risk: sympy.Expr | None
    psi: sympy.Expr | None


def least_at(loss: Loss, probability: sympy.Expr) -> Least:
    """For every value of the loss's parameters, or else it raises `BadLoss`."""
    return ConditionalRisk(loss, lambda value: loss.sign(value.xreplace({eta: probability}))).least()


def closed_forms(loss: Loss) -> list[FormsOnRange]:
    if has_high_root(loss.expression):
        raise Unresolved("The loss has a power with too many digits for its closed forms to be sought.")
    parts = [(*ends, least_at(loss, inner_point(*ends))) for ends in pairwise(_thresholds(loss))]
    runs = (list(run) for _, run in groupby(parts, key=lambda part: part[2]))
    return [_forms_on(loss, run[0][0], run[-1][1], run[0][2]) for run in runs]


def _thresholds(loss: Loss) -> list[sympy.Expr]:
    """1/2, 1, and each η between them at which the slope of C is 0 at a cut or at infinity."""
    risk = ConditionalRisk(loss, loss.sign)
    stretches = [stretch for side in (1, -1) for stretch in risk.stretches(side)]
    slopes = [each.at(end, 1) for each in stretches for end in each[:2] if not end.is_infinite]
    if not loss.parameters and properties(loss).bounded_slope and properties(loss).slope_basis == "proved":
        first, last = properties(loss).slope_range
        slopes += [eta * last - (1 - eta) * first, eta * first - (1 - eta) * last]
    found = [sympy.S.Half, sympy.S.One]
    for slope in slopes:
        start, stop = (_plain(slope.xreplace({eta: at})) for at in (sympy.S.Half, sympy.S.One))
        if loss.sign(start) * loss.sign(stop) < 0:
            found.append(sympy.factor((1 + start / (start - stop)) / 2))
    return sorted(set(found), key=by_sign(loss.sign))


def _forms_on(loss: Loss, lower: sympy.Expr, upper: sympy.Expr, least: Least) -> FormsOnRange:
    minimiser = least.lower if least.lower == least.upper else None
    if least.stretch:
        side = 1 if loss.sign(least.lower) >= 0 else -1
        sample = {
            parameter_symbol(name): inner_point(r.lower, r.upper) for name, r in loss.parameters.items()
        }
        sample[eta] = ((2 * lower + 3 * upper) / 5).xreplace(sample)
        minimiser = next((f for f in candidates(least.stretch, side) if _is_least(least, f, sample)), None)
    if least.risk is sympy.nan or (least.stretch and minimiser is None):
        return FormsOnRange(lower, upper, least, minimiser, None, None)
    risk = _in_shares(least.risk.xreplace({s: minimiser}) if least.stretch else least.risk, loss)
    gain = (loss.value_at(sympy.S.Zero) - risk) if loss.sign(least.upper) > 0 else sympy.S.Zero
    forms = (
        value.xreplace({_right: share, _wrong: 1 - share})
        for value, share in ((risk, eta), (gain, sympy.Rational(1, 2) + theta / 2))
    )
    return FormsOnRange(lower, upper, least, minimiser, *map(_shortest, forms))


def _is_least(least: Least, candidate: sympy.Expr, sample: dict[sympy.Symbol, sympy.Expr]) -> bool:
    f = candidate.xreplace(sample).evalf(DIGITS)
    if not (f.is_Float and least.lower.xreplace(sample) < f < least.upper.xreplace(sample)):
        return False
    return bool(abs(least.risk.diff(s).xreplace(sample | {s: f}).evalf(DIGITS)) < 10 ** -(DIGITS // 2))


def _plain(value: sympy.Expr) -> sympy.Expr:
    def is_short(base: sympy.Expr) -> bool:
        return all(
            not x.exp.is_Rational or abs(x.exp.p) <= MAX_FACTORED_DEGREE for x in base.atoms(sympy.Pow)
        )

    return value.replace(lambda x: x.is_Pow and is_short(x.base), lambda x: sympy.factor(x.base) ** x.exp)


def _in_shares(risk: sympy.Expr, loss: Loss) -> sympy.Expr:
    """With the logarithms and the powers of η/(1 − η) taken apart."""
    risk = risk.xreplace({Phi(Phi_inverse(eta)): eta, Phi(-Phi_inverse(eta)): 1 - eta})
    if risk.is_rational_function(eta):
        return risk.xreplace({eta: _right})
    positive = {
        parameter_symbol(name): sympy.Dummy(positive=True)
        for name, r in loss.parameters.items()
        if r.lower >= 0
    }
    risk = risk.xreplace({1 - eta: _wrong}).xreplace({eta: _right} | positive)
    risk = risk.replace(sympy.log, lambda x: sympy.log(sympy.factor(x).xreplace({_right + _wrong: 1})))
    risk = sympy.powdenest(sympy.expand_power_base(_plain(sympy.expand_log(risk))))
    # Expanding would multiply these into the powers beside them.
    hidden = {x: sympy.Dummy() for x in risk.atoms(sympy.Pow) if x.exp == -1 and not x.has(_right, _wrong)}
    risk, positive = risk.xreplace(hidden), {dummy: symbol for symbol, dummy in positive.items()}
    shown = {dummy: divisor for divisor, dummy in hidden.items()}
    coefficients: dict[sympy.Expr, sympy.Expr] = defaultdict(int)
    for term in sympy.Add.make_args(sympy.expand_mul(sympy.expand_power_base(risk))):
        coefficient, part = term.as_independent(_right, _wrong, as_Add=False)
        coefficients[_with_plain_exponents(sympy.powsimp(part, combine="exp").xreplace(shown))] += (
            coefficient.xreplace(shown)
        )
    return sympy.Add(*(sympy.factor(c) * part for part, c in coefficients.items())).xreplace(positive)


def _shortest(value: sympy.Expr) -> sympy.Expr:
    if value.is_rational_function(eta, theta):
        return min(sympy.factor(value), sympy.expand(value), key=sympy.count_ops)
    return value


def _with_plain_exponents(value: sympy.Expr) -> sympy.Expr:
    return value.replace(lambda part: part.is_Pow, lambda part: part.base ** sympy.factor(part.exp))
