"""The size and power of the default's joint tests. Each bound allows for two standard errors."""

import numpy as np
import pandas as pd
import pytest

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
