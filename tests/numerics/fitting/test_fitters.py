import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.svm import SVC

from derivations.errors import Refusal
from numerics.fitting import FITTERS, Status, conic, fit, fit_many, fit_path
from numerics.fitting.floats import margins, objective

KINDS = ["logistic", "squared_hinge", "hinge", "Max(0, 1 - s) + exp(-s)"]


def draw(samples, n, p, delta=2.0, seed=0):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(samples, p, n)), rng.choice([-1.0, 1.0], (samples, n))
    x[:, 0] += y * delta / 2
    return x, y


def one(n, p, delta=2.0):
    x, y = draw(1, n, p, delta)
    return x[0].T.copy(), y[0]


@pytest.mark.parametrize(("n", "p"), [(101, 3), (20_003, 2), (3000, 40)])
def test_smooth_coefficients_are_right_to_nine_places(n, p):
    x, y = one(n, p)
    design = sm.add_constant(x)
    expected = sm.Logit(y > 0, design).fit(disp=0, tol=1e-13).params
    assert fit("logistic", x, y).beta == pytest.approx(expected, abs=1e-9)
    assert fit("squared", x, y).beta == pytest.approx(np.linalg.lstsq(design, y)[0], abs=1e-9)


@pytest.mark.parametrize("loss", [*KINDS, "probit", "Max(0, 1 - s, 1 - 3*s)"])
def test_the_fitters_meet_on_a_large_sample(loss):
    x, y = one(20_000, 2)
    ours, theirs = fit(loss, x, y), fit(loss, x, y, fitter="cvxpy")
    assert (ours.status, theirs.status) == (Status.OPTIMAL, Status.OPTIMAL)
    assert -1e-12 < objective(loss, theirs.beta, x, y) - objective(loss, ours.beta, x, y) < 1e-7
    assert "weighted points" in theirs.note
    assert ("no atom" in theirs.note) == (loss == "probit")


@pytest.mark.parametrize("loss", ["logistic", "hinge", "probit"])
@pytest.mark.parametrize("n", [100, 20_000])
def test_a_mis_scaled_cvxpy_objective_is_caught(loss, n, monkeypatch):
    true_form = conic.mean_loss
    monkeypatch.setattr(conic, "mean_loss", lambda *arguments: 1.001 * true_form(*arguments))
    assert fit(loss, *one(n, 2), fitter="cvxpy").status == Status.MISMATCH


@pytest.mark.parametrize("loss", KINDS)
def test_units_and_origins_do_not_matter(loss):
    x, y = one(500, 3)
    moved = fit(loss, x * [1e6, 1, 1e-6] + [0, 1e6, 0], y)
    assert moved.beta[1:] * [1e6, 1, 1e-6] == pytest.approx(fit(loss, x, y).beta[1:], abs=1e-7)


@pytest.mark.parametrize("loss", KINDS[:3])
@pytest.mark.parametrize("wild", [1e6, 1e12, 1e30])
def test_a_wild_value_on_the_right_side_changes_nothing(loss, wild):
    x, y = one(500, 3)
    x[7, 0] = 100 * y[7]
    expected = fit(loss, x, y).beta
    x[7, 0] = wild * y[7]
    assert fit(loss, x, y).beta == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("loss", KINDS)
def test_weights_are_repeated_rows(loss):
    x, y = one(300, 3)
    counts = np.random.default_rng(1).poisson(1, 300)
    repeated = fit(loss, np.repeat(x, counts, axis=0), np.repeat(y, counts), 0.01)
    assert fit(loss, x, y, 0.01, 7 * counts).beta == pytest.approx(repeated.beta, abs=1e-7)


@pytest.mark.parametrize("loss", KINDS)
@pytest.mark.parametrize(("n", "p", "ridges"), [(30, 3, [0]), (3001, 2, [0]), (41, 30, [1, 0.5, 0.1, 0])])
def test_a_fit_does_not_depend_on_its_batch(loss, n, p, ridges):
    x, y = draw(12, n, p, delta=3)
    weights = np.random.default_rng(2).poisson(2, (12, n))
    together = fit_path(loss, x, y, ridges, weights)
    for i in range(12):
        alone = fit_path(loss, x[i : i + 1], y[i : i + 1], ridges, weights[i : i + 1])
        assert np.array_equal(alone.beta[0], together.beta[i])


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("n", [23, 127, 128, 129, 256, 391])
def test_a_fit_does_not_depend_on_the_layout_or_on_what_lies_beyond_a_column(loss, n):
    x, y = one(n, 4, delta=1)
    wider = np.full((4, n + 3), np.nan)
    wider[:, 1:-2] = x.T
    found = fit(loss, wider[:, 1:-2].T, y)
    assert np.array_equal(found.beta, fit(loss, x, y).beta)
    assert found.objective == pytest.approx(objective(loss, found.beta, x, y), abs=1e-12)


def test_one_sample_is_shared_among_many_weights():
    x, y = draw(1, 60, 2)
    weights = np.random.default_rng(3).poisson(1, (5, 60))
    fits = fit_many("logistic", x, y, weights=weights)
    assert np.array_equal(fits[4].beta, fit("logistic", x[0].T, y[0], weights=weights[4]).beta)


@pytest.mark.parametrize("loss", [*KINDS, "pinball(tau=0.3)", "Max(0, 1 - s, 1 - 3*s)"])
@pytest.mark.parametrize(("n", "p"), [(50, 50), (30, 120), (400, 3)])
def test_a_path_in_any_order_is_its_single_fits(loss, n, p):
    x, y = draw(2, n, p)
    ridges = np.random.default_rng(4).permutation(np.logspace(-4, 3, 30))
    path = fit_path(loss, x, y, ridges)
    assert not path.status.any()
    for k, ridge in enumerate(ridges):
        reached = objective(loss, path.beta[1, k], x[1].T, y[1], ridge)
        assert reached == pytest.approx(fit(loss, x[1].T, y[1], ridge).objective, abs=1e-10)


def test_a_free_range_of_intercepts_gives_its_middle():
    x, y = np.array([[[-2.0, -1.0, 1.0, 2.0]]]), np.array([[-1.0, -1.0, 1.0, 1.0]])
    assert fit_path("hinge", x, y, [1000, 100, 50]).beta[0, :, 0] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize("loss", [*KINDS, "dwd(q=1)"])
def test_a_separable_sample_gets_the_maximum_margin_rule(loss, fitter):
    x, y = one(40, 3, delta=8)
    x *= [1, 10, 0.1]
    found, expected = fit(loss, x, y, fitter=fitter), SVC(kernel="linear", C=1e6, tol=1e-9).fit(x, y)
    assert found.status == Status.SEPARABLE
    assert margins(found.beta, x, y).min() == pytest.approx(1)
    assert found.beta == pytest.approx(np.append(expected.intercept_, expected.coef_), abs=1e-3)


def test_every_loss_finds_the_same_samples_separable():
    x, y = draw(3000, 50, 3, delta=3)
    first, *others = (fit_many(loss, x, y) for loss in KINDS)
    assert set(first.status) == {Status.OPTIMAL, Status.SEPARABLE}
    assert all(np.array_equal(first.status, other.status) for other in others)


@pytest.mark.parametrize("fitter", FITTERS)
def test_samples_with_no_ordinary_minimiser_say_so(fitter):
    x, y = np.array([[-1.0], [0], [0], [1]]), np.array([-1.0, -1, 1, 1])
    for loss in ("logistic", "dwd(q=1)", "Max(0, 1 - s) + exp(-s)"):
        assert fit(loss, x, y, fitter=fitter).status == Status.QUASI_SEPARABLE
    lone = fit("logistic", x, -np.ones(4), 0.1, fitter=fitter)
    assert (lone.status, lone.beta.tolist()) == (Status.ONE_CLASS, [-1, 0])
    assert fit("squared", x[[0, 3]], y[[0, 3]], fitter=fitter).status == Status.OPTIMAL
    assert fit("Max(1 - 2*s, 1 - s)", x, y, fitter=fitter).status != Status.OPTIMAL


@pytest.mark.parametrize("fitter", FITTERS)
def test_the_intercept_alone(fitter):
    found = fit("logistic", np.empty((4, 0)), [1, 1, 1, -1], fitter=fitter)
    assert found.objective == pytest.approx(np.log(4) - 0.75 * np.log(3), abs=1e-7)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": [0, 1, 1]}, "label"),
        ({"y": [1, -1]}, "one label"),
        ({"x": [[1], [np.nan], [2]]}, "missing"),
        ({"x": [[1], [np.inf], [2]], "fitter": "cvxpy"}, "infinite"),
        ({"x": [[1e-200], [0], [2e-200]]}, "unit"),
        ({"ridge": -1}, "ridge"),
        ({"weights": [1, -1, 1]}, "Weights"),
        ({"weights": [0, 0, 0]}, "Weights"),
        ({"fitter": "cvx"}, "cvxpy"),
    ],
)
def test_bad_input_is_refused(change, cause):
    with pytest.raises(Refusal, match=cause):
        fit("hinge", **{"x": [[1], [0], [2]], "y": [1, -1, -1]} | change)
