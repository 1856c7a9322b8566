import numpy as np
import pytest
import sympy
from latex2mathml.converter import convert

from derivations.errors import BadPopulation, Refusal
from derivations.population import Component, Population
from derivations.problem import population_at


def test_the_canonical_setting_is_general_lda():
    assert Population.canonical(2, "2/3", p=5) == Population.gaussian([1], [-1], np.eye(1), "2/3", p=5)
    assert Population.canonical(2, p="inf").p == float("inf")
    assert Population.canonical(2, cov_ratio=3, p=2).cov_ratio == 3


def test_label_noise_touches_training_only():
    clean = Population.canonical(2)
    noisy = clean.with_label_noise("0.1", "0.3")
    assert noisy.test == clean
    assert noisy.prior == sympy.Rational(6, 10)
    assert not noisy.is_symmetric
    assert clean.with_label_noise("0.1").is_symmetric


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"delta": 2, "prior": 1}, "prior must be in"),
        ({"delta": 0}, "delta must be in"),
        ({"delta": "inf"}, "not inf"),
        ({"delta": 2, "p": "1.5"}, "whole number"),
        ({"delta": 2, "noise": "0.5"}, "sum to less than 1"),
        ({"mu_pos": [1, 0], "mu_neg": [0, 0], "covariance": [[1, 1], [1, 1]]}, "singular"),
        ({"mu_pos": [1, 0], "mu_neg": [0, 0], "covariance": [[1, 0], [1, 2]]}, "not symmetric"),
        ({"mu_pos": [1, 0], "mu_neg": [0]}, "2 entries"),
        ({"mu_pos": [1], "mu_neg": [0], "delta": 1}, "cannot also have mu_pos"),
        ({"components": [{"weight": 1, "label": 1, "mean": 0}]}, "each label"),
        ({"components": [{"weight": 1, "label": 1, "mean": 0, "covar": 1}]}, "Did you mean 'covariance'"),
    ],
)
def test_bad_settings_are_refused(setting, cause):
    with pytest.raises(Refusal, match=cause):
        population_at(setting)


def test_weights_must_sum_to_one():
    with pytest.raises(BadPopulation, match=r"sum to 0\.9"):
        Population.mixture([Component(0.5, 1, 1), Component(0.4, -1, -1)])


def test_a_population_renders_in_a_notebook():
    latex = Population.gaussian([1, 0], [0, 1], [[2, 1], [1, 2]], "1/3", p="inf")._repr_latex_()
    assert r"\frac{2}{3}" in latex
    assert "<mtable" in convert(latex.strip("$"))
    assert "N_{20}" in Population.gaussian([1] * 20, [0] * 20)._repr_latex_()


def test_a_mixture_has_a_stated_limit_which_label_noise_does_not_count_against():
    def mixture(count):
        return Population.mixture(Component(f"1/{count}", (-1) ** k, [k]) for k in range(count))

    assert len(mixture(20).with_label_noise("0.1").components) == 40
    with pytest.raises(BadPopulation, match="at most 20 components, not 21"):
        mixture(21)
