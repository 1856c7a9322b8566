"""`init`, `check`, baselines and the pytest helper, as a user meets them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "paper"
SAMPLES = Path(__file__).parents[1] / "claims" / "tables" / "samples"
QUICK = ("--routes", "symbolic", "--jobs", 1)
CLAIMS = """
[[table]]
id = "t"
file = "t.csv"
quantity = "are"
acknowledge."hinge/delta=3" = { verdict = "refuted", note = "Known." }
"""


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("c.toml").write_text(CLAIMS)
    Path("t.csv").write_text("Delta,SVM\n2,0.762\n3,0.600\n")


def edit(name, old, new):
    text = Path(name).read_text(encoding="utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), encoding="utf-8")


def verdicts(outcome):
    return {claim["id"].partition("/")[2]: claim["verdict"] for claim in outcome.json["claims"]}


def test_the_starter_runs_and_is_never_overwritten(cli):
    assert cli("init").status == 0
    assert cli("check", "claims.toml", *QUICK).status == 0
    Path("claims.toml").write_text("mine")
    assert (cli("init").status, Path("claims.toml").read_text()) == (2, "mine")


def test_a_pasted_table_gets_the_verdicts_of_the_bundled_one(cli):
    only = ("--only", "*/delta=2,prior=0.667*")
    pasted = cli("check", SAMPLES / "table3.txt", "--quantity", "ARE", "--json", *only, *QUICK)
    assert "Read 50 values" in pasted.err
    assert pasted.status == 1
    assert sorted(verdicts(pasted).values()) == ["confirmed"] * 4 + ["last_digit"]
    bundled = cli("all", "--json", "--only", "lee-wang/table3/*/delta=2,prior=0.667*", *QUICK)
    assert {f"table3/{name}": verdict for name, verdict in verdicts(pasted).items()} == verdicts(bundled)


def test_a_finding_names_a_bare_table_once(cli):
    Path("t.csv").write_text("Delta,hinge\n2,0.500")
    assert "ARE of hinge at Δ = 2 · t.csv:2\n" in cli("check", "t.csv", "--quantity", "are", *QUICK).out


def test_flags_supply_the_loss_and_the_population(cli):
    Path("defs.toml").write_text('[loss.ours]\nexpression = "Max(0, 1 - s)^3"')
    Path("population.toml").write_text("mu_pos = [2, 1]\nmu_neg = [-2, 1]\ncovariance = [[4, 0], [0, 1]]")
    Path("t.md").write_text("| Ours | Rival |\n|-|-|\n| .901 | .899 |")
    flags = ("--defs", "defs.toml", "--population", "population.toml", "--heading", "Rival=logistic")
    outcome = cli("check", "t.md", "--quantity", "are", *flags, *QUICK)
    assert (outcome.status, "loss ours" in outcome.out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv"], "--quantity"),
        (["t.csv", "--quantity", "a_str"], "Did you mean 'a_star'"),
        (["t.csv", "--quantity", "are", "--prior", "1.5"], "prior"),
        (["t.csv", "--quantity", "are", "--prior", "0.5,0.6"], "--prior takes one number"),
        (["t.csv", "--quantity", "are", "--heading", "SVM=hing"], "Did you mean 'hinge'"),
        (["c.toml", "--delta", "2"], "--delta applies to a bare table"),
        (["c.toml", "--junit", "c.toml"], "would overwrite"),
        (["c.toml", "--baseline", "t.csv"], "is not JSON"),
        (["missing.toml"], "no such file"),
        (["empty.toml"], "no [[claim]]"),
    ],
)
def test_refusals(cli, arguments, message):
    Path("empty.toml").touch()
    outcome = cli("check", *arguments, "--json", *QUICK)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err.partition("error: ")[2]


def test_a_live_table_follows_its_file(cli):
    assert cli("check", "c.toml", *QUICK).status == 0
    assert cli("check", "c.toml", "--strict", "--junit", "junit.xml", *QUICK).status == 1
    assert [case.get("name") for case in ElementTree.parse("junit.xml").findall(".//failure/..")] == [
        "t/hinge/delta=3"
    ]
    edit("t.csv", "0.762", "0.764")
    assert verdicts(cli("check", "c.toml", "--json", *QUICK))["hinge/delta=2"] == "refuted"


@pytest.fixture
def against_baseline(cli):
    Path("old.json").write_text(cli("check", "c.toml", "--json", *QUICK).out, encoding="utf-8")

    def run(*flags, **changes):
        earlier = json.loads(Path("old.json").read_text(encoding="utf-8"))
        earlier["versions"] |= changes.pop("versions", {})
        earlier["claims"][0] |= changes
        Path("old.json").write_text(json.dumps(earlier))
        outcome = cli("check", "c.toml", "--json", "--baseline", "old.json", *QUICK, *flags)
        assert outcome.status == bool(outcome.json["regressions"])
        return "\n".join(outcome.json["regressions"])

    return run


@pytest.mark.parametrize("flags", [(), ("--digits", 12), ("--seed", 5), ("--only", "*delta=2")])
def test_the_same_claims_pass_their_baseline(against_baseline, flags):
    assert against_baseline(*flags) == ""


def test_a_better_claim_and_a_new_note_pass(against_baseline):
    edit("c.toml", "Known.", "Reported.")
    edit("t.csv", "0.762", "0.7622\n4,0.290")
    assert against_baseline(basis="numeric") == ""


def test_a_changed_value_blames_the_software(against_baseline):
    found = against_baseline(value="0.762171208456145810727277869400", versions={"sympy": "1.0"})
    assert "was 0.762171208456145810727277869400 and is 0.7621712084561458107272678694" in found
    assert 'the software changed: sympy was "1.0"' in found


def test_a_changed_setting_blames_the_claim(against_baseline):
    edit("c.toml", 'id = "t"', 'id = "t"\nsetting = { ridge = 0.000001 }')
    assert 'The claim changed: setting.ridge was absent and is "0.000001"' in against_baseline()


def test_an_edit_under_an_acknowledgement_fails(against_baseline):
    edit("t.csv", "0.600", "0.700")
    assert 'acknowledged claim was edited. The claim changed: printed was "0.600"' in against_baseline()


def test_a_vanished_claim_a_lost_route_and_a_weaker_basis_fail(against_baseline):
    found = against_baseline(basis="proved", routes={"quadrature": {"status": "agrees"}})
    assert "lost the route quadrature" in found
    assert "weakened from proved to certified" in found
    edit("t.csv", "2,0.762\n", "")
    assert "t/hinge/delta=2: the claim has vanished" in against_baseline()


def test_the_pytest_helper_makes_each_claim_a_test():
    shutil.copytree(EXAMPLE, "paper")
    edit("paper/paper.tex", "0.762", "0.792")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "paper",
        "-q",
        "-k",
        "dwd or hinge",
        "-p",
        "no:hypothesispytest",
    ]
    environment = os.environ | {"PYTHONPATH": str(EXAMPLE.parents[1])}
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    assert "1 failed, 7 passed, 6 deselected, 1 xfailed" in done.stdout
    assert "paper.tex:17: refuted" in done.stdout
