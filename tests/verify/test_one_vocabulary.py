"""Every command, claim and study knows each setting, quantity, function and rule by the same name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import verify
from derivations.quantities import QUANTITIES
from derivations.scalar import FUNCTIONS
from derivations.settings import REGIME_KEYS, SETTINGS, formula_name
from verify.checks.runner import run
from verify.model.claim import Claim
from verify.model.options import Options

ROOT = Path(verify.__file__).parents[1]
FLAGGED = [
    key for key, setting in SETTINGS.items() if (setting.range or setting.choices) and key not in REGIME_KEYS
]
VALUES = {"delta": "1.5", "p": "3", "cov_ratio": "2", "prior": "0.6", "signal": "dense", "sampling": "fixed"}
VALUES["df"] = "9"
# It changes with every setting, even one that only turns the axes.
SUMMARY = "norm(V) + V[1, 1]*V[2, 2] + bayes_error"
BASE = {"delta": "2", "p": "2"}
ENTRIES = [
    name + ("", "[1]", "[1, 1]")[quantity.indices]
    for name, quantity in QUANTITIES.items()
    if quantity.shape not in ("truth", "word")
    and quantity.of not in ("observation", "point")
    and not quantity.needs
]


def flags(setting):
    return [word for key, value in setting.items() for word in (SETTINGS[key].flag, value)]


def in_loss(cli, quantity, setting, rule=("squared_hinge",)):
    arguments = ("--quantity", quantity, "--format", "csv", "--digits", 12, "--routes", "symbolic")
    return float(cli("loss", *rule, *flags(setting), *arguments).out.splitlines()[1].split(",")[2])


def in_claim(quantity, setting, rule="squared_hinge"):
    claim = Claim("c", loss=rule, setting=setting, quantity=quantity, printed="0.1", tolerance="1e6")
    return float(run([claim], Options(routes="symbolic")).claims[0].value)


def in_study(expression, value, setting, rule="squared_hinge"):
    holds = f"mean(error) > 0 and Abs({expression} - ({value!r})) < 1e-9"
    claim = Claim("c", loss=rule, study={"n": 40, "replicates": 50, "setting": setting}, holds=holds)
    return run([claim], Options(jobs=1)).claims[0].verdict


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_quantity_has_one_value_everywhere(cli, entry):
    value = in_claim(entry, BASE)
    assert in_loss(cli, entry, BASE) == pytest.approx(value, abs=1e-10)
    assert (in_study(entry, value, BASE), in_study(entry, value + 1e-6, BASE)) == ("confirmed", "refuted")


@pytest.mark.parametrize("name", [name for name, quantity in QUANTITIES.items() if quantity.needs])
def test_a_quantity_with_a_setting_of_its_own_has_one_value_everywhere(cli, name):
    key = QUANTITIES[name].needs
    given = {"kappa": "0.1", "n": "80", "target_excess": "0.01"}[key]
    setting = {"delta": "2", key: given} | ({} if key == "kappa" else {"p": "2"})
    value = in_claim(name, setting)
    assert in_claim(f"{name}({key}={given})", BASE) == value
    assert in_loss(cli, name, setting) == pytest.approx(value, rel=5e-3)
    near = f"Max(0, Abs({name}({key}={given})/{value} - 1) - 1e-3)"
    holds = f"mean(error) + 1e6*{near} < 1"
    claim = Claim("c", loss="squared_hinge", study={"n": 40, "replicates": 50, "setting": BASE}, holds=holds)
    assert run([claim], Options(jobs=1)).claims[0].verdict == "confirmed"


@pytest.mark.parametrize("key", FLAGGED)
def test_a_setting_has_one_effect_everywhere(cli, tmp_path, key):
    setting = BASE | {key: VALUES.get(key, "0.1")}
    value = in_claim(SUMMARY, setting)
    changed = re.sub("V|bayes_error", rf"\g<0>({key}={setting[key]})", SUMMARY)
    assert value != pytest.approx(in_claim(SUMMARY, BASE))
    assert in_claim(changed, BASE) == pytest.approx(value)
    assert in_study(SUMMARY, value, setting) == in_study(changed, value, BASE) == "confirmed"

    entry = in_claim("V[1, 1]", setting)
    assert in_loss(cli, "V[1, 1]", setting) == pytest.approx(entry)
    study = cli(
        "simulate", "--loss", "squared_hinge", "--n", 40, "--replicates", 2, *flags(setting), "--json"
    )
    assert study.json["results"][0]["theory"]["V"][1][1] == pytest.approx(entry)
    about = ("--quantity", "V[1, 1]", "--loss", "squared_hinge", "--routes", "symbolic")
    assert cli("formula", f"{entry:.8f}", *about, *flags(setting)).status == 0
    (tmp_path / "table.csv").write_text(f"p,value\n{setting.pop('p')},{entry:.8f}\n")
    assert cli("check", tmp_path / "table.csv", *about, *flags(setting)).status == 0


@pytest.mark.parametrize("key", [key for key in FLAGGED if SETTINGS[key].range])
def test_a_setting_has_one_name_in_formulas(key):
    name = formula_name(key)
    given = BASE | ({"df": "9"} if key == "df" else {})
    assert in_study(name, in_claim(name, given), given) == "confirmed"


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_has_one_value_in_claims_and_studies(function):
    assert in_study(f"{function}(0.7)", in_claim(f"{function}(0.7)", BASE), BASE) == "confirmed"


def test_a_method_with_a_weight_is_spelled_alike(cli, tmp_path):
    rule, setting = "wlda(weight=1/4)", BASE | {"correlation": "0.5"}
    value = in_loss(cli, "limit_error", setting, ("--method", rule))
    assert value != pytest.approx(in_claim("limit_error(wlda)", setting))
    assert in_claim(f"limit_error({rule})", setting) == pytest.approx(value)
    assert in_claim("limit_error(wlda)", setting | {"weight": "0.25"}) == pytest.approx(value)
    assert in_study(f"limit_error({rule})", value, setting) == "confirmed"
    (tmp_path / "c.toml").write_text(
        f'[[claim]]\nid = "a"\nmethod = "{rule}"\nquantity = "limit_error"\nprinted = "{value:.8f}"\n'
        "setting = { delta = 2, p = 2, correlation = 0.5 }"
    )
    assert verify.check(tmp_path / "c.toml", routes="symbolic").ok


@pytest.mark.parametrize(("version", "verdict"), [(1, "confirmed"), (2, "refuted")])
def test_a_name_that_a_file_of_format_1_freed_stays_its_own(tmp_path, version, verdict):
    (tmp_path / "c.toml").write_text(
        f'format_version = {version}\n[[claim]]\nid = "a"\nsetting = {{ delta = 2, p = 2 }}\n'
        'over = { correlation = [0.5] }\nholds = "limit_error(dlda) < bayes_error + correlation/1000"'
    )
    assert verify.check(tmp_path / "c.toml", routes="symbolic")["a"].verdict == verdict


def test_a_users_own_files_do_not_stand_in_for_modules(tmp_path):
    for folder in ("coverage", "numerics"):
        (tmp_path / folder).mkdir()
    for name in ("numerics/__init__.py", "derivations.py", "random.py"):
        (tmp_path / name).write_text("raise SystemExit('a file of the user was run')")
    command = "-m verify simulate --loss hinge --delta 2 --n 40 --replicates 5"
    done = subprocess.run(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
