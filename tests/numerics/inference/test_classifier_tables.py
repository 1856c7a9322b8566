"""Factors, sparse matrices, probabilities, contrasts and odds ratios."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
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


@pytest.mark.parametrize(
    "contrast",
    [
        {"x0": 1, "x2": -1},
        pd.Series({"x2": -1, "x0": 1}),
        pd.DataFrame({"x0": [1], "x1": [np.nan], "x2": [-1]}),
        [0, 1, 0, -1],
        np.array([0.0, 1, 0, -1]),
        sparse.csr_array([[0, 1, 0, -1]]),
    ],
)
def test_one_contrast_in_any_form(contrast):
    model, row = MarginClassifier(cov="hc0").fit(NUMBERS, Y), np.array([1, 0, -1])
    statistic = (row @ model.coef_[0]) ** 2 / (row @ model.covariance_[1:, 1:] @ row)
    assert model.wald_test(contrast)[:2] == pytest.approx((statistic, 1))


def test_a_list_of_all_the_indices_is_no_contrast():
    model = MarginClassifier().fit(NUMBERS, Y)
    assert [model.wald_test(terms).df for terms in (range(4), pd.Series([1, 2]), {"x0", "x1"})] == [4, 2, 2]


@pytest.mark.parametrize("level", [2, "2"])
def test_arrows_category_of_numbers_is_a_factor(level):
    stage = pd.arrays.ArrowExtensionArray(pa.array([1, 2, 3] * 100).dictionary_encode())
    model = MarginClassifier(reference={"stage": level}).fit(X[["dose"]].assign(stage=stage), Y)
    assert model.terms_[2:] == ("stage[1]", "stage[3]")


def test_a_word_that_begins_like_a_month_is_a_level():
    model = MarginClassifier().fit(pd.DataFrame({"kind": ["Decade 20", "Marker 10"] * 150}), Y)
    assert model.terms_[1:] == ("kind[Marker 10]",)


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
        (X.site.replace("east", "#REF!"), "spreadsheet's error"),
        (X.site.replace("east", " "), "empty"),
        (["2020-01-01", "2020-02-01"] * 150, "a date"),
        (X.dose + 1j, "complex"),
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
        ([0, 0.5], "each of the 4 terms"),
        ([False, True, True, False], "matrix"),
        ([[0, 1, 0, 0], [1]], "matrix"),
        ({"x9": 1}, "no term"),
    ],
)
def test_a_bad_contrast_is_refused(terms, message):
    with pytest.raises(Refusal, match=message):
        MarginClassifier().fit(NUMBERS, Y).wald_test(terms)


def test_an_arrow_table_keeps_its_categories():
    stage = pa.array(np.repeat([1, 2, 3], 100)).dictionary_encode()
    table = pa.table({"dose": X.dose, "stage": stage})
    model = MarginClassifier().fit(table, Y)
    assert model.terms_[1:] == ("dose", "stage[2]", "stage[3]")
    np.testing.assert_allclose(model.decision_function(table), model.decision_function(table.to_pandas()))
    assert dict(MarginClassifier().backward_eliminate(table, Y).dropped)["stage"].df == 2


@pytest.mark.parametrize("name", ["X", "y", "sample_weight", "counts", "clusters"])
def test_a_masked_value_is_missing(name):
    given = {"X": NUMBERS, "y": Y.to_numpy()}
    values = np.ma.array(given.get(name, np.arange(300) % 30 + 1), copy=True)
    model = MarginClassifier().fit(**given | {name: values})
    values[7] = np.ma.masked
    with pytest.raises(Refusal, match=f"{name} has a masked value at index 7"):
        MarginClassifier().fit(**given | {name: values})
    with pytest.raises(Refusal, match="masked"):
        model.predict(np.ma.masked_greater(NUMBERS, 60))


@pytest.mark.parametrize(
    ("terms", "value"),
    [
        (["age", "dose"], pd.Series({"dose": 1, "age": 0})),
        (["age", "dose"], {"weight": 5, "dose": 1, "age": 0}),
        (["age", "dose"], pd.Series([0, 1])),
        ([1, 2], pd.Series({2: 1, 1: 0})),
        (pd.Series(["age", "dose"], [7, 9]), pd.Series([1, 0], [9, 7])),
        (pd.DataFrame({"age": [1, 0], "dose": [0, 2]}, ["a", "b"]), pd.Series({"b": 2, "a": 0})),
    ],
)
def test_labelled_values_are_matched_by_label(terms, value):
    model = MarginClassifier().fit(X, Y)
    assert model.wald_test(terms, value) == pytest.approx(model.wald_test(["age", "dose"], [0, 1]))
    with pytest.raises(Refusal, match="do not match"):
        model.wald_test(terms, pd.Series({"age": 0, "doze": 1}))


@pytest.mark.parametrize("terms", [[0, 1], (1, 0), np.array([0, 1])])
def test_what_could_be_indices_or_a_contrast_is_refused(terms):
    model = MarginClassifier().fit(X[["age"]], Y)
    with pytest.raises(Refusal, match=r"range\(2\) for the terms, or \[\[\d, \d\]\]"):
        model.wald_test(terms)
    assert model.wald_test(terms, [0, 0]) == pytest.approx(model.wald_test(range(2)))
    assert model.wald_test([[0, 1]]) == model.wald_test([0.0, 1.0]) == model.wald_test(1)


def test_a_ridge_says_that_correlated_columns_share_a_slope():
    assert "no effect of its own can be significant" in str(MarginClassifier(ridge=0.01).fit(X, Y).summary())
