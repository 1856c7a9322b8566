"""Student-t classes: reference values, laws, refusals, and the agreement of the routes."""

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, ctx
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

from derivations import Component, Population, Refusal, derive
from derivations.errors import Unresolved
from derivations.loss import Loss
from numerics import asymptotics
from numerics.precise.heavy_tails import require_moment
from numerics.precise.student_tails import student_kernel
from verify.checks.routes.comparison import compare_theories
from verify.checks.runner import run
from verify.model.claim import Claim
from verify.model.options import Options

canonical = Population.canonical
ROUTES = ("symbolic", "quadrature")


@pytest.mark.parametrize("route", ROUTES)
def test_reference_values(route):
    line, wider = (asymptotics("hinge", canonical(2, p=p, df=5), route, 20) for p in (1, 5))
    variances = line.text("V", 18)
    assert line.text("beta", 18) == ["0", "1.07485470289094301"]
    assert (variances[0][0], variances[1][1]) == ("3.81909016287721449", "3.87168006025305932")
    assert (line.text("are", 18), wider.text("are", 18)) == ("1.34448850154217123", "1.31472666044807858")


@given(st.sampled_from(["1/2", "2", "5", "41/10", "300"]), st.floats(-60, 60), st.sampled_from([0, 2]))
def test_a_tail_is_enclosed(df, z, lift):
    with ctx.workprec(80), mpmath.workprec(120):
        found = student_kernel(nu := sympy.Rational(df), lift, 80).tails(arb(z), 0)[0]
        nu = mpmath.mpf(nu.p) / nu.q
        half = mpmath.betainc(nu / 2 + lift, 0.5, 0, nu / (nu + mpmath.mpf(z) ** 2)) * mpmath.sqrt(nu) / 2
        truth = half if z >= 0 else mpmath.beta(nu / 2 + lift, 0.5) * mpmath.sqrt(nu) - half
        assert found.rel_accuracy_bits() > 55
        assert found.overlaps(arb(mpmath.nstr(truth, 30)) * arb(1, 1e-17))


@pytest.mark.parametrize("rule", ["hinge", "logistic", "lda"])
def test_many_degrees_of_freedom_give_the_gaussian_values(rule):
    normal, near = (asymptotics(rule, canonical(2, "0.3", 3, 2, df)) for df in ("inf", 10**20))
    for name in ("beta", "V", "limit_error", "bayes_error", "best_linear_error", "are"):
        assert near.text(name, 15) == normal.text(name, 15)
    assert near.text("bayes_error") != normal.text("bayes_error")


@pytest.mark.parametrize(
    ("rule", "df"),
    [
        ("logistic", "7/2"),
        ("dwd(1)", 6),
        ("modified_huber", 3),
        ("squared", 9),
        ("Max(0, 1 - s)^1.5", 9),
        ("lda", 5),
    ],
)
def test_the_routes_agree_on_every_setting_at_once(rule, df):
    population = canonical(3, "0.3", cov_ratio=2, df=df).with_label_noise("0.05", 0)
    population = population.with_design(weight_pos=2, cost_neg=3, sampling="fixed")
    first, second = (asymptotics(rule, population, route, 25, ridge="0.1") for route in ROUTES)
    assert first.V is not None and first.basis == "certified"
    assert compare_theories(first, second).status == "agrees"


def test_the_routes_agree_far_out_in_the_tail_of_probit():
    results = (asymptotics("probit", canonical(2, df=9), route, 10) for route in ROUTES)
    assert compare_theories(*results).status == "agrees"


@pytest.mark.parametrize(
    ("prior", "ratio", "df"), [("0.7", 1, 3), ("0.5", 3, 1), ("0.8", 2, 4), ("0.99", 1, 3)]
)
def test_the_least_errors_are_those_on_a_grid(prior, ratio, df):
    first, second = (
        asymptotics("best_linear", canonical(2, prior, 2, ratio, df), route, 12) for route in ROUTES
    )
    assert compare_theories(first, second).status == "agrees"
    step, share = 0.02, float(prior)
    axis = np.arange(-14, 14, step)
    points, areas = np.stack(np.meshgrid(*[np.sinh(axis)] * 2), -1), np.outer(*[np.cosh(axis) * step] * 2)
    positive, negative = (stats.multivariate_t([m, 0], c, df).pdf(points) for m, c in ((1, 1), (-1, ratio)))
    least = (np.minimum(share * positive, (1 - share) * negative) * areas).sum()
    assert float(first.bayes_error) == pytest.approx(least, rel=1e-4)
    cuts = np.sinh(axis)
    errors = share * stats.t.cdf(cuts - 1, df) + (1 - share) * stats.t.sf((cuts + 1) / ratio**0.5, df)
    assert float(first.best_linear_error) == pytest.approx(errors.min(), rel=1e-3)


def test_the_bayes_error_has_a_limit_in_p():
    endless = [asymptotics("bayes", canonical(2, "0.7", "inf", 2, 6), route, 10) for route in ROUTES]
    assert compare_theories(*endless).status == "agrees"
    large = asymptotics("bayes", canonical(2, "0.7", 10**7, 2, 6), digits=8)
    assert float(endless[0].bayes_error) == pytest.approx(float(large.bayes_error), rel=1e-6)


def test_the_bayes_boundary_is_flat_only_at_one_prior():
    flat, curved = (
        asymptotics("best_linear", canonical(2, prior, 3, 2, 4), digits=6) for prior in ("0.8", "0.7")
    )
    assert (flat.consistent, curved.consistent) == (True, False)
    # The log odds are not linear, so even logistic loss misses the Bayes rule.
    assert not asymptotics("logistic", canonical(2, "0.7", df=5), digits=6).consistent
    assert asymptotics("hinge", canonical(2, "0.2", df=5).with_design(weight_pos=4, cost_pos=4)).consistent


def test_a_symmetric_scale_mixture_has_an_efficiency():
    def mixture(shift):
        parts = [("0.4", 1), ("0.1", 9)]
        return Population.mixture(Component(w, y, [y, shift * y], v) for w, v in parts for y in (1, -1))

    result = asymptotics("hinge", mixture(0))
    assert (result.are_regime, result.basis) == ("both", "certified")
    assert float(result.bayes_error) == pytest.approx(0.8 * stats.norm.sf(1) + 0.2 * stats.norm.sf(1 / 3))
    assert asymptotics("squared", mixture(1)).text("are", 20) == "1." + "0" * 19


def test_ldas_law_has_the_kurtosis():
    """A noise coefficient has the variance (4 + (Δ²/v)·(ν − 2)/(ν − 4))/v, for v = ν/(ν − 2)."""
    variance = asymptotics("lda", canonical(2, p=2, df=6)).noise_diagonal["V"]
    assert float(variance) == pytest.approx((4 + 4 / 1.5 * 2) / 1.5)
    heavy = asymptotics("hinge", canonical(2, p=2, df=4))
    assert heavy.V is not None and heavy.are is None and "df > 4" in heavy.reasons["are"]
    assert "df > 2" in asymptotics("lda", canonical(2, df=2)).reasons["beta"]


def test_the_routes_agree_on_ldas_law_where_the_means_coincide():
    population = Population.gaussian([0], [0], cov_ratio=4, df=6)
    assert {tuple(asymptotics("lda", population, route, 6).text("V")[1]) for route in ROUTES} == {
        ("0", "1.06667")
    }


def test_the_threshold_of_the_constant_rule():
    def rate(prior):
        share = (1 - prior) / prior
        return prior * stats.t(5).expect(lambda t: t, lb=stats.t.isf(share, 5)) - (1 - prior)

    edge = optimize.brentq(rate, 0.55, 0.99)
    below, above = (
        asymptotics("hinge", canonical(1, round(edge + step, 5), df=5), digits=8) for step in (-1e-3, 1e-3)
    )
    assert below.beta[1] > 0 and (above.beta[1], above.basis) == (0, "certified")


@pytest.mark.parametrize(
    ("rule", "df", "cause"),
    [
        ("exponential", 100, "risk is infinite.*any power"),
        ("hinge", 1, "risk is infinite.*df > 1"),
        ("logistic", 2, "G is infinite.*df > 2"),
        ("squared_hinge", 4, "G is infinite.*df > 4"),
        ("Max(1 - s, 1/2 - s/2)", 5, "without bound"),
        ("hinge", 0, "df must be"),
    ],
)
def test_what_is_infinite_is_refused_with_its_cause(rule, df, cause):
    with pytest.raises(Refusal, match=cause):
        asymptotics(rule, canonical(2, df=df))


def test_a_logarithmic_factor_needs_no_more_degrees_of_freedom():
    loss = Loss("Piecewise((-s*log(1 - s), s < 0), (0, True)) + hinge")
    with pytest.raises(Unresolved, match="not shown"):
        require_moment(loss, sympy.Rational("1.01"), 1)
    with pytest.raises(Refusal, match="risk is infinite"):
        require_moment(loss, sympy.S.One, 1)


def test_a_rule_with_no_slope_has_no_infinite_risk():
    setting = {"delta": 2, "df": 5, "beta": [1, 0]}
    claim = Claim("mine", format_version=2, loss="exponential", holds="risk == cosh(1)", setting=setting)
    assert run([claim], Options(routes=("symbolic",), jobs=1)).claims[0].verdict == "undecided"


def test_the_derived_formulas_are_integrals_of_the_student_density():
    population = canonical(2, "0.4", df=7)
    result, formulas = asymptotics("squared_hinge", population), derive("squared_hinge", population)
    at = dict(zip(formulas.beta, map(float, result.beta), strict=True))

    def value(function, limits):
        return sympy.Float(integrate.quad(sympy.lambdify(limits[0], function), *map(float, limits[1:]))[0])

    for name in "HG":
        entry = getattr(formulas, name)[1, 1].subs(at).replace(sympy.Integral, value)
        assert float(entry) == pytest.approx(float(getattr(result, name)[1, 1]))
