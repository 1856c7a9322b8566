import csv

import pytest

from derivations.errors import Refusal
from verify.commands.arguments import families, setting_axes
from verify.language.sweeps import grid, sweep, swept_keys, whole_numbers
from verify.report.tabulate import Table, setting_heading, tabulate


def settings(population=None, **flags):
    return grid(setting_axes(flags, population))


def rules(*texts, **named):
    return [rule for family in families(*texts, **named) for rule in family.members()]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 2,2.0", ("1", "2")),
        ("0.1:0.3:0.1", ("0.1", "0.2", "0.3")),
        ("1:2:0.4", ("1", "1.4", "1.8")),
        ("3:1:-1,2/3,inf", ("3", "2", "1", "2/3", "inf")),
        ("1:3", ("1", "2", "3")),
    ],
)
def test_sweeps_are_exact(text, values):
    assert sweep(text, "--delta") == values


@pytest.mark.parametrize("text", ["1:2:0", "2:1:1", "1:inf:1", "0:1:1e-200", "1,,2", "one", "1:2:3:4"])
def test_a_bad_sweep_names_its_flag(text):
    with pytest.raises(Refusal, match="In --delta"):
        sweep(text, "--delta")


def test_sizes_are_whole_and_grids_limited():
    assert whole_numbers("1e3,50", "--n") == (1000, 50)
    with pytest.raises(Refusal, match="whole"):
        whole_numbers("2.5", "--n")
    with pytest.raises(Refusal, match="limit"):
        settings(delta="1:1000", p="1:1000")


def test_flags_override_a_population_file(tmp_path):
    path = tmp_path / "population.toml"
    path.write_text("mu_pos = [1, 0]\nmu_neg = [0, 0]\nprior = 0.1\n")
    found = settings(path, prior="0.5,0.6")
    assert [setting["prior"] for setting in found] == ["0.5", "0.6"]
    assert swept_keys(found) == ["prior"]


def test_rules_with_swept_parameters_and_definitions(tmp_path):
    path = tmp_path / "defs.toml"
    path.write_text('[loss.power]\nexpression = "Max(0, 1 - s)^q"\nparameters = { q = "[1, inf)" }\n')
    found = rules(["huberized_hinge(k=-1:0:1)", "power"], ["lda,wlda(weight=0.25)"], path, ["q=2"])
    assert list(map(str, found)) == [
        "huberized_hinge(k=-1)",
        "huberized_hinge(k=0)",
        "power(q=2)",
        "lda",
        "wlda(weight=0.25)",
    ]
    with pytest.raises(Refusal, match="needs q in"):
        rules(["power"], [], path, ["q=0.5"])
    with pytest.raises(Refusal, match="No loss has a free parameter 'k'"):
        rules(["hinge"], parameters=["k=1"])


def test_a_users_text_stays_text_in_each_format():
    table = Table([setting_heading("delta"), "-log(Phi(s)), 5%_"], [["-1", "1.5e-7"]], "two\nlines")
    assert list(csv.reader(tabulate(table, "csv").splitlines())) == [
        ["delta", "'-log(Phi(s)), 5%_"],
        ["-1", "1.5e-7"],
    ]
    latex = tabulate(table, "latex")
    assert latex.startswith("% two lines\n")
    assert r"$\Delta$ & -log(Phi(s)), 5\%\_ \\" in latex
    assert r"$-1$ & $1.5 \times 10^{-7}$" in latex
