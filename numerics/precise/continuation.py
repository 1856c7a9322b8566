"""A piece of a loss on boxes of the complex plane, where a finite value proves that it is analytic."""

from typing import Any

import sympy
from flint import acb, arb

from derivations.program import Arithmetic
from derivations.special import Phi, log_Phi, s
from numerics.precise.balls import REAL, normal_cdf, normal_pdf

# Beyond this real part, Mills's ratio is enclosed well enough by its first term.
TAIL_FROM = 2


def continuations(expression: sympy.Expr) -> list[sympy.Expr]:
    """Forms that are equal on the real line. log(1 + eˣ) is x + log(1 + e⁻ˣ), whose cuts lie elsewhere."""

    def factor_out(logarithm: sympy.Expr) -> sympy.Expr:
        terms = logarithm.args[0].args
        scale, largest = next(t for t in terms if t.has(s)).as_independent(s, as_Add=False)
        if not (isinstance(largest, sympy.exp) and scale.is_positive):
            return logarithm
        return largest.args[0] + sympy.log(sympy.Add(*(sympy.powsimp(term / largest) for term in terms)))

    def logarithms_of(kind: Any) -> Any:
        return lambda part: isinstance(part, sympy.log) and isinstance(part.args[0], kind) and part.has(s)

    expression = expression.replace(logarithms_of(Phi), lambda part: log_Phi(part.args[0].args[0]))
    forms = [expression, expression.replace(logarithms_of(sympy.Add), factor_out)]
    for side in (1, -1):
        forms.append(expression.replace(logarithms_of(sympy.cosh), lambda part, y=side: _log_cosh(part, y)))
    return list(dict.fromkeys(forms))


def _log_cosh(logarithm: sympy.Expr, side: int) -> sympy.Expr:
    x = side * logarithm.args[0].args[0]
    return x - sympy.log(2) + sympy.log(1 + sympy.exp(-2 * x))


def _log(z: Any) -> acb:
    return acb(z).log(analytic=True)


def _log1p(z: Any) -> acb:
    return acb(z).log1p() if abs(z) < 0.5 else _log(1 + z)


def _mills(x: acb) -> acb:
    """Φ(−x)/φ(x) = ∫₀^∞ exp(−xt − t²/2) dt, which is within 1/(Re x)³ of 1/x, as 1 − exp(−t²/2) ≤ t²/2."""
    error = arb(0, (1 / x.real.lower() ** 3).upper())
    return 1 / x + acb(error, error)


def _log_cdf(z: Any) -> acb:
    z = acb(z)
    if z.real < -TAIL_FROM:
        return _log(_mills(-z)) - z * z / 2 - (2 * arb.pi()).log() / 2
    return _log1p(-normal_pdf(z) * _mills(z)) if z.real > TAIL_FROM else _log(normal_cdf(z))


def _hazard(z: Any) -> acb:
    z = acb(z)
    if z.real < -TAIL_FROM:
        return 1 / _mills(-z)
    return normal_pdf(z) / (1 - normal_pdf(z) * _mills(z) if z.real > TAIL_FROM else normal_cdf(z))


ANALYTIC: Arithmetic = {
    **{name: REAL[name] for name in ("constant", "Phi", "phi", "exp", "sinh", "tanh")},
    # This form keeps cosh − 1 tight near 0.
    "cosh": lambda z: 1 + 2 * (z / 2).sinh() * (z / 2).sinh(),
    "log": _log,
    "log1p": _log1p,
    "log_Phi": _log_cdf,
    "hazard": _hazard,
    "power": lambda base, exponent: (exponent * _log(base)).exp(),
    "atan": lambda z: (_log(1 - acb(z) * 1j) - _log(1 + acb(z) * 1j)) * 0.5j,
}
