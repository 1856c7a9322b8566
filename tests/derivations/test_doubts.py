from derivations import Loss, Population
from derivations.doubts import collecting
from derivations.problem import Problem
from numerics.precise.route import route_named
from numerics.precise.theory import BallTheory


def doubts_of(theory, name):
    with collecting() as heard:
        theory.get(name)
    return heard


def test_a_values_doubts_do_not_depend_on_what_was_asked_before():
    constant = Problem(Loss("hinge"), Population.canonical(1, "0.9", cov_ratio=2))
    theory = BallTheory(constant, route_named("symbolic"), 60)
    first = doubts_of(theory, "beta")
    assert first and doubts_of(theory, "limit_error") == doubts_of(theory, "beta") == first
    assert doubts_of(theory, "bayes_error") == set()
