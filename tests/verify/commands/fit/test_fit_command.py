from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from numerics import MarginClassifier

TRIAL = Path(__file__).parents[4] / "examples" / "made_up_trial.csv"
FRAME, TEXT = pd.read_csv(TRIAL), TRIAL.read_text()
HEADING, *ROWS = TEXT.splitlines()


@pytest.fixture
def fit(cli, tmp_path):
    def run(data, *options, loss="logistic"):
        if not isinstance(data, Path):
            text = data if isinstance(data, str) else data.to_csv(index=False)
            (data := tmp_path / "data.csv").write_bytes(text.encode())
        return cli("fit", data, "--label", "responded", "--loss", loss, *options)

    return run


def numbers(outcome):
    assert outcome.status == 0, outcome.err
    return np.array([[term["coef"], term["se"]] for term in outcome.json["terms"]])


def test_json_holds_the_classifiers_numbers(fit):
    outcome = fit(TRIAL, "--json", "--ridge", "1/100", loss="hinge")
    x = pd.get_dummies(FRAME.drop(columns="responded"), drop_first=True)
    model = MarginClassifier("hinge", 0.01).fit(x, FRAME.responded)
    document = outcome.json
    assert (document["format_version"], document["n"], document["positive"]) == (2, 300, "yes")
    assert document["C"] == pytest.approx(1 / 3)
    assert [term["name"] for term in document["terms"]][::5] == ["(Intercept)", "site[west]"]
    assert list(document["terms"][0]) == ["name", "coef", "se", "z", "p_value", "lower", "upper"]
    np.testing.assert_allclose(numbers(outcome), model.summary().to_frame()[["coef", "se"]], rtol=1e-7)


def test_the_summary_says_what_a_reader_must_know(fit):
    assert "elimination" not in fit(TRIAL).out
    out = fit(TRIAL, "--eliminate", "--test", "site").out
    for words in (
        "responded = yes",
        "site = east",
        "C = inf",
        "log odds",
        "not exact",
        "Eliminated weight",
        "on 2 df",
    ):
        assert words in out


def test_positive_and_columns_choose(fit):
    usual, flipped = (
        numbers(fit(TRIAL, "--json", "--columns", "Dose, age", *more)) for more in ([], ["--positive", "NO"])
    )
    np.testing.assert_allclose(flipped, usual * [-1, 1])
    assert len(usual) == 3


def test_names_stay_text_in_latex_csv_and_the_terminal(fit):
    frame = FRAME.rename(columns={"age": r"\input{x}_%", "dose": "=1+1", "weight": "\x1b[2Jw"})
    latex = fit(frame, "--latex").out
    assert r"\begin{tabular}" in latex and r"\input{" not in latex
    assert "\n=1+1" not in fit(frame, "--format", "csv").out
    assert "\x1b" not in fit(frame).out


def test_counts_weights_and_clusters(fit):
    frame = FRAME.assign(k=np.arange(300) % 3 + 1, g=np.arange(300) // 10)
    repeated = frame.loc[frame.index.repeat(frame.k)].drop(columns="k")
    counted = fit(frame, "--json", "--counts", "k", "--cluster", "g")
    np.testing.assert_allclose(
        numbers(counted), numbers(fit(repeated, "--json", "--cluster", "g")), rtol=1e-7
    )
    assert counted.json["n"] == 600
    small, large = (
        numbers(fit(FRAME.assign(w=frame.k * scale), "--json", "--weights", "w")) for scale in (1, 1e5)
    )
    np.testing.assert_allclose(small, large, rtol=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, decimal=","),
        FRAME.to_csv(sep="\t"),
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "Trial 7: who responded\nOutcome,responded\n\n" + TEXT,
        "\n".join([HEADING.upper(), "", *ROWS[:5], ",,,,", "  ", *ROWS[5:], "", ""]),
        TEXT.replace(",", " , ").replace("yes", "Yes", 3).replace("west", "WEST", 2),
        "\n".join([HEADING, *(row + "," for row in ROWS)]),
    ],
    ids=[
        "semicolons",
        "quoted commas",
        "row labels",
        "windows",
        "titles",
        "blank rows",
        "typed",
        "last comma",
    ],
)
def test_text_as_people_save_it(fit, text):
    np.testing.assert_allclose(numbers(fit(text, "--json")), numbers(fit(TRIAL, "--json")), rtol=1e-9)


def test_workbooks_and_parquet(fit, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["made up"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
    FRAME.astype({"site": "category"}).set_axis(np.arange(300) ** 2).to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        np.testing.assert_allclose(numbers(fit(tmp_path / name, "--json")), numbers(fit(TRIAL, "--json")))


def test_a_mark_that_may_group_thousands_is_never_guessed(fit):
    frame = FRAME[["responded"]].assign(pay=[f"{age * 101:,}" for age in FRAME.age])
    assert "decimal or a thousand" in fit(frame).err
    point, comma = (numbers(fit(frame, "--json", "--decimal", mark))[1] for mark in ("point", "comma"))
    np.testing.assert_allclose(comma, 1000 * point)


@pytest.mark.parametrize("name", ["Unnamed: 0", "rownames", "...1", "X", "patient_id", "case"])
def test_row_numbers_are_left_out_unless_named(fit, name):
    frame = pd.concat([pd.Series(range(1, 301), name=name), FRAME], axis=1)
    outcome = fit(frame, "--json")
    np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))
    assert f"{name!r} was taken for row labels" in " ".join(outcome.json["notes"])
    assert fit(frame, "--json", "--columns", f"{name},dose").json["terms"][1]["name"] == name


def test_a_measurement_is_not_taken_for_row_numbers(fit):
    frame = FRAME.assign(X=np.random.default_rng(0).permutation(300), year=range(1700, 2000))
    assert [term["name"] for term in fit(frame, "--json").json["terms"]][-2:] == ["X", "year"]


@pytest.mark.parametrize(
    ("spellings", "options"),
    [
        ({"east": "NA"}, ["--factors", "site", "--reference", "site=NA"]),
        ({"east": "-", "north": "+", "west": "++"}, []),
        ({"yes": "+", "no": "-"}, []),
        ({"yes": "NA", "no": "EU"}, ["--positive", "NA"]),
        ({"no": "-"}, ["--positive", "yes"]),
    ],
)
def test_a_dash_or_na_can_be_a_level_or_a_class(fit, spellings, options):
    outcome = fit(FRAME.replace(spellings), "--json", "--drop-missing", *options)
    np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))


def test_a_category_of_numbers_is_a_factor_in_parquet_too(fit, tmp_path):
    frame = FRAME.assign(site=FRAME.site.map({"east": 1.0, "north": 2.0, "west": 3.0}))
    frame.astype({"site": int}).astype({"site": "category"}).to_parquet(tmp_path / "a.parquet")
    for outcome in (fit(tmp_path / "a.parquet", "--json"), fit(frame, "--json", "--reference", "site=1")):
        np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))


def test_a_period_is_not_fitted_as_its_count_since_1970(fit, tmp_path):
    FRAME.assign(month=pd.period_range("2020-01", periods=300, freq="M")).to_parquet(tmp_path / "a.parquet")
    assert "'month' holds lengths or periods of time" in fit(tmp_path / "a.parquet").err
    without = fit(tmp_path / "a.parquet", "--json", "--exclude", "month")
    np.testing.assert_allclose(numbers(without), numbers(fit(TRIAL, "--json")))


def test_na_beside_two_classes_is_missing(fit):
    outcome = fit(changed("responded", "NA"), "--json", "--drop-missing", "--positive", "yes")
    assert outcome.json["n"] == 299


def test_exclude_reference_and_odds_ratios(fit):
    usual, moved = (
        fit(TRIAL, "--json", "--exclude", "age,Weight", *more).json
        for more in ([], ["--reference", "site=West"])
    )
    assert moved["reference_levels"] == {"site": "west"}
    assert [term["name"] for term in moved["terms"]] == ["(Intercept)", "dose", "site[east]", "site[north]"]
    assert moved["odds_ratios"][1]["odds_ratio"] == pytest.approx(np.exp(-usual["terms"][3]["coef"]))
    assert "odds ratio  " in fit(TRIAL).out and "odds ratio  " not in fit(TRIAL, loss="squared_hinge").out


def test_a_reference_level_changes_neither_the_rows_nor_the_levels(fit):
    frame = FRAME.assign(site=["NA"] * 10 + ["West"] * 5 + FRAME.site[15:].tolist())
    usual, moved = (
        fit(frame, "--json", "--drop-missing", *more).json for more in ([], ["--reference", "site=north"])
    )
    assert (moved["n"], len(moved["terms"])) == (290, 6)
    assert moved["objective"] == pytest.approx(usual["objective"])


def test_a_saved_index_is_no_predictor(fit, tmp_path):
    labels = np.random.default_rng(0).permutation(900)[:300]
    FRAME.set_index(pd.Index(labels, name="patient")).to_parquet(tmp_path / "a.parquet")
    for data in (tmp_path / "a.parquet", FRAME.assign(**{"Unnamed: 0": labels})):
        outcome = fit(data, "--json")
        np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))
        assert "taken for row labels" in " ".join(outcome.json["notes"])


def test_a_length_of_time_has_no_unit_and_is_refused(fit, tmp_path):
    FRAME.assign(stay=pd.to_timedelta(FRAME.age, unit="D")).to_parquet(tmp_path / "a.parquet")
    outcome = fit(tmp_path / "a.parquet")
    assert outcome.status == 2 and "'stay' holds lengths or periods of time" in outcome.err


def with_notes(notes):
    """A last column, which holds `notes` in the lines that they name."""
    lines = [f"{line},{notes.get(number, 'ok')}" for number, line in enumerate([HEADING, *ROWS], 1)]
    return "\n".join(lines).replace(",ok", ",note", 1) + "\n"


@pytest.mark.parametrize(
    "notes",
    [
        {100: '"late'},
        {100: '"late', 200: '"early'},
        {100: '"late', 200: 'a 5" cut'},
        {100: '"late', 101: 'early"'},
        {100: '"', 102: '"'},
        {50: '"two\nlines"', 99: '"late', 200: '"early, again"'},
    ],
)
def test_a_stray_quotation_mark_swallows_no_rows(fit, notes):
    outcome = fit(with_notes(notes), "--exclude", "note")
    assert outcome.status == 2 and "quotation mark in line 100" in outcome.err


@pytest.mark.parametrize("note", ['"late,\n\nthen ""well"", at home\n"', 'a 5" cut', '"ill" again', '""'])
def test_sound_quotations_keep_every_row(fit, note):
    outcome = fit(with_notes({100: note, 200: note}), "--exclude", "note", "--json")
    np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))


@pytest.mark.parametrize("options", [[], ["--decimal", "comma"]])
def test_no_decimal_mark_bears_on_a_workbooks_numbers(fit, tmp_path, options):
    frame = FRAME.assign(dose=(FRAME.dose.abs() + 1.001).round(3))
    commas = frame.weight.astype(str).str.replace(".", ",").astype(object)
    frame.assign(weight=commas.where(frame.index < 200, frame.weight)).to_excel(tmp_path / "a.xlsx")
    frame.assign(weight=commas).to_excel(tmp_path / "b.xlsx")
    for name in ("a.xlsx", "b.xlsx"):
        outcome = fit(tmp_path / name, "--json", *options)
        np.testing.assert_allclose(numbers(outcome), numbers(fit(frame, "--json")))


@pytest.mark.parametrize("separator", ["\t", "|", ";"])
def test_only_commas_between_cells_imply_a_decimal_point(fit, separator):
    frame = FRAME[["responded"]].assign(pay=[f"1.{500 + age}" for age in FRAME.age])
    text = frame.to_csv(index=False, sep=separator)
    assert "decimal or a thousand" in fit(text).err
    np.testing.assert_allclose(
        numbers(fit(text, "--json", "--decimal", "point")), numbers(fit(frame, "--json"))
    )


def test_one_number_is_one_level_and_one_cluster(fit):
    codes = FRAME.site.map({"east": 1, "north": 2.5, "west": 10}).to_numpy()
    site = [f"{code:g}" if i % 4 else f"{code:.2f}" for i, code in enumerate(codes)]
    outcome = fit(FRAME.assign(site=site), "--json", "--reference", "site=1.0")
    np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))
    plain, mixed = ([f"{i // 10}{end * (i % 2)}" for i in range(300)] for end in ("", ".0"))
    np.testing.assert_allclose(
        *(numbers(fit(FRAME.assign(g=g), "--json", "--cluster", "g")) for g in (plain, mixed))
    )


def test_arrows_dictionary_of_numbers_is_a_factor_in_parquet(fit, tmp_path):
    site = pa.array(FRAME.site.map({"east": 1, "north": 2, "west": 3})).dictionary_encode()
    parquet.write_table(pa.table(FRAME.to_dict("list") | {"site": site}), tmp_path / "a.parquet")
    np.testing.assert_allclose(numbers(fit(tmp_path / "a.parquet", "--json")), numbers(fit(TRIAL, "--json")))


def changed(column, value):
    frame = FRAME.astype(str)
    frame.loc[3, column] = value
    return frame


def test_missing_values_are_dropped_only_when_asked(fit):
    refused = fit(changed("dose", "NA"))
    assert refused.status == 2 and "'dose' (1), in row 5" in refused.err
    dropped = fit(changed("dose", ""), "--drop-missing", "--json")
    assert (dropped.json["n"], dropped.json["dropped_rows"]) == (299, 1)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (changed("dose", "2.5 mg"), [], "row 5 has '2.5 mg' in column 'dose'"),
        (changed("dose", "inf"), [], "not a finite number"),
        (changed("responded", "maybe"), [], "3 classes"),
        (FRAME.assign(responded="yes"), [], "only one class"),
        (FRAME.assign(months=FRAME.age * 12), [], "'age' and 'months' are collinear"),
        (FRAME.assign(id=[f"p{i}" for i in range(300)]), [], "too many for indicator terms"),
        (FRAME.rename(columns={"responded": "respond"}), [], "Did you mean 'respond'"),
        (TEXT.replace("weight", "age"), [], "2 columns named 'age'"),
        (TEXT + "1,2\n", [], "row 302 has 2 cells"),
        (FRAME, ["--columns", "doze"], "Did you mean 'dose'"),
        (FRAME, ["--counts", "dose"], "whole numbers"),
        (FRAME, ["--positive", "maybe"], "no class 'maybe'"),
        (FRAME, ["--cluster", "site", "--columns", "site,age"], "cluster alone determines"),
        ("x,responded\n-1,0\n0,0\n0,1\n1,1\n", [], "Quasi-complete separation"),
        ("", [], "holds no table"),
        (
            changed("site", "#REF!"),
            ["--factors", "site"],
            "row 5 has '#REF!' in column 'site', which is a spread",
        ),
        (changed("responded", "#DIV/0!"), [], "spreadsheet's error"),
        (changed("site", "2-Jan"), [], "is a date"),
        (FRAME.assign(seen=["2024-03-01", "2024-04-01 00:00:00"] * 150), [], "is a date"),
        (FRAME.assign(seen=["3/1/24", "4/1/24"] * 150), [], "is a date"),
        (changed("site", "aaa"), [], "the level 'aaa' of 'site' has only one row"),
        (FRAME, ["--reference", "site=moon"], "no level 'moon'"),
        (FRAME, ["--reference", "west"], "as in site=west"),
        (FRAME, ["--exclude", "doze"], "Did you mean 'dose'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_refusals_name_the_cause(fit, data, options, message):
    outcome = fit(data, *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def names(outcome):
    assert outcome.status == 0, outcome.err
    return [term["name"] for term in outcome.json["terms"][1:]]


ROOMS = FRAME[["responded"]].assign(
    rooms=["1,2", "2,3", "1"] * 100, height=[f"1.{700 + a}" for a in FRAME.age]
)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ROOMS.assign(rooms=["0,5", "2,3", "1"] * 100), [], "disagree on the decimal mark"),
        (ROOMS.assign(height=FRAME.dose).to_csv(index=False, sep=";"), [], "disagree on the decimal mark"),
        (
            ROOMS,
            ["--decimal", "point"],
            "'1,2' in column 'rooms', which is not a plain number with a decimal p",
        ),
        (TRIAL, ["--decimal", "comma"], "not a plain number with a decimal comma"),
    ],
    ids=["commas", "semicolons", "point", "comma"],
)
def test_a_file_has_one_decimal_mark(fit, data, options, message):
    outcome = fit(data, *options)
    assert outcome.status == 2 and message in outcome.err


def test_thousands_are_read_only_on_evidence_and_are_noted(fit):
    heights = numbers(fit(ROOMS.assign(rooms=["a", "c", "b"] * 100), "--json"))[-1]
    np.testing.assert_allclose(numbers(fit(ROOMS, "--json", "--factors", "rooms"))[-1], heights)
    decimals = ROOMS.assign(rooms=["0,5", "2,3", "1"] * 100)
    assert "was read as thousands" in fit(decimals.to_csv(index=False, sep=";")).out


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("mark", [".", ","])
def test_a_list_of_options_does_not_set_another_columns_decimal_mark(fit, separator, mark):
    text = ROOMS.assign(height=ROOMS.height.str.replace(".", mark)).to_csv(index=False, sep=separator)
    assert "may be a decimal or a list" in fit(text).err
    assert len(names(fit(text, "--json", "--decimal", mark, "--factors", "rooms"))) == 3


def test_clusters_named_in_factors_are_taken_as_written(fit):
    codes = np.arange(300) // 10
    by_case = [f"{'aA'[code % 2]}{code // 2}" for code in codes]
    expected = numbers(fit(FRAME.assign(ward=codes), "--json", "--cluster", "ward"))
    found = numbers(fit(FRAME.assign(ward=by_case), "--json", "--cluster", "ward", "--factors", "ward"))
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("levels", [["low", "mid", "high"], ["a", "A", "a "], [2, 5, 10]])
def test_parquet_keeps_a_categorys_levels_and_order(fit, tmp_path, levels):
    site = pd.Categorical.from_codes(FRAME.site.map({"east": 0, "north": 1, "west": 2}), levels)
    label = pd.Categorical(FRAME.responded, ["yes", "no"])
    FRAME.assign(site=site, responded=label).to_parquet(tmp_path / "a.parquet", row_group_size=7)
    outcome = fit(tmp_path / "a.parquet", "--json")
    np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))
    assert outcome.json["reference_levels"] == {"site": str(levels[0])}


@pytest.mark.parametrize("kind", [None, pa.int64(), pa.decimal128(20)])
def test_long_codes_stay_apart(fit, tmp_path, kind):
    site = FRAME.site.map({"east": 0, "north": 1, "west": 2}) + 10**17
    data = FRAME.assign(site=site, responded=(FRAME.responded == "yes") + 10**17)
    if kind:
        table = pa.table(data.to_dict("list") | {"site": pa.array(site).cast(kind)})
        parquet.write_table(table, data := tmp_path / "a.parquet")
    outcome = fit(data, "--json", "--reference", f"site={10**17}")
    np.testing.assert_allclose(numbers(outcome), numbers(fit(TRIAL, "--json")))
    assert outcome.json["positive"] == str(10**17 + 1)
    assert "no level" in fit(data, "--reference", f"site={10**17 + 3}").err


@pytest.mark.parametrize("cell", ["#NV", "#N/D", "#Н/Д", "#GETTING_DATA", "#WERT!", "Fehler:502"])
def test_a_spreadsheets_error_is_refused_in_any_language(fit, cell):
    assert "spreadsheet's error" in fit(FRAME.replace({"east": cell})).err


@pytest.mark.parametrize(
    "cell",
    [
        "05-01-24",
        "05.01.24",
        "2024-01",
        "05JAN2024",
        "5th Jan 2024",
        "January 22nd, 2024",
        "5. März 2024",
        "5 de enero de 2024",
        "2024-Jan-05",
        "Jan 5 2024",
        "Friday, January 5, 2024",
        "Fri Jan 5 10:00:00 2024",
        "Fri 05/01/2024",
        "Jan 5, 2024 at 9:30 AM",
        "09:30",
        "9:30 pm",
    ],
)
def test_a_date_is_refused_in_any_usual_form(fit, cell):
    assert "is a date" in fit(FRAME.replace({"east": cell})).err


@pytest.mark.parametrize("cell", ["#FFAA00", "#ABC", "#TAG", "1.2.10", "18-24", "May", "Friday", "1:20"])
def test_a_level_may_look_like_an_error_or_a_date(fit, cell):
    assert len(names(fit(FRAME.replace({"east": cell}), "--json"))) == 5


def test_shuffled_row_labels_are_left_out_or_pointed_out(fit):
    shuffled = FRAME.sort_values("responded", ignore_index=True).sample(200, random_state=0)
    assert "X" not in names(fit(shuffled.reset_index(names="X"), "--json"))
    assert "PassengerId" not in names(fit(shuffled.reset_index(names="PassengerId"), "--json"))
    assert "may only label the rows" in fit(shuffled.reset_index(names="case")).err
    wide = np.random.default_rng(0).choice(10**6, 300, replace=False)
    assert "X" in names(fit(FRAME.set_index(wide).reset_index(names="X"), "--json"))
