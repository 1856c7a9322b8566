"""A definition, a display, a sentence or a caption is read only where it plainly says what is claimed."""

import pytest

from derivations.errors import Refusal
from verify.checks.premises import require_premises
from verify.claims.reader import read_claims


@pytest.fixture
def read(tmp_path):
    def reading(toml, text=""):
        (tmp_path / "p.tex").write_text(text, "utf-8")
        (tmp_path / "c.toml").write_text(f"format_version = 2\n{toml}", "utf-8")
        return read_claims(tmp_path / "c.toml").claims

    return reading


def each(name, lines):
    return pytest.mark.parametrize(name, [line.strip() for line in lines.strip().splitlines()])


CLAIM = "\n[[claim]]\nid = 'c'\nquantity = 'bayes_error'\n"
LEFT_SIDES = {
    "loss.m": r"""2\ell(u) \ell^2(u) \log\ell(u) 1/\ell(u) -\ell'(u) \ell''(u) 1+\ell(u) \ell(u^2) \dot\ell(u)
    \ell^{(2)}(u) \tfrac12\ell(u) \ell|u| \nabla\ell(u) a\ell(u)""",
    "define.c": r"c^2 2c c^{-1} 1/c \frac1c \log{c} -c c+1 c\Delta \sqrt{c} |c| c' c^k c^\top c(2)",
    "define.'F(z)'": r"F(-z) 1-F(z) 2F(z) F(z)^2 F^{-1}(z) zF(z) F'(z)",
}


@pytest.mark.parametrize(
    ("key", "left"), [(key, left) for key, all_ in LEFT_SIDES.items() for left in all_.split()]
)
def test_a_definition_is_not_solved_for(read, key, left):
    with pytest.raises(Refusal, match="not one symbol"):
        read(f"{key}.latex = '''{left} = 1'''{CLAIM}formula = '1'")


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("c", r"\hat c_1^*"),
        ("c", r"c^{\text{SVM}}"),
        ("c", r"c(\Delta)"),
        ("sigma2", r"\sigma^2"),
        ("SE", "SE"),
    ],
)
def test_a_symbol_may_have_marks_or_spell_its_name(read, name, left):
    (claim,) = read(f"define.{name}.latex = '{left} = \\Delta'{CLAIM}latex = '{left}'")
    assert (claim.formula, claim.define) == (name, {name: "Delta"})


EQUATION = CLAIM + "equation = { file = 'p.tex', left = 'R' }\n"


@each(
    "lines",
    r"""
    R &= 1 \\ &\text{when } \pi_+ = 0.9
    R &= 1, \\ \text{if}\quad \pi_+ &= 0.9
    R &= 1 \\ &\text{for all } 0 < \pi_+ \le 0.9
    R &= 1 \\ \intertext{when $\pi_+ = 0.9$, and} Q &= 1
    Q &= 1 \\ \intertext{and if $\pi_+ = 0.9$,} R &= 1
    \begin{aligned} R &= 1, \\ Q &= 1, \end{aligned} \qquad \text{if } \pi_+ = 0.9
    \left.\begin{aligned} R &= 1 \\ Q &= 1 \end{aligned}\right\} \quad \text{if } \pi_+ = 0.9
    \pi_+ &= 0.9, \\ R &= 1
    R &= 1, \\ Q &= 1 \quad\text{for equal priors}
    R &= 1 && \text{(for equal priors)} \\ &= 1
    R &= 1 \end{align} \begin{align} \pi_+ &= 0.9
    """,
)
def test_a_condition_governs_the_whole_display(read, lines):
    text = rf"\begin{{align}}{lines}\end{{align}}"
    with pytest.raises(Refusal, match="State it"):
        read(EQUATION, text)
    prior, other = (0.5, 0.9) if "equal" in lines else (0.9, 0.95)
    assert read(EQUATION + f"setting = {{ prior = {prior} }}", text)[0].formula == "1"
    with pytest.raises(Refusal, match="State it"):
        require_premises(*read(EQUATION + f"setting = {{ prior = {other} }}", text))


@each(
    "text",
    r"""
    So $R = 1$ $-\,\Phi(\Delta/2)$ here.
    So $R = 1$\,$\Delta$ here.
    So $R = 1$ $(\Delta = 2)$.
    So $R = 1$/2 here.
    So $R = 1$ - $\Delta$.
    So $R = 1$ minus $\Delta$.
    So $R = 1$\%.
    So $R = 1$.5 here.
    So $R = 1$ (times 2).
    So $R = 1$ ($\times 2$).
    So $R = 1$\textsuperscript{2}.
    So $1 -$ $R = 1$.
    So 2$R = 1$.
    \[R = 1\] \[-\Phi(\Delta/2).\]
    \[R = 1\] \par \[\times 2\]
    \[R = 1\] $+ 1$
    $$R = 1$$ $$+ \Delta = 2.$$
    \[R = 1,\] \[\text{if } \Delta = 2\]
    \[R = 1\] \[\text{up to a constant}\]
    \begin{equation}R = 1\end{equation}\begin{equation*}+ 1.\end{equation*}
    \[R = \underbrace{1}_{\text{if } \Delta = 2}\]
    \[R = 1, \quad \Delta > 1\]
    \[R = 1 \quad\text{where } \Phi \text{ is the logistic cdf}\]
    \begin{align} R &= 1, \\ z &> 0 \end{align}
    \begin{align} R &= 1, \\ Q &= 1 \text{ assuming } \Delta = 2 \end{align}
    \begin{align} R &= 1 && \text{(approximately)} \\ &= 1 \end{align}
    """,
)
def test_a_formula_that_may_go_on_is_refused(read, text):
    with pytest.raises(Refusal, match=r"p\.tex"):
        read(EQUATION, text)


@each(
    "text",
    r"""
    \[R = 1, \quad \Delta > 0.\]
    \[R = 1 \quad\text{for all } \Delta \in (0, \infty)\]
    \[R = 1 \quad\text{where } \Phi \text{ is the normal cdf}.\]
    \[R = 1, \quad\text{where $\Phi$ is the standard normal distribution function and $\phi$ its density}\]
    \[R = \underbrace{1}_{\ge 0}\] where $\Phi$ is known.
    \[R = 1\] \[Q = 2\]
    \[R = 1.\] $\Phi$ is known.
    \[R = 1\] \section{Next}
    So $Q = 2$, $R = 1$ (see below) and $Q = 3$.
    So ($R = 1$)---a lot.
    \begin{itemize} \item $R = 1$ \item $-Q = 2$ \end{itemize}
    \begin{tabular}{cc} 2 & $R = 1$ & 3 \end{tabular}
    \begin{align} R &= 1 && \text{(by symmetry)} \\ &= 1 && \text{by Lemma 1} \end{align}
    \begin{align} R &= 1 \\ \intertext{and the Hessian is} Q &= 2 && \text{by Stein's identity} \end{align}
    \begin{align} R &= 1 \\ g(v) &= v, \quad v > 0 \end{align}
    """,
)
def test_an_ordinary_formula_is_read(read, text):
    assert {claim.formula for claim in read(EQUATION, text)} == {"1"}


def test_a_struck_equals_sign_is_read(read):
    assert read("[[claim]]\nid = 'c'\nlatex = '\\Delta \\not= -1'")[0].holds == "Delta != -1"


def sentence(text):
    after = text.partition("@")[0].rstrip(" $(")
    after += "}" * (after.count("{") - after.count("}"))
    pointer = f"sentence = {{ file = 'p.tex', after = '''{after} ''' }}"
    return f"{CLAIM}setting.delta = 2\n{pointer}", text.replace("@", "0.159")


@each(
    "text",
    r"""
    The error is @ short of one.
    The error is @ below one half.
    The error is @ under the Bayes error.
    The error is @ higher than at $\Delta = 3$.
    The error is @ (0.01) higher.
    The error is @ for the SVM less that of LDA.
    The error is @ times that of LDA.
    The error is @ of that at $\Delta = 3$.
    The error is @ halved.
    The error is @ (halved).
    The error is @\footnote{At most.}.
    The error is @ to within 0.01.
    The error is @, give or take 0.01.
    The error is @, tops.
    The error is @ at the outside.
    The error is @ in excess of the Bayes error.
    The error is $@\ldots$
    The error is @... here.
    The error isn't @.
    The error cannot be @.
    The error never reaches @.
    No error is @.
    The error is no larger than approx. @.
    The error is smaller than the nominal @.
    The error is below $R_0 = @$.
    The error is under $R_0 = @$.
    The error falls by @.
    The error is off by about @.
    We see a reduction of @.
    The error is below 0.3 and @, respectively.
    The errors are not 0.3, @ or the like.
    The error ranges over 0.1, @.
    Twice the error is @.
    The error is @ relative to LDA.
    The square root of the error is @.
    At most, the error is @.
    The error differs from the value @.
    The error is @ on top of the Bayes error.
    The error is @ as large as that of LDA.
    The error is (@, 0.3).
    We find $R_1R_2 = @$.
    We find $1-R = @$.
    We find $2R = @$.
    We find $\log R = @$.
    We find $\sqrt{R} = @$.
    We find $R^2 = @$.
    We find $R - 0.1 = @$.
    We find $R \le R_0 = @$.
    We find $1-R$ = @.
    We find 1 - R = @.
    """,
)
def test_a_sentence_must_plainly_state_its_number(read, text):
    with pytest.raises(Refusal, match="as `printed`"):
        read(*sentence(text))


@each(
    "text",
    r"""
    The error is @\footnote{To 3 digits.}.
    The error is @\footnote{See Table 2. It is rounded.} for the SVM.
    The error is @, which no rule can beat.
    The error is @ at $\Delta = 2$.
    The error is @ in the canonical setting.
    The error is @ to three decimals.
    The error is only about @ when $\Delta$ is larger than 1.
    With no label noise the error is @.
    The SVM has an error of @, while LDA does better.
    The SVM has error @ and efficiency 0.76.
    The Bayes error (@) is small.
    The errors are 0.309, @ and 0.067, respectively.
    The errors are 0.309 and @, respectively.
    The error is 0.309 at $\Delta = 1$ and @ at $\Delta = 2$.
    LDA attains 0.2 and the SVM @.
    The error falls from 0.309 to @.
    The error is $1 - \Phi(1) = @$.
    We find $R = @$.
    We find $R(\hat\beta) \approx @$.
    We find $\hat R_{00}^* = @$.
    We find $\Delta = 2, R = \Phi(-1) = @$.
    We find $R$ = @.
    We find ARE = @.
    This yields an efficiency of @ relative to LDA.
    """,
)
def test_a_plain_sentence_is_read(read, text):
    assert read(*sentence(text))[0].text == "0.159"


def table(caption, rows=r"$\Delta$ & SVM & Boosting \\ 2 & 0.762 & 0.736"):
    text = rf"\begin{{table}}\caption{{{caption}}}\begin{{tabular}}{{ccc}}{rows}\end{{tabular}}\end{{table}}"
    return "[[table]]\nid = 't'\nfile = 'p.tex'\nquantity = 'are'", text


@each(
    "caption",
    r"""
    Efficiency relative to LR
    Relative to the MLE
    Efficiency of the SVM to logistic regression
    Efficiency of the SVM to boosting
    Efficiency of the SVM to QR
    Efficiency of the SVM, boosting and logistic regression
    ARE of the SVM on the scale where boosting has efficiency one
    Efficiency as a fraction of that of boosting
    Efficiency relative to that of the maximum likelihood (logistic) fit
    Efficiency relative to LDA and boosting
    Ratio of the efficiency of the SVM to that of boosting
    Efficiency ratio of the SVM and boosting
    Efficiency. The baseline is the MLE
    Efficiency (SVM/boosting)
    Efficiency of LDA relative to each method
    Efficiency of LDA
    LDA's efficiency
    ARE of LDA to the SVM
    Inefficiency of each rule
    Loss of efficiency
    Efficiency loss
    Gain in efficiency over LDA
    """,
)
def test_an_efficiency_must_be_relative_to_lda(read, caption):
    with pytest.raises(Refusal, match="A caption or a note says"):
        read(*table(caption))


@each(
    "caption",
    r"""
    Efficiency as $n\to\infty$
    Efficiency with $\pi_+=\pi_-=1/2$
    Efficiency of the SVM. Values below 1 favour LDA.
    Efficiency by 64-point Gauss--Hermite quadrature
    Asymptotic relative efficiency of the linear SVM and boosting to LDA
    Efficiency relative to that of Fisher's linear discriminant analysis
    Efficiency relative to the efficiency of LDA
    Efficiency of the $L_1$ hinge loss, with LDA as the baseline
    Efficiency vs.\ $\Delta$, rounded to three decimal places; larger is better
    Comparison of efficiencies over a range of $\Delta$
    """,
)
def test_an_ordinary_caption_of_efficiencies_passes(read, caption):
    assert len(read(*table(caption))) == 2


def test_a_bare_power_of_ten_is_a_setting_or_a_bound(read):
    (claim,) = read(*table("", r"$\lambda$ & $\Delta$ & SVM \\ $10^{-1}$ & 2 & $<10^{-9}$"))
    assert (float(claim.setting["ridge"]), claim.text) == (0.1, "are < 1e-9")
    with pytest.raises(Refusal, match="not a number"):
        read(*table("", r"$\Delta$ & SVM \\ 2 & $10^{-9}$"))
