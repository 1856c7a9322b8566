import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from derivations import Loss, Population
from derivations.errors import Refusal
from numerics import MarginClassifier, asymptotics
from numerics.fitting import fit
from numerics.inference.classifier import ConstantRuleWarning
from numerics.inference.sample import NoInference
from numerics.simulation.sampling import draw

LOSSES = ["hinge", "squared_hinge", "logistic"]
may_be_constant = pytest.mark.filterwarnings("ignore:The fit is the constant rule")


def sample(n=300, p=3, delta=2, seed=0):
    x, y = draw(Population.canonical(delta, p=p), n, 1, np.random.default_rng(seed))
    return x[0].T.copy(), y[0]


def beta(model):
    return np.append(model.intercept_, model.coef_)


def public_data(name):
    data = getattr(sm.datasets, name).load_pandas().data
    label = {"spector": "GRADE", "fair": "affairs", "anes96": "vote"}[name]
    return data.drop(columns=label), (data[label] > 0).astype(int)


@pytest.mark.parametrize("name", ["spector", "fair", "anes96"])
def test_logistic_agrees_with_statsmodels(name):
    x, y = public_data(name)
    peer = sm.Logit(y, sm.add_constant(x)).fit(disp=0, tol=1e-13, cov_type="HC0")
    table = MarginClassifier(cov="hc0").fit(x, y).summary().to_frame()
    expected = np.column_stack([peer.params, peer.bse, peer.tvalues, peer.conf_int()])
    np.testing.assert_allclose(table[["coef", "se", "z", "lower", "upper"]], expected, rtol=1e-8)
    np.testing.assert_allclose(table["p_value"], peer.pvalues, rtol=1e-6)
    assert list(table.index) == ["(Intercept)", *x.columns]


@pytest.mark.parametrize("cov", ["hc0", "hc1", "hc2", "hc3"])
def test_squared_loss_agrees_with_weighted_least_squares(cov):
    (x, y), weights = sample(), np.linspace(1, 4, 300)
    peer = sm.WLS(y, sm.add_constant(x), weights).fit(cov_type=cov.upper())
    model = MarginClassifier("squared", cov=cov).fit(x, y, weights)
    np.testing.assert_allclose(beta(model), peer.params, rtol=1e-9)
    np.testing.assert_allclose(model.covariance_, peer.cov_params(), rtol=1e-8)
    test = peer.wald_test((np.eye(4)[2:], [0.1, 0]), scalar=True)
    assert model.wald_test(["x1", 3], [0.1, 0]) == pytest.approx((test.statistic, 2, test.pvalue))
    np.testing.assert_allclose(model.decision_function_se(x), peer.get_prediction().se_mean, rtol=1e-8)


def test_clusters_agree_with_statsmodels_and_with_the_jackknife():
    (x, y), clusters = sample(), np.random.default_rng(1).integers(0, 20, 300)
    peer = sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    hc1, hc3 = (MarginClassifier("squared", cov=cov).fit(x, y, clusters=clusters) for cov in ("hc1", "hc3"))
    np.testing.assert_allclose(hc1.covariance_, peer.cov_params(), rtol=1e-8)
    moves = np.array([fit("squared", x[clusters != g], y[clusters != g]).beta - beta(hc3) for g in range(20)])
    np.testing.assert_allclose(hc3.covariance_, moves.T @ moves, rtol=1e-7)


@pytest.mark.parametrize("cov", ["hc2", "hc3"])
def test_clusters_of_one_row_are_no_clusters(cov):
    x, y = sample()
    alone, clustered = (MarginClassifier(cov=cov).fit(x, y, clusters=each) for each in (None, range(300)))
    np.testing.assert_allclose(clustered.covariance_, alone.covariance_, rtol=1e-8)


def test_the_hinge_agrees_with_cvxpy_and_with_svc_at_the_equivalent_c():
    x, y = sample()
    assert MarginClassifier("hinge").fit(x, y).objective_ == pytest.approx(
        fit("hinge", x, y, fitter="cvxpy").objective, rel=1e-7
    )
    model = MarginClassifier("hinge", 0.05, class_weight="balanced").fit(x, y)
    peer = SVC(kernel="linear", C=model.C_, class_weight="balanced", tol=1e-9).fit(x, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_units_and_origins_change_no_slopes_z(loss):
    x, y = sample()
    moved = x * [1e6, 1, 1e-6] + [0, 1e6, 0]
    first, second = (MarginClassifier(loss).fit(each, y) for each in (x, moved))
    np.testing.assert_allclose(*(m.summary().to_frame()["z"][1:] for m in (first, second)), rtol=1e-6)
    np.testing.assert_allclose(first.decision_function_se(x), second.decision_function_se(moved), rtol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("cov", ["auto", "hc1", "hc3"])
@pytest.mark.parametrize("clustered", [False, True])
def test_counts_are_repeated_rows_and_the_weights_scale_is_nothing(loss, cov, clustered):
    (x, y), rng = sample(), np.random.default_rng(2)
    counts, weights, clusters = rng.integers(0, 4, 300), rng.uniform(1, 3, 300), rng.integers(0, 40, 300)
    rows, model = np.repeat(np.arange(300), counts), MarginClassifier(loss, cov=cov, class_weight="balanced")
    short = model.fit(x, y, weights, counts=counts, clusters=clusters if clustered else None).conf_int()
    long = model.fit(x[rows], y[rows], 1e4 * weights[rows], clusters=clusters[rows] if clustered else None)
    np.testing.assert_allclose(short, long.conf_int(), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("loss", "ridge"), [("hinge", 0), ("hinge", 0.5), ("smoothed_hinge(g=0.001)", 0), ("logistic", 0.1)]
)
def test_the_covariance_tends_to_the_verified_sandwich(loss, ridge):
    theory = asymptotics(loss, Population.canonical(2), digits=10, ridge=ridge)
    model = MarginClassifier(loss, ridge, cov="auto" if loss == "logistic" else "hc2").fit(
        *sample(200_000, p=1)
    )
    expected = [float(theory.V[j, j]) for j in range(2)]
    np.testing.assert_allclose(200_000 * model.covariance_.diagonal(), expected, rtol=0.08)


def test_the_bootstrap_is_seeded_and_near_the_sandwich():
    x, y = sample(1000)
    first, again, other = (
        MarginClassifier(cov="bootstrap", random_state=seed).fit(x, y).standard_errors_ for seed in (0, 0, 1)
    )
    assert (first == again).all() and (first != other).all()
    np.testing.assert_allclose(first, MarginClassifier().fit(x, y).standard_errors_, rtol=0.12)


@pytest.mark.parametrize("loss", LOSSES[1:])
def test_default_intervals_cover(loss):
    """A part of benchmarks/intervals.py. The bounds are 93% and 97%, widened by two standard errors."""
    population = Population.canonical(3, p=5)
    truth = np.pad([float(entry) for entry in asymptotics(loss, population, digits=10).beta], (0, 4))
    xs, ys = draw(population, 500, 600, np.random.default_rng(0))
    ends = np.array([MarginClassifier(loss).fit(x.T, y).conf_int() for x, y in zip(xs, ys, strict=True)])
    covered = (ends[..., 0] <= truth) & (truth <= ends[..., 1])
    assert 0.912 <= covered[:, 1].mean() <= 0.984
    assert 0.93 <= covered[:, 2:].mean() <= 0.97


def troubled(case):
    (x, y), rng = sample(), np.random.default_rng(3)
    rare = (np.arange(300) % 30 == 0) & (y > 0)
    return {
        "separable": (np.column_stack([x, y + rng.uniform(-0.5, 0.5, 300)]), y),
        "tied": ([[-1], [0], [0], [1]], [0, 0, 1, 1]),
        "rare": (np.column_stack([x, rare]), y),
        "collinear": (np.column_stack([x, x[:, 0] - 2 * x[:, 2] + 1e6]), y),
        "constant": (np.column_stack([x, np.full(300, 0.1)]), y),
        "wide": (rng.standard_normal((10, 20)), [0, 1] * 5),
        "unbalanced": (x[:, 1:], np.arange(300) % 10 == 0),
        "binary": (x > 0, y),
        "scales": (scales := rng.integers(1, 6, (300, 3)), scales[:, 0] + rng.logistic(size=300) > 3.2),
    }[case]


@pytest.mark.parametrize(
    ("case", "losses", "message"),
    [
        ("separable", LOSSES, "Complete separation.*'x3'.*ridge"),
        ("tied", LOSSES, "Quasi-complete separation.*'x0'"),
        ("rare", LOSSES, "Quasi-complete separation: a hyperplane in 'x3' "),
        ("collinear", [*LOSSES, "squared"], "'x0', 'x2' and 'x3' are collinear"),
        ("constant", LOSSES, "constant column.*'x3'"),
        ("wide", LOSSES, "20 predictors.*10 observations"),
        ("unbalanced", ["hinge"], "constant rule.*balanced"),
    ],
)
@may_be_constant
def test_gives_a_rule_but_refuses_meaningless_numbers(case, losses, message):
    x, y = troubled(case)
    for loss in losses:
        model = MarginClassifier(loss).fit(x, y)
        assert np.isfinite(model.decision_function(x)).all()
        assert not hasattr(model, "covariance_")
        for method in (
            model.summary,
            model.conf_int,
            lambda m=model: m.wald_test(1),
            lambda m=model: m.decision_function_se(x),
        ):
            with pytest.raises(NoInference, match=message):
                method()


@pytest.mark.parametrize("case", ["separable", "rare", "collinear"])
def test_a_penalty_is_the_way_out(case):
    model = MarginClassifier(ridge=0.01).fit(*troubled(case))
    assert (model.standard_errors_ > 0).all()
    assert "under this same penalty" in str(model.summary())


@pytest.mark.parametrize("design", ["noise", "constant rule", "ties"])
@may_be_constant
def test_near_an_irregular_case_a_hinge_interval_rarely_misleads(design):
    rng, misses = np.random.default_rng(4), 0
    for _ in range(100):
        x, y, truth = rng.standard_normal((200, 3)), rng.random(200) < 0.5, [0, 0, 0]
        if design == "constant rule":
            y = rng.random(200) < 0.76
            x[:, 0] += y
        elif design == "ties":
            x, truth = rng.integers(1, 6, (200, 3)), [1, 0, 0]
            y = x[:, 0] + rng.logistic(size=200) > 3.2
        model = MarginClassifier("hinge").fit(x, y)
        if hasattr(model, "covariance_"):
            misses += model.wald_test([1, 2, 3], truth).p_value < 0.05
    assert misses <= 8


@pytest.mark.parametrize("case", ["binary", "scales"])
def test_margins_on_the_kink_get_default_intervals_and_no_sandwich(case):
    model = MarginClassifier("hinge").fit(*troubled(case))
    assert (np.linalg.eigvalsh(model.covariance_) > 0).all()
    assert "pile up" in str(model.summary())
    with pytest.raises(NoInference, match=r"pile up.*default covariance"):
        MarginClassifier("hinge", cov="hc2").fit(*troubled(case)).summary()


@pytest.mark.parametrize("cov", ["auto", None])
def test_the_constant_rule_warns_at_the_callers_line(cov):
    with pytest.warns(ConstantRuleWarning, match="balanced") as caught:
        MarginClassifier("hinge", cov=cov).fit(*troubled("unbalanced"))
    assert caught[0].filename == __file__


def test_a_wild_value_gives_no_rounding_error_as_a_variance():
    x, y = sample(30, p=1)
    x[0] = 1e9 * y[0]
    with pytest.raises(NoInference, match="'x0' lies so far"):
        MarginClassifier("hinge").fit(x, y).conf_int()


def test_no_covariance_gives_the_same_rule_and_no_inference():
    bare, full = (MarginClassifier("hinge", cov=cov).fit(*sample()) for cov in (None, "auto"))
    assert (beta(bare) == beta(full)).all()
    with pytest.raises(NoInference, match="cov=None"):
        bare.conf_int()


def test_separable_data_give_the_maximum_margin_rule():
    assert beta(MarginClassifier().fit([[0], [1], [5], [9]], list("aabb"))) == pytest.approx([-1.5, 0.5])


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"y": np.zeros(300)}, "one class"),
        ({}, {"y": np.arange(300) % 3}, "3 classes"),
        ({}, {"sample_weight": -np.ones(300)}, "0 or more"),
        ({}, {"counts": np.full(300, 1.5)}, "whole numbers"),
        ({}, {"clusters": [None, 1] * 150}, "none missing"),
        ({"cov": "hc4"}, {}, "Unknown covariance"),
        ({"ridge": -1}, {}, "ridge"),
        ({"class_weight": {"cat": 2}}, {}, "class_weight"),
        ({"loss": "Max(0, 1 + s)"}, {}, "rewards wrong"),
    ],
)
def test_refuses_invalid_input(settings, arguments, message):
    x, y = sample()
    with pytest.raises(Refusal, match=message):
        MarginClassifier(**settings).fit(x, **{"y": y, **arguments})


def test_elimination_keeps_what_matters_and_drops_groups_whole():
    x, y = sample(2000, p=4)
    frame = pd.DataFrame(x[:, ::-1], columns=["a", "b", "c", "signal"])
    result = MarginClassifier("hinge").backward_eliminate(frame, y, 0.001, groups={"pair": ["a", "b"]})
    assert (result.kept, result.support) == (("signal",), (3,))
    assert {(name, test.df) for name, test in result.dropped} == {("pair", 2), ("c", 1)}
    unnamed = MarginClassifier().backward_eliminate(x[:, ::-1], y, 0.001).classifier
    assert unnamed.summary().terms[1].name == "x3"
    assert "after elimination" in str(unnamed.summary())
    assert "after elimination" not in str(unnamed.fit(x, y).summary())


@pytest.mark.parametrize("loss", LOSSES)
@may_be_constant
def test_is_a_scikit_learn_estimator(loss):
    check_estimator(MarginClassifier(loss), on_skip=None)


def test_works_in_a_pipeline_a_search_and_through_pickle():
    x, y = sample()
    grid = {"marginclassifier__loss": ["hinge", Loss("Max(0, 1 - s)^3")], "marginclassifier__ridge": [0, 0.1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), MarginClassifier()), grid, cv=3)
    search.fit(x, np.where(y > 0, "ill", "well"))
    copy = pickle.loads(pickle.dumps(search))
    assert search.best_score_ > 0.75
    assert (copy.predict(x) == search.predict(x)).all()
    assert copy.best_estimator_[-1].summary() == search.best_estimator_[-1].summary()
