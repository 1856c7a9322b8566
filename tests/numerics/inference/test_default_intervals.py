"""Small parts of benchmarks/intervals.py. Each bound allows for two standard errors of its simulation."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm

from derivations import Loss, Population
from numerics import MarginClassifier, asymptotics
from numerics.fitting import fit, fit_many
from numerics.inference.refits import Refitter
from numerics.inference.sample import NoInference
from numerics.simulation.sampling import draw

pytestmark = pytest.mark.filterwarnings("ignore:The fit is the constant rule")


def missed(model, samples, truth):
    """The share of all samples in which each term got an interval that missed, and the share refused."""
    rows = []
    for x, y in samples:
        try:
            lower, upper = model.fit(x, y).conf_int().T
            rows.append((truth < lower) | (upper < truth))
        except NoInference:
            pass
    return np.sum(rows, axis=0) / len(samples), 1 - len(rows) / len(samples)


def shifted(n, p, seed, noise=np.random.Generator.standard_normal):
    rng = np.random.default_rng(seed)
    x, y = noise(rng, size=(n, p)), rng.choice([-1.0, 1.0], n)
    x[:, 0] += y
    return x, y


def test_the_hinge_covers_on_a_real_population():
    votes, rng = sm.datasets.anes96.load_pandas().data, np.random.default_rng(0)
    x, y = votes[["selfLR", "ClinLR", "age", "income"]].to_numpy(), 2 * votes.vote.to_numpy() - 1
    samples = [(x[rows], y[rows]) for rows in rng.integers(len(y), size=(120, 300))]
    rates, refused = missed(MarginClassifier("hinge"), samples, fit("hinge", x, y).beta)
    assert refused == 0 and 0.005 < rates.mean() < 0.08 and rates.max() < 0.13


def test_the_hinge_covers_a_slope_that_jumps_between_two_fractions():
    rng = np.random.default_rng(0)
    samples = [(x, x[:, 0] + rng.logistic(size=200) > 3.2) for x in rng.integers(1, 6, (60, 200, 3))]
    rates, refused = missed(MarginClassifier("hinge"), samples, np.array([-3, 1, 0, 0]))
    assert refused == 0 and rates.max() < 0.11


def test_the_squared_hinge_covers_on_heavy_tails():
    def heavy(rng, size):
        return rng.standard_t(3, size) / np.sqrt(3)

    truth = np.append(fit("squared_hinge", *shifted(10**6, 1, 0, heavy)).beta, 0)
    samples = [shifted(500, 2, seed, heavy) for seed in range(1, 401)]
    rates, refused = missed(MarginClassifier("squared_hinge"), samples, truth)
    assert refused == 0 and rates.max() < 0.1


@pytest.mark.parametrize("loss", ["squared_hinge", "logistic", "exponential"])
@pytest.mark.parametrize("distance", [300, 100_000])
def test_far_rows_that_fit_well_cause_no_large_bias(loss, distance):
    for seed in range(10):
        x, y = shifted(1000, 2, seed)
        x[:5, 1], y[:5] = distance, -1
        model = MarginClassifier(loss).fit(x, y)
        assert abs(model.bias_[2]) < model.standard_errors_[2]


def test_the_hinge_covers_a_slope_that_jumps_in_a_single_column():
    rng = np.random.default_rng(0)
    samples = [(x, x[:, 0] + rng.logistic(size=200) > 3.2) for x in rng.integers(1, 6, (60, 200, 1))]
    rates, refused = missed(MarginClassifier("hinge"), samples, np.array([-3, 1]))
    assert refused == 0 and rates.max() < 0.11


def test_a_constant_rule_whose_resamples_have_slopes_gets_intervals_that_reach_them():
    population = Population.canonical(1, "0.7", 1)
    truth = np.array([float(entry) for entry in asymptotics("hinge", population, digits=10).beta])
    xs, ys = draw(population, 200, 150, np.random.default_rng(0))
    samples = [(x, y) for x, y in zip(xs.mT, ys, strict=True) if abs(fit("hinge", x, y).beta[1]) < 1e-7]
    rates, refused = missed(model := MarginClassifier("hinge"), samples, truth)
    assert len(samples) > 30 and refused < 0.3 and rates.max() < 0.15
    summary = model.fit(*samples[0]).summary()
    assert "constant rule" in str(summary) and summary.terms[1].p_value > 0.05
    with pytest.raises(NoInference, match="constant rule"):
        MarginClassifier("hinge", cov="bootstrap").fit(*samples[0]).summary()


@pytest.mark.parametrize("loss", ["squared_hinge", "logistic"])
def test_a_rare_level_is_not_taken_for_a_heavy_tail(loss):
    x, y = shifted(5000, 2, 0)
    x[:, 1] = np.arange(5000) < 100
    default, plain = (MarginClassifier(loss, cov=cov).fit(x, y).standard_errors_ for cov in ("auto", "hc2"))
    np.testing.assert_allclose(default, plain, rtol=0.1)


def test_the_allowance_is_the_same_however_the_columns_are_mixed():
    x, y = shifted(300, 3, 0, np.random.Generator.standard_cauchy)
    mixed = x @ np.random.default_rng(0).standard_normal((3, 3)) + 5
    first, second = (MarginClassifier().fit(each, y).decision_function_se(each) for each in (x, mixed))
    np.testing.assert_allclose(first, second, rtol=1e-6)


def test_the_hinge_is_not_needlessly_wide_near_separation():
    population = Population.canonical(3, p=1)
    truth = np.array([float(entry) for entry in asymptotics("hinge", population, digits=10).beta])
    xs, ys = draw(population, 100, 300, np.random.default_rng(0))
    rates, _ = missed(MarginClassifier("hinge"), list(zip(xs.mT, ys, strict=True)), truth)
    assert 0.02 < rates.mean() < 0.07


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_collinear_columns_under_a_slight_ridge_keep_their_errors(loss):
    x, y = shifted(400, 2, 0)
    x = np.column_stack([x, x.sum(axis=1)])
    slight, usual = (MarginClassifier(loss, ridge).fit(x, y).standard_errors_ for ridge in (1e-10, 1e-6))
    np.testing.assert_allclose(slight, usual, rtol=0.01)


def test_a_ridge_that_is_lost_to_rounding_is_named():
    x, y = shifted(400, 2, 0)
    with pytest.raises(NoInference, match=r"collinear.*lost to rounding"):
        MarginClassifier(ridge=0.01).fit(1e8 * np.column_stack([x, x.sum(axis=1)]), y).conf_int()


def test_the_bias_is_that_of_simulated_fits():
    population = Population.gaussian([1] * 9, [0] * 9, p=18)
    truth = float(asymptotics("logistic", population, digits=10).beta[0])
    xs, ys = draw(population, 1000, 150, np.random.default_rng(0))
    models = [MarginClassifier().fit(x.T, y) for x, y in zip(xs, ys, strict=True)]
    errors, biases = np.array([(model.intercept_[0] - truth, model.bias_[0]) for model in models]).T
    se = errors.std() / np.sqrt(150)
    assert abs(errors.mean()) > 5 * se and abs((errors - biases).mean()) < 2.5 * se


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize(("p", "ridge"), [(12, 0.3), (40, 0.01), (200, 0.01), (60, 3)])
def test_a_ridge_finds_nothing_in_noise(loss, p, ridge):
    rng = np.random.default_rng(p)
    samples = [(rng.standard_normal((60, p)), rng.choice([-1, 1], 60)) for _ in range(15)]
    rates, refused = missed(MarginClassifier(loss, ridge), samples, 0)
    assert rates.mean() < 0.09
    assert refused == 1 if p == 200 else refused < 0.6 or p > 12


@pytest.mark.parametrize("loss", ["squared_hinge", "logistic"])
@pytest.mark.parametrize("ridge", [1e-4, 0.01, 1])
@pytest.mark.parametrize("is_reference", [False, True])
def test_a_small_level_with_no_events_is_no_finding(loss, ridge, is_reference):
    rng, small = np.random.default_rng(0), np.arange(300) < 10
    x = np.column_stack([rng.standard_normal(300), small != is_reference])
    y = (x[:, 0] + rng.logistic(size=300) > 2.7) & ~small
    assert MarginClassifier(loss, ridge).fit(x, y).wald_test(2).p_value > 0.05


def test_a_large_level_with_no_events_is_one():
    level, rng = np.arange(300) < 100, np.random.default_rng(0)
    y = (rng.random(300) < 0.5) & ~level
    assert MarginClassifier(ridge=0.01).fit(level[:, None], y).wald_test(1).p_value < 1e-6


@pytest.mark.parametrize(("loss", "ridge"), [("hinge", 0), ("hinge", 0.01), ("Max(0, 1 - s, 1 - 2*s)", 0)])
def test_merging_the_far_rows_changes_no_refit(loss, ridge):
    (x, y), loss = shifted(3000, 3, 0), Loss(loss)
    # Weights far wilder than a bootstrap's, so that rows stray and the fits must be repeated.
    weights = np.random.default_rng(1).standard_gamma(0.05, (12, 3000)) + 1e-3
    refitted = Refitter(loss, x, y, ridge, fit(loss, x, y, ridge).beta)
    before, found = refitted.near.sum(), refitted(weights)
    assert before < refitted.near.sum()
    np.testing.assert_allclose(found, fit_many(loss, x.T[None], y[None], ridge, weights).beta, atol=1e-5)


def test_one_seed_gives_one_result_in_any_order_of_rows_and_classes():
    x, y = shifted(200, 2, 0)
    x, order = x.round(1), np.random.default_rng(0).permutation(200)
    first, shuffled, flipped, other = (
        MarginClassifier("hinge", 0.01, random_state=seed).fit(*data).standard_errors_
        for seed, data in [(0, (x, y)), (0, (x[order], y[order])), (0, (x, -y)), (1, (x, y))]
    )
    np.testing.assert_allclose([shuffled, flipped], [first, first], rtol=1e-5)
    assert 0.001 < np.abs(other / first - 1).max() < 0.3


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_intervals_and_tests_agree(loss):
    model = MarginClassifier(loss).fit(*shifted(150, 3, 0))
    for j, term in enumerate(model.summary().terms):
        assert (term.lower + term.upper) / 2 == pytest.approx(term.coef - model.bias_[j])
        assert model.wald_test(j).p_value == pytest.approx(term.p_value)
        assert model.wald_test(j, term.upper).p_value == pytest.approx(0.05)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
def test_a_small_level_with_no_events_is_no_finding_under_class_weights(loss):
    rng, small, rejected = np.random.default_rng(0), np.arange(300) < 10, 0
    for x in rng.standard_normal((30, 300)):
        y = (x + rng.logistic(size=300) > 2.7) & ~small
        model = MarginClassifier(loss, 0.01, class_weight="balanced").fit(np.column_stack([x, small]), y)
        rejected += model.wald_test(2).p_value < 0.05
    assert rejected <= 3


@pytest.mark.parametrize("loss", ["squared_hinge", "logistic"])
def test_balanced_weights_cover_when_a_few_events_carry_half_the_weight(loss):
    fair, rng = sm.datasets.fair.load_pandas().data, np.random.default_rng(0)
    x, y = fair[["rate_marriage", "age", "religious"]].to_numpy(), np.where(fair.affairs > 7, 1.0, -1.0)
    truth = fit(loss, x, y, 0, np.where(y > 0, 1 / (y > 0).mean(), 1 / (y < 0).mean())).beta
    samples = [(x[rows], y[rows]) for rows in rng.integers(len(y), size=(1000, 500))]
    rates, _ = missed(MarginClassifier(loss, class_weight="balanced"), samples, truth)
    assert 0.02 < rates.max() < 0.065


@pytest.mark.parametrize("clustered", [False, True])
def test_the_hinge_gives_one_result_in_any_order_of_columns_and_clusters(clustered):
    (x, y), rng = shifted(200, 3, 0), np.random.default_rng(0)
    clusters, rows, columns = rng.integers(20, size=200), rng.permutation(200), [2, 0, 1]
    first = MarginClassifier("hinge").fit(x, y, clusters=clusters if clustered else None)
    second = MarginClassifier("hinge").fit(
        x[rows][:, columns], y[rows], clusters=-clusters[rows] if clustered else None
    )
    np.testing.assert_allclose(second.conf_int()[1:], first.conf_int()[1:][columns], rtol=1e-5)


@pytest.mark.parametrize(
    ("loss", "settings", "copies", "samples"),
    [
        ("logistic", {"ridge": 0.01}, True, 100),
        ("hinge", {"ridge": 0.01, "class_weight": "balanced"}, True, 40),
        ("squared_hinge", {}, False, 400),
    ],
)
def test_a_null_level_of_large_clusters_among_small_ones_is_no_finding(loss, settings, copies, samples):
    sizes = [1] * 300 + [10] * 10 if copies else [2] * 300 + [30] * 8
    cluster, rng, rejected = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0), []
    n, source = len(cluster), cluster if copies else np.arange(len(cluster))
    for _ in range(samples):
        x, noise = rng.standard_normal(n)[source], rng.logistic(size=n)[source]
        y = x + noise + 2 * (not copies) * rng.standard_normal(n)[cluster] > 2.7
        model = MarginClassifier(loss, **settings).fit(
            np.column_stack([x, cluster >= 300]), y, clusters=cluster
        )
        rejected.append(model.wald_test(2).p_value < 0.05)
    assert np.mean(rejected) < 0.075


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_an_error_does_not_depend_on_another_factors_reference_level(loss):
    (x, y), clusters = shifted(480, 2, 0), np.arange(480) // 30
    levels = np.eye(3)[np.digitize(clusters, [11, 14])]
    first, second = (
        MarginClassifier(loss).fit(np.column_stack([x, kept]), y, clusters=clusters).standard_errors_[1:3]
        for kept in (levels[:, 1:], levels[:, :-1])
    )
    np.testing.assert_allclose(first, second, rtol=1e-5)


@pytest.mark.parametrize(
    ("loss", "ridge", "size"), [("hinge", 0, 0), ("logistic", 0, 30), ("logistic", 0.01, 0)]
)
def test_a_far_value_that_fits_well_leaves_the_other_errors_alone(loss, ridge, size):
    (x, y), model = shifted(480, 2, 0), MarginClassifier(loss, ridge)
    clusters = np.arange(480) // size if size else None
    before = model.fit(x, y, clusters=clusters).standard_errors_
    x[0, 0] = 1e4 * y[0]
    intercept, _, other = model.fit(x, y, clusters=clusters).standard_errors_ / before
    assert other == pytest.approx(1, abs=0.2) and (ridge or intercept < 5)


def test_the_bias_correction_never_turns_a_strong_effect_round():
    # Like words that are frequent in spam and rare elsewhere: every slope is positive.
    rng, model, uppers = np.random.default_rng(0), MarginClassifier("squared_hinge"), []
    for y in rng.random((300, 200)) < 0.4:
        x = rng.lognormal(0, 1.5, (200, 3)) * (rng.random((200, 3)) < np.where(y, 0.4, 0.02)[:, None])
        with suppress(NoInference):
            uppers += list(model.fit(x, y).conf_int()[1:, 1][model.coef_[0] > 0])
    assert len(uppers) > 400 and min(uppers) > 0


def test_a_decision_value_is_within_its_errors_of_the_truth_near_separation():
    rng, mean = np.random.default_rng(0), np.repeat([1.0, 0.0], 12)
    labels = rng.integers(2, size=(101, 500))
    (points, _), *samples = [(rng.normal(size=(500, 24)) + np.outer(y, mean), y) for y in labels]
    covered = []
    for model in (MarginClassifier().fit(*sample) for sample in samples):
        with suppress(NoInference):
            errors = model.decision_function(points) - (points @ mean - 6)
            covered.append(np.abs(errors) < 1.96 * model.decision_function_se(points))
    assert np.mean(covered) > 0.93


def test_a_contrast_of_common_levels_ignores_a_reference_with_few_clusters():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(42), 20)
    x = pd.DataFrame({"x": rng.normal(size=840), "f": np.repeat(list("abc"), [400, 400, 40])})
    y = x.x + 0.8 * (x.f == "b") + 0.5 * rng.normal(size=42)[clusters] + rng.logistic(size=840) > 0
    usual, rare = (MarginClassifier(reference={"f": f}).fit(x, y, clusters=clusters) for f in "ac")
    contrast = rare.wald_test({"f[b]": 1, "f[a]": -1})
    assert contrast.statistic == pytest.approx(usual.wald_test("f[b]").statistic, rel=0.2)


def test_a_hinge_stuck_on_its_lattice_is_no_surer_than_its_clusters():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(4), 60)
    p_values = []
    for x in rng.normal(size=(1000, 240)):
        y = x + rng.normal(size=4)[clusters] + rng.logistic(size=240) > 0
        with suppress(NoInference):
            model = MarginClassifier("hinge").fit(np.column_stack([x, clusters % 2]), y, clusters=clusters)
            p_values.append(model.wald_test(2).p_value)
    assert len(p_values) > 900 and np.mean(np.less(p_values, 0.01)) < 0.017


def test_text_that_arrow_holds_is_a_factor():
    rng = np.random.default_rng(0)
    x, y = pd.DataFrame({"site": rng.choice(["east", "west"], 80)}), rng.random(80) < 0.5
    plain, arrow = (MarginClassifier().fit(each, y) for each in (x, x.astype(pd.ArrowDtype(pa.string()))))
    np.testing.assert_allclose(arrow.conf_int(), plain.conf_int())


def test_uneven_weights_invent_no_bias():
    """Two strata of 200 rows, with 5 and 9 events. The log odds of k in n have a bias of about −1/(2k)."""
    x, y, counts = [[0], [0], [1], [1]], [0, 1, 0, 1], [195, 5, 191, 9]
    even, uneven = (MarginClassifier().fit(x, y, [w, w, 1, 1], counts=counts) for w in (1, 100))
    assert uneven.bias_[1] == pytest.approx(even.bias_[1], abs=0.01)
    assert uneven.bias_[1] == pytest.approx(1 / 10 - 1 / 18, abs=0.02)
    assert uneven.wald_test("x0").p_value > 0.2


def test_one_separating_column_does_not_shrink_the_others_errors():
    rng, treated = np.random.default_rng(0), np.arange(1000) < 400
    x, y = np.c_[rng.normal(size=(1000, 3)), 30 * treated], (rng.random(1000) < 0.5) & ~treated
    default, plain = (MarginClassifier(ridge=0.01, cov=cov).fit(x, y) for cov in ("auto", "hc0"))
    assert default.standard_errors_[1:4] == pytest.approx(plain.standard_errors_[1:4], rel=0.05)


def test_balanced_weights_leave_a_log_odds_ratio_about_woolfs_error():
    counts = np.array([9900, 100, 5, 20])
    model = MarginClassifier(class_weight="balanced").fit([[0], [0], [1], [1]], [0, 1, 0, 1], counts=counts)
    assert 1 <= model.standard_errors_[1] / np.sqrt((1 / counts).sum()) < 1.3


def test_the_hinges_interval_holds_its_own_fit():
    rng, shares = np.random.default_rng(2), [0.03, 0.17, 0.3, 0.3, 0.2]
    days = np.where(rng.random(150) < 0.5, rng.choice([10, 30, 90, 365, 1825], 150, p=shares), 0)
    x, y = np.c_[days, rng.normal(size=150)], (days > 0) | (rng.random(150) < 0.2)
    model = MarginClassifier("hinge", 0.01).fit(x, y)
    lower, upper = model.conf_int()[1]
    assert lower < model.coef_[0, 0] < upper


def test_the_hinge_covers_a_weak_slope_at_the_end_of_its_range():
    """Five weak indicators share the population's rule, and a sample's often follows only some of them."""
    rng = np.random.default_rng(3)
    y = rng.choice([-1.0, 1.0], 400)
    x = (rng.random((400, 5)) < 0.5 + 0.06 * y[:, None]).astype(float)
    samples = [(x[rows], y[rows]) for rows in rng.integers(400, size=(100, 400))]
    misses, _ = missed(MarginClassifier("hinge"), samples, fit("hinge", x, y).beta)
    assert misses.max() < 0.1


def test_a_missing_label_in_a_list_is_no_class():
    with pytest.raises(ValueError, match="missing value"):
        MarginClassifier().fit([[0], [1], [2], [3]], ["a", np.nan, "a", np.nan])


def rejected(fit_to, term, truth, samples):
    rngs = map(np.random.default_rng, range(samples))
    return np.mean([fit_to(rng).wald_test([term], truth).p_value < 0.05 for rng in rngs])


def test_a_small_level_with_a_few_heavy_rows_is_no_finding():
    def fit_to(rng):
        x = np.c_[rng.normal(size=1000), np.arange(1000) < 20]
        weights = np.where(rng.random(1000) < 0.15, 10, 1)
        return MarginClassifier("squared_hinge").fit(x, x[:, 0] + rng.logistic(size=1000) > 0, weights)

    assert rejected(fit_to, 2, 0, 500) < 0.075


def test_cases_and_controls_may_be_weighted_back_to_a_rare_disease():
    y = np.arange(400) % 2

    def fit_to(rng):
        x = rng.normal(size=(400, 4)) + np.outer(y, [2, 1, 0, 0])
        return MarginClassifier().fit(x, y, np.where(y, 1, 200))

    assert rejected(fit_to, 1, 2, 300) < 0.075


def test_many_columns_of_the_clusters_do_not_inflate_a_rows_slope():
    """0.93257 is the marginal slope under this random intercept, by quadrature."""
    clusters = np.repeat(np.arange(30), 40)

    def fit_to(rng):
        x = np.c_[rng.normal(size=1200), rng.normal(size=(30, 10))[clusters]]
        y = 1.5 * x[:, 0] + 2 * rng.normal(size=30)[clusters] + rng.logistic(size=1200) > 0
        return MarginClassifier().fit(x, y, clusters=clusters)

    assert rejected(fit_to, 1, 0.93257, 400) < 0.1
