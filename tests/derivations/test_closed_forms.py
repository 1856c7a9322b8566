import mpmath
import pytest
import sympy

from derivations import Loss, Population, derive
from derivations.gaussian import m, partial_moment, sigma
from derivations.program import MPMATH, Program
from derivations.risk import evaluated, margin_risk, margin_score
from derivations.write_up import Delta, as_latex, balanced, slope, write_up
from numerics import asymptotics


def value(expression, symbols, numbers):
    return Program([expression], symbols, MPMATH)(*map(mpmath.mpf, numbers))[0]


@pytest.mark.parametrize("order", range(6))
def test_partial_moments(order):
    integral = mpmath.quad(lambda z: (0.7 - z) ** order * mpmath.npdf(z), [-mpmath.inf, 0, 0.7])
    assert mpmath.almosteq(value(partial_moment(order, m), [m], [0.7]), integral, 1e-13)


@pytest.mark.parametrize("loss", ["hinge", "exponential", "huberized_hinge(k=-1)", "Max(0, exp(-s) - 1/2)"])
def test_S_and_H_are_sympys_own_derivatives_of_the_risk(loss):
    found = derive(loss, Population.gaussian([1, 0], [-1, 1], [[2, 1], [1, 3]], "0.3", cov_ratio=2))
    beta, point = list(found.beta), [0.2, 0.7, -0.4]
    gradient = [found.risk.diff(b) for b in beta]
    for i in range(3):
        assert mpmath.almosteq(value(found.S[i], beta, point), value(gradient[i], beta, point), 1e-12)
        for j in range(i + 1):
            direct = value(gradient[i].diff(beta[j]), beta, point)
            assert mpmath.almosteq(value(found.H[i, j], beta, point), direct, 1e-12)


def test_a_parameter_is_not_confused_with_the_formulas_own_symbols():
    family = Loss("Max(0, a - m*s)", {"a": "(0, inf)", "m": "(0, inf)"})
    parameters = sorted(family.expression.free_symbols - {sympy.Symbol("s", real=True)}, key=str)
    general = evaluated(margin_risk(family), 2, m, sigma)[2]
    bound = evaluated(margin_risk(family(a=2, m=3)), 2, m, sigma)[2]
    assert mpmath.almosteq(
        value(general, [*parameters, m, sigma], [2, 3, 1, 2]), value(bound, [m, sigma], [1, 2])
    )


@pytest.mark.parametrize("text", ["hinge", "exponential", "modified_huber"])
def test_the_written_formulas_give_the_computed_numbers(text):
    loss, theory = Loss(text), asymptotics(text, Population.canonical(3))
    risk, score = margin_risk(loss), margin_score(loss)
    known, found = {Delta: 3, slope: theory.beta[1]}, {}
    for name, _, formula in balanced(risk.derivatives(4), score.derivatives(2), risk.thresholds):
        found[name] = value(formula, list(known), known.values())
        known |= {a: found[name] for a, _ in risk.thresholds if str(a) == name}
        known[sympy.Symbol(name.replace("[0, 0]", "_00"))] = found[name]
    assert abs(found["S[1]"]) < 1e-14
    expected = {"H[1, 1]": theory.H[1, 1], "G[1, 1]": theory.G[1, 1], "are": theory.are}
    assert all(mpmath.almosteq(found[name], number, 1e-12) for name, number in expected.items())


def test_integrals_are_named_once_and_a_derivation_renders():
    assert as_latex(write_up(Loss("dwd(1)"))).count(r"\int") == 2
    assert r"\Phi" in derive("hinge")._repr_latex_()
