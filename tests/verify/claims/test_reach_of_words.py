"""A note, a heading, a space or a word reaches only the numbers that it plainly governs."""

import pytest

from derivations.errors import Refusal
from verify.claims.reader import read_claims

CLAIM = "[[claim]]\nid = 'c'\nquantity = 'bayes_error'\n"
ROWS = r"$\Delta$ & Bayes error & LDA & SVM \\ 2 & 0.1 & 0.2 & 0.3"
STUDY = "study = 'a'\n[study.a]\nn = 200\nsetting = { delta = 2 }\nreplicates = 100\nprinted_replicates = 50"


def each(name, lines):
    return pytest.mark.parametrize(name, [line.strip() for line in lines.strip().splitlines()])


@pytest.fixture
def read(tmp_path):
    def reading(toml, text, name="p.tex"):
        (tmp_path / name).write_text(text, "utf-8")
        (tmp_path / "c.toml").write_text(f"format_version = 2\n{toml}", "utf-8")
        return read_claims(tmp_path / "c.toml").claims

    return reading


def table(rows=ROWS, caption="", note="", quantity="are", more=""):
    text = (
        rf"\begin{{table}}\caption{{{caption}}}\begin{{tabular}}{{c}}{rows}\end{{tabular}}{note}\end{{table}}"
    )
    return f"[[table]]\nid = 't'\nfile = 'p.tex'\nquantity = '{quantity}'\n{more}", text


@each(
    "note",
    r"""
    \tnote{a} With $\pi_+=0.9$.
    \footnotemark[1] With $\pi_+=0.9$.
    Note: \tnote{a}$\pi_+=0.9$.
    Note: (a) With $\pi_+=0.9$.
    Note: $\pi_+=0.9$ for LDA.
    Note: $\pi_+=0.9$ for QDA.
    Note: the Bayes error is for $\pi_+=0.9$.
    Note: ARE for $\pi_+=0.9$.
    Note: the Bayes error is for $\pi_+=0.9$; ARE is for the canonical setting.
    """,
)
def test_a_note_on_some_cells_sets_nothing(read, note):
    with pytest.raises(Refusal, match="no heading gives prior"):
        read(*table(note=note))


@pytest.mark.parametrize(
    "text",
    [
        "|Δ|SVM|\n|-|-|\n|2[^1]|0.7|\n|3|0.5|\n\n[^1]: With π₊ = 0.9.",
        "[^1]: With π₊ = 0.9.\n\n|Δ|SVM|\n|-|-|\n|2[^1]|0.7|\n|3|0.5|",
        "π₊ = 0.9 for LDA\nΔ\tLDA\tSVM\n2\t0.7\t0.7",
    ],
)
def test_nor_does_one_in_markdown_or_in_a_title(read, text):
    with pytest.raises(Refusal, match="no heading gives prior"):
        read(table()[0].replace("p.tex", "p.md"), text, "p.md")


@each(
    "caption",
    r"""
    Efficiency relative to LDA when $\pi_+=0.9$\tnote{a}
    Bayes error and efficiency for $\pi_+=0.9$
    All results are for $\pi_+=0.9$ in the LDA setting
    """,
)
def test_a_caption_on_every_cell_sets_them_all(read, caption):
    assert [claim.setting["prior"] for claim in read(*table(caption=caption))] == ["0.9"] * 3


@pytest.mark.parametrize(
    ("upper", "lower"), [("Bayes error", "$p=1$"), ("Bayes error", r"(\%)"), ("Limit error", r"(\%)")]
)
def test_a_quantity_does_not_spread_to_the_next_rule(read, upper, lower):
    rows = rf"& {upper} & \\ $\Delta$ & {lower} & SVM \\ 2 & 0.1 & 0.7"
    assert read(*table(rows, more="loss = 'logistic'"))[-1].quantity == "are"


@each(
    "rows",
    r"""
    $\Delta$ & $p=1$ \\ Bayes error \\ 2 & 0.1 \\ SVM \\ 2 & 0.7
    $\Delta$ & $p=1$ \\ SVM \\ 2 & 0.7 \\ Bayes error \\ 2 & 0.1
    $\Delta$ & SVM \\ $\pi_+=0.9$ \\ 2 & 0.7 \\ $p=5$ \\ 2 & 0.7
    $\Delta$ & SVM \\ $p=1$ \\ $\pi_+=0.9$ \\ 2 & 0.7 \\ $p=5$ \\ 2 & 0.7
    $\Delta$ & SVM \\ $\pi_+=0.9$ \\ 2 & 0.7 \\ \midrule\midrule 3 & 0.5
    Quantity & Method & $\Delta=2$ \\ Bayes error & -- & 0.1 \\ & SVM & 0.7
    $\Delta$ & SVM \\ 1 & $>99$ \\ 2 & 76\%
    $\Delta$ & Boosting$^{-1}$ \\ 2 & 1.3
    $\Delta$ & Hinge loss$^2$ \\ 2 & 0.9
    $\Delta$ & SVM/logistic \\ 2 & 0.9
    $\Delta$ & log(SVM) \\ 2 & 0.9
    $\Delta$ & 1-dwd(q=1) \\ 2 & 0.2
    """,
)
def test_a_heading_of_doubtful_reach_is_refused(read, rows):
    with pytest.raises(Refusal, match=r"Cannot tell|may not repeat|may be in percent"):
        read(*table(rows))


def test_panels_may_nest(read):
    rows = r"$\Delta$ & Value \\ $p=1$ \\ SVM \\ 2 & 0.7 \\ LDA \\ 2 & 1.0 \\"
    rows += r"\hline\hline $p=5$ \\ SVM \\ 2 & 0.7"
    assert [claim.setting["p"] for claim in read(*table(rows))] == [1, 1, 5]


def test_a_setting_that_labels_a_row_needs_a_value(read):
    with pytest.raises(Refusal, match="gives it no value"):
        read(*table(r"Method & $\Delta=2$ \\ SVM & 0.7 \\ $\Delta$ & 0.7"))


@pytest.mark.parametrize(
    "rows", [r"$\pi_+$ & $\Delta$ & SVM \\ 50\% & 2 & $>99$", r"$\Delta$ & LDA (\%) & SVM \\ 2 & 100 & $>99$"]
)
def test_a_captions_percent_is_asked_of_every_value(read, rows):
    with pytest.raises(Refusal, match="not every cell is read at that scale"):
        read(*table(rows, r"All values in \%"))


def study(caption, cell="16"):
    return table(rf"$\Delta$ & LDA \\ 2 & {cell}", caption, quantity="mean(error)", more=STUDY)


@pytest.mark.parametrize("scale", [r"(\%)", r"($\times 1000$)", r"($\times 2$)", "in thousandths"])
def test_a_studys_caption_is_read_for_scales(read, scale):
    with pytest.raises(Refusal, match="A caption or a note says"):
        read(*study(f"Mean error {scale}"))


def test_a_studys_caption_is_read_for_nothing_else(read):
    caption = r"Mean error (\%) over 100 training sets, $n = 50, 100$, unbalanced, repeated 1000 times"
    assert read(*study(caption, r"16\%"))[0].text == "0.16"


def display(ending):
    return CLAIM + "equation = { file = 'p.tex', left = 'R' }", rf"\[R = \Phi(\Delta){ending}\]"


@each(
    "ending",
    r"""
    \hfill (3)
    \hspace{2cm}(3)
    \mspace{36mu}(3)
    \phantom{xxxx}(3)
    ~~~~(2.1)
    \eqno(3)
    \quad \Delta \ge 0
    \hspace{1cm} \Delta > 0
    \ (\Delta>0)
    """,
)
def test_a_wide_space_ends_a_formula(read, ending):
    assert [claim.formula for claim in read(*display(ending))] == ["Phi(Delta)"]


@each(
    "ending",
    r"""
    (3)
    \;\;(3)
    \enspace[4]
    \,\text{(3)}
    + 2\;(3)
    \;(3) + 1
    \hspace{2em}[12]
    \mathbf{1}_{\Delta>1}(\Delta)
    """,
)
def test_a_bracket_that_may_be_no_factor_is_refused(read, ending):
    with pytest.raises(Refusal, match="a factor"):
        read(*display(ending))


def sentence(text):
    before, number, after = text.split("@")
    return CLAIM + f"sentence = {{ file = 'p.tex', after = '{before}' }}", before + number + after


@each(
    "text",
    r"""
    It is not true, as some claim, that the error is @0.25@.
    For $\Delta=2$ we do not find, as claimed, an error of @0.25@.
    An upper bound, by Chernoff, is @0.303@.
    An upper bound on the error when $\Delta=2$ is @0.303@.
    The bound is 0.3, while for the SVM it is @0.4@.
    If the error were @0.25@, the test would be useless.
    The error is @0.303@, when $\Delta=2$, at most.
    The error is @2@ in thirty.
    The error is @3@ in about 19.
    The error is @3@ in nineteen cases.
    The rule gives @8@ errors on 50 test points.
    The rule gives @1.6@ for every 9 cases.
    The intercept is @1.10@ in modulus.
    The intercept is @1.10@ in size, and negative.
    """,
)
def test_a_bound_a_denial_or_a_count_is_no_value(read, text):
    with pytest.raises(Refusal, match="as `printed`"):
        read(*sentence(text))


@each(
    "text",
    r"""
    Boosting is @73.6\%@ as efficient as LDA.
    The error is given by @0.159@.
    The error is, to three decimals, @0.159@.
    The error is @0.159@ according to Table 1.
    The error is @0.159@ regardless of $p$.
    The error is @0.159@ across all dimensions.
    When $\Delta$ is larger than 1, the error is @0.159@.
    The bound is 0.3, but the Bayes error is @0.159@.
    The slope is @2@ in 5 dimensions.
    The slope is @2@ for every prior.
    """,
)
def test_an_ordinary_sentence_is_read(read, text):
    assert len(read(*sentence(text))) == 1
