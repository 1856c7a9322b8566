"""The size and power of the default's joint tests. Each bound allows for two standard errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from derivations.errors import Refusal
from numerics import MarginClassifier

pytestmark = pytest.mark.filterwarnings("ignore:The fit is the constant rule")


def rejected(model, samples, *tests):
    """For each test, the share of all samples in which it rejects at 5%."""
    counts = np.zeros(len(tests))
    for sample in samples:
        try:
            model.fit(*sample)
            counts += [model.wald_test(terms).p_value < 0.05 for terms in tests]
        except Refusal:
            pass
    return counts / len(samples)


def normal(count, n, p, slope, threshold=0.0):
    """Only the first predictor has a slope."""
    rng = np.random.default_rng(0)
    return [
        (x, slope * x[:, 0] + rng.logistic(size=n) > threshold) for x in rng.standard_normal((count, n, p))
    ]


@pytest.mark.parametrize(
    ("loss", "class_weight"), [("logistic", None), ("logistic", "balanced"), ("squared_hinge", "balanced")]
)
def test_a_few_events_give_no_finding_and_more_give_power(loss, class_weight):
    model = MarginClassifier(loss, class_weight=class_weight)
    assert rejected(model, normal(300, 300, 6, 1, 3.9), range(2, 7)) < 0.075
    assert rejected(model, normal(100, 1000, 6, 1, 3.9), range(1, 7)) > 0.6


def test_uneven_weights_keep_the_size_and_some_power():
    weights = np.random.default_rng(1).lognormal(sigma=1.5, size=(300, 200))
    samples = [(x, y, each) for (x, y), each in zip(normal(300, 200, 6, 1), weights, strict=True)]
    size, power = rejected(MarginClassifier("squared_hinge"), samples, range(2, 7), range(1, 7))
    assert size < 0.075 and power > 0.2


def test_the_hinge_finds_nothing_in_pure_noise():
    assert (
        rejected(MarginClassifier("hinge"), normal(150, 200, 12, 0), range(1, 13), range(2, 13)).max() < 0.086
    )


def test_one_far_row_does_not_hide_a_slope_from_the_hinge():
    ((x, y),) = normal(1, 300, 2, 2)
    x[0, 0], y[0] = 1000, True
    assert MarginClassifier("hinge").fit(x, y).wald_test([1, 2]).p_value < 0.001


def test_nearly_collinear_noise_is_no_finding():
    rng = np.random.default_rng(1)
    twins = rng.standard_t(4, (200, 200, 1)) + 0.01 * rng.standard_t(3, (200, 200, 3))
    samples = [(np.hstack([x, more]), y) for (x, y), more in zip(normal(200, 200, 1, 2), twins, strict=True)]
    assert rejected(MarginClassifier(), samples, [2, 3, 4]) <= 0.08


def test_many_noise_columns_are_no_finding_under_a_penalised_hinge():
    assert rejected(MarginClassifier("hinge", 0.3), normal(80, 100, 20, 1.5), range(2, 21)) <= 0.1


def test_a_factor_that_few_clusters_inform_is_no_finding():
    rng, clusters = np.random.default_rng(0), np.arange(480) // 20
    x = np.column_stack([clusters < 2, clusters > 21])
    labels = np.repeat(rng.standard_normal((300, 24)), 20, axis=1) + rng.logistic(size=(300, 480)) > 0
    models = (MarginClassifier().fit(x, y, clusters=clusters) for y in labels)
    assert np.mean([hasattr(m, "covariance_") and m.wald_test([1, 2]).p_value < 0.05 for m in models]) < 0.075


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("clusters", [None, np.arange(400) // 20])
def test_a_factors_test_is_the_same_for_any_reference_level(loss, clusters):
    ((x, y),) = normal(1, 400, 2, 1.5)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "site": np.repeat(list("pqrs"), [61, 79, 101, 159])})
    first, *others = (
        MarginClassifier(loss, reference={"site": level}).fit(frame, y, clusters=clusters).wald_test("site")
        for level in "pqrs"
    )
    np.testing.assert_allclose(others, [first] * 3, rtol=1e-5)


def rare_levels(count, n, size, threshold, draw):
    """A null factor with three small levels, of which the reference is one."""
    rng, level = np.random.default_rng(21), np.eye(4)[np.minimum(np.arange(n) // size, 3), 1:]
    return [
        (np.column_stack([x, level]), x + rng.logistic(size=n) > threshold) for x in draw(rng, (count, n))
    ]


@pytest.mark.parametrize("draw", [np.random.Generator.standard_normal, lambda rng, n: rng.choice([-1, 1], n)])
def test_levels_with_no_events_are_no_finding_under_the_hinge(draw):
    model, samples = (
        MarginClassifier("hinge", 1e-4, class_weight="balanced"),
        rare_levels(80, 500, 20, 3, draw),
    )
    *sizes, power = rejected(model, samples, [2, 3, 4], 2, 4, [[0, 0, 1, -1, 0]], 1)
    assert max(sizes) < 0.1 and power > 0.8


def test_a_level_that_should_have_had_events_is_a_finding_under_the_hinge():
    ((x, y),) = normal(1, 400, 1, 1, 1)
    level = np.arange(400) < 40
    model = MarginClassifier("hinge", 1e-3, class_weight="balanced")
    assert model.fit(np.column_stack([x, level]), y & ~level).wald_test(2).p_value < 0.01


def test_a_level_with_no_events_gets_one_result_however_the_rows_are_written():
    ((x, y),) = rare_levels(1, 300, 15, 2, np.random.Generator.standard_normal)
    y[:30], counts = False, np.arange(300) % 2 + 1
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(300), counts))
    first = MarginClassifier("hinge", 0.001).fit(x, y, counts=counts)
    second = MarginClassifier("hinge", 0.001).fit(x[rows, ::-1], y[rows])
    np.testing.assert_allclose(second.conf_int()[:0:-1], first.conf_int()[1:], atol=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
def test_a_level_with_no_events_is_no_finding_when_subjects_are_repeated(loss):
    clusters, model, found = np.arange(500) // 5, MarginClassifier(loss, 0.01, class_weight="balanced"), 0
    for x, y in normal(30, 100, 1, 1, 2.5):
        x, y = np.column_stack([x, np.arange(100) < 10]), y & (np.arange(100) >= 10)
        model.fit(x[clusters], y[clusters], clusters=clusters)
        found += hasattr(model, "covariance_") and model.wald_test(2).p_value < 0.05
    assert found <= 3


def test_the_hinges_joint_test_keeps_its_size_on_ordinal_columns():
    votes, rng = sm.datasets.anes96.load_pandas().data, np.random.default_rng(2)
    x, y = votes[["selfLR", "ClinLR"]].to_numpy(), votes.vote.to_numpy()
    models = (MarginClassifier("hinge").fit(x[rows], y[rows]) for rows in rng.integers(944, size=(200, 400)))
    assert np.mean([model.wald_test([1, 2], [1, -1]).p_value < 0.05 for model in models]) < 0.06


def few_clusters(count):
    """Six clusters, of which three have a null indicator."""
    rng, clusters = np.random.default_rng(9), np.arange(240) // 40
    for x in rng.standard_normal((count, 240)):
        y = x + rng.standard_normal(6)[clusters] + rng.logistic(size=240) > 0
        yield {"X": np.column_stack([x, clusters < 3]), "y": y, "clusters": clusters}


def test_few_clusters_keep_the_size_at_every_level():
    p = np.array([MarginClassifier().fit(**data).wald_test(2).p_value for data in few_clusters(1000)])
    assert np.mean(p < 0.1) < 0.11 and np.mean(p < 0.01) < 0.01 and np.mean(p < 0.001) <= 0.003


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("alpha", [0.2, 0.05, 0.001])
def test_intervals_and_tests_agree_at_any_level_with_few_clusters(loss, alpha):
    model = MarginClassifier(loss).fit(**next(few_clusters(1)))
    for j, term in enumerate(model.summary(alpha).terms):
        assert model.wald_test(j) == pytest.approx((term.z**2, 1, term.p_value))
        assert model.wald_test(j, term.upper).p_value == pytest.approx(alpha)
    assert "Student's tails" in str(model.summary())


def test_a_joint_test_of_few_clusters_has_a_long_tail():
    model = MarginClassifier().fit(**next(few_clusters(1)))
    assert 1e-8 < model.wald_test([1, 2], model.coef_[0] + 20 * model.standard_errors_[1:]).p_value < 0.01


def test_the_squared_hinge_finds_no_effect_in_many_small_levels():
    x, rng = np.eye(20)[np.arange(400) // 20, 1:], np.random.default_rng(0)
    models = (MarginClassifier("squared_hinge").fit(x, y) for y in rng.random((1000, 400)) < 0.5)
    assert 0.03 < np.mean([model.wald_test(range(1, 20)).p_value < 0.05 for model in models]) < 0.075
