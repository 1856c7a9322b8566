"""What headings mean, and what is refused because it could be misread."""

import pytest

from derivations.catalogue import Definition
from derivations.errors import Refusal
from verify.claims.bare_table import read_bare_table


@pytest.fixture
def read(tmp_path):
    def reading(text, *mappings, **flags):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_bare_table(tmp_path / "t.csv", "t", heading=mappings, quantity="are", **flags).readings[0]

    return reading


def cells(reading):
    return {claim.id.removeprefix("t/"): claim.printed for claim in reading.claims}


@pytest.mark.parametrize(
    "text",
    [
        "Delta,SVM,Logistic Regression\n1,.872,.995\n2,.762,.899",
        "$\\Delta$ | **logistic** | hinge loss\n--|--|--\n2.0 | .899 | **.762**\n1.0 | .995 | .872*",
        "Loss,Δ = 1,Δ = 2\nSVM,.872,.762\nlogistic,.995,.899",
        "Δ,1,2\nSVM,.872,.762\nlogistic,.995,.899",
        "Δ 1 2\nSVM .872 .762\nLogistic Regression .995 .899",
        "Δ = 1 Δ = 2\nSVM .872 .762\nLogistic Regression .995 .899",
        "Loss \\ Δ,1,2\nSVM,.872,.762\nlogistic,.995,.899",
        ",Δ,\nMethod,1,2\nSVM,.872,.762\nlogistic,.995,.899",
        "Method,Δ,\n,1,2\nSVM,.872,.762\nlogistic,.995,.899",
        "loss,delta,value\nSVM,1,.872\n,2,.762\nlogistic,1,.995\n,2,.899",
        ",delta,svm,logistic\n0,1,.872,.995\n1,2,.762,.899",
        "Δ SVM Logistic\nRegression\n1 .872 .995\n2 .762 .899",
        "Logistic\nΔ Regression SVM\n1 .995 .872\n2 .899 .762",
        "Δ,SVM,Logistic\n,,Regression\n1,.872,.995\n2,.762,.899",
        "SVM,logistic\nΔ = 1\n.872,.995\nΔ = 2\n.762,.899",
        "Year,2026\nΔ,SVM,logistic,ignore\n1,.872,.995,a\nΔ,SVM,logistic,ignore\n2,.762,.899,b\nNote: a, b",
        "Δ = 1 Δ = 2\nSVM logistic SVM logistic\n.872 .995 .762 .899",
    ],
)
def test_the_layout_does_not_change_the_claims(read, text):
    expected = {"hinge/delta=1": ".872", "hinge/delta=2": ".762"}
    assert cells(read(text)) == expected | {"logistic/delta=1": ".995", "logistic/delta=2": ".899"}


@pytest.mark.parametrize(
    ("heading", "loss", "setting"),
    [
        ("Huberized SVM (k = -1)", "huberized_hinge", {"k": -1}),
        ("huberized_hinge(k=-1.5)", "huberized_hinge", {"k": "-1.5"}),
        ("DWD q=1/2", "dwd", {"q": "1/2"}),
        ("Max(0, 1 - s)**3", "Max(0, 1 - s)**3", {}),
        ("lum(2, 1)", "lum(2, 1)", {}),
        ("Smooth-SVM", "squared_hinge", {}),
        ("MINE", "mine", {}),
        (r"Boosting, $\pi_+ = \frac{2}{3}$", "exponential", {"prior": "2/3"}),
    ],
)
def test_a_heading_names_a_loss(read, heading, loss, setting):
    (claim,) = read(f"Δ\t{heading}\n2\t0.9", definitions={"mine": Definition("exp(-2*s)")}).claims
    assert (claim.loss, claim.setting) == (loss, {"delta": 2} | setting)


def test_flags_fill_in_only_what_the_table_leaves_out(read):
    reading = read("prior,ARE,a*,Bayes error (%)\n0.5,0.762,-0.303,15.87", loss="SVM", delta="2", prior="0.9")
    assert [(claim.loss, claim.quantity, claim.printed) for claim in reading.claims] == [
        ("hinge", "are", "0.762"),
        ("hinge", "a_star", "-0.303"),
        (None, "bayes_error", "0.1587"),
    ]
    assert all(claim.setting == {"delta": 2, "prior": "0.5"} for claim in reading.claims)


def test_other_headings_are_mapped(read):
    text = "Gap,Ours,bend = 1,Remarks\n2,0.824,0.9,fine"
    reading = read(text, "Gap=delta", "Ours=dwd(q=1)", "bend = 1=Huberized SVM, k=-1", "remarks=ignore")
    assert cells(reading) == {"dwd/q=1,delta=2": "0.824", "huberized_hinge/k=-1,delta=2": "0.9"}


def test_remarks_to_the_right_of_the_values_are_ignored_aloud(read):
    reading = read("Δ,SVM,Remarks\n2,0.762,see page 3")
    assert cells(reading) == {"hinge/delta=2": "0.762"}
    assert "  Remarks  ->  ignored" in reading.account


def test_a_row_parameter_concerns_only_the_losses_that_have_it(read):
    hinge, huberized = read("Δ,k,SVM,Huberized SVM\n2,-1,0.762,0.924").claims
    assert (hinge.setting, huberized.setting) == ({"delta": 2}, {"delta": 2, "k": -1})


def test_a_wrapped_heading_does_not_spread_to_its_neighbour(read):
    assert list(cells(read(",Bayes,\nΔ,Error,SVM\n2,0.1587,0.762"))) == [
        "bayes_error/delta=2",
        "hinge/delta=2",
    ]


def test_the_account_names_what_was_assumed_and_what_was_left_out(read):
    account = "\n".join(read("My title\nΔ,SVM,Boosting\n1,—,0.974\n2,0.762,\nFrom our runs").account)
    assert "Read 2 values" in account
    assert "loss exponential" in account
    assert "π₊ = 1/2, p = 1" in account
    assert "line 3 under 'SVM'; line 4 under 'Boosting'" in account
    assert "line 1 ('My title'); line 5 ('From our runs')" in account


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_every_unreadable_cell_is_named(read, separator):
    text = "Δ,SVM,Boosting\n1,0.872,0.974\n2,0.7x2,0.736\n3,0.541,n/a\n".replace(",", separator)
    with pytest.raises(Refusal, match=r"csv:3, under 'SVM': '0.7x2'.*\n.*csv:4, under 'Boosting': 'n/a'"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Δ,Boostng\n2,0.7", r"t.csv:1: .*'Boostng'.*Did you mean 'boosting'.*--heading"),
        ("Δ Ours SVM\n2 0.7 0.7", "'Ours'.*--heading"),
        ("Δ,SVM\n1,0.872\noops,oops", "t.csv:3, under 'Δ': 'oops'"),
        ("Δ,SVM\n1,0.872\nOther runs\n2,0.762", "t.csv:3: .*'Other runs'"),
        ("Δ,SVM\n2,0,762", "has no heading"),
        ("Δ;SVM\n1;1,937", "decimal or a thousand"),
        ("Δ;SVM\n1,5;1.937", "point among decimal commas"),
        ("Δ,SVM\n2,0.762\n2.0,0.762", "t.csv:3: .*also that of .*t.csv:2"),
        ("Δ,SVM\n2,\\minus 0.3\n3,0.5", "is not a number"),
        ("Δ,SVM\n2,0.76 (0.01)", "two numbers"),
        ("prior,SVM\n0.5,0.762", "No heading gives Δ.*--delta"),
        ("Δ,p = 1\n2,0.762", "No heading gives the loss.*--loss"),
        ("Δ,Huberized SVM\n2,0.9", "No heading gives k of huberized_hinge"),
        ("Δ,SVM (k = 1)\n2,0.9", "Unknown name 'k'"),
        ("Δ,SVM (Δ = 3)\n2,0.9", "both give delta"),
        ("Δ,SVM,Boosting\n1,0.872,0.974\n2,0.736", "t.csv:3: .*1 short"),
        ("Δ prior SVM\n2.0 0.55 0.762\n0.5 0.55", "t.csv:3: .*1 short"),
        ("Δ SVM Boosting\n1 0.872 0.974\n2 0.736", "t.csv:3: .*1 short"),
        ("Δ SVM Boosting\n1 0.872\n2 0.762 0.736", "spaces alone"),
        ("Δ,prior,SVM\n,0.5,0.762\n2,0.6,0.7", "t.csv:2, under 'Δ': it is blank"),
        ("Smooth\nΔ SVM Boosting SVM\n1 0.8 0.9 0.9", "which column 'Smooth'"),
        ("Δ SVM Boosting\n1 0.872 0.974\n2 n/a n/a", "t.csv:3: Cannot read '2 n/a n/a'"),
        ("Δ,SVM,Boosting\n1,abc,n/a\n2,0.762,0.736", "t.csv:2, under 'SVM': 'abc'"),
        ("Case,Δ,SVM\nnoisy,2,0.7", "'Case'"),
        ("Δ,prior\n2,0.5", "no column of values"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(Refusal, match=message):
        read(text)
