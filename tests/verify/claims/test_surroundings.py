"""What stands around a formula, a number or a table is known to be harmless, is stated, or is refused."""

import pytest

from derivations.errors import Refusal
from verify.claims.reader import read_claims


@pytest.fixture
def read(tmp_path):
    def reading(toml, text="", name="p.tex"):
        (tmp_path / name).write_text(text, "utf-8")
        (tmp_path / "c.toml").write_text(f"format_version = 2\n{toml}", "utf-8")
        return read_claims(tmp_path / "c.toml").claims

    return reading


def display(latex, scope=""):
    return (
        f"""
        notation = {{ R = "bayes_error" }}
        define = {{ h = "Delta/2", g = "2*h" }}
        [[claim]]
        id = "c"
        loss = "dwd"
        quantity = "minimiser"
        over = {{ u = "[1, 2]" }}
        setting = {{ {scope} }}
        equation = {{ file = "p.tex", left = "f" }}""",
        rf"\begin{{align}}{latex}\end{{align}}",
    )


@pytest.mark.parametrize(
    ("remark", "scope"),
    [
        (r", \quad \eta > 1/2", "eta = 0.75"),
        (r", \quad \eta = 3/4", "eta = 0.75"),
        (r"\quad\text{for } q = 1", "q = 1"),
        (r"\quad (q \ge 1)", "q = 1"),
        (r"\quad\text{for } g > 1", "delta = 2"),
        (r", \quad h = 1", "delta = 2"),
        (r", \quad 2 = \Delta", "delta = 2"),
        (r"\quad\text{for } u^{\Delta} \ge 1", "delta = 2"),
        (r"\quad\text{for } y = 1", "y = 1"),
        (r"\quad\text{if } \Sigma = I", "covariance = [[1]]"),
        (r"\quad\text{for equal priors}", "prior = 0.5"),
        (r"\tag{equal priors}", "prior = 0.5"),
    ],
)
def test_a_condition_is_stated_name_by_name(read, remark, scope):
    with pytest.raises(Refusal, match="State it"):
        read(*display(f"f = u {remark}"))
    assert read(*display(f"f = u {remark}", scope))[0].formula == "u"


@pytest.mark.parametrize(
    "remark",
    [
        *(
            r"\quad\text{for all } u > 0",
            r", \quad u \in \mathbb{R}",
            r"\quad\text{for the SVM}",
            r"\tag{3a}",
        ),
        *(r"\quad\text{by symmetry}", r"\quad\text{by Lemma 2}", r"\quad\text{by \eqref{e}}", r"\tag{hinge}"),
        *(
            r", \quad\text{where } h = \Delta/2",
            r", \qquad \mathrm{Var}(z) = 1",
            r", \quad \forall u \in [1, 2].",
        ),
    ],
)
def test_what_is_harmless_beside_a_formula(read, remark):
    assert read(*display(f"f = u {remark}"))[0].formula == "u"


@pytest.mark.parametrize(
    "latex",
    [
        *(
            r"f = u \quad\text{up to a constant factor}",
            r"f = u \quad\text{times } 2",
            r"f = u \tag{approx.}",
        ),
        *(
            r"f = u \quad\text{but}\quad R > 1/2",
            r"f = u, \quad\text{i.e. } R > 1/2",
            r"f = u, \quad R > 1/2",
        ),
        *(r"f = u \quad\text{assuming } z = 2", r"f = u \quad\text{for some } u \in \mathbb{R}"),
        *(r"\text{if } R > 0 \text{ then } f = u", r"\text{up to a constant}, f = u", r"f = u, \quad z > 0"),
        *(r"f = u \quad\text{for } \pi = 1/2", r"f = u, \quad \pi = 1/2", r"f = u \quad\text{for large } u"),
        *("f = 0.15865...", r"f = \Phi(-1) = 0.1587", r"f = 16\%", r"f = 1.35 \times 10^{-3}", "f = 0.50"),
        *(r"f = {1 + \left. u \over 2 \right.}", r"f = \begin{pmatrix} 1 \over u & u \end{pmatrix}"),
        *(
            r"f = \exp \log u \log u",
            r"f = \exp u \log u",
            r"f = u \tag{$\times 2$}",
            r"f = u \quad\text{and } -u",
        ),
        *(r"f = u \quad\text{for } u > 0 \text{ and } z = 2", r"f = u \quad (\text{approximately})"),
    ],
)
def test_a_display_that_may_mean_something_else_is_refused(read, latex):
    with pytest.raises(Refusal, match=r"p\.tex"):
        read(*display(latex))


@pytest.mark.parametrize(
    ("rows", "is_read"),
    [
        (r"u & u \ge 0 \\ -u & u \le 1", False),
        (r"1 - u & u \le 1 \\ 0 & u > -1/2", False),
        (r"1 & u \ge 0 \\ -1 & u \le 0", False),
        (r"u & u < h \\ 0 & u < 1", False),
        (r"u & u \ge 0 \\ -u & u \le 0", True),
        (r"u & u < h \\ 1 & h \le u < 1 \\ 0 & u \ge 1", True),
        (r"u & u < -h \\ 1 & -h \le u \le h \\ 0 & u > h", True),
        (r"u & u < h \\ 0 & u \ge h", True),
    ],
)
def test_cases_must_exclude_each_other(read, rows, is_read):
    parts = display(rf"f = \begin{{cases}}{rows}\end{{cases}}")
    if is_read:
        assert read(*parts)
    else:
        with pytest.raises(Refusal, match="hold at once"):
            read(*parts)


def test_a_loss_states_conditions_on_its_parameters_only(read):
    loss = "loss.mine = {{ latex = '\\ell(s) = (1-s)^q, \\quad {}', parameters = {{ q = '[1, 2]' }} }}"
    read(loss.format("q > 1"))
    with pytest.raises(Refusal, match="adds"):
        read(loss.format("s < 1"))


SENTENCE = "[[claim]]\nid = 'c'\nquantity = 'bayes_error'\nsentence = {{ file = 'p.tex', after = '{}' }}"


@pytest.mark.parametrize(
    "sentence",
    [
        *(r"It is @ ($\times 10^{-3}$)", r"It is $@\,(\times 10^{-3})$", r"It is @ (in units of $10^{-3}$)"),
        *(
            "It is @ permille",
            "It is @ errors per thousand",
            "It is @ errors in 1,000 cases",
            "It is @ (x1000)",
        ),
        *("It is @ [/500]", "It is @ on a log scale", "In thousandths, it is @", "In percent, it is @"),
        *(
            r"It is @ and 2.7 $\times 10^{-3}$",
            r"Times $10^3$, it is @",
            "It is @, all in ppm",
            "It is @ (1e-3)",
        ),
        *(r"It has $R \le$ @", "It has $R <$ @", "It has R <= @", r"It has $R \lesssim$ @", "It is $1 -$ @"),
        *("It is bounded by @", "It is at most about @", "It is less than roughly @", "It is not @"),
        *(
            "It is @ at the very most",
            "It is @ (an upper bound)",
            "It is @ (or less)",
            "It is @ (max)",
            "It is @ (-3)",
            "It is @ if not less",
            "It stays below a level of @",
        ),
    ],
)
def test_a_sentence_that_may_scale_or_bound_its_number_is_refused(read, sentence):
    with pytest.raises(Refusal, match=r"bound|scale|goes on"):
        read(SENTENCE.format(sentence.partition("@")[0].rstrip(" $")), sentence.replace("@", "1.35") + ".")


@pytest.mark.parametrize(
    "sentence",
    [
        *(
            "It is @ (s.e. 0.01)",
            "It is @ (see Table 10)",
            "It is @ (Efron, 1975)",
            "Under the log loss it is @",
        ),
        *(r"With $n = 1000$ and $\lambda = 10^{-3}$, it is @", "Over 1,000 replications, it is @"),
        *(
            "It is @ for samples of size 100",
            "It is @ for at least 3 losses",
            "It is about @, below the bound",
        ),
        *("Rates were in ppm. It is @. Others are bounded", r"It is @, whereas LDA has $2.7 \times 10^{-3}$"),
        *(r"It has $R \approx$ @", "It is @ with 10 predictors", "It is @ under 10-fold cross-validation"),
        *(r"As $\Delta$ grows from 1 to 3, it falls to @ (Figure 2a)", r"It is @ ($\Delta = 2$, $p = 10$)"),
    ],
)
def test_an_ordinary_sentence_is_read(read, sentence):
    after = sentence.partition("@")[0].rstrip(" $")
    claim = SENTENCE.format(after) + "\nsetting = { delta = 2, p = 10, ridge = 0.001 }"
    assert read(claim, sentence.replace("@", "1.35") + ".")[0].text == "1.35"


def test_a_raised_power_of_ten_is_read(read):
    assert read(SENTENCE.format("is"), "It is 1.35 × 10⁻³.")[0].text == "1.35e-3"


TABLE = "[[table]]\nid = 't'\nfile = '{}'\nquantity = 'limit_error'\nsetting = {{ delta = 2 }}\n"


def captioned(words, keys=""):
    rows = r"\begin{tabular}{cc}$\Delta$ & SVM \\ 1 & 0.3 \\ 2 & 0.2\end{tabular}"
    return TABLE.format("p.tex") + keys, rf"\begin{{table}}\caption{{{words}}}{rows}\end{{table}}"


@pytest.mark.parametrize(
    "scale",
    [
        *(
            "(×10⁻³)",
            "× 10³",
            "(10^-3)",
            "× 1 000",
            "(/1000)",
            "(×10**3)",
            "(×1e3)",
            "(x1000)",
            "(1000)",
            "(e-3)",
        ),
        *(r"[$10^{-3}$]", r"($\times\num{e-3}$)", r"($\div 10^{-3}$)", r"(\textperthousand)", "(‰)", "(10)"),
        *(
            "in thousandths",
            "in ppm",
            "on a log scale",
            "multiplied by a thousand",
            "scaled up by 1000",
            "(log)",
        ),
        *(
            "per 1000 observations",
            "in 1000 samples",
            r"$\times n$",
            "times 2",
            "- 1",
            "(1 - error)",
            "* n",
            "(pp)",
            "less the Bayes error",
            "+ 1",
            "$^2$",
            r"($\sqrt{R}$)",
        ),
    ],
)
def test_a_number_or_a_sign_in_a_caption_must_be_accounted_for(read, scale):
    with pytest.raises(Refusal, match="A caption or a note says"):
        read(*captioned(f"Error {scale}"))


@pytest.mark.parametrize(
    "words",
    [
        r"Values of $a^*$ as a function of $\Delta$ for the linear SVM and its variants",
        "Errors under the canonical LDA setting in (2) with equal proportions",
        r"Errors of the $L_2$ SVM, the log loss and the 0--1 loss; cf.\ Lee and Wang (2015), Tables 2 and 3",
        r"The SVM's large-sample error (Efron, 1975; Lin et al., 2002) --- see Eq.~(3.1) and [12]",
        r"Errors, to 3 decimal places, checked by $10^6$ Monte Carlo draws and 10-fold cross-validation",
        r"Limits of $R(\hat\beta_n)$ and $\beta_0^*$ for $\Delta = 1$ and 2. Best in \textbf{bold}.",
        r"``SVM'' is the rule of Section~\ref{s} \citep{v}, i.e., the hinge. $^a$ From Theorem 1(b).",
    ],
)
def test_an_ordinary_caption_passes(read, words):
    assert len(read(*captioned(words))) == 2


@pytest.mark.parametrize(
    ("words", "keys"),
    [
        ("Error (×10⁻³)", "headings = { '×10⁻³' = 'ignore' }"),
        ("A 90/10 split", "over = { prior = '[0.9, 0.95]' }"),
    ],
)
def test_a_refused_caption_has_a_way_out(read, words, keys):
    assert read(*captioned(words, keys))


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("Δ | LDA (noise = 0.25 %)\n2 | 0.159", {"noise": "0.0025"}),
        ("noise (%) | 0.25 | 0.5\nLDA | 0.159 | 0.159", {"noise": "0.0025"}),
        ("prior (%) | 90 | 50\nLDA | 0.159 | 0.159", {"prior": "0.90"}),
    ],
)
def test_a_setting_keeps_its_per_cent_sign(read, text, setting):
    claim = read(TABLE.format("t.txt"), text, "t.txt")[0]
    assert (claim.text, claim.setting) == ("0.159", {"delta": 2} | setting)


@pytest.mark.parametrize(
    "text",
    [
        "Δ | LDA, noise = 0.25 (%)\n2 | 0.159",
        "Δ | LDA, noise = 0.25 percent\n2 | 0.159",
        "Δ | SVM / Bayes error\n2 | 1.000",
        "Δ | limit error / LDA\n2 | 1.000",
        "prior (%) | LDA\n1/2 | 0.0049",
        "Quantity | Value\nΔ = 2, prior = 0.9\nBayes error | 0.0701\nΔ = 3\nBayes error | 0.0337",
    ],
)
def test_a_heading_with_two_readings_is_refused(read, text):
    with pytest.raises(Refusal, match=r"Cannot tell|a percentage|stays as above"):
        read(TABLE.format("t.txt"), text, "t.txt")
