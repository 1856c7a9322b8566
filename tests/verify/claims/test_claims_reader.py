import json
import subprocess
import sys
import tomllib

import pytest

from derivations.errors import Refusal
from verify.claims.bundled import bundled_claims
from verify.claims.inputs import claim_inputs
from verify.claims.key_lines import key_lines
from verify.claims.printed import printed_number
from verify.claims.reader import read_claims
from verify.claims.selection import select
from verify.claims.side_files import read_definitions, read_population
from verify.claims.writing import claim_toml
from verify.model.claim import Acknowledgement

CLEAN = """format_version = 1

[loss.power]
expression = "Max(0, 1 - s)^q"
parameters = { q = "[1, inf)" }

[loss.unused]
expression = "exp(-s)"

[define]
"Theta(z)" = "z*Phi(z) + phi(z)"
a = "1/beta[1] - Delta/2"
b = "Theta(a)"
spare = "2"

[[claim]]
id = "number"
loss = "huberized_hinge"
setting = { delta = 2.0, prior = "2/3", k = -1.5 }
quantity = "are"
printed = 0.890
acknowledge = { verdict = "last_digit", note = "Known." }

[[claim]]
id = "formula"
loss = "power"
over = { delta = "(0, inf)", p = [1, 2] }
limit = { q = inf }
quantity = "G[1, 1]"
formula = "b"
define = { "Theta(x)" = "x" }
"""

TABLE = '''[study.runs]
n = 100
ridge = 0.10

[[table]]
id = "t"
study = "runs"
pair = [{ id = "mean", quantity = "m" }, { id = "sd", quantity = "d" }]
text = """
Scenario | DLDA            | SVM
Dense    | 0.0872 (0.0133) | 0.0979 (0.0187)
Sparse
ρ = 0.1  | 0.1214 (0.0417) | 0.1013 (0.0177)
"""
[table.headings]
SVM = { study = { n = 50 } }
Dense = { study = { signal = "dense" } }
Sparse = { study = { signal = "sparse" } }
"ρ = 0.1" = { id = "rho=0.1", study = { rho = 0.1 } }
[table.acknowledge]
"hinge/sparse/*/sd" = { verdict = "refuted" }
'''


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "c.toml").write_text(text, encoding="utf-8", newline="")
        return tmp_path / "c.toml"

    return save


def test_numbers_stay_exact_and_keep_their_digits(saved):
    number, formula = read_claims(saved(CLEAN)).claims
    assert (number.printed, number.setting) == ("0.890", {"delta": "2.0", "prior": "2/3", "k": "-1.5"})
    assert number.acknowledge == Acknowledgement("last_digit", "Known.")
    assert (formula.kind, formula.limit, formula.source[-9:]) == ("formula", {"q": "inf"}, "c.toml:24")


def test_the_inputs_hold_only_what_the_claim_uses(saved):
    inputs = claim_inputs(read_claims(saved(CLEAN)).claims[1])
    assert inputs["define"] == {"a": "1/beta[1] - Delta/2", "b": "Theta(a)", "Theta(x)": "x"}
    assert list(inputs["losses"]) == ["power"]


@pytest.mark.parametrize(
    "saving",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("k = -1.5", "k =\xa0−1.5"),
        lambda text: text.replace("[[claim]]", "[[Claim]]").replace("id =", "ID =").replace("delta", "Delta"),
        lambda text: text.replace('"are"', '"ARE"').replace("last_digit", "Last digit").replace("k =", "K ="),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, saving):
    clean = list(map(claim_inputs, read_claims(saved(CLEAN)).claims))
    assert list(map(claim_inputs, read_claims(saved(saving(CLEAN))).claims)) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 3", ":1: .*format_version = 2"),
        ("[define]", "[defines]", ":10: Unknown key 'defines'. Did you mean 'define'"),
        ('quantity = "are"', 'quantitiy = "are"', ":20: .*Did you mean 'quantity'"),
        ('"huberized_hinge"', '"huberised_hing"', ":18: .*Did you mean 'huberized_hinge'"),
        ('"huberized_hinge"', '"lda"', ':18: .*method = "lda"'),
        ('loss = "huberized_hinge"', "", ":16: are belongs to a loss"),
        ("prior =", "priors =", ":19: .*Did you mean 'prior'"),
        ("prior =", "Delta =", ":19: 'Delta' repeats 'delta'"),
        ('"2/3"', '"0,5"', ":19: prior must be one number"),
        ('"2/3"', "true", ":19: prior must be one number"),
        ('"2/3"', "2/3", ":19: This is not TOML"),
        ("0.890", '"about 0.9"', ":21: printed must be a decimal"),
        ("printed = 0.890", "", ":16: .*exactly one of"),
        ('"last_digit"', '"conflict"', ":22: .*cannot be acknowledged"),
        ('"last_digit"', '"refutd"', ":22: .*Did you mean 'refuted'"),
        ('id = "formula"', 'id = "number"', ":24: .*also that of .*:16"),
        ('id = "formula"', "id = 7", ":25: id must be text"),
        ('"(0, inf)"', '"0 to 4"', ":27: delta must be an interval"),
        ("{ q = inf }", "{ p = inf }", ":24: p is in both"),
        ('formula = "b"', "formula = \"__import__('os').getcwd()\"", ":30: .*not mathematics"),
        ('formula = "b"', 'holds = "b > 0"', ":24: .*Remove `quantity`"),
        ("spare =", '"a + b" =', ":14: .*cannot be defined"),
        ("spare =", '"a(z)" =', ":14: a is defined twice"),
        ('expression = "exp(-s)"', "", ":7: .*needs an expression"),
        ('formula = "b"', 'study = "none"', r":30: There is no \[study.none\]"),
        ('"2"', "[" * 30 + "]" * 30, "limit of 20 levels"),
        ('"2"', "[" * 3000 + "]" * 3000, "limit of 20 levels"),
        ("spare", "a." * 50_000 + "a", "limit of 20 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_refused_with_its_line(saved, old, new, message):
    assert old in CLEAN
    with pytest.raises(Refusal, match=message):
        read_claims(saved(CLEAN.replace(old, new, 1)))


def test_lines_are_found_past_strings_and_comments_that_look_like_keys():
    text = 'a = """\n[[t]]\n""""\n# [[t]]\n[[t]]\n[[t]]\n[t."x.y"]\nv = [\n1, # ]\n{ k.j = \'}\' },\n]\n'
    assert tomllib.loads(text)["t"][1]["x.y"]["v"][1]["k"]["j"] == "}"
    lines = key_lines(text)
    assert (lines["t", 0], lines["t", 1], lines["t", 1, "x.y", "v", 1, "k", "j"]) == (5, 6, 10)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("−.303", "-.303"),
        ("+0.50", "0.50"),
        ("15.90 %", "0.1590"),
        ("1.20×10^-3", "1.20e-3"),
        ("1.2 × 10⁻³", "1.2e-3"),
        ("∞", "inf"),
        ("1e999", None),
        ("nan", None),
        ("1_0", None),
    ],
)
def test_printed_numbers(text, number):
    assert printed_number(text) == number


def test_a_table_of_pairs_merges_its_study_from_table_column_and_row(saved):
    claims = {claim.id: claim for claim in read_claims(saved(TABLE)).claims}
    claim = claims["t/hinge/sparse/rho=0.1/sd"]
    assert (len(claims), claim.printed, claim.quantity, claim.source[-3:]) == (8, "0.0177", "d", ":13")
    assert claim.study == {"name": "runs", "n": 50, "ridge": "0.10", "signal": "sparse", "rho": "0.1"}
    assert claims["t/dlda/dense/mean"].method == "dlda"
    assert [each.id for each in claims.values() if each.acknowledge] == [claim.id]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hinge/sparse/*/sd", "hinge/dens/sd", ":21: No claim's id matches.*'hinge/dense/sd'"),
        ("0.1013 (0.0177)", "0.1013", ":13, under 'SVM'.*needs two"),
        ('id = "t"', 'id = "t"\nfile = "t.csv"', ":5: A table has either"),
        ("SVM = {", 'SVM = { printed = "1",', ":16: Unknown key 'printed'"),
    ],
)
def test_a_mistake_in_a_table_is_refused_with_its_line(saved, old, new, message):
    with pytest.raises(Refusal, match=message):
        read_claims(saved(TABLE.replace(old, new)))


def test_each_claim_survives_being_written_as_a_file(saved):
    tricky = CLEAN.replace('"Known."', r'"\"\"\"\n[[claim]]\u007f\\"')
    for claim in (*read_claims(saved(tricky)).claims, *read_claims(saved(TABLE)).claims, *bundled_claims()):
        (copy,) = read_claims(saved(claim_toml(claim))).claims
        assert (copy.id, copy.title, claim_inputs(copy)) == (claim.id, claim.title, claim_inputs(claim))


def test_selection(saved):
    claims = read_claims(saved(TABLE)).claims
    assert [claim.id for claim in select(claims, ["*/dense/sd", "t/dlda/dense"])] == [
        "t/dlda/dense/mean",
        "t/dlda/dense/sd",
        "t/hinge/dense/sd",
    ]
    with pytest.raises(Refusal, match=r"try '\*dense\*'"):
        select(claims, ["t/*", "dense"])


def test_definitions_and_populations(saved):
    assert read_definitions(saved(CLEAN))["power"].parameters == {"q": "[1, inf)"}
    assert read_population(saved("[Population]\nSigma = [[1, 0.1]]")) == {"covariance": [[1, "0.1"]]}
    assert read_population(saved("[[component]]\nWeight = 0.5")) == {"components": [{"weight": "0.5"}]}
    with pytest.raises(Refusal, match=r":2: .*Did you mean 'mu_neg'"):
        read_population(saved("mu_pos = [1]\nmu_negative = [0]"))
    with pytest.raises(Refusal, match="defines no loss"):
        read_definitions(saved("format_version = 1"))


def test_list_is_light_and_starts_with_the_tables():
    command = [sys.executable, "-X", "importtime", "-m", "verify", "list", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not {line.split("|")[-1].strip() for line in done.stderr.splitlines()} & {
        "sympy",
        "numpy",
        "cvxpy",
    }
    ids = [claim["id"] for claim in json.loads(done.stdout)["claims"]]
    assert ids[0] == "lee-wang/table1/hinge/delta=1"
    assert ids == sorted(ids, key=lambda name: name.split("/")[0])
