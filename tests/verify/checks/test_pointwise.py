"""The pointwise minimiser, its risk and the ψ-transform, against the published closed forms."""

import math

import pytest
import sympy
from flint import ctx

from derivations.catalogue import examples
from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.pointwise import eta
from derivations.pointwise_forms import closed_forms, theta
from numerics.precise import searched_optimum
from numerics.precise.agreement import agree
from numerics.precise.balls import to_mpmath
from numerics.precise.pointwise import pointwise
from numerics.precise.route import route_named
from verify.checks.runner import run
from verify.model.claim import Claim
from verify.model.options import Options

BOTH = Options(routes=("symbolic", "quadrature"), jobs=1)
ABOVE_HALF = {"eta": "(1/2, 1)"}
ODDS = "(eta/(1 - eta))"
UNBIASED = "(0.8*log(1 + exp(-s)) - 0.2*log(1 + exp(s)))/0.6"


def check(options=BOTH, **fields):
    return run([Claim("mine", format_version=2, **fields)], options).claims[0]


@pytest.mark.parametrize(
    ("loss", "quantity", "formula", "slip", "over"),
    [
        ("logistic", "minimiser", f"log{ODDS}", ("1 - eta", "1 + eta"), {}),
        ("exponential", "minimiser", f"log{ODDS}/2", ("/2", ""), {}),
        ("hinge", "minimiser", "Piecewise((1, eta > 1/2), (-1, True))", ("-1", "1"), {}),
        ("modified_huber", "minimiser", "2*eta - 1", ("2*", ""), {}),
        ("dwd", "minimiser", f"q/(q + 1)*{ODDS}^(1/(q + 1))", ("1/(q + 1)", "1/q"), ABOVE_HALF),
        ("lum", "minimiser", f"({ODDS}^(1/(a + 1))*a - a + c)/(1 + c)", ("- a", "+ a"), ABOVE_HALF),
        ("probit", "least_risk", "-eta*log(eta) - (1 - eta)*log(1 - eta)", (") - (", ") + ("), {}),
        ("hinge", "psi", "theta", ("theta", "theta^2"), {"theta": "[0, 1]"}),
        ("squared_hinge", "psi", "theta^2", ("^2", "^2/2"), {"theta": "[0, 1]"}),
        ("exponential", "psi", "1 - sqrt(1 - theta^2)", ("- theta", "+ theta"), {"theta": "[0, 1]"}),
        ("logistic", "psi", "((1 + theta)*log(1 + theta) + (1 - theta)*log(1 - theta))/2", ("/2", ""), {}),
        ("dwd(q=1)", "psi", "(1 + theta - sqrt(1 - theta^2))/2", ("^2", ""), {}),
    ],
)
def test_a_known_form_is_proved_and_a_slip_in_it_repaired(loss, quantity, formula, slip, over):
    true = check(loss=loss, quantity=quantity, formula=formula, over=over)
    assert (true.verdict, true.routes["quadrature"].status) == ("confirmed", "agrees")
    false = check(loss=loss, quantity=quantity, formula=formula.replace(*slip, 1), over=over)
    assert (false.verdict, false.correction.kind) == ("refuted", "edit")


@pytest.mark.parametrize("name", [*examples(), "Max(0, 1 - s, 1 - 2*s)", "exp(s)", "lum(a=0.43, c=1.7)"])
def test_the_routes_and_the_printed_forms_agree(name):
    loss, at = Loss(name), sympy.Rational(7, 9)
    forms = next(each for each in closed_forms(loss) if each.lower < at < each.upper)
    for quantity, value in (("minimiser", at), ("least_risk", at), ("psi", 2 * at - 1)):
        with ctx.workprec(120):
            found = [pointwise(route_named(route), loss, quantity, value) for route in BOTH.routes]
            assert agree(*found, 25)
        printed = getattr(forms, quantity).xreplace({eta: sympy.Float(at), theta: sympy.Float(2 * at - 1)})
        assert float(printed) == pytest.approx(float(to_mpmath(found[0])), abs=1e-12)


@pytest.mark.parametrize(
    ("verdict", "fields"),
    [
        ("confirmed", {"loss": "probit", "holds": "Phi(minimiser) == eta"}),
        ("confirmed", {"loss": "logistic", "holds": "psi >= theta^2/2"}),
        ("refuted", {"loss": "logistic", "holds": "psi >= 0.51*theta^2", "over": {"theta": ["0.1", "0.9"]}}),
        ("confirmed", {"loss": "exponential", "holds": "psi == rho(0) - least_risk(eta=(1 + theta)/2)"}),
        ("confirmed", {"loss": "exp(s)", "holds": "psi == 0"}),
        ("refuted", {"loss": "hinge", "holds": "minimiser == 2", "setting": {"eta": "1/2"}}),
        ("undecided", {"loss": "hinge", "holds": "minimiser > 0", "setting": {"eta": "1/2"}}),
        ("undecided", {"loss": "hinge", "holds": "somewhere(minimiser != 0)", "setting": {"eta": "1/2"}}),
        ("confirmed", {"loss": UNBIASED, "holds": "minimiser == inf", "over": {"eta": ["0.8", "0.9"]}}),
        ("refuted", {"loss": UNBIASED, "holds": "least_risk > -inf", "setting": {"eta": "0.9"}}),
    ],
)
def test_verdict(verdict, fields):
    assert check(**fields).verdict == verdict


def test_a_minimiser_that_is_not_unique_is_said_to_be_so(cli):
    finding = check(loss="hinge", quantity="minimiser", printed="0.00", setting={"eta": "1/2"})
    assert (finding.verdict, "from -1 to 1" in finding.reason) == ("undecided", True)
    assert "not unique: any from -1 to 1" in cli("loss", "hinge", "--routes", "symbolic").out


def test_a_planted_error_is_a_conflict(monkeypatch):
    true = searched_optimum.conditional_optimum
    monkeypatch.setattr(
        route_named("quadrature"),
        "conditional_optimum",
        lambda loss, at, side: true(loss, at * 99 / 100, side),
    )
    assert (
        check(loss="squared", quantity="minimiser", printed="0.2346", setting={"eta": "0.6173"}).verdict
        == "conflict"
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"holds": "psi >= 0", "setting": {"noise": "0.1"}}, "not on noise"),
        ({"holds": "psi(noise=0.1) >= 0"}, "Unknown setting"),
        ({"holds": "minimiser > 0", "setting": {"eta": 2}}, r"in \[0, 1\]"),
        ({"holds": "minimiser == u", "define": {"eta": "sigmoid(u)"}, "over": {"u": "any"}}, "another name"),
        ({"holds": "integral(psi, theta, 0, 1) > 0"}, "cannot be integrated"),
    ],
)
def test_what_would_be_ignored_is_refused(fields, cause):
    with pytest.raises(Refusal, match=cause):
        check(loss="logistic", **fields)


@pytest.mark.parametrize(
    ("loss", "holds", "over"),
    [
        ("hinge", "minimiser^2 == 1", "[0.13, 0.92]"),
        ("Max(0, 1 - s, 1 - 1.37*s)", "minimiser^2 == minimiser", "[0.53, 0.92]"),
    ],
)
def test_an_equation_is_not_supported_across_a_minimiser_that_is_not_unique(loss, holds, over):
    found = check(loss=loss, holds=holds, over={"eta": over})
    assert found.verdict == "undecided" and "not unique" in found.reason


@pytest.mark.parametrize(
    ("loss", "holds", "limit", "verdict"),
    [
        ("hinge", "minimiser == 1", {"eta": 1}, "confirmed"),
        ("exponential", "psi/theta^2 == 1/2", {"theta": 0}, "confirmed"),
        ("exponential", "psi/theta^2 == 1", {"theta": 0}, "refuted"),
    ],
)
def test_an_end_of_the_variables_range_is_approached_from_inside(loss, holds, limit, verdict):
    assert check(loss=loss, holds=holds, limit=limit).verdict == verdict


def test_a_parameter_with_a_long_denominator_is_read():
    q = sympy.Rational(44739243, 2**26)
    with ctx.workprec(80):
        found = pointwise(route_named("symbolic"), Loss(f"dwd(q={q})"), "minimiser", sympy.Rational(4, 5))
    assert float(found) == pytest.approx(float(q / (q + 1)) * 4 ** float(1 / (q + 1)))


def test_an_authors_own_psi_keeps_its_name():
    finding = check(loss="exponential", quantity="beta[1]", formula="-psi(Delta)", define={"psi(t)": "t/2"})
    assert finding.correction.after == "psi(Delta)"
    old = Claim("old", quantity="psi(2)", printed="1.0", define={"psi(t)": "t/2"}, format_version=1)
    assert run([old], BOTH).claims[0].verdict == "confirmed"


@pytest.mark.parametrize(
    ("loss", "minimiser"),
    [
        ("dwd(q=2.718281828)", 2.718281828 / 3.718281828 * 4 ** (1 / 3.718281828)),
        ("Max(0, 1.5 - s)^1.61", 1.5 * (4 ** (1 / 0.61) - 1) / (4 ** (1 / 0.61) + 1)),
        ("1.23456789^(-s)", math.log(2) / math.log(1.23456789)),
    ],
)
def test_a_power_with_many_digits_is_analysed(cli, loss, minimiser):
    assert cli("loss", loss, "--routes", "symbolic").status == 0
    with ctx.workprec(80):
        found = pointwise(route_named("symbolic"), Loss(loss), "minimiser", sympy.Rational(4, 5))
    assert float(found) == pytest.approx(minimiser)
