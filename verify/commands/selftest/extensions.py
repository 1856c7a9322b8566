"""Claims of known truth beyond two Gaussian classes at a fixed p, from closed forms that no route uses."""

from collections.abc import Sequence
from random import Random
from statistics import NormalDist
from typing import Any

from verify.commands.selftest.drawing import Known, bracketed, known, short_decimal, small, some_interval

_WEIGHTED_ODDS = "weight_pos*prior/(weight_neg*(1 - prior))"
_BAYES_COST = (
    "cost_pos*prior*Phi(-Delta/2 - L/Delta) + cost_neg*(1 - prior)*Phi(-Delta/2 + L/Delta)"
).replace("L", "log(cost_pos*prior/(cost_neg*(1 - prior)))")
_LDA_LENGTH = "(Delta^2 + 4*kappa)"

Identity = tuple[str, str, str, dict[str, Any]]
"""A rule, a quantity, its formula, and what the setting must hold."""


def _perhaps_off(rng: Random, identities: Sequence[Identity], key: str, low: float, high: float) -> Known:
    """An identity, or a bound that follows from it, with one variable fixed, listed or free."""
    rule, quantity, formula, setting = rng.choice(identities)
    values = [bracketed(short_decimal(rng, low, high)) for _ in range(2)]
    scope = rng.choice(
        ({"setting": {**setting, key: values[0]}}, {"setting": setting, "over": {key: values}},
         {"setting": setting, "over": {key: str(some_interval(rng, low, high, False))}})
    )  # fmt: skip
    error = rng.choice((0, 0, 1, -1)) * small(rng)
    claim = {"rule": rule, **scope}
    if error and rng.random() < 0.5:
        return known(error > 0, holds=f"{quantity} < {formula} + {bracketed(error)}", **claim)
    return known(not error, quantity=quantity, formula=f"{formula} + {bracketed(error)}", **claim)


def design(rng: Random) -> Known:
    """Class weights, costs and fixed class sizes."""
    prior, pos, neg = (bracketed(short_decimal(rng, *ends)) for ends in ((0.2, 0.8), (0.5, 4), (0.5, 4)))
    weights, costs = ({"prior": prior, f"{name}_pos": pos, f"{name}_neg": neg} for name in ("weight", "cost"))
    fixed = {"prior": prior, "sampling": "fixed"}
    identities = (
        ("exponential", "beta[0]", f"log({_WEIGHTED_ODDS})/2", weights),
        ("lda", "beta[0]", f"log({_WEIGHTED_ODDS})", weights),
        ("exponential", "risk", "2*sqrt(weight_pos*weight_neg*prior*(1 - prior))*exp(-Delta^2/8)", weights),
        ("lda", "bayes_error", _BAYES_COST, costs),
        ("exponential", "limit_error", _BAYES_COST, weights | costs),
        ("lda", "V[0, 0]", "Delta^2", fixed | {"prior": "1/2"}),
        ("exponential", "G[0, 0]", "1 - exp(-Delta^2/4)", fixed),
    )
    return _perhaps_off(rng, identities, "delta", 0.5, 4)


def heavy_tails(rng: Random) -> Known:
    """Student's classes have the variance ν/(ν − 2), and an elementary distribution function at ν = 2."""
    df = {"df": rng.randint(5, 12)}
    identities = (
        ("lda", "bayes_error", "1/2 - Delta/(2*sqrt(8 + Delta^2))", {"df": 2}),
        ("lda", "beta[1]", "Delta*(df - 2)/df", df),
        ("(1 - s)^2", "beta[1]", "2*Delta/(4*df/(df - 2) + Delta^2)", df),
        ("(1 - s)^2", "H[1, 1]", "2*df/(df - 2) + Delta^2/2", df),
    )
    return _perhaps_off(rng, identities, "delta", 0.5, 4)


def many_dimensions(rng: Random) -> Known:
    """LDA's limits follow from the inverse Wishart's moments, and Cover's threshold is 1/2."""
    setting = {"delta": bracketed(short_decimal(rng, 0.5, 4))}
    if rng.random() < 0.15:
        relation = rng.choice("<>")
        holds = f"separability_threshold {relation} 1/2"
        return known(relation == "<", holds=holds, setting=setting, format_version=2)
    error = f"Phi(-Delta^2*sqrt(1 - kappa)/(2*sqrt{_LDA_LENGTH}))"
    identities = (
        ("lda", "limit_error", error, setting),
        ("lda", "beta[1]", "Delta/(1 - kappa)", setting),
        ("lda", "noise_energy", f"{_LDA_LENGTH}/(1 - kappa)^3 - Delta^2/(1 - kappa)^2", setting),
        # At equal priors least squares has LDA's direction and threshold.
        ("(1 - s)^2", "limit_excess", f"{error} - Phi(-Delta/2)", setting),
    )
    return _perhaps_off(rng, identities, "kappa", 0.1, 0.8)


def prediction(rng: Random) -> Known:
    """In a large sample LDA's mean excess error is Efron's constant over n, well within a fifth."""
    delta, p, n = float(short_decimal(rng, 1, 3)), rng.randint(1, 8), rng.randint(2000, 9000)
    excess = p * NormalDist().pdf(delta / 2) * (1 + delta**2 / 4) / (delta * n)
    quantity, value, size, given = rng.choice(
        (
            ("expected_excess", excess, excess, {"n": n}),
            ("expected_error", NormalDist().cdf(-delta / 2) + excess, excess, {"n": n}),
            ("sample_size", n, n, {"target_excess": f"{excess:.12f}"}),
        )
    )
    miss = rng.choice((0, 0, 2, -0.8))
    return known(
        not miss,
        rule="lda",
        holds=f"{quantity} == {value + miss * size:.12f}",
        tolerance=f"{size / 5:.12f}",
        setting={"delta": delta, "p": p, **given},
        format_version=2,
    )


def pointwise(rng: Random) -> Known:
    """Zhang's minimisers, and the ψ-transforms of Bartlett, Jordan and McAuliffe."""
    if rng.random() < 0.4:
        transforms = (
            ("hinge", "theta"),
            ("squared_hinge", "theta^2"),
            ("exponential", "1 - sqrt(1 - theta^2)"),
        )
        return _perhaps_off(rng, [(rule, "psi", form, {}) for rule, form in transforms], "theta", 0, 1)
    identities: list[Identity] = [
        ("exponential", "minimiser", "log(eta/(1 - eta))/2", {}),
        ("modified_huber", "minimiser", "2*eta - 1", {}),
        ("hinge", "least_risk", "1 - Abs(2*eta - 1)", {}),
        ("(1 - s)^2", "least_risk", "eta*rho(2*eta - 1) + (1 - eta)*rho(1 - 2*eta)", {}),
    ]
    return _perhaps_off(rng, identities, "eta", 0.1, 0.9)
