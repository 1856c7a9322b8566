"""Claims whose truth is known by construction, aimed at the logic of verdicts. No route is consulted."""

import math
from collections.abc import Callable
from fractions import Fraction
from random import Random
from statistics import NormalDist
from typing import Any

import mpmath
import sympy

from derivations.scalar import decimal_text
from verify.commands.selftest.drawing import (
    Known,
    bracketed,
    known,
    place_near,
    short_decimal,
    small,
    some_interval,
)
from verify.commands.selftest.extensions import design, heavy_tails, many_dimensions, pointwise, prediction

# Positive for every real x.
_POSITIVE = (
    "1",
    "exp(x)",
    "(1 + x^2)",
    "Phi(x)",
    "phi(x)",
    "cosh(x)",
    "sigmoid(x)",
    "(2 + tanh(x))",
    "softplus(x)",
)
_RISING = ("exp({})", "Phi({})", "atan({})", "({})", "sigmoid({})", "sinh({})")
_BAYES = "prior*Phi(-Delta/2 - L/Delta) + (1 - prior)*Phi(-Delta/2 + L/Delta)".replace(
    "L", "log(prior/(1 - prior))"
)
# Each holds for every Δ, prior and p.
_IDENTITIES = (
    ("lda", "limit_error", _BAYES),
    ("lda", "beta[0]", "log(prior/(1 - prior))"),
    ("exponential", "beta[1]", "Delta/2"),
    ("exponential", "risk", "2*sqrt(prior*(1 - prior))*exp(-Delta^2/8)"),
    ("exponential", "H[0, 0]", "2*sqrt(prior*(1 - prior))*exp(-Delta^2/8)"),
    ("exponential", "G[0, 0]", "1"),
    ("(1 - s)^2", "beta[1]", "2*prior*(1 - prior)*Delta/(1 + prior*(1 - prior)*Delta^2)"),
    ("(1 - s)^2", "H[1, 1]", "2 + Delta^2/2"),
)


def dip(rng: Random) -> Known:
    """A positive multiple of (x − a)² + m, with the square multiplied out."""
    interval, relation = some_interval(rng), rng.choice((">", ">="))
    a, m = place_near(rng, interval), sympy.Rational(rng.choice((0, 1, -1)) * small(rng))
    nearest = min(max(a, interval.lower), interval.upper)
    least = (nearest - a) ** 2 + m
    is_true = least > 0 or (least == 0 and (relation == ">=" or nearest not in interval))
    factor = rng.choice(_POSITIVE)
    holds = f"{factor}*(x^2 + {bracketed(a * a + m)}) {relation} 2*{bracketed(a)}*x*{factor}"
    return known(is_true, holds=holds.replace("x", "u").replace("eup", "exp"), over={"u": str(interval)})


def spike(rng: Random) -> Known:
    """A narrow bump of a known height, in up to three variables."""
    box = {name: some_interval(rng) for name in "uvw"[: rng.choice((1, 1, 2, 2, 3))]}
    top = {
        name: max(each.lower, -5)
        + (min(each.upper, 5) - max(each.lower, -5)) * sympy.Rational(rng.randint(1, 99), 100)
        for name, each in box.items()
    }
    squares = " + ".join(f"({name} - {bracketed(at)})^2" for name, at in top.items())
    distance = f"{10 ** rng.randint(0, 7)}*({squares})"
    height = 1 + rng.choice((1, -1)) * small(rng, 8)
    bump = rng.choice((f"exp(-{distance})", f"1/(1 + {distance})", f"2*Phi(-{distance})"))
    over = {name: str(each) for name, each in box.items()}
    if rng.random() < 0.3:
        return known(height > 1, holds=f"somewhere({bracketed(height)}*{bump} > 1)", over=over)
    return known(height < 1, holds=f"{bracketed(height)}*{bump} < 1", over=over)


def domain(rng: Random) -> Known:
    """An identity that holds wherever it is defined, which may leave out a corner."""
    first, second = (some_interval(rng, may_be_unbounded=False) for _ in range(2))
    slack = rng.choice((0, 1, -1)) * sympy.Rational(small(rng, 9))
    z = f"(u + v - {bracketed(first.lower + second.lower - slack)})"
    holds, needs_more = rng.choice(
        ((f"sqrt{z}^2 == {z}", False), (f"exp(log{z}) == {z}", True), (f"{z}/{z} == 1", True),
         (f"Abs{z} == {z}", False), (f"sqrt({z}^2) == {z}", False), (f"log(1 + sqrt{z}) >= 0", False),
         (f"exists(1/{z})", True))
    )  # fmt: skip
    is_true = slack > 0 or (slack == 0 and not (needs_more and first.has_lower and second.has_lower))
    return known(is_true, holds=holds, over={"u": str(first), "v": str(second)})


def edge(rng: Random) -> Known:
    """Two Piecewise that differ only where their condition is an equality."""
    if rng.random() < 0.4:
        factor, bound, name, over = rng.randint(2, 9), rng.randint(10, 400), "p", {}
        is_met = bound % factor == 0
    else:
        interval, factor, name = some_interval(rng), rng.randint(1, 7), "u"
        at = place_near(rng, interval)
        bound, over, is_met = at * factor, {"u": str(interval)}, at in interval
    step, gap = rng.choice((True, False)), f"({factor}*{name} - {bracketed(bound)})"
    value = "1" if step else rng.choice((gap, f"exp{gap} - 1"))
    sides = (
        f"Piecewise(({value}, {factor}*{name} {relation} {bracketed(bound)}), (0, True))"
        for relation in (">", ">=")
    )
    return known(not (step and is_met), holds=" == ".join(sides), over=over)


def trend(rng: Random) -> Known:
    """A rising function of (u − a)³ + m·u, which falls only within √(−m/3) of a."""
    interval = some_interval(rng, -2, 2, may_be_unbounded=False)
    a, m = place_near(rng, interval), rng.choice((0, 1, -1)) * sympy.Rational(small(rng, 8))
    nearest, sign = min(max(a, interval.lower), interval.upper), rng.choice(("", "-"))
    body = sign + rng.choice(_RISING).format(f"(u - {bracketed(a)})^3 + {bracketed(m)}*u")
    form = rng.choice(("decreasing", "nonincreasing") if sign else ("increasing", "nondecreasing"))
    return known(3 * (nearest - a) ** 2 + m >= 0, holds=f"{form}({body}, u)", over={"u": str(interval)})


def tail(rng: Random) -> Known:
    """What goes wrong only far out, or at a known peak of an unbounded range."""
    k, side = rng.randint(1, 6), rng.choice((1, -1))
    near = 1 + side * small(rng, 9)
    holds, is_true = rng.choice(
        ((f"u^{k}*exp(-u) < {bracketed(near)}*({k}/e)^{k}", side > 0),
         (f"log(u) < {rng.randint(5, 80)}", False),
         (f"u/(u + {k}) < {bracketed(near)}", side > 0),
         (f"u*Phi(-u) < {bracketed(near if side > 0 else Fraction(9, 10))}*phi(u)", side > 0),
         (f"log(u) <= {bracketed(near)}*u/e", side > 0),
         (f"u + {k * k}/u > {bracketed(2 * k * near)}", side < 0),
         (f"exp(u) > 1 + {bracketed(near)}*u", side < 0))
    )  # fmt: skip
    return known(is_true, holds=holds, over={"u": "(0, inf)"})


def limit(rng: Random) -> Known:
    a, b = rng.randint(1, 9), rng.randint(2, 9)
    body, towards, value = rng.choice(
        ((f"({a}*n^2 + n)/({b}*n^2 + 7)", {"n": "inf"}, f"{a}/{b}"),
         (f"(1 + {a}/n)^n", {"n": "inf"}, f"exp({a})"),
         (f"{a} + log(n)^{b}/n^(1/{b})", {"n": "inf"}, f"{a}"),
         (f"{a} + 1/log(n)", {"n": "inf"}, f"{a}"),
         (f"sqrt(n^2 + {a}*n) - n", {"n": "inf"}, f"{a}/2"),
         (f"{a} + Delta^(1/{b})*log(Delta)", {"delta": "0"}, f"{a}"),
         (f"(exp({a}*h) - 1)/h", {"h": "0"}, f"{a}"),
         ("Delta*Phi(-Delta)/phi(Delta)", {"delta": "inf"}, "1"),
         ("bayes_error", {"delta": "0"}, "1/2"),
         (f"{a} + bayes_error", {"delta": "inf"}, f"{a}"),
         (f"(p + {a})/({b}*p + 1)", {"p": "inf"}, f"1/{b}"),
         (f"{a} + 1/(n + p)", {"n": "inf", "p": "inf"}, f"{a}"),
         (f"{a}*p/(p + n)", {"n": "inf", "p": "inf"}, None),
         (f"{a}*Abs(h)/h", {"h": "0"}, None),
         (f"log(n)/{b}", {"n": "inf"}, "inf"))
    )  # fmt: skip
    if value is None:
        return known(False, holds=f"{body} == {rng.choice((a, f'{a}/2'))}", limit=towards)
    wrong = "1000" if value == "inf" else rng.choice(("inf", f"{value} + {bracketed(small(rng, 30))}"))
    holds, is_true = rng.choice(
        (
            (f"{body} == {value}", True),
            (f"{body} == {wrong}", False),
            (f"{body} >= {value}", True),
            (f"{body} < {value}", False),
        )
    )
    return known(is_true, holds=holds, limit=towards)


def root(rng: Random) -> Known:
    """An equation with one root, which may be outside the range."""
    interval, rising = some_interval(rng, may_be_unbounded=False), rng.choice(_RISING)
    at = place_near(rng, interval)
    left, right = rising.format("u"), rising.format(bracketed(at))
    if rng.random() < 0.5:
        return known(at in interval, holds=f"somewhere({left} == {right})", over={"u": str(interval)})
    return known(
        at not in interval,
        holds=rng.choice((f"{left} != {right}", f"not ({left} == {right})")),
        over={"u": str(interval)},
    )


def logic(rng: Random) -> Known:
    """Two half-lines that cover the range unless they leave a gap, and a tolerance."""
    interval = some_interval(rng, may_be_unbounded=False)
    cut, gap = (
        (interval.lower + interval.upper * 2) / 3,
        rng.choice((0, 1, -1)) * sympy.Rational(small(rng, 12)),
    )
    closed, rising = rng.choice(("", "=")), rng.choice(_RISING)
    parts = f"u <{closed} {bracketed(cut)}", f"{rising.format('u')} > {rising.format(bracketed(cut + gap))}"
    holds = rng.choice((f"{parts[0]} or {parts[1]}", f"not (not ({parts[0]}) and not ({parts[1]}))"))
    if rng.random() < 0.7:
        return known(gap < 0 or (gap == 0 and closed), holds=holds, over={"u": str(interval)})
    allowed = max(abs(interval.lower), abs(interval.upper)) / 100 + (gap or sympy.Rational(1, 1000)) / 1000
    return known(gap >= 0, holds="1.01*u == u", over={"u": str(interval)}, tolerance=decimal_text(allowed))


def identity(rng: Random) -> Known:
    """A closed form, perhaps with an error that is faint, or confined to a corner of the scope."""
    rule, quantity, formula = rng.choice(_IDENTITIES)
    deltas, priors = some_interval(rng, 0.3, 6, False), some_interval(rng, 0.1, 0.9, False)
    over = rng.choice(
        ({"delta": str(deltas), "prior": str(priors)}, {"delta": "(0, inf)", "prior": "(0, 1)"})
    )
    corner = f"{bracketed(deltas.upper + priors.upper - sympy.Rational(1, 500))}"
    error = rng.choice(
        (
            "",
            "",
            "",
            f" + {bracketed(small(rng, 60))}",
            " + Phi(-9 - Delta)",
            f" + Max(0, Delta + prior - {corner})",
        )
    )
    return known(
        not error,
        rule=rule,
        quantity=quantity,
        formula=formula + error,
        over=over,
        setting={"p": rng.randint(1, 3)},
    )


def threshold(rng: Random) -> Known:
    """The hinge's rule is constant where φ(Φ⁻¹(r)) ≥ rΔ, with r the odds of the smaller class."""
    delta, normal = short_decimal(rng, 0.5, 4), NormalDist()
    ratio = mpmath.findroot(
        lambda z: normal.pdf(z) / normal.cdf(z) - float(delta), (-6, 6), solver="anderson", tol=1e-20
    )
    last = 1 / (1 + normal.cdf(float(ratio)))
    share = rng.choice((-0.3, -0.01, 0.01, 0.3))
    end = Fraction(round(last + share * min(1 - last, last - 0.5), 9)).limit_denominator(10**9)
    keys: dict[str, Any] = {
        "over": {"prior": f"[0.5, {bracketed(end)}]"},
        "setting": {"delta": bracketed(delta)},
    }
    if rng.random() < 0.5:
        keys = {"over": {**keys["over"], "delta": f"[{bracketed(delta)}, 5]"}}
    holds = rng.choice(("beta[1] > 0", "exists(V)", "beta[1]*(1/beta[1]) == 1"))
    return known(share < 0, rule="hinge", holds=holds, **keys)


def vector(rng: Random) -> Known:
    """For any β, x, means or covariance."""
    side, p = rng.choice((1, -1)), rng.randint(1, 2)
    holds, rule, free, is_true = rng.choice(
        ((f"risk >= {bracketed(1 - side * small(rng, 3))}*exp(-Delta^2/8)", "exponential", "beta", side > 0),
         (f"risk < {10 ** rng.randint(1, 5)}", "hinge", "beta", False),
         ("H[0, 0] > 0", "squared_hinge", "beta", True),
         ("S(hinge) == 0", None, "beta", False),
         (f"norm(x) < {10 ** rng.randint(1, 9)}", None, "x", False),
         ("x.T*x >= 0", None, "x", True),
         (f"norm(influence) < {10 ** rng.randint(2, 8)}", "squared_hinge", "x", False),
         ("limit_error == Phi(-Delta/2)", "lda", "covariance", True),
         (f"norm(slope) < {10 ** rng.randint(1, 3)}", "lda", "covariance", False),
         ("beta[0] == 0", "exponential", "means", False))
    )  # fmt: skip
    return known(
        is_true, rule=rule, holds=holds, over={free: "any"}, setting={"delta": rng.randint(1, 3), "p": p}
    )


def consistency(rng: Random) -> Known:
    """Every loss is consistent at equal priors, and of these only the exponential and LDA at others."""
    rule = rng.choice(("hinge", "squared_hinge", "exponential", "lda", "(1 - s)^2"))
    priors = rng.choice((["1/2"], ["1/2", "0.6"], "[0.55, 0.7]", "[0.4, 0.7]"))
    always, negated = rule in ("exponential", "lda"), rng.random() < 0.4
    is_true = not always and priors == "[0.55, 0.7]" if negated else always or priors == ["1/2"]
    return known(
        is_true,
        rule=rule,
        holds="not " * negated + "consistent",
        over={"prior": priors},
        setting={"delta": bracketed(short_decimal(rng, 1.5, 3))},
    )


def number(rng: Random) -> Known:
    delta, places, miss = short_decimal(rng, 0.3, 5), rng.randint(3, 9), rng.choice((0, 0, 2, -2))
    rule, quantity, value = rng.choice(
        (
            ("hinge", "limit_error", NormalDist().cdf(-float(delta) / 2)),
            ("exponential", "risk", math.exp(-(float(delta) ** 2) / 8)),
        )
    )
    printed = "inf" if miss < 0 and rng.random() < 0.5 else f"{value + miss * 10.0**-places:.{places}f}"
    return known(not miss, rule=rule, quantity=quantity, printed=printed, setting={"delta": bracketed(delta)})


def integral(rng: Random) -> Known:
    body, value = rng.choice(
        (
            ("phi(t)", "Phi(u)"),
            ("t*phi(t)", "-phi(u)"),
            ("(u - t)*phi(t)", "u*Phi(u) + phi(u)"),
            ("exp(t)*phi(t)", "exp(1/2)*Phi(u - 1)"),
        )
    )
    error = rng.choice(("", f" + {bracketed(small(rng, 20))}"))
    return known(
        not error,
        holds=f"integral({body}, t, -inf, u) == {value}{error}",
        over={"u": str(some_interval(rng, may_be_unbounded=False))},
    )


FAMILIES: tuple[Callable[[Random], Known], ...] = (
    dip, spike, domain, edge, trend, tail, limit, root, logic,
    identity, threshold, vector, consistency, number, integral,
    design, heavy_tails, many_dimensions, prediction, pointwise,
)  # fmt: skip
