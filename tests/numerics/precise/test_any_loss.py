import pytest
from flint import arb, ctx
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from derivations import Loss, Population
from derivations.risk import margin_moment
from numerics import asymptotics
from numerics.precise.agreement import agree
from numerics.precise.symbolic import closed_form
from verify import battery
from verify.checks.routes.comparison import compare_theories

DIGITS = 20
# Each group is one loss in several spellings.
LOSSES = [
    ["Abs(1 - s)", "Max(1 - s, s - 1)", "sqrt(s^2 - 2*s + 1)"],
    ["Max(0, 1 - s)^1.5", "((Abs(1 - s) + 1 - s)/2)^(3/2)", "(1 - s)^1.5*(s < 1)"],
    ["Max(0, 1 - s, 1/2 - 2*s)", "Piecewise((1/2 - 2*s, s < -1/2), (1 - s, s < 1), (0, True))"],
    [
        "Piecewise(((1 - s)^2/2, Abs(1 - s) <= 1), (Abs(1 - s) - 1/2, True))",
        "Abs(1 - s)*Min(1, Abs(1 - s)) - Min(1, Abs(1 - s))^2/2",
    ],
    ["Max(0, Abs(1 - s) - 1/4)", "Max(3/4 - s, 0, s - 5/4)"],
    ["log(cosh(s/2)) - s/2 + log(2)", "-log(sigmoid(s))", "log(1 + exp(s)) - s"],
    ["Piecewise((1 - s, s < 0), (exp(-s), True))", "exp(-Max(0, s)) - Min(0, s)"],
    ["Max(0, exp(-s) - 1/2)", "Max(exp(-s), 1/2) - 1/2"],
    ["Max(dwd(1), 1 - 2*s)"],
    ["Max(0, 1.8 - s)^2.5", "((1.8 - s + Abs(1.8 - s))/2)^2.5"],
    ["sqrt(s^2 + 4) - s"],
    ["Max(0, 1/3 - s)^1.001"],
    ["Max(0, 1 - s)^pi"],
    ["Abs(1 - s)^1.25"],
    ["softplus(1 - s)^2"],
    ["exp(s - 1) - s"],
    ["2^(-s) + Max(0, sqrt(2) - s)"],
    ["Max(exp(-s), 2 - s)"],
    ["Max(0, 1 - s)*Max(0, 2 - s)"],
    ["phi(s) - s*Phi(-s)"],
    ["-log(1 - exp(-exp(s)))"],
    ["s*atan(s) - log(1 + s^2)/2 - pi*s/2"],
    ["(1 + hinge)*log(1 + hinge)"],
    ["exp(Max(0, 1 - s)^2/10)"],
    ["exp(-s) - s/2"],
]
POPULATION = Population.canonical("1.7", "0.55")


def both_routes(loss, population):
    results = [asymptotics(loss, population, route, DIGITS) for route in ("symbolic", "quadrature")]
    assert compare_theories(*results).status != "disagrees"
    assert not any(result.unresolved or "fewer" in result.basis_reason for result in results)
    return results[0]


@pytest.mark.parametrize("spellings", LOSSES, ids=lambda spellings: spellings[0])
def test_untried_losses_in_any_spelling(spellings):
    first, *others = (both_routes(text, POPULATION) for text in spellings)
    assert first.V is not None
    assert all(compare_theories(first, other).status != "disagrees" for other in others)


@pytest.mark.parametrize("member", [{"k": "-1.5"}, {"k": "1/3"}])
def test_a_member_of_a_family_is_the_loss_written_out(member):
    bound = Loss("huberized_hinge").bind(**member)
    assert margin_moment(bound, 1)[1]
    written_out = Loss(bound.expression + 1)
    assert (
        "differ on risk"
        in compare_theories(both_routes(bound, POPULATION), both_routes(written_out, POPULATION)).reason
    )


def test_a_constant_rule_on_an_irrational_kink_is_weighed():
    loss = "Max(0, (pi - sqrt(2)*s)^2 - sqrt(2))"
    assert asymptotics(loss, Population.canonical(3, "0.1"), digits=DIGITS).beta is not None


@pytest.mark.parametrize("loss", ["Max(0, 1/3 - s)^1.1", "probit", "dwd(0.5)"])
def test_a_rough_enclosure_holds_the_fine_one(loss):
    def derivatives(power, bits):
        with ctx.workprec(bits):
            return closed_form(Loss(loss), power, bits)(arb(5), arb("1.5"))

    for power in (1, 2):
        for rough, fine in zip(derivatives(power, 40), derivatives(power, 120), strict=True):
            assert rough.contains(fine) and rough.rel_accuracy_bits() > 10


def tenths(low, high):
    return st.integers(low, high).map(lambda k: f"({k}/10)")


@st.composite
def two_spellings(draw):
    """A sum of powers of hinges, one of which may rise again, with Max and with Piecewise or Abs."""
    terms = [(draw(tenths(5, 20)), f"({draw(tenths(3, 20))} - s)", draw(st.sampled_from([1, 2, 3])))]
    for _ in range(draw(st.integers(1, 3))):
        inner = draw(tenths(-15, 25).map("({} - s)".format) | tenths(5, 30).map("(s - {})".format))
        terms.append((draw(tenths(1, 20)), inner, draw(st.sampled_from([1, 1, 2, 3, 1.5]))))
    forms = st.sampled_from(["Piecewise(({0}^{1}, {0} > 0), (0, True))", "(({0} + Abs({0}))/2)^{1}"])
    return (
        " + ".join(f"{weight}*Max(0, {inner})^{power}" for weight, inner, power in terms),
        " + ".join(f"{weight}*{draw(forms).format(inner, power)}" for weight, inner, power in terms),
    )


@given(two_spellings(), tenths(5, 40), tenths(3, 7))
@settings(max_examples=4, phases=[Phase.generate])  # Shrinking would take minutes.
def test_random_convex_piecewise_losses(spellings, delta, prior):
    first, second = (both_routes(text, Population.canonical(delta, prior)) for text in spellings)
    assert compare_theories(first, second).status != "disagrees"
    assert Loss(spellings[1]).convexity == "proved"
    assert 0 <= first.are <= 1


NAMED = st.sampled_from(
    ["hinge", "logistic", "exponential", "huberized_hinge(k=0)", "dwd(1)", "pinball(0.5)"]
)


@given(
    NAMED,
    tenths(1, 9),
    tenths(5, 30),
    tenths(-6, 6),
    tenths(5, 20),
    st.lists(st.integers(1, 12), min_size=3, max_size=3),
)
@settings(max_examples=10)
def test_S_and_H_are_derivatives_of_the_quadrature_risk(loss, prior, variance, covariance, other, beta):
    population = Population.gaussian(
        [1, "0.5"], [-1, 0], [[variance, covariance], [covariance, 1]], prior, covariance_neg=[other, 1]
    )
    battery.derivatives_are_those_of_the_risk(
        loss, population, ((beta[0] - 6) / 8, beta[1] / 8, -beta[2] / 8)
    )


@given(st.sampled_from(["logistic", "exponential"]), tenths(1, 60), tenths(1, 9), st.integers(2, 1000))
@settings(max_examples=10)
def test_lda_is_most_efficient_whichever_class_is_called_positive(loss, delta, prior, p):
    first, swapped = (
        asymptotics(loss, Population.canonical(delta, share, p)) for share in (prior, f"1 - {prior}")
    )
    assert 0 < first.are < 1
    assert agree(first.balls["are"], swapped.balls["are"], 30)


@given(NAMED, st.integers(1, 4), st.integers(-3, 3), st.integers(1, 5), st.integers(-9, 9))
@settings(max_examples=10)
def test_an_affine_map_of_x_changes_no_efficiency(loss, a, b, c, shift):
    covariance = [[a * a, a * b], [a * b, b * b + c * c]]
    mapped = Population.gaussian([shift + a, b], [shift - a, -b], covariance)
    plain = asymptotics(loss, Population.canonical(2, p=2))
    assert agree(asymptotics(loss, mapped).balls["are"], plain.balls["are"], 30)


@given(tenths(1, 200), st.integers(1, 1000))
@settings(max_examples=5)
def test_least_squares_is_lda_under_equal_priors(delta, p):
    assert asymptotics("squared", Population.canonical(delta, p=p)).text("are") == "1." + "0" * 29
