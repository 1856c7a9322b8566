"""Every word around a table and every line in it is heeded or refused."""

import pandas
import pytest

from derivations.errors import Refusal
from verify.claims.bare_table import read_bare_table
from verify.claims.reader import read_claims

ROWS = r"$\Delta$ & SVM \\ \midrule 1 & 0.872 \\ 2 & 0.762 \\"
CELLS = {"hinge/delta=1": "0.872", "hinge/delta=2": "0.762"}


def tabular(rows=ROWS):
    return rf"\begin{{tabular}}{{cc}}{rows}\end{{tabular}}"


def floated(above="", below="", rows=ROWS):
    return rf"\begin{{document}}\begin{{table}}[t]\centering {above}{tabular(rows)}{below}\end{{table}}"


@pytest.fixture
def read(tmp_path):
    def reading(text, name="t.tex", **flags):
        (tmp_path / name).write_text(text, "utf-8")
        return read_bare_table(tmp_path / name, "t", quantity="are", **flags).claims

    return reading


def cells(claims):
    return {claim.id.removeprefix("t/"): claim.text for claim in claims}


def places(words):
    """A statement wherever an author may put it."""
    markdown = "| Δ | SVM |\n|--|--|\n| 2 | 0.762 |\n"
    return [
        ("t.tex", floated(rf"\caption{{{words}}}")),
        ("t.tex", floated(below=rf"\caption[Short]{{{words}}}")),
        ("t.tex", floated(below=rf"\par\footnotesize Note: {words}.")),
        ("t.tex", floated(below=rf"\begin{{tablenotes}}[flushleft]\item {words}\end{{tablenotes}}")),
        ("t.tex", floated(below=rf"\begin{{minipage}}{{0.9\linewidth}}{words}\end{{minipage}}")),
        ("t.tex", floated(rows=rf"{ROWS} \multicolumn{{2}}{{l}}{{Note: {words}}}")),
        ("t.tex", floated() + f"\n\nNote: {words}"),
        ("t.tex", f"{tabular()}\n\n{words}"),
        ("t.tex", rf"\begin{{longtable}}{{cc}}\caption{{{words}}}\\ {ROWS}\end{{longtable}}"),
        ("t.txt", f"Table 2: {words}\nΔ\tSVM\n2\t0.762"),
        ("t.txt", f"Δ\tSVM\n2\t0.762\n\nNote: {words}"),
        ("t.md", f"{words}\n\n{markdown}"),
        ("t.md", f"{markdown}\nTable: {words}"),
    ]


@pytest.mark.parametrize(("name", "text"), places(r"Efficiency when $\pi_+ = 0.9$ and $C=4$"))
def test_a_setting_that_is_stated_for_every_cell_is_heeded(read, name, text):
    assert read(text, name)[-1].setting == {"prior": "0.9", "cov_ratio": 4, "delta": 2}
    with pytest.raises(Refusal, match="no cell would be judged at that prior"):
        read(text, name, prior="0.5")


@pytest.mark.parametrize(("name", "text"), places("Efficiency under label noise"))
def test_a_setting_in_words_is_refused_until_it_is_given(read, name, text):
    with pytest.raises(Refusal, match="--noise"):
        read(text, name)
    assert read(text, name, noise="0.1")[-1].setting["noise"] == "0.1"


@pytest.mark.parametrize(
    "words",
    [
        "Unbalanced classes",
        r"90\% of the cases are in the first class",
        "Class sizes in the ratio 9:1",
        "Ten predictors",
        "One in ten is diseased",
        "With 900 controls",
        r"The last row differs. With $C = 4$",
        r"\ifdraft With $C = 4$\fi",
        "With a ridge penalty",
        "Under QDA",
        r"$\pi_- = 0.1$",
        r"$\pi_+ \ne \pi_-$",
        r"$\pi_+ > 0.5$",
        r"$\Sigma = 2I$",
        r"$\Sigma_- = \Sigma_+ / 4$",
        r"$\Delta = 3$",
        r"The last row has $\pi_+ = 0.9$",
        r"$\pi_+ = 0.5$ and $\pi_+ = 0.9$",
        r"$C = 2^2$",
        r"Efficiency\footnote{With $C = 4$.}",
        r"Efficiency \unknownsetting",
        r"Efficiency ($\times 100$)",
        r"Efficiency $\times 10^{3}$",
        "Efficiency in percent",
        "Efficiency relative to logistic regression",
    ],
)
def test_what_may_be_a_setting_is_refused(read, words):
    with pytest.raises(Refusal, match="A caption or a note says"):
        read(floated(rf"\caption{{{words}}}"))


@pytest.mark.parametrize(
    "words",
    [
        r"Efficiency under equal priors, without label noise ($\pi_+ = 1/2$, $p = 1$)",
        r"As in Section 3.1 of Efron (1975), for $\Delta = 1, 2$. SVM = support vector machine",
    ],
)
def test_what_changes_nothing_passes(read, words):
    assert cells(read(floated(rf"\caption{{{words}}}"))) == CELLS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "Δ,SVM,Remarks\n2,0.762,with flipped labels"),
        ("t.csv", "Δ,prior,SVM\n2,NA,0.762"),
        ("t.csv", "Δ,C,SVM\n2,1.0²,0.762"),
        ("t.tex", floated() + r"\footnotetext{With $C = 4$.}"),
        ("t.tex", rf"\begin{{longtable}}{{cc}}\caption{{ARE\footnote{{$C = 4$}}}}\\ {ROWS}\end{{longtable}}"),
        ("t.tex", rf"\begin{{longtblr}}[caption = {{$C = 4$}}]{{cc}}{ROWS}\end{{longtblr}}"),
    ],
)
def test_a_setting_in_an_unusual_place_is_not_dropped(read, name, text):
    with pytest.raises(Refusal, match=r"note says|is not a number"):
        read(text, name)


def test_a_caption_in_percent_is_refused_until_the_cells_are_read_so(read):
    text = floated(r"\caption{ARE (\%) when $C = 4$}", rows=r"$\Delta$ & SVM \\ 2 & 76.2 \\")
    with pytest.raises(Refusal, match="at that scale"):
        read(text, cov_ratio="4")
    (claim,) = read(text, heading=["SVM=SVM (%)"])
    assert (claim.text, claim.setting["cov_ratio"]) == ("0.762", 4)


def test_a_value_that_spans_rows_is_claimed_for_each(read):
    rows = r"$\Delta$ & SVM \\ 1 & \multirow{2}{*}{0.8} \\ 2 & \\ 3 & \\ 4 & 0.3"
    assert cells(read(floated(rows=rows))) == {
        "hinge/delta=1": "0.8",
        "hinge/delta=2": "0.8",
        "hinge/delta=4": "0.3",
    }


def test_words_can_be_passed_over_on_purpose(read):
    assert cells(read(floated(r"\caption{With $n=100$}"), heading=["n = 100=ignore"])) == CELLS


@pytest.mark.parametrize(
    "part",
    [
        r"\begin{subtable}{.5\linewidth}\caption{@}\label{#}TABLE\end{subtable}",
        r"\begin{minipage}{.5\linewidth}TABLE\subcaption{@}\label{#}\end{minipage}",
        r"\subfloat[@\label{#}]{TABLE}",
        r"\subcaptionbox{@\label{#}}{TABLE}",
        r"\caption{@}\label{#}TABLE",
    ],
)
def test_each_subtable_has_its_own_caption_and_label(read, part):
    parts = (
        part.replace("@", f"$C = {c}$").replace("#", f"tab:{c}").replace("TABLE", tabular()) for c in "24"
    )
    text = rf"\begin{{table}}{''.join(parts)}\end{{table}}"
    assert [read(text, table=which)[0].setting["cov_ratio"] for which in ("1", "tab:2", "2", "tab:4")] == [
        2,
        2,
        4,
        4,
    ]


@pytest.mark.parametrize(
    "rows",
    [
        r"$\Delta$ & SVM \\ 1 & 0.872 \\ \iffalse 2 & 0.7 \\ \else 2 & 0.762 \\ \fi",
        r"\gdef\row#1#2{#1 & #2} $\Delta$ & SVM \\ 1 & 0.872 \\ \row{2}{0.762} \\",
        r"{$\Delta$} & {SVM$^a$} \\ 1 & \tablenum{0.872}\tnote{b} \\"
        r"2 & \num[mode=text]{0.762}\textsuperscript{2}",
        r"$\Delta$ & SVM\\ \midrule 1 & \cellcolor{gray!10}{0.872}\\ \addlinespace 2 & 0.762\\",
        r"\\[-1.8ex]\hline Delta & SVM \\ \hline \\[-1.8ex] $1$ & $0.872$ \\ $2$ & $0.762^{***}$ \\",
    ],
)
def test_what_latex_tables_hold(read, rows):
    assert cells(read(floated(rows=rows))) == CELLS


@pytest.mark.parametrize(
    "last", [r"\resultrow{3}{0.9}", r"\lastrow", r"\ifdraft 3 & 0.9 \fi", r"\multicolumn{2}{l}{3 gave 0.9}"]
)
def test_a_last_line_is_not_dropped(read, last):
    with pytest.raises(Refusal):
        read(floated(rows=ROWS + last))


def test_a_rule_bounds_the_group_of_a_label(read):
    rows = r"$\Delta$ & Loss & ARE \\ \hline 1 & SVM & .872 \\ RULE & Logistic & .899 \\ 2 & SVM & .762"
    assert "logistic/are/delta=2" in cells(read(tabular(rows.replace("RULE", r"\midrule"))))
    with pytest.raises(Refusal, match="the label above it or the one below"):
        read(tabular(rows.replace("RULE", r"\addlinespace")))


FRAME = pandas.DataFrame({"Delta": [1, 2], "SVM": [0.872, 0.762]})
LONG = pandas.DataFrame({"Delta": [1, 2], "loss": "SVM", "value": [0.872, 0.762]})


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("Delta"),
        LONG.set_index(["loss", "Delta"]),
        LONG.pivot(index="Delta", columns="loss", values="value"),
        LONG.pivot(index="loss", columns="Delta", values="value"),
    ],
    ids=["plain", "index", "two indices", "pivot", "transposed"],
)
@pytest.mark.parametrize("writer", ["latex", "longtable", "print"])
def test_what_pandas_writes(read, frame, writer):
    latex = frame.to_latex(float_format="%.3f", longtable=writer == "longtable")
    assert cells(read(str(frame), "t.txt") if writer == "print" else read(latex)) == CELLS


@pytest.mark.parametrize(
    "text",
    [
        "  Delta   SVM\n1     1 0.872\n2     2 0.762",
        "# A tibble: 2 × 2\n  Delta   SVM\n  <dbl> <dbl>\n1     1 0.872\n2     2 0.762",
        '"","Delta","SVM"\n"1",1,0.872\n"2",2,0.762\n"3",3,NA',
        '"Delta" "SVM"\n"1" 1 0.872\n"2" 2 0.762',
        "Table 1.\xa0Efficiency\nΔ\tSVMᵃ\n1\t0.872ᵇ\n2\t0.762²\nᵃ Linear.",
    ],
)
def test_what_r_and_word_write(read, text):
    assert cells(read(text, "t.txt")) == CELLS


def test_a_bound_and_an_error_are_claimed_as_such(read, cli, tmp_path):
    bound, near = read("Δ,Bayes error (%)\n7,<0.1\n2,15.6 ± 0.4", "t.csv")
    assert (bound.holds, near.printed, near.tolerance) == ("bayes_error < 0.001", "0.156", "0.0045")
    options = ["check", tmp_path / "t.csv", "--routes", "symbolic", "--out", tmp_path / "report"]
    assert cli(*options).status == 0
    read("Δ,Bayes error (%)\n6,<0.1\n2,15.3 ± 0.4", "t.csv")
    assert cli(*options, "--json").json["summary"]["refuted"] == 2


@pytest.mark.parametrize("words", ["log ARE", "100 ARE", "Inverse ARE"])
def test_a_function_of_the_efficiency_is_refused(read, words):
    with pytest.raises(Refusal, match=f"says '{words}'"):
        read(floated(rf"\caption{{{words}}}"))


def test_a_cell_that_may_be_a_power_is_refused(read):
    with pytest.raises(Refusal, match="may be a power"):
        read(floated(rows=ROWS + r" 3 & $2^{n}$ \\"))


@pytest.mark.parametrize(
    "words",
    [
        *(r"Efficiency, \%", r"Efficiency [\%]", "Percent efficiency", "Efficiency (percent)", "ARE (x100)"),
        *("Efficiency as a percentage", "Efficiency per thousand", r"100 times the efficiency"),
        *("Efficiency relative to that of logistic regression", "Efficiency compared with boosting"),
        *("Efficiency, with logistic loss as the baseline", "Efficiency relative to DLDA"),
        *(r"Efficiency when $\log \lambda = 0$", r"Efficiency when $2\Delta = 2$"),
    ],
)
def test_a_scale_or_a_baseline_is_noticed_however_it_is_put(read, words):
    with pytest.raises(Refusal, match="A caption or a note says"):
        read(floated(rf"\caption{{{words}}}"))


def with_columns(columns, preamble="", cell="0.762"):
    return rf"{preamble}\begin{{tabular}}{{{columns}}}$\Delta$ & SVM \\ 2 & {cell}\end{{tabular}}"


@pytest.mark.parametrize(
    "text",
    [
        with_columns("c>{$<}c<{$}"),
        with_columns(r"c*{1}{r<{\text{\%}}}"),
        with_columns("cP", r"\newcolumntype{P}{r<{\%}}"),
        with_columns("cQ", r"\newcolumntype{Q}{P}\newcolumntype{P}{r<{\%}}"),
        with_columns("cc", cell=r"\multicolumn{1}{r<{\%}}{76.2}"),
    ],
)
def test_text_that_a_column_adds_is_not_lost(read, text):
    with pytest.raises(Refusal, match="add text to their cells"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        with_columns(r"@{\extracolsep{4pt}}>{$}c<{$}!{\vrule width 1pt}>{\columncolor[gray]{0.9}}c@{\,}"),
        with_columns("cC{2cm}", r"\newcolumntype{C}[1]{>{\centering\arraybackslash}p{#1}}"),
        with_columns("cc", r"\newcolumntype{P}{r<{\%}}\begin{document}"),
    ],
)
def test_a_column_may_add_layout(read, text):
    assert cells(read(text)) == {"hinge/delta=2": "0.762"}


def test_a_raised_digit_on_a_loss_may_be_a_power_or_a_footnote(read):
    with pytest.raises(Refusal, match="logistic²"):
        read("Δ | logistic²\n2 | 0.899", "t.txt")


def test_a_bound_is_on_the_derived_quantity(tmp_path):
    (tmp_path / "t.txt").write_text("Δ | SVM\n2 | <0.4", "utf-8")
    (path := tmp_path / "c.toml").write_text(
        'format_version = 2\n[define]\nrisk = "5"\n[[table]]\nid = "t"\nfile = "t.txt"\nquantity = "risk"'
    )
    (claim,) = read_claims(path).claims
    assert (claim.holds, claim.define) == ("risk < 0.4", {})
