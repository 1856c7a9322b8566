"""Cells that differ from what they store, and headings that differ from the sum of their words."""

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.formatting.rule import Rule
from openpyxl.styles import Font
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.styles.numbers import NumberFormat

from derivations.errors import Refusal
from verify.claims.bare_table import read_bare_table
from verify.claims.tables.number_formats import formatted, formatted_text

ROWS = [["Δ", "SVM"], [2, 0.762], [3, 0.541]]
CELLS = {"hinge/delta=2": "0.762", "hinge/delta=3": "0.541"}


@pytest.fixture
def read(tmp_path):
    def reading(table, name="t.txt", quantity="are", **flags):
        if isinstance(table, str):
            (tmp_path / name).write_text(table, "utf-8")
        else:
            table.parent.save(tmp_path / (name := "t.xlsx"))
        claims = read_bare_table(tmp_path / name, "t", quantity=quantity, **flags).claims
        return {claim.id.removeprefix("t/"): claim.printed for claim in claims}

    return reading


def sheet_of(rows=ROWS, **cells):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    for place, value in cells.items():
        sheet[place] = value
    return sheet


def rich(before, text, after="", **font):
    run = TextBlock(InlineFont(**font or {"vertAlign": "superscript"}), text)
    return CellRichText([part for part in (before, run, after) if part])


def tabular(rows, caption="Efficiency"):
    return rf"\begin{{table}}\caption{{{caption}}}\begin{{tabular}}{{cc}}{rows}\end{{tabular}}\end{{table}}"


@pytest.mark.parametrize("value", [rich("0.762", "1"), rich("0.762", "a"), rich("0.7", "62", b=True)])
def test_a_raised_mark_is_no_digit(read, value):
    assert read(sheet_of(B2=value)) == CELLS


def test_powers_indices_and_greek_letters_are_read_as_shown(read):
    heading = [rich("", "D", rFont="Symbol"), "p", "λ", rich("β", "1", vertAlign="subscript")]
    sheet = sheet_of([heading, [2, 0.9, rich("10", "-1"), rich("1.9×10", "-2")]])
    sheet["B1"].font = Font(name="Symbol")
    assert read(sheet, loss="squared") == {"beta_1/delta=2,prior=0.9,ridge=0.1": "1.9e-2"}


@pytest.mark.parametrize(
    "value", [rich("2", "1"), rich("10", "2"), rich("10", "-1", "2"), rich("2", "1", vertAlign="subscript")]
)
def test_a_shifted_digit_does_not_join_a_setting(read, value):
    with pytest.raises(Refusal, match="is not a number"):
        read(sheet_of(A2=value))


@pytest.mark.parametrize(
    ("number", "pattern", "shown"),
    [
        (0.1612, "##0.0E+0", "161.2e-3"),
        (0.0671, "##0.00E+00", "67.10e-3"),
        (0.99996, "##0.0E+0", "1.0e+0"),
        (0.9994, "##0.0E+0", "999.4e-3"),
        (0, "##0.0E+0", "0.0e+0"),
        (0.0671, "00.0E+00", "0.0671 in the format 00.0E+00"),
        (0.0671, ".00E+00", "0.0671 in the format .00E+00"),
    ],
)
def test_the_digits_before_an_exponent(number, pattern, shown):
    assert formatted(number, pattern) == shown


@pytest.mark.parametrize(
    ("pattern", "shown"), [('@"%"', "15.9%"), (";;;", ""), ("0.00", "15.9"), ("0;-0;0;_(@_)", "15.9")]
)
def test_a_format_applies_to_text(pattern, shown):
    assert formatted_text("15.9", pattern) == shown


def conditional(sheet, cells):
    style = DifferentialStyle(numFmt=NumberFormat(164, "0.00"))
    sheet.conditional_formatting.add(cells, Rule(type="expression", formula=["TRUE"], dxf=style))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True), "Row 2 is hidden"),
        (lambda sheet: sheet.column_dimensions.group("B", "D", hidden=True), "Column B is hidden"),
        (lambda sheet: setattr(sheet["B2"], "font", Font(strike=True)), "B2 .* struck out"),
        (lambda sheet: sheet.cell(2, 2, rich("0.76", "1", "2", strike=True)), "B2 .* struck out"),
        (lambda sheet: conditional(sheet, "B2:B9"), "conditional format"),
        (lambda sheet: setattr(sheet["B2"], "comment", Comment("prior = 0.9", "A")), "prior = 0.9"),
    ],
)
def test_a_sheet_with_two_readings_is_refused(read, change, message):
    change(sheet := sheet_of())
    with pytest.raises(Refusal, match=message):
        read(sheet)


def test_what_is_hidden_elsewhere_does_not_matter(read):
    sheet = sheet_of()
    sheet.row_dimensions[9].hidden = sheet.column_dimensions["F"].hidden = True
    conditional(sheet, "F1:F9")
    notes = sheet.parent.create_sheet("Notes")
    notes["A1"], notes.row_dimensions[1].hidden = "To do", True
    assert read(sheet) == CELLS


def test_a_value_that_spans_into_the_last_row_is_claimed_there(read):
    sheet = sheet_of()
    sheet.merge_cells("B2:B3")
    latex = tabular(r"$\Delta$ & SVM \\ 2 & \multirow{2}{*}{0.762} \\ 3 & \\")
    assert read(sheet) == read(latex, "t.tex") == dict.fromkeys(CELLS, "0.762")


@pytest.mark.parametrize(
    "heading",
    [
        *("Loss of efficiency", "Efficiency loss (%)", "SVM loss in ARE", "Loss (%)", "Efficiency\n|loss"),
        *("Squared slope", "Squared β₁", "β₁ (squared)", "Squared\n|slope", "Exponential of β₁", "Logit ARE"),
        *("Squared distance = 2", "% of Bayes error", "Hinge Bayes risk", "Value at risk"),
    ],
)
def test_known_words_that_mean_something_else_together(read, heading):
    with pytest.raises(Refusal, match=r"Cannot tell what the heading|one heading on two lines"):
        read(f"Δ|{heading}\n2|0.238", loss="hinge")


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("Squared loss, β₁", "squared/beta_1"),
        ("ARE of hinge loss", "hinge/are"),
        ("ARE (exponential)", "exponential/are"),
        ("Loss\n|SVM", "hinge"),
    ],
)
def test_known_words_that_keep_their_meaning(read, heading, name):
    assert read(f"Δ|{heading}\n2|0.5") == {f"{name}/delta=2": "0.5"}


@pytest.mark.parametrize("title", ["Squared slope", "Table 1: Squared β₁"])
def test_a_function_of_the_quantity_in_a_title(read, title):
    with pytest.raises(Refusal, match="says 'Squared"):
        read(f"{title}\nΔ|LDA\n3|9.00", quantity="beta[1]")


def test_among_other_losses_squared_is_one(read):
    found = read("|Squared|Logistic\nΔ|β₁|β₁\n2|0.5|2.0")
    assert found == {"squared/beta_1/delta=2": "0.5", "logistic/beta_1/delta=2": "2.0"}


def test_a_bare_bayes_is_the_error_only_among_errors(read):
    table = "Method|Δ = 2\nLDA|0.000\nBayes|0.000"
    with pytest.raises(Refusal, match="Bayes=Bayes rule"):
        read(table, quantity="limit_excess")
    assert "bayes/delta=2" in read(table, quantity="limit_excess", heading=["Bayes=Bayes rule"])
    assert "bayes_error/delta=2" in read(table, quantity="limit_excess", heading=["Bayes=Bayes error"])
    assert "bayes_error/delta=2" in read(table, quantity="limit_error")


@pytest.mark.parametrize(
    "words",
    [
        r"under the model of Section~\ref{s}",
        "when the classes are normal with a common covariance matrix",
        r"for $\Delta\in\{2,3\}$",
    ],
)
def test_a_plain_caption(read, words):
    assert read(tabular(r"$\Delta$ & SVM \\ 2 & 0.762 \\ 3 & 0.541", f"Efficiency {words}"), "t.tex") == CELLS


def test_errors_in_a_caption_are_the_cells_if_all_are_of_one_error(tmp_path):
    path = tmp_path / "t.md"
    path.write_text("| Δ | Bayes error |\n|--|--|\n| 2 | 0.0701 |\n\n: Errors when π₊ = 0.9\n", "utf-8")
    assert read_bare_table(path, "t").claims[0].setting == {"prior": "0.9", "delta": 2}


def test_a_setting_as_it_is_typeset(read):
    latex = tabular(r"$\Delta$ & SVM \\ $\sqrt2$ & 0.9")
    assert list(read(latex, "t.tex")) == ["hinge/delta=sqrt(2)"]
    assert list(read("Δ|n|LDA\n2|1,000|0.159", quantity="expected_error")) == ["lda/delta=2,n=1000"]
