"""What a formula in LaTeX is read as, and what is refused because it could mean two things."""

import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derivations.errors import Refusal
from derivations.scalar import CONSTANTS, FUNCTIONS
from derivations.syntax import Node
from verify.claims.equivalence import is_same_formula
from verify.claims.latex.formulas import read_formula
from verify.claims.latex.manuscript import typed_equation
from verify.claims.latex.notation import FUNCTION_NAMES, Notation
from verify.claims.latex.tokens import Source
from verify.language.names import CONSTANT_NAMES

SYMBOLS = {"a^*": "a_star", r"\mu": "mu_pos", r"\beta": "slope", r"\beta_0": "beta[0]", "p": "p", "H": "H"}
SYMBOLS |= {
    r"\pi_-": "1 - prior",
    r"\dots": "p + 1",
    r"\sigma(u)": "1/(1 + exp(-u))",
    r"R(\phi_B)": "bayes_error",
}
NOTATION = Notation(SYMBOLS, {"T": "2", "Theta(z)": "z"}, ["a", "b", "c", "d", "s"])


def read(latex, notation=NOTATION):
    equation = typed_equation(Source("f.tex", latex))
    return read_formula(equation, (len(equation.members) - 1,), notation)


@pytest.mark.parametrize(
    ("latex", "plain"),
    [
        (r"\frac12 a - \dfrac ab + {a \over b+c}", "1/2*a - a/b + a/(b + c)"),
        (r"c(1-c)\pi_{-}\pi", "c*(1 - c)*(1 - prior)*pi"),
        (r"a/b\cdot c - a^2/2", "(a/b)*c - (a^2)/2"),
        (r"\phi^2(a)\varphi(b)^2", "phi(a)^2*phi(b)^2"),
        (
            r"\log^2(a) + \log_2 8 + \ln\frac{a}{b} + \log a\log b",
            "log(a)^2 + log(8, 2) + log(a/b) + log(a)*log(b)",
        ),
        (r"\exp\{-a\}\exp{\left(b\right)}\mathrm{e}^{c} exp(d)", "exp(-a)*exp(b)*exp(c)*exp(d)"),
        (r"{a^*}^2 + a^{\ast 2} + (a^{\star})^2", "a_star^2 + a_star^2 + a_star^2"),
        (r"\bm{\mu}^T\mathbf{\Sigma}^{-1}\mu + a^T", "mu_pos.T*inv(Sigma)*mu_pos + a^T"),
        (
            r"\beta'\Sigma^{-1/2}\mu^{\top\!}\Sigma^{-\mathsf{T}}",
            "slope.T*Sigma^(-1/2)*mu_pos.T*inv(Sigma).T",
        ),
        (
            r"|a||b| + \bigl|a-|b|\bigr| + \lVert\mu\rVert_2^2",
            "Abs(a)*Abs(b) + Abs(a - Abs(b)) + norm(mu_pos)^2",
        ),
        (r"||\mu|| + \langle\mu,\beta\rangle", "norm(mu_pos) + mu_pos.T*slope"),
        (
            r"(1-s)_+^2 + [s]^+ + \min\{a,b\} + (a\vee b)",
            "Max(0, 1 - s)^2 + Max(0, s) + Min(a, b) + Max(a, b)",
        ),
        (r"\sqrt2 a\sqrt[4]{b}\sqrt[3]2\sqrt\Sigma", "sqrt(2)*a*b^(1/4)*2^(1/3)*sqrtm(Sigma)"),
        (r"\int_0^\infty t\phi(t)\,dt + 1", "integral(t*phi(t), t, 0, inf) + 1"),
        (r"\int_{\mathbb R} u^2\,\mathrm{d}\Phi(u)", "integral(u^2*phi(u), u, -inf, inf)"),
        (r"\int_0^a a\,\mathrm{d}a", "integral(a, a, 0, a)"),
        (
            r"\begin{cases}1, & \text{if $0<s$ and $s\le1$}\\ 2 & s\in[2,3)\\"
            r"0 &\text{otherwise.}\end{cases}",
            "Piecewise((1, 0 < s and s <= 1), (2, 2 <= s < 3), (0, True))",
        ),
        (
            r"\left\{\begin{array}{ll}s & s>0\\ 0 & \mbox{else}\end{array}\right.",
            "Piecewise((s, s > 0), (0, True))",
        ),
        (r"\mathbf{1}\{s<0\}", "Piecewise((1, s < 0), (0, True))"),
        (r"\left[\begin{array}{cc}a&b\\c&d\end{array}\right]", "[[a, b], [c, d]]"),
        (r"(\beta_0,\beta')'", "[beta[0], slope]"),
        (r"\operatorname{diag}(1,a,b,\ldots,b)", "diag(1, a, b*eye(p - 1))"),
        (r"\begin{pmatrix}a&0&\cdots&0\\0&1\\\vdots&&\ddots\\0&&&1\end{pmatrix}", "diag(a, eye(p))"),
        (r"H &= a\left(b \right. \nonumber\\ &\quad\left. + c\right) \\ &\times d.", "a*(b + c)*d"),
        (r"\sigma(a+b)\Theta^2(b)R(\phi_B)", "1/(1 + exp(-(a + b)))*Theta(b)^2*bayes_error"),
        (r"\newcommand\h[2][2]{\frac{#2}{#1}} \h{a} + \h[3]b", "a/2 + b/3"),
        (r"\log\det\Sigma + |\Sigma|^2", "log(det(Sigma)) + det(Sigma)^2"),
        (r"\begin{vmatrix}a&b\\b&c\end{vmatrix}", "det([[a, b], [b, c]])"),
        (r"1{,}000a + 1{,}234{,}567", "1000*a + 1234567"),
        (r"\Phi'(a) + \phi^{\prime}(a+b)^2", "phi(a) + (-((a + b)*phi(a + b)))^2"),
        (r"\def\ab{ab}\frac\ab c", "a*b/c"),
        (r"\begin{cases}0 & \text{else}\\ s & s>0\end{cases}", "Piecewise((s, s > 0), (0, True))"),
        (r"1_{\{a>0, b>0 \text{ or } s>0\}}", "Piecewise((1, a > 0 and b > 0 or s > 0), (0, True))"),
        (r"\int_0^1\frac{\mathrm{d}t}{1+t} + 2", "integral(1/(1 + t), t, 0, 1) + 2"),
        (r"\int_0^1\mathrm{d}t\,t^2", "integral(t^2, t, 0, 1)"),
        (r"\begin{pmatrix}a & \\ & b\end{pmatrix}", "diag(a, b)"),
        (r"\sqrt{\smash[b]{a}}\,a^*{}^2\Phi\mathopen{}\left(b\right)", "sqrt(a)*a_star^2*Phi(b)"),
        ("−Δ²/2 + φ(a) × π", "-Delta^2/2 + phi(a)*pi"),
        (r"$$H = a \quad (7)$$", "a"),
        (r"(1,a)\begin{pmatrix}a&b\\b&c\end{pmatrix}(1,a)'", "[[1, a]]*[[a, b], [b, c]]*[1, a]"),
        (r"H &= (a+b)\times\\ &\times c", "(a + b)*c"),
        (r"1_{\{a \wedge b \le 1\}}", "Piecewise((1, Min(a, b) <= 1), (0, True))"),
        (r"1_{\{s < 0 \vee s > 1\}}", "Piecewise((1, s < 0 or s > 1), (0, True))"),
        (r"1_{\{0 < (a \vee b) < 1\}}", "Piecewise((1, 0 < Max(a, b) < 1), (0, True))"),
        (r"\max(1,500) + \max(0,1,2) + \max(1, 500, a)", "Max(1, 500) + Max(0, 1, 2) + Max(1, 500, a)"),
        (r"2(3) + 0.5(2)^2 + e^{a \vee b} + H^\top", "2*3 + 0.5*2^2 + exp(Max(a, b)) + H.T"),
        (r"H = a \tag{SVM $\star$}", "a"),
        (r"10\,000a + 2\times3 + 2 \cdot 3 + 2\cdot10^3", "10000*a + 2*3 + 2*3 + 2*10^3"),
        (r"\begin{cases}a & \text{if} & s>0\\b & s & \le 0\end{cases}", "Piecewise((a, s > 0), (b, s <= 0))"),
    ],
)
def test_what_is_read(latex, plain):
    formula = read(latex)
    assert formula.faults == []
    assert is_same_formula(formula.tree, plain), formula.tree


UNCLEAR = r"""
\mu\,{}^t\mu \int_0^1\mathrm{d}t\,t+1 \begin{pmatrix}a&b\\&c\end{pmatrix}
H&=a-\\&-b 1\cdot96a 0{\cdot}5 |\mu| \max{a} \int_0^1t\,d\Phi(t)^2 \int_0^1t\,d\Phi_1(t)
\begin{cases}a&-b&s>0\end{cases} \begin{cases}a&s<0,s>1\end{cases}
(a)^10 \sqrt23 H=a\quad{b} H=a&b \int_0^1H^t\,dt
a/2b 1/2(a+b) a/\Phi(b)c e^{a/2b} \log2\pi \log(a)^2 \Phi^{-1}(a) \Phi''(a) \Phi\Delta \Phi(a;0,1) a'
(a+b)' |a|b|c| |2|a|-1| \mathrm{tr}|\Sigma| \|\Sigma\| \|\mu\|_1 2\frac12 1e-3 1,000 a^23 10^-3 \mathbf{e}
c{a+b} a-{b+c} {a+b}^2 \exp{a+b} \underbrace{a+b}_{d}c \left.a+b\right/c T(b) a\pm{b} a!
\Delta^{(1)} \pi_+ \frac{d}{da}b \frac{a}{b}^2 (a+b] (a \int_0^1a \int{a}\,da \max_a{b} \hat\beta
\beta_1 \mathcal{H} \sum_a{b} (a,b) a+ \lfloor{a}\rfloor \begin{vmatrix}a\end{vmatrix}
1_{\{0<a\wedge{b}<1\}} 1_{\{a=0\vee{b}=0\}} 1_{\{0<a,b<1\}} 2{a\vee3} 1+{a\wedge3} \log{a}\vee1 H^T
0.16(2) 0.76(0.02) \max(1,000) \max(1,500,a) \max(0,5,\,a) \mathrm{diag}(1,500,a) a²^3
1{,}960 0{,}000 1{,}0000 \det{H}H
\begin{pmatrix}a&\cdots&b\end{pmatrix} \ifx\a\b{a}\else{b}\fi
"""


@pytest.mark.parametrize("latex", UNCLEAR.split())
def test_what_is_refused(latex):
    assert read(latex).faults


def test_every_fault_is_named_with_its_line():
    faults = read("\\xi_1^2 + a/2b\n + \\frac{\\hat{w}}{\\Phi(z^*)}").faults
    assert [(fault.place, fault.symbol) for fault in faults] == [
        ("f.tex:1", r"\xi_1"),
        ("f.tex:1", ""),
        ("f.tex:2", r"\hat{w}"),
        ("f.tex:2", "z^*"),
    ]


def test_an_entry_overrides_and_fonts_matter_only_where_two_entries_need_them():
    notation = Notation({r"\pi": "prior", r"\mathbf{b}": "slope", "b": "beta[0]", r"\mathbf e": "e1"})
    assert str(read(r"\pi b\bm{b}'\mathbf{e}e", notation).tree) == "prior*beta[0]*slope.T*e1*e"


def test_letters_that_spell_a_function_are_refused_if_they_are_also_symbols():
    assert read("tr(1-r)", Notation({}, variables="tr")).faults


def test_an_entry_may_name_any_function():
    assert FUNCTIONS.keys() <= FUNCTION_NAMES


def test_the_reader_knows_every_constant():
    assert CONSTANTS.keys() == {*CONSTANT_NAMES}


LEAVES = {
    "Delta": [r"\Delta", r"\varDelta", "Δ", r"\dist"],
    "a_star": ["a^*", r"a^{\ast}", r"\mathrm{a}^\star"],
    "b": ["b", r"\mathit{b}"],
    "2": ["2"],
    "0.25": ["0.25"],
}
BRACKETS = ["(@)", "[@]", r"\{@\}", r"\left(@\right)", r"\Bigl[@\Bigr]", r"\wrap{@}"]
FORMS = {
    "+": ["A+B", r"A \\ &\quad + B"],
    "-": ["A - B"],
    "*": [r"A\cdot B", r"A\times B", r"A\,<B>"],
    "/": [r"\frac{a}{b}", r"\tfrac{a}{b}", "A/B", r"{a\over b}"],
    "^": ["<A>^{b}"],
    "Phi": [r"\Phi<A>", r"\Phi\!<A>"],
    "exp": [r"\exp<A>", "e^{a}", r"{\rm e}^{a}"],
    "sqrt": [r"\sqrt{a}"],
    "Abs": [r"\lvert a\rvert", r"\left|a\right|"],
    "Max": [r"\max\{a, b\}", r"\max(a,\,b)"],
}
MACROS = r"\def\dist{\Delta}\newcommand{\wrap}[1]{\bigl(#1\bigr)}"


@st.composite
def written(draw, depth=4):
    """A tree and its LaTeX. In a form, a is a bare part, A is in brackets unless a leaf, and <A> always."""
    if depth == 0 or draw(st.integers(0, 5)) == 0:
        label = draw(st.sampled_from(list(LEAVES)))
        return Node("number" if label[0].isdigit() else "name", label), draw(st.sampled_from(LEAVES[label]))
    label = draw(st.sampled_from(list(FORMS)))
    parts = [draw(written(depth - 1)) for _ in range(2 if label in (*"+-*/^", "Max") else 1)]
    forms = [form for form in FORMS[label] if "<B>" not in form or parts[1][0].children]

    def filled(slot):
        tree, latex = parts[slot[0].strip("<>").lower() == "b"]
        is_bare = slot[0].islower() or (len(slot[0]) == 1 and not tree.children)
        return f" {latex} " if is_bare else draw(st.sampled_from(BRACKETS)).replace("@", f" {latex} ")

    latex = re.sub(r"<[AB]>|(?<![a-zA-Z])[abAB](?![a-zA-Z])", filled, draw(st.sampled_from(forms)))
    return Node("call" if label.isalpha() else "binary", label, tuple(tree for tree, _ in parts)), latex


@settings(max_examples=200)
@given(written())
def test_a_printed_formula_reads_back(pair):
    tree, latex = pair
    formula = read(f"{MACROS} H = {latex}")
    assert formula.faults == []
    assert formula.tree == tree


PIECES = r"""
a b d e 1 2.5 + - / ^ _ ' { } { } ( ) [ ] | \| & \\ , . = < $ # % ~ \frac \sqrt \left \right \int
\Phi \log \max \text \mathbf \hat \over \dots \begin{cases} \end{cases} \begin{pmatrix}
\end{pmatrix} \label \def\x \x #1 \iffalse \else \fi \let \newcommand \operatorname{diag} \in \quad
\top \mu \sigma \Theta \underbrace \text{if} \langle \rangle \vee π
"""


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=14))
def test_any_jumble_is_read_or_refused(pieces):
    with suppress(Refusal):
        formula = read(" ".join(pieces))
        assert formula.faults or "unread" not in formula.tree.names()


@pytest.mark.parametrize(
    "latex", ["(" * 3000 + "a" + ")" * 3000, "{" * 3000 + "a" + "}" * 3000, "a+" * 5000 + "a"], ids="([+"
)
def test_a_vast_formula_is_refused(latex):
    with pytest.raises(Refusal, match=r"too long|past the limit|nests"):
        raise Refusal(read(latex).faults[0].message)
