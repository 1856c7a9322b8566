"""A small report with one of everything. Its findings are made up: these tests are about showing them."""

import math
from dataclasses import replace

import pytest

from verify.model.claim import Acknowledgement, Cell, Claim
from verify.model.figure import Figure, Panel, Series
from verify.model.finding import Correction, Counterexample, Finding, Report, RouteFinding, Step

TRUE = "0.762123456789012345678901234567"
ROUTES = {
    "symbolic": RouteFinding("agrees", TRUE),
    "quadrature": RouteFinding("agrees", TRUE),
    "simulation": RouteFinding("agrees", "0.7593", "within 0.41 standard errors", {"fitters": ["cvxpy"]}),
}
WRONG = "-Phi(a_star) * (Delta^2 + a_star*Delta - 4) / 4"
RIGHT = "-Phi(a_star) * (Delta^2 + 2*a_star*Delta - 4) / 4"


def cell(delta, column, printed="0.762", verdict="confirmed"):
    claim = Claim(
        f"paper/table/{column[-1].replace(' ', '')}/delta={delta}",
        f"Efficiency, {' '.join(column)}, Δ = {delta}",
        "Table 2",
        loss="hinge",
        setting={"delta": delta},
        quantity="are",
        printed=printed,
        cell=Cell("Table 2: Efficiencies", (("Δ", delta),), column),
    )
    correction = None if verdict == "confirmed" else Correction("rounding", printed, "0.762")
    found = Finding(claim, f"Δ = {delta}", verdict, "certified", TRUE, "", ROUTES, "-0.12", None, correction)
    return replace(found, steps=(Step("The loss is the hinge.", "rho = 1 - s", r"\rho = 1 - s"),))


@pytest.fixture
def erratum():
    claim = Claim(
        "paper/g",
        "The SVM's score covariance",
        "Section 3.1",
        loss="hinge",
        quantity="G[1, 1]",
        formula=WRONG,
        acknowledge=Acknowledgement("refuted", "A factor of 2 is missing."),
    )
    return Finding(
        claim,
        "Δ in (0, ∞)",
        "refuted",
        "certified",
        reason="the two sides differ",
        routes={"symbolic": RouteFinding("agrees")},
        counterexample=Counterexample({"delta": 2}, "0.0577", "0.1154"),
        correction=Correction("edit", WRONG, RIGHT, "a coefficient of 2 is missing", basis="proved"),
        steps=(Step("The risk is", "L = E(rho)", r"L = \mathrm{E}\,\rho(s)"),),
    )


@pytest.fixture
def figure():
    x = [1, 2, 3, 4]
    curves = (
        Series("SVM", x, [1, 2, math.nan, 4], lower=[0.5, 1, math.nan, 3], upper=[2, 3, math.nan, 5]),
        Series("SVM", x, [1, 2, 3, 4], "theory"),
        Series("Level", x, [2, 2, 2, 2], "reference"),
    )
    filled = Series("Counts", x, [1, 3, 2, 1], "bars"), Series("Error", x, [1, 1, 2, 2], "area")
    panels = Panel("(a)", "n", "error", curves, log_x=True, log_y=True), Panel("(b)", "β", "density", filled)
    return Figure("paper/figure1", "Figure 1", "A caption.", panels, assumed=("the penalty",))


@pytest.fixture
def report(erratum, figure):
    sandwich = replace(
        erratum.claim,
        id="paper/v",
        title="The SVM's sandwich",
        quantity="V",
        formula="c * block([[1, 0], [0, g/(Delta + 2*a_star)^4]])",
        define={"c": "4*c_svm^2", "c_svm": "2/Delta", "g": "Delta^2", "unused": "1"},
    )
    statement = Claim("paper/order", "Boosting needs twice the data", holds="are(hinge) > 2*are(exponential)")
    simulated = Claim("paper/mean", "A mean slope", quantity="beta[1]", printed="0.7709", study={"n": 100})
    findings = (
        cell("1.0", ("SVM",)),
        cell("1.0", ("Huberized", "k = -1")),
        cell("1.0", ("Huberized", "k = 0")),
        cell("2.0", ("SVM",), "0.763", "last_digit"),
        cell("2.0", ("Huberized", "k = 0")),
        Finding(sandwich, "Δ in (0, ∞)", "refuted", "certified", root_cause="paper/g"),
        Finding(
            statement,
            "Δ in [3.1, 4]",
            "refuted",
            "certified",
            correction=Correction("range", "Δ in [3.1, 4]", "Δ in [3.39, 4]"),
        ),
        erratum,
        Finding(simulated, "n = 100", "undecided", "statistical", "0.79314", "off by 4.87 standard errors"),
    )
    return Report(findings, "A paper", (figure,), "all")


@pytest.fixture
def saying(erratum):
    """A report in which every text that a user can write is the given one."""

    def build(text):
        claim = replace(
            erratum.claim,
            id=text,
            title=text,
            location=text,
            quote=text,
            acknowledge=Acknowledgement("refuted", text),
            cell=Cell(text, ((text, text),), (text,)),
        )
        finding = replace(
            erratum,
            claim=claim,
            scope=text,
            reason=text,
            routes={"symbolic": RouteFinding("agrees", text, text)},
            counterexample=Counterexample({text: text}, text, text, text),
            correction=Correction("range", text, text + " again", text),
            steps=(Step(text, text, rf"\text{{{text}}}"),),
        )
        drawn = Figure(text, text, text, (Panel(text, text, text, (Series(text, [1, 2], [1, 2]),)),), (text,))
        return Report((finding,), text, (drawn,), "all", regressions=(text,))

    return build
