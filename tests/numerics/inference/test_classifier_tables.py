"""Factors, sparse matrices, probabilities, contrasts and odds ratios."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse

from derivations.errors import Refusal
from numerics import MarginClassifier

TRIAL = pd.read_csv(Path(__file__).parents[3] / "examples" / "made_up_trial.csv")
X, Y = TRIAL.drop(columns="responded"), TRIAL.responded == "yes"
NUMBERS = X[["age", "dose", "weight"]].to_numpy()


def test_factors_references_contrasts_and_odds_agree_with_statsmodels():
    frame = X[["site", "dose"]].assign(stage=pd.Categorical(np.arange(300) % 3 * 5, [0, 5, 10, 99]))
    formula = "y ~ C(site, Treatment('west')) + C(stage) + dose"
    data = frame.assign(y=Y.astype(int), stage=frame.stage.astype(int))
    peer = smf.logit(formula, data).fit(disp=0, tol=1e-12, cov_type="HC0")
    frame = frame[["site", "stage", "dose"]]
    model = MarginClassifier(cov="hc0", reference={"site": "west"}).fit(frame, Y)
    assert model.terms_[3:] == ("stage[5]", "stage[10]", "dose")
    assert model.reference_levels_ == {"site": "west", "stage": 0}
    np.testing.assert_allclose(model.predict_proba(frame[:7])[:, 1], peer.predict()[:7], rtol=1e-7)
    expected = np.exp(np.column_stack([peer.params, peer.conf_int()]))[1:]
    np.testing.assert_allclose([ratio[1:] for ratio in model.odds_ratios()], expected, rtol=1e-7)
    contrasts = [[0, 1, -1, 0, 0, 0], [1, 0, 0, 0, 0, 5]]
    test = peer.wald_test((contrasts, [0, 1]), scalar=True)
    assert model.wald_test(contrasts, [0, 1]) == pytest.approx((test.statistic, 2, test.pvalue))
    assert model.wald_test(pd.DataFrame({"stage[10]": [1, 0], "stage[5]": [0, 1]})) == pytest.approx(
        model.wald_test("stage")
    )


def test_elimination_drops_a_factor_whole():
    frame = X.assign(noise=np.random.default_rng(0).choice(list("abc"), 300))
    result = MarginClassifier(reference={"noise": "b"}).backward_eliminate(frame, Y, 0.01)
    assert dict(result.dropped)["noise"].df == 2
    assert result.classifier.score(frame.iloc[:, list(result.support)], Y) > 0.6


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (X.site.where(X.index != 3), "missing value.*index 3"),
        (X.dose.astype(str).where(X.index != 3, "2 mg"), "'2 mg' among numbers"),
        (pd.date_range("2020-01-01", periods=300), "dates"),
        ([f"p{i}" for i in range(300)], "too many"),
        ("same", "one level"),
    ],
)
def test_a_column_that_is_no_factor_is_refused(column, message):
    with pytest.raises(Refusal, match=message):
        MarginClassifier().fit(X.assign(extra=column), Y)


def test_a_new_level_is_refused_and_numbers_stored_as_text_are_numbers():
    model = MarginClassifier().fit(X, Y)
    with pytest.raises(Refusal, match="level 'moon'"):
        model.predict(X.assign(site="moon"))
    np.testing.assert_allclose(MarginClassifier().fit(X.astype(str), Y).coef_, model.coef_)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.coo_matrix])
def test_a_sparse_matrix_is_its_dense_one(layout):
    dense, other = (MarginClassifier().fit(x, Y) for x in (NUMBERS, layout(NUMBERS)))
    np.testing.assert_allclose(other.conf_int(), dense.conf_int())
    np.testing.assert_allclose(other.predict_proba(layout(NUMBERS)), dense.predict_proba(NUMBERS))
    np.testing.assert_allclose(
        other.decision_function_se(layout(NUMBERS)), dense.decision_function_se(NUMBERS)
    )


def test_a_huge_sparse_matrix_is_refused_before_it_is_made_dense():
    with pytest.raises(Refusal, match="over the limit"):
        MarginClassifier().fit(sparse.eye_array(10**5, format="csr"), np.arange(10**5) % 2)


@pytest.mark.parametrize("loss", ["logistic", "exponential", "squared", "squared_hinge", "probit"])
def test_a_saturated_fit_gives_each_groups_share(loss):
    model = MarginClassifier(loss, cov=None).fit(X[["site"]], Y)
    np.testing.assert_allclose(
        model.predict_proba(X[["site"]])[:, 1], Y.groupby(X.site).transform("mean"), 1e-6
    )
    far = MarginClassifier(loss, cov=None).fit(X[["dose"]].to_numpy(), Y).predict_proba([[-1e6], [1e6]])
    assert np.sort(far).tolist() == [[0, 1], [0, 1]]


def test_no_link_gives_no_probabilities_and_no_odds():
    assert not any(hasattr(MarginClassifier(loss), "predict_proba") for loss in ("hinge", "dwd(q=1)"))
    with pytest.raises(Refusal, match="not log odds"):
        MarginClassifier("exponential").fit(NUMBERS, Y).odds_ratios()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ([[1, -1, 0]], "each of the 4 terms"),
        ([[0, 1, 0, 0], [0, 2, 0, 0]], "follow from"),
        ([0, 0.5], "matrix"),
    ],
)
def test_a_bad_contrast_is_refused(terms, message):
    with pytest.raises(Refusal, match=message):
        MarginClassifier().fit(NUMBERS, Y).wald_test(terms)
