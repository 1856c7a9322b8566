import pytest

from derivations.syntax import parse
from verify.report import escape
from verify.report.difference import marked_trees
from verify.report.layout import Heading, printed_tables
from verify.report.mathml import mathml
from verify.report.typeset import latex


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Delta^2 + a_star*Delta - 4", r"\Delta^{2} + a^{*}\,\Delta - 4"),
        ("a - (b - c)", "a - (b - c)"),
        ("a - -b*c", r"a - (-b\,c)"),
        ("a * -b", r"a\,(-b)"),
        ("-(a + b)", "-(a + b)"),
        ("(-a)^2", "(-a)^{2}"),
        ("-a^2", "-a^{2}"),
        ("(a/b)^2", r"\left(\frac{a}{b}\right)^{2}"),
        ("(a^b)^c", "(a^{b})^{c}"),
        ("a_star^2", "(a^{*})^{2}"),
        ("-a*b/c", r"-\frac{a\,b}{c}"),
        ("(-a + b)/c", r"\frac{-a + b}{c}"),
        ("x - -a/c", r"x - \left(-\frac{a}{c}\right)"),
        ("log(a)^2", r"(\log(a))^{2}"),
        ("2*3", r"2 \cdot 3"),
        ("2*(1/2)", r"2 \cdot \frac{1}{2}"),
        ("1e-3^2", r"(1 \times 10^{-3})^{2}"),
        ("(mu_pos - mu_neg).T * inv(Sigma)", r"(\mu_{+} - \mu_{-})^{\top}\,\Sigma^{-1}"),
        ("limit_error(hinge) <= G[1, 1]", r"\mathrm{limit\_error}(\mathrm{hinge}) \le G_{1,1}"),
        ("block([[1, 0], [0, eye(p)]])", r"\begin{pmatrix} 1 & 0 \\ 0 & I_{p} \end{pmatrix}"),
    ],
)
def test_a_formula_keeps_its_order_and_its_meaning(text, expected):
    assert latex(parse(text)) == expected
    assert mathml(expected) is not None


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        ("x + 2*y", "x + 3*y", r"x + \boxed{2}\,y", r"x + \boxed{3}\,y"),
        ("x + a*y", "x + 2*a*y", r"x + a\,y", r"x + \boxed{2}\,a\,y"),
        ("x + y", "x - y", r"x \boxed{+} y", r"x \boxed{-} y"),
        ("-x*y", "x*y", r"\boxed{-}x\,y", r"x\,y"),
        ("x*y", "x*y^2", r"x\,y", r"x\,y^{\boxed{2}}"),
        ("x - y", "x", r"x - \boxed{y}", "x"),
    ],
)
def test_only_what_changed_is_boxed(before, after, old, new):
    assert tuple(map(latex, marked_trees(parse(before), parse(after)))) == (old, new)


def test_mathml_marks_a_box_and_carries_no_link_or_markup():
    assert 'class="changed"' in mathml(r"\boxed{2}")
    written = mathml(r"\href{page.html}{x} \text{<b>y</b>} \style{color: red}{z}")
    assert not any(part in written for part in ("page.html", "<b>", "red"))
    assert mathml(r"\left( x^") is None


def test_a_sum_may_break_between_its_terms_but_not_inside_brackets():
    assert mathml("x = -a + (b - c) - d").count('class="term"') == 3


def test_latex_text_keeps_what_tex_can_show():
    assert escape.latex("é ≤ 5% Δ 中") == r"\'{e} \ensuremath{\le} 5\% \ensuremath{\Delta} {[}U+4E2D{]}"


def test_a_table_gets_its_spanning_headings_and_its_gaps_back(report):
    (table,) = printed_tables(report.claims)
    assert table.head == [
        [Heading("Δ", rows=2), Heading("SVM", rows=2), Heading("Huberized", columns=2)],
        [Heading("k = -1"), Heading("k = 0")],
    ]
    assert [(row.labels, [len(cell) for cell in row.cells]) for row in table.rows] == [
        (["1.0"], [1, 1, 1]),
        (["2.0"], [1, 0, 1]),
    ]
