import json
from dataclasses import replace

import pytest

from derivations.population import Component, Population
from numerics import asymptotics
from numerics.fitting import conic
from numerics.simulation.sandwich_sample import Estimate
from verify.checks.simulation.route import simulation_routes
from verify.checks.simulation.stages import Contrast, Stage, in_stages
from verify.model.options import Options

CATALOGUE = [
    "logistic",
    "hinge",
    "exponential",
    "squared_hinge",
    "cubed_hinge",
    "huberized_hinge(k=0)",
    "squared",
]
CANONICAL = Population.canonical(2)


def theory(rule, population=CANONICAL, **options):
    return asymptotics(rule, population, digits=12, **options)


def planted(true, **factors):
    return replace(
        true, balls={**true.balls, **{name: true.balls[name] * by for name, by in factors.items()}}
    )


def route(one):
    return simulation_routes({0: one}, Options(jobs=1))[0]


@pytest.mark.parametrize("loss", CATALOGUE)
def test_accepts_v_and_rejects_a_quarter_more(loss):
    true = theory(loss)
    found = simulation_routes({"true": true, "large": planted(true, V=1.25)}, Options(jobs=1))
    assert (found["true"].status, found["large"].status) == ("agrees", "disagrees")
    assert found["true"].details["fitters"] == ["cvxpy", "engine", "lda"]
    assert found["true"].details["measured"]["V[1, 1]"]["ratio"] == pytest.approx(1, abs=0.12)
    json.dumps(found["true"].details, allow_nan=False)


def test_catches_an_error_in_each_shared_step():
    true, wide = theory("hinge"), theory("hinge", Population.canonical(2, p="inf"))
    errors = {"are": 1.2, "excess_constant": 0.8, "beta": 1.07, "bayes_error": 1.03, "lda_limit_error": 1.01}
    theories = {name: planted(true, **{name: by}) for name, by in errors.items()}
    found = simulation_routes(theories | {"wide": planted(wide, are=1.2)}, Options(jobs=1))
    assert {each.status for each in found.values()} == {"disagrees"}
    assert all(name in found[name].reason for name in errors)


def test_catches_a_wrong_efficiency_where_neither_rule_is_consistent():
    true = theory("logistic", Population.canonical(2, cov_ratio=4))
    found = simulation_routes({"true": true, "wrong": planted(true, are=1.5)}, Options(jobs=1))
    assert (true.are_regime, found["true"].status, found["wrong"].status) == (
        "neither",
        "agrees",
        "disagrees",
    )


def test_a_mis_scaled_objective_disagrees(monkeypatch):
    true = conic.mean_loss
    monkeypatch.setattr(conic, "mean_loss", lambda *arguments: 1.1 * true(*arguments))
    found = route(theory("hinge"))
    assert found.status == "disagrees"
    assert "objective" in found.reason


MIXTURE = Population.mixture(
    [Component("0.5", 1, [1, 0]), Component("0.3", -1, [-1, 1], [1, 2]), Component("0.2", -1, [0, -2])],
    p=1000,
)


@pytest.mark.parametrize(
    ("loss", "population", "ridge"),
    [
        ("hinge", CANONICAL.with_label_noise("0.1"), "0.5"),
        ("Max(0, 1 - s)^1.5", MIXTURE, 0),
        ("logistic", Population.gaussian([1000001], [1000000], prior="0.7"), 0),
    ],
)
def test_agrees_beyond_the_canonical_setting(loss, population, ridge):
    assert route(theory(loss, population, ridge=ridge)).status == "agrees"


@pytest.mark.parametrize(
    ("rule", "population", "why"),
    [
        ("exponential", Population.canonical(4), "n is not yet large enough"),
        ("logistic", Population.canonical(20), "n is not yet large enough"),
        ("hinge", Population.canonical(1, "0.9"), "no sandwich"),
        ("lda", CANONICAL, "minimises no loss"),
    ],
)
def test_says_why_it_cannot_tell(rule, population, why):
    found = route(theory(rule, population))
    assert found.status == "inconclusive"
    assert why in found.reason


def test_a_result_depends_on_the_seed_and_the_problem_alone():
    own, steps = theory("logistic", Population.canonical(1, "0.7").with_label_noise("0.1")), []
    options = Options(jobs=1, progress=lambda *step: steps.append(step))
    among_others = simulation_routes({"first": theory("lda"), 0: own}, options)[0]
    assert among_others == route(own)
    assert among_others != simulation_routes({0: own}, Options(jobs=1, seed=1))[0]
    assert steps[-1] == ("simulation", 2, 2)


@pytest.mark.parametrize(
    ("alarms", "repeated", "doubted"),
    [(("a", "a"), {"a"}, False), (("a", ""), set(), False), (("a", "b"), set(), True)],
)
def test_an_alarm_counts_only_if_it_is_repeated(alarms, repeated, doubted):
    def trial(stage):
        return Stage(
            [Contrast(name, Estimate(9.0 * (name == alarms[stage]), 1.0, 0.0), 0.0) for name in "ab"]
        )

    outcome = in_stages(trial)
    assert (outcome.repeated, bool(outcome.doubt)) == (repeated, doubted)
