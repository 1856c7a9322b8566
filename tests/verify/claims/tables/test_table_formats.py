"""The paper's tables, saved in each format, must read as the bundled claims do."""

import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

from derivations.errors import Refusal
from verify.claims.bare_table import read_bare_table
from verify.claims.bundled import PAPERS
from verify.claims.inputs import claim_inputs
from verify.claims.reader import read_claims
from verify.claims.tables.number_formats import formatted

SAMPLES = Path(__file__).parent / "samples"
BUNDLED = read_claims(PAPERS / "lee-wang" / "tables.toml").claims
QUANTITY = {1: "a_star", 2: "are", 3: "are"}


def facts(claims):
    return {claim.id: claim_inputs(claim) | {"acknowledge": None} for claim in claims}


def read(path, number, which=None):
    return read_bare_table(path, f"lee-wang/table{number}", table=which, quantity=QUANTITY[number]).claims


def bundled(number):
    return facts(claim for claim in BUNDLED if f"/table{number}/" in claim.id)


def pasted(number):
    return (SAMPLES / f"table{number}.txt").read_text(encoding="utf-8")


def rows(number):
    return [line.split("\t") for line in pasted(number).splitlines() if "\t" in line]


def joined(table, separator, start="", end=""):
    return "".join(start + separator.join(row) + end + "\n" for row in table)


def decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


def markdown(number):
    first, *rest = rows(number)
    return (
        "# Results\n\n" + joined([first, [":--:"] * len(first), *rest], " | ", "| ", " |") + "\nSome prose.\n"
    )


def latex(number):
    body = joined(rows(number), " & ", end=r" \\").replace("Δ", r"$\Delta$").replace("π_+", r"$\pi_+$")
    return "\\begin{tabular}{ccccccccc}\n\\hline\n" + body + "\\end{tabular}\n"


def typeset(number):
    """As a PDF viewer copies it: no markup, and single spaces."""
    text = pasted(number).replace("$", "").replace(r"\rightarrow \infty", "→ ∞").replace("π_+", "π+")
    return "\n".join(" ".join(line.split()) for line in text.replace("-", "−").splitlines())


WRITERS = {
    "tabs.txt": pasted,
    "tabs-trimmed.txt": lambda n: re.sub(r"\t+$", "", pasted(n), flags=re.MULTILINE),
    "spaces.txt": lambda n: pasted(n).replace("\t", " "),
    "wide-spaces.txt": lambda n: pasted(n).replace("\t", "    "),
    "aligned.txt": lambda n: pasted(n).expandtabs(26),
    "typeset.txt": typeset,
    "typeset-commas.txt": lambda n: decimal_commas(typeset(n)),
    "wrapped.txt": lambda n: (
        typeset(n)
        .replace(" Error", "")
        .replace("\np = 1", "\nError p = 1")
        .replace("\nk =", "\nError k =" if n == 2 else "\nk =")
    ),
    "upper.txt": lambda n: typeset(n).upper(),
    "commas.csv": lambda n: joined(rows(n), ","),
    "quoted.csv": lambda n: "Efficiency, as found\n\n" + joined(rows(n), '","', '"', '"'),
    "semicolons.csv": lambda n: "\ufeffsep=;\r\n" + decimal_commas(joined(rows(n), ";", end="\r")),
    "blank-rows.csv": lambda n: "My results,,\n" + joined(rows(n), ",", ",", "\n,,,").lower(),
    "old-line-ends.tsv": lambda n: joined(rows(n), "\t").replace("\n", "\r").replace("-", "−"),
    "table.md": markdown,
    "table.tex": latex,
    "rows-alone.tex": lambda n: joined(rows(n), " & ", end=r" \\"),
}


@pytest.mark.parametrize("number", QUANTITY)
@pytest.mark.parametrize("name", WRITERS)
def test_a_saved_table_reads_as_the_bundled_one(tmp_path, name, number):
    (tmp_path / name).write_text(WRITERS[name](number), encoding="utf-8", newline="")
    assert facts(read(tmp_path / name, number)) == bundled(number)


def test_the_bundled_tables_hold_the_printed_numbers_in_order():
    """Without the table reader: the cells to the right of the settings, row by row."""
    leading = {1: 1, 2: 1, 3: 2}
    printed = [cell for n in QUANTITY for row in rows(n)[2:] for cell in row[leading[n] :]]
    assert [claim.printed for claim in BUNDLED] == printed
    assert len(printed) == 141


def test_a_bundled_cell_has_its_setting_and_its_place():
    claim = {claim.id: claim for claim in BUNDLED}["lee-wang/table3/exponential/delta=3,prior=0.667,p=inf"]
    assert (claim.loss, claim.quantity, claim.printed) == ("exponential", "are", "0.316")
    assert claim.setting == {"delta": "3.0", "prior": "0.667", "p": "inf"}
    assert (claim.cell.row, claim.cell.column) == ((("Δ", "3.0"), ("π₊", "0.667")), ("Boosting", "p → ∞"))


def workbook(path, number, merged=False):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet["A1"] = "Relative efficiency"
    for line, row in enumerate(rows(number), 3):
        for column, text in enumerate(row, 2):
            cell = sheet.cell(line, column, text or None)
            if re.fullmatch(r"-?[\d.]+", text):
                cell.value, cell.number_format = float(text), "0." + "0" * len(text.partition(".")[2])
    if merged:
        for span in ("A1:H1", "B3:B4", "E3:F3", "G3:H3", "B5:B9"):
            sheet.merge_cells(span)
    book.create_sheet("Notes")["A1"] = "Nothing to check."
    book.save(path)
    return book


@pytest.mark.parametrize(("number", "merged"), [(1, False), (2, False), (3, False), (3, True)])
def test_a_workbook_keeps_the_digits_of_its_number_formats(tmp_path, number, merged):
    workbook(tmp_path / "t.xlsx", number, merged)
    assert facts(read(tmp_path / "t.xlsx", number)) == bundled(number)


@pytest.mark.parametrize(
    ("number", "pattern", "shown"),
    [
        (0.89, "0.000", "0.890"),
        (0.8991990184, "#,##0.00_);[Red](#,##0.00)", "0.90"),
        (0.125, "0.00", "0.13"),
        (0.1 + 0.2, "General", "0.3"),
        (0.158655, "0.00%", "15.87%"),
        (0.00012, "0.00E+00", "1.20e-4"),
        (0.5, "0.0##", "0.5"),
        (0.89, "#.000", "0.890"),
        (100, "0", "100"),
        (100, "0.##", "100"),
        (0.762, "@", "0.762"),
        (15.9, '0.0"%"', "15.9%"),
        (15.9, r"0.0\%", "15.9%"),
        (15.9, 'General" %"', "15.9 %"),
        (159, "0.000,", "0.159"),
        (0.2, '"<"0.00', "<0.20"),
        (0.159, "-0.000", "-0.159"),
        (-0.303, "0.00", "-0.30"),
        (-0.303, "0.00;-0.000", "-0.303"),
        (-0.303, "0.00;0.00", "0.30"),
        (-0.303, r"0.00_);[Red]\(0.00\)", "-0.30"),
        (-0.303, "0.00;[Red]0.00", "-0.30"),
        (-0.303, "0.00;@", "-0.30"),
        (1234.5, "[$-409]#,##0.00", "1234.50"),
        (0, '_(* 0.00_);_(* (0.00);_(* "-"??_);_(@_)', "-"),
        (0.5, "# ?/?", "0.5"),
        (0.5, "[<1]0.0%;0", "0.5 in the format [<1]0.0%;0"),
    ],
)
def test_number_formats(number, pattern, shown):
    assert formatted(number, pattern) == shown


def test_a_formula_that_was_never_calculated_is_named(tmp_path):
    book = workbook(tmp_path / "t.xlsx", 2)
    book.active["E6"] = "=E5*0.95"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(Refusal, match=r"t\.xlsx:6, under 'SVM': '=E5\*0\.95'"):
        read(tmp_path / "t.xlsx", 2)


@pytest.mark.parametrize(
    ("which", "number", "count"),
    [("tab:a", 1, 12), ("1", 1, 12), ("tab:are", 3, 20), ("unequal priors", 3, 20)],
)
def test_a_table_of_a_manuscript(which, number, count):
    found = facts(read(SAMPLES / "manuscript.tex", number, which))
    for inputs in found.values():
        inputs["printed"] = re.sub(r"^\.", "0.", inputs["printed"])
    assert len(found) == count
    assert found == {name: bundled(number)[name] for name in found}


def test_several_tables_are_listed_and_not_guessed():
    with pytest.raises(Refusal, match=r"several tables(.|\n)*1: line 13 +tab:a(.|\n)*2: line 28 +tab:are"):
        read(SAMPLES / "manuscript.tex", 1)


@pytest.mark.parametrize("name", ["paper.txt", "spaces.txt", "paper.md"])
def test_tables_among_prose_are_told_apart_by_their_captions(tmp_path, name):
    writer = {"paper.txt": pasted, "spaces.txt": typeset, "paper.md": markdown}[name]
    prose = "\n\n3.2 Huberized SVM\n\nThe loss is a variant of the SVM, and 2 of its forms are used.\n\n"
    front = "Efficiency of the SVM\nKey words: SVM, boosting\n1 Introduction\n"
    text = front + "".join(
        prose + writer(number).replace("# Results", f"Table {number}: x") for number in QUANTITY
    )
    (tmp_path / name).write_text(text, encoding="utf-8")
    for number in QUANTITY:
        assert facts(read(tmp_path / name, number, f"Table {number}")) == bundled(number)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "holds no table"),
        ("heading.csv", b"Delta,SVM\n", "holds no table"),
        ("wide.csv", "Delta,SVM\n2,0.762\n".encode("utf-16"), "not UTF-8"),
        ("paper.pdf", b"%PDF", "Paste the table"),
        ("broken.xlsx", b"PK", "not an xlsx workbook"),
        ("open.tex", rb"\begin{tabular}{cc} Delta & {SVM \\ 2 & 0.762 \end{tabular}", "never ends"),
        ("huge.csv", b"1,2\n" * 2_000_000, "the limit is"),
        ("long.csv", b"Delta,SVM\n" + b"1,2\n" * 60_000, "past the limit"),
        ("span.tex", rb"\begin{tabular}{c}\multicolumn{999999}{c}{x}\end{tabular}", "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_table_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Refusal, match=message):
        read(tmp_path / name, 2)


def test_a_vast_merged_range_is_refused_before_it_is_loaded(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<mergeCell ref="A1:XFD1048576"/>')
    with pytest.raises(Refusal, match="past the limit"):
        read(tmp_path / "t.xlsx", 2)
