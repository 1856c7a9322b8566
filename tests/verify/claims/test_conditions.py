"""A claim stays within the conditions that are printed with it."""

import pytest

from derivations.errors import Refusal
from verify.checks.premises import require_premises
from verify.claims.reader import read_claims

CLAIM = "[[claim]]\nid = 'c'\nquantity = 'risk'\nloss = 'dwd'\n"
EQUATION = CLAIM + "equation = { file = 'p.tex', left = 'R' }\n"
NUMBER = CLAIM + "sentence = { file = 'p.tex', after = 'risk is' }\n"


@pytest.fixture
def read(tmp_path):
    def reading(toml, text):
        (tmp_path / "p.tex").write_text(text, "utf-8")
        (tmp_path / "c.toml").write_text(f"format_version = 2\ndefine.h = 'Delta/2'\n{toml}", "utf-8")
        claims = read_claims(tmp_path / "c.toml").claims
        require_premises(claims[0])
        return claims

    return reading


@pytest.mark.parametrize(
    "layout",
    [
        "\\begin{equation}\nR = 1,\n\\end{equation}\nwhere $@$.",
        r"For $@$ (Fig. 2), Eq. (3) gives, i.e. $R = 1$.",
        r"\[R = 1, \quad @\]",
        r"\[R = 1 \quad\text{for } @.\]",
        r"When $@$, \[R = 1.\]",
        "So $R = 1$ if $@$.",
    ],
)
@pytest.mark.parametrize(
    ("condition", "inside", "outside"),
    [
        (r"\Delta > 2", "over.delta = '(2, inf)'", "over.delta = '[2, inf)'"),
        (r"\Delta > 2", "over.delta = [3, 4]", "over.delta = [3, 1]"),
        (r"\Delta < 50", "over.delta = '(1, 50)'", "over.delta = '(1, inf)'"),
        (r"\Delta \in [1, 2]", "setting.delta = 2", "over.delta = 'any'"),
        (r"\Delta \in \{1, 3\}", "over.delta = [3, 1]", "over.delta = '[1, 3]'"),
        (r"|\Delta - 2| < 1", "over.delta = '(1, 3)'", "over.delta = '(1, 4)'"),
        (r"\Delta \to 0", "limit.delta = 0", "limit.delta = 'inf'"),
        (r"p \to \infty", "setting.p = 'inf'", "setting.p = 5"),
        (r"\pi_+ \approx 0.9", "setting.prior = 0.9", "setting.prior = 0.5"),
        (r"\Delta \ne 3", "over.delta = '(0, 3)'", "over.delta = '(0, 7)'"),
        (r"|\Delta - 4| > 1", "over.delta = '(5, 9)'", "over.delta = '(0, inf)'"),
        (r"\kappa = 0.5", "setting.kappa = 0.5", "setting.kappa = 0.1"),
        (r"\Sigma = I", "setting.covariance = [1, 1]", "setting.covariance = [1, 2]"),
        (r"\Delta = 3", "setting = { delta = 3 }", "setting = { delta = 2, mu_pos = [1], mu_neg = [-1] }"),
        ("h = 1", "setting.delta = 2", "setting.delta = 1"),
        (r"\pi_+ = 0.9", "setting.prior = '9/10'", "setting.prior = 0.1"),
        (r"\pi_- = 0.9", "setting.prior = 0.1", "setting.prior = 0.9"),
        (r"p \ge 2", "over.p = '(1, 9]'", "over.p = '[1, 9]'"),
        (r"q \ge 1", "over.q = '[1, 3]'", "over.q = '(0, 3]'"),
        (r"\Delta > q", "over = { delta = '(2, 3]', q = [1, 2] }", "over = { delta = '(1, 3]', q = [1, 2] }"),
    ],
)
def test_the_scope_lies_within_the_condition(read, layout, condition, inside, outside):
    text = layout.replace("@", condition)
    assert read(EQUATION + inside, text)[0].formula == "1"
    with pytest.raises(Refusal, match="would be judged on"):
        read(EQUATION + outside, text)


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        (r"For $\Delta = 2$ we have \[R = 1.\]", False),
        (r"For $\Delta > 0$ and $\Delta < 2$ we have \[R = 1.\]", False),
        (r"We have \[R = 1\] provided that $\pi_+ = 0.9$.", False),
        (r"With $q = 1$, \[R = 1.\]", False),
        (r"With $\pi = 0.9$, \[R = 1.\]", False),
        (r"With $\pi_+$ = 0.9, \[R = 1.\]", False),
        (r"With $\nu = 5$, \[R = 1.\]", False),
        (r"With \[\Delta = 2\] we have \[R = 1.\]", False),
        (r"At $\Delta = 2$, " + "and so on, " * 50 + r"\[R = 1.\]", False),
        (r"\[R = 1,\] which is valid for $\Delta > 4$.", False),
        (r"\[R = 1,\] which is small for $\Delta > 4$.", True),
        (r"With $\Delta = \|\mu\|$, $\Delta \in \mathbb{R}_+$ and $n \to \infty$, \[R = 1.\]", True),
        ("The case $\\Delta = 2$\n\nIn general $R = 1$.", True),
        (r"When $\kappa = 0.5$, \[R = 1.\]", False),
        (r"When $\mathrm{df} = 1$, \[R = 1.\]", False),
        (r"When $\Delta = 3\sigma$, \[R = 1.\]", False),
        (r"For $\Delta, p \ge 1$, \[R = 1.\]", False),
        (r"For $p = 1, \Delta, q \ge 1$, \[R = 1.\]", False),
        (r"For $\mu_+ \in \mathbb{R}^p$ and $p \in \mathbb{N}$, \[R = 1.\]", True),
        (r"Here $R = 1$ at equal priors $(\Delta = 2)$.", False),
        (r"\[R = 1\] if \ensuremath{\Delta = 2}.", False),
        (r"\newcommand{\D}{\ensuremath\Delta}If \D{} ≥ 2, \[R = 1.\]", False),
        (r"At Δ = 4, \[R = 1.\]", False),
        (r"For $\Delta > 0$, as $\Delta \to 0$, \[R = 1.\]", False),
        (r"Except for $p = 2$ and $p = 1$, \[R = 1.\]", False),
        (r"Except for $p = 2$ and $p = 3$, \[R = 1.\]", True),
        (r"When $n = 20$, \[R = 1.\]", False),
        (r"When $\Delta = \|\mu\| = 3$, \[R = 1.\]", False),
        (r"Unless $\pi_+ = 1/2$, \[R = 1.\]", False),
        (r"With $\Sigma = I$, $\mu_+ = -\mu_-$ and $p/n \to 0$, \[R = 1.\]", True),
        (r"With $p = 1$, \[R = \Delta.\]", True),
        (r"For $\Delta > 0$, $q > 0$, $h = \Delta/2$ and $z = 3$ we have \[R = 1.\]", True),
        (r"First let $\Delta = 2$. In general \[R = 1.\] At $\Delta = 3$ it is small.", True),
        (r"In general $R = 1$. $\Delta = 3$ is an example.", True),
    ],
)
def test_a_condition_reaches_as_far_as_its_sentence(read, text, is_read):
    if is_read:
        assert read(EQUATION, text)
    else:
        with pytest.raises(Refusal, match="The text says"):
            read(EQUATION, text)


@pytest.mark.parametrize(
    "text",
    [
        r"At $\Delta = 2$, the risk is 0.159.",
        r"The risk is 0.159 at $\Delta = 2$ and 0.3 at $\Delta = 1$.",
        r"For $\Delta = 1, 2$ the risk is 0.159.",
    ],
)
def test_a_number_is_judged_at_a_setting_of_its_sentence(read, text):
    assert read(NUMBER + "setting = { delta = 2, q = 1 }", text)[0].text == "0.159"
    with pytest.raises(Refusal, match=r"judged on .*Δ = 3"):
        read(NUMBER + "setting = { delta = 3, q = 1 }", text)


@pytest.mark.parametrize("figure", [r"about 70\%", r"roughly 75\%", "nearly 0.25", "around 200"])
def test_a_round_figure_needs_a_tolerance(read, figure):
    claim = NUMBER.replace("risk is", figure.split()[0]) + "setting = { delta = 2, q = 1 }\n"
    with pytest.raises(Refusal, match="round figure"):
        read(claim, f"The risk is {figure}.")
    assert read(claim + "tolerance = 0.05", f"The risk is {figure}.")[0].tolerance == "0.05"


def table(caption, rows=r"$\Delta$ & SVM \\ 2 & 0.762"):
    text = rf"\begin{{table}}\caption{{{caption}}}\begin{{tabular}}{{c}}{rows}\end{{tabular}}\end{{table}}"
    return "[[table]]\nid = 't'\nfile = 'p.tex'\nquantity = 'are'", text


@pytest.mark.parametrize(
    "premise",
    ["when one class dominates", "under misspecification", "after undersampling", "if disease is rare"],
)
def test_a_premise_in_unknown_words_is_refused(read, premise):
    with pytest.raises(Refusal, match=f"says '{premise}'"):
        read(*table(f"Efficiency {premise}"))


@pytest.mark.parametrize(
    "premise", ["under the LDA setting", "when the two classes are Gaussian", r"when $\Delta$ varies"]
)
def test_a_premise_that_only_restates_the_model_is_passed_over(read, premise):
    assert read(*table(f"Efficiency {premise}"))[0].setting == {"delta": 2}


def test_a_heading_between_blanks_may_be_centred(read):
    rows = r"& & $\pi_+=0.9$ & \\ $\Delta$ & LDA & Boosting & Logistic \\ 2 & 0.1 & 0.2 & 0.3"
    with pytest.raises(Refusal, match="may be centred"):
        read(*table("Results", rows))


def test_a_bracket_after_a_logarithm_may_be_in_it(read):
    with pytest.raises(Refusal, match="inside the logarithm"):
        read(EQUATION, r"\[R = \log (h + 1)(h + 2)\]")


def test_a_claims_own_function_does_not_reach_into_the_files_latex(read):
    toml = "define.c.latex = 'c = e^h'\n[[claim]]\nid = 'c'\ndefine.'exp(z)' = '2*z'\nholds = 'c == Delta'"
    with pytest.raises(Refusal, match="Rename yours"):
        read(toml, "")


@pytest.mark.parametrize(
    "condition",
    [
        r"\Delta \not> 3",
        r"\Delta \gg 1",
        r"\Delta \gtrsim 2",
        r"\Delta \notin (0, 2)",
        r"\Delta \in \mathbb{N}",
        r"\Delta \in \mathbb{R}_{>2}",
        r"\Delta > \Delta_0",
        r"(\Delta, \pi_+) = (2, 0.9)",
        r"\pi_1 = 0.9",
    ],
)
def test_a_condition_that_cannot_be_read_is_not_dropped(read, condition):
    with pytest.raises(Refusal, match="is not read"):
        read(EQUATION, rf"If ${condition}$, \[R = 1.\]")


@pytest.mark.parametrize("formula", [r"\Delta = 3,\ R = 0.159", r"R(\Delta = 3) = 0.159"])
def test_a_condition_may_be_in_the_formula_of_its_number(read, formula):
    claim = NUMBER.replace("'risk is'", f"'${formula.rpartition(' = ')[0]}$'")
    assert read(claim + "setting = { delta = 3, q = 1 }", f"We find ${formula}$.")[0].text == "0.159"
    with pytest.raises(Refusal, match=r"judged on .*Δ = 2"):
        read(claim + "setting = { delta = 2, q = 1 }", f"We find ${formula}$.")


@pytest.mark.parametrize(
    "text",
    [
        "As shown above, the risk is 0.159.",
        "More precisely, the risk is 0.159 asymptotically.",
        r"The risk is 0.159 assuming $\pi_+ = 9/10$.",
    ],
)
def test_an_everyday_sentence_is_read(read, text):
    assert read(NUMBER + "setting = { delta = 2, q = 1, prior = 0.9 }", text)[0].text == "0.159"


@pytest.mark.parametrize(
    ("text", "keys", "inside"),
    [
        (r"For $\eta \ge 1/2$", "quantity = 'least_risk(hinge)'", "over.eta = '[1/2, 1)'"),
        ("For $q = 1$", "quantity = 'minimiser(dwd)'", "setting.q = 1"),
        (
            r"If $B < \Phi(-1)$",
            "quantity = 'are(hinge)'\nnotation.B = 'bayes_error'",
            "over.delta = '[3, 4]'",
        ),
    ],
)
def test_a_condition_is_tested_on_all_that_the_claim_leaves_free(read, text, keys, inside):
    claim = f"[[claim]]\nid = 'c'\nequation = {{ file = 'p.tex', left = 'R' }}\n{keys}\n"
    assert read(claim + inside, f"{text}, $R = 1$.")
    with pytest.raises(Refusal, match="would be judged on"):
        read(claim, f"{text}, $R = 1$.")


def test_a_study_has_its_own_setting(read):
    claim = NUMBER.replace("'risk'", "'mean(error)'") + "study = { n = [50, 100], setting.delta = 2 }\n"
    assert read(claim + "setting.n = 50", r"At $\Delta = 2$ and $n = 50$ the risk is 0.159.")
    for text in (r"\Delta = 4", "n = 100"):
        with pytest.raises(Refusal, match="would be judged on"):
            read(claim + "setting.n = 50", f"At ${text}$ the risk is 0.159.")


@pytest.mark.parametrize(
    ("text", "scope"),
    [(r"For $\Delta > 1$ and $\Delta < 2$", "over.delta = '(1, 3)'"), (r"If $\nu > 4$", "setting.df = 3")],
)
def test_only_another_case_excuses_a_condition(read, text, scope):
    with pytest.raises(Refusal, match="would be judged on"):
        read(EQUATION + scope, f"{text}, $R = 1$.")


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        (r"$R = 1$ for $\Delta < 2$, and $Q = 2$ for $\Delta \ge 2$.", "over.delta = '(0, 2)'"),
        (r"$R = 1$ at $p = 1$ but not as $p \to \infty$.", ""),
        (r"$R = 1$ at $\pi_+ = 0.5$ and $\pi_+ = 0.9$.", "setting.prior = 0.9"),
    ],
)
def test_one_of_several_cases_is_enough(read, text, scope):
    assert read(EQUATION + scope, text)


@pytest.mark.parametrize(
    "rest",
    [
        r"\allowbreak$+1$",
        r"\penalty0$-h$",
        r"\thinspace$h$",
        r"\index{risk}$+1$",
        r"\added{$+1$}",
        r"\nobreak/2",
    ],
)
def test_a_silent_command_does_not_end_a_formula(read, rest):
    with pytest.raises(Refusal, match="may go on"):
        read(EQUATION, f"So $R = 1${rest}.")
