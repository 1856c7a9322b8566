import pickle
import re

import pytest
import sympy

from derivations.catalogue import Definition
from derivations.deadline import OutOfTime, deadline
from derivations.errors import BadLoss, Refusal, UnknownName
from derivations.loss import Loss
from derivations.special import s
from tests.derivations.fuzz_losses import fault, finds


@pytest.mark.parametrize(
    "text",
    [
        "svm",
        "HINGE",
        "max(1 - s, 0)",
        "(Abs(1 - s) + 1 - s)/2",
        "-Min(0, s - 1)",
        "Piecewise((0, s >= 1), (1 - s, True))",
        "Piecewise((0, s > 1), (1 - s, s < 1))",
        "1 - s if s < 1 else 0",
        "(1 - s)*(s < 1)",
        "(sqrt(s^2 - 2*s + 1) + 1 - s)/2",
        "pinball(0)",
    ],
)
def test_every_spelling_of_the_hinge_has_its_pieces_and_jump(text):
    loss = Loss(text)
    assert [piece.expression.expand() for piece in loss.pieces] == [1 - s, 0]
    assert loss.jumps == ((1, 1),)
    assert loss.convexity == "proved"
    assert loss.expression.subs(s, 1) == 0


def test_a_kink_hidden_in_a_root_is_found():
    assert Loss("sqrt(cosh(s - 1) - 1)").jumps == ((1, sympy.sqrt(2)),)


def test_a_break_with_no_closed_form_is_located_and_not_called_proved():
    loss = Loss("Max(exp(-s), 2 - s)")
    assert len(loss.breaks) == 2
    assert all(abs((sympy.exp(-at) - 2 + at).evalf(60, maxn=60)) < 1e-50 for at in loss.breaks)
    assert loss.convexity == "numeric"


@pytest.mark.parametrize(
    "text",
    [
        "-log(1 - exp(-exp(s)))",
        "log(1 + exp(1000*(1 - s)))/1000",
        "dwd(100)",
        "(-log(Phi(3 - 0.3*s)))^1.5",
        "log(cosh(1/2 + 0.3*s))^1.5",
        "Max(-log(Phi(0.3 + 3*s)), 10 - 0.3*s)^3",
        "log(1 + exp(-s)) - (log(1 + exp(s)) - s)/2",
        "Max(0, 1 - s)^pi",
        "(1 + (1 - s)^4)^(1/4)",
        "Max(0, cosh(s - 2) - 2)",
        "phi(s) - s*Phi(-s)",
    ],
)
def test_awkward_convex_losses_are_accepted(text):
    assert fault(text, is_convex=True) is None


@pytest.mark.parametrize(
    "text",
    [
        "1 - tanh(s)",
        "Min(1, Max(0, 1 - s))",
        "Max(0, 1 - s)^0.999",
        "Piecewise((1, s < 0), (0, True))",
        "(1 - s)^2 - 1e-30*s^4",
        "Max(0, 1 - s)^2 - 1e-20*Max(0, s - 1000)",
        "exp(-s) + 1e-10*exp(-(s - 50)^2)",
        "(1 - s)^2 + 1e-3*exp(-1e6*(s - 0.31)^2)",
        "(1 - s)^2 + 1e-9/(s - 0.377)^2",
        "(1 - s)^2 + 1e-9/(exp(s) - 3)^2",
    ],
)
def test_a_non_convex_loss_is_refused_with_points_that_show_it(text):
    with pytest.raises(BadLoss, match="not convex: at s") as refusal:
        Loss(text)
    points = re.search(r"at s = (.*?) it is", str(refusal.value))[1].split(", ")
    rho = Loss(f"{text} + 0*k", {"k": "(0, 1)"}).expression
    low, middle, high = (rho.subs(s, sympy.Rational(point)) for point in points)
    assert (2 * middle - low - high).evalf(30, maxn=500) > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 - s", "no minimiser"),
        ("log(1 + exp(-s)) - log(1 + exp(s))", "no minimiser"),
        ("3", "does not depend"),
        ("Max(0, -s)", "every setting"),
        ("-log(s)", "not a finite real"),
        ("(1 - s)^1.5", "not a finite real"),
        ("Min(log(hinge), 5/4)", "not a finite real"),
        ("Max(1 + s, s^2/hinge)", "not a finite real"),
        ("Piecewise((s, modified_huber > 1), (1 - s, True))", "holds a Piecewise"),
        ("Piecewise((-0.5, s > 1), (-0.5, True))^(-3 - s)", "not a finite real"),
        ("s/log(Min((sqrt(2) + 0.01*s)^s, hinge/s))", "not a finite real"),
        ("(-1)^s", "positive base"),
        ("Piecewise((1 - s, s < 1))", "No case"),
        ("Piecewise((1 - s, s < 1), (5, s == 1), (0, True))", "single point"),
        ("exp(exp(exp(-s)))", "infinite"),
        ("Phi(1e300*s)", "not convex|no minimiser"),
        ("(1 - s)^1000", "limit"),
        ("hnge", "Did you mean 'hinge'"),
        ("huberized_hinge(k=2)", r"k in \(-inf, 1\)"),
        ("huberized_hinge(kk=0)", "no parameter 'kk'"),
        ("hinge(1)", "no parameters"),
        ("lda", "--method lda"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        Loss(text)


def test_parameters_are_bound_and_checked():
    family = Loss("Max(0, 1 - s)^q", parameters={"q": "[1, inf)"})
    assert family.bind(q=3) == Loss("cubed_hinge")
    assert Loss("dwd")(q="1/2").name == "dwd(q=0.5)"
    with pytest.raises(BadLoss, match="needs q in"):
        family.bind(q=0.5)
    with pytest.raises(BadLoss, match="needs a value of q"):
        family.require_values()
    with pytest.raises(UnknownName):
        family.bind(r=1)


def test_definitions_may_use_each_other_but_not_themselves():
    definitions = {"twice": Definition("2*hinge"), "a": Definition("b"), "b": Definition("a + 1")}
    assert Loss("twice", definitions=definitions).jumps == ((1, 2),)
    with pytest.raises(BadLoss, match="in terms of itself"):
        Loss("a", definitions=definitions)


def test_a_loss_survives_pickling_and_renders_in_a_notebook():
    loss = Loss("Max(exp(-s), 2 - s)")
    assert pickle.loads(pickle.dumps(loss)).pieces == loss.pieces
    assert r"\max" in loss._repr_latex_()


def test_the_deadline_stops_an_endless_loop():
    with pytest.raises(OutOfTime), deadline(5), deadline(0.01):
        while True:
            pass


def test_a_short_fuzz_finds_nothing():
    assert list(finds(seed=0, count=8)) == []


@pytest.mark.parametrize(
    ("family", "values"),
    [
        ("huberized_hinge", {"k": "-0.5"}),
        ("pinball", {"tau": "0.3"}),
        ("pinball", {"tau": 0}),
        ("smoothed_hinge", {"g": 3}),
    ],
)
def test_a_member_of_a_family_has_the_pieces_that_it_would_have_alone(family, values):
    member = Loss(family).bind(**values)
    for inherited, own in zip(member.pieces, Loss(member.name).pieces, strict=True):
        assert inherited[:2] == own[:2] and (inherited.expression - own.expression).expand() == 0


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Piecewise((1 - s, s < 1), (a*(s - 1), True))", -2),
        ("Piecewise((1 - s, s < 1), (a, s <= 1), (0, True))", 2),
        ("Max(0, a - s)", -1),
    ],
    ids=["bends down", "jumps at one point", "is flat at 0"],
)
def test_a_family_does_not_vouch_for_a_bad_member(text, value):
    with pytest.raises(BadLoss):
        Loss(text, {"a": "(-5, 5)"}).bind(a=value)


@pytest.mark.parametrize(
    "text",
    ["(1 - sqrt(s)^2)^2", "(1 - exp(log(s)))^2", "squared + log(s) - log(s)", "squared + 0/(c - 1)"],
)
def test_an_operation_that_cancels_must_still_have_a_value(text):
    with pytest.raises(BadLoss, match="in a way that cancels"):
        Loss(text, {"c": "(0, 2)"})


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Piecewise((2 - s, s < 1), (exp(-log(s)), True))", "Piecewise((2 - s, s < 1), (1/s, True))"),
        ("exp(2*log(1 - s))*(s < 1)", "squared_hinge"),
        ("sqrt(1 + s^2)^2 - 2*s", "1 + s^2 - 2*s"),
        ("hinge*c/c", "hinge"),
    ],
)
def test_an_operation_may_cancel_where_it_has_a_value(text, plain):
    assert Loss(text, {"c": "(0, 2)"}).bind(c=1).pieces == Loss(plain).pieces
