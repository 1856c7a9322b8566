"""Claims that are typed in LaTeX or follow a manuscript, from the draft to the repair."""

import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from derivations.errors import Refusal
from verify.claims.bundled import bundled_claims
from verify.claims.latex.repair import repair_in_latex
from verify.claims.reader import read_claims, uncovered
from verify.claims.writing import claim_toml
from verify.model.finding import Correction

EXAMPLE = Path(__file__).parents[3] / "examples" / "manuscript" / "paper.tex"
QUICK = ["--routes", "symbolic", "--jobs", "1"]
CLAIM = '[[claim]]\nid = "c"\nloss = "hinge"\n'
ARE = CLAIM + 'quantity = "are"\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def reading(toml, paper=""):
        Path("p.tex").write_text(paper, "utf-8")
        Path("c.toml").write_text(toml, "utf-8")
        return read_claims("c.toml")

    return reading


def edit(path, *pairs):
    text = Path(path).read_text("utf-8")
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    Path(path).write_text(text, "utf-8")


def test_a_manuscript_is_drafted_checked_and_mended(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE, "paper.tex")
    assert cli("init", "--from", "paper.tex").status == 0
    first = cli("check", "claims.toml")
    assert (first.status, len(first.err.splitlines())) == (2, 3)
    filled = {r"\beta_1^*": "beta[1]", "ExpTail": "ours", "LR": "logistic"}
    edit("claims.toml", *((f"'{key}' = \"\"", f"'{key}' = \"{meaning}\"") for key, meaning in filled.items()))
    report = cli("check", "claims.toml", *QUICK, "--json", "--out", "report").json
    formula, cell = (claim for claim in report["claims"] if claim["verdict"] == "refuted")
    assert (cell["source"], cell["correction"]["after"]) == ("paper.tex:29", "0.541")
    repair = formula["latex_repair"]
    assert (formula["source"], repair["after"][-16:]) == ("paper.tex:20", r"\Phi(\dist/2-2b)")
    assert [each["name"] for each in formula["latex"]] == ["", "b", "ours"]
    assert r"G_{00}&amp;=\Phi(-\dist/2)" in Path("report/report.html").read_text("utf-8")
    edit("paper.tex", (repair["before"], repair["after"]), ("0.514", "0.541"))
    assert cli("check", "claims.toml", *QUICK).status == 0


def test_each_member_of_a_chain_is_a_claim_with_its_own_line(read):
    paper = "\\begin{align}\nA &= 1 \\nonumber\\\\\n&= \\Delta \\label{e}\\end{align}"
    pointer = 'equation = { file = "p.tex", label = "e" }\n'
    found = [(claim.id, claim.formula, claim.source) for claim in read(ARE + pointer, paper).claims]
    assert found == [("c/1", "1", "p.tex:2"), ("c/2", "Delta", "p.tex:3")]
    assert [claim.formula for claim in read(ARE + pointer + "member = -1", paper).claims] == ["Delta"]
    assert [claim.holds for claim in read(CLAIM + r"latex = '1 = \pi = e'").claims] == ["1 == pi", "1 == e"]


def test_losses_and_abbreviations_come_from_the_manuscript(read):
    paper = r"Let $\rho_q(u) = (1-u)_+^q$ and \[ \Theta(z) := z\Phi(z), \qquad \hat c = \Theta(\Delta). \]"
    (claim,) = read(
        r"""
        loss.mine = { equation = { file = "p.tex", after = "Let" }, parameters = { q = "[1, inf)" } }
        define.c.equation = { file = "p.tex", left = '\hat{c}' }
        define."F(t)".equation = { file = "p.tex", left = '\Theta(z)' }
        """
        + ARE
        + r"latex = '2\hat c'",
        paper,
    ).claims
    assert claim.definitions["mine"].expression == "Max(0, 1 - s)^q"
    assert (claim.formula, claim.define) == ("2*c", {"c": "F(Delta)", "F(t)": "t*Phi(t)"})


def test_every_fault_of_a_file_is_named_once_in_one_run(read):
    toml = ARE + "latex = '\\xi + 1/2\\pi'\n" + ARE.replace('"c"', '"d"') + "latex = '\\xi w'\n"
    with pytest.raises(Refusal) as refusal:
        read(toml + ARE + 'equation = { file = "p.tex", label = "e" }')
    places, messages = zip(*(line.split(": ", 1) for line in str(refusal.value).splitlines()), strict=True)
    assert places == ("c.toml:5", "c.toml:5", "c.toml:10", "c.toml:11")
    assert [r"'\xi'" in messages[0], "'w'" in messages[2], "label 'e'" in messages[3]] == [True] * 3


@pytest.mark.parametrize(
    ("display", "message"),
    [
        (r"A = 1 \quad\text{for } \Delta = 2", "adds .*for"),
        (r"A = 1, \qquad \Delta > 2", "adds"),
        (r"A \approx 1", "is not ="),
        ("A = 1, B = 2", "2 equations"),
    ],
)
def test_nothing_in_a_display_is_dropped(read, display, message):
    with pytest.raises(Refusal, match=message):
        read(
            ARE + 'equation = { file = "p.tex", label = "e" }',
            rf"\begin{{equation}}{display}\label{{e}}\end{{equation}}",
        )


@pytest.mark.parametrize(
    ("display", "is_read"),
    [
        (r"A = 1, \qquad \Delta = 2", False),
        (r"\Delta^2 = 4, \qquad A = 1", False),
        (r"A = 1 \quad (\Delta = 2)", False),
        (r"A = 1 \quad\text{with } \pi_+ = \pi_-", False),
        (r"A = 1 \tag{for equal priors}", False),
        (r"A &= 1 \\ \intertext{and at $\Delta = 2$} &= 2", False),
        (r"B &= 2 \\ \intertext{and for the SVM} A &= 1", True),
        (r"A = 1, \qquad B = 2, \qquad H_{00} = \Delta", True),
    ],
)
def test_a_condition_beside_an_equation_must_be_stated(read, display, is_read):
    with nullcontext() if is_read else pytest.raises(Refusal, match=r"adds|a factor"):
        read(ARE + 'equation = { file = "p.tex", left = "A" }', rf"\begin{{align}}{display}\end{{align}}")


def test_numbered_displays_that_no_claim_covers_are_listed(read, cli):
    paper = "\\begin{gather}A = 1\\label{e}\\\\\nB = 2\\label{f}\\\\C = 3\\notag\\end{gather}\\[D = 4\\]"
    file = read(ARE + 'setting = { delta = 2 }\nequation = { file = "p.tex", label = "e" }', paper)
    assert [(each.source, each.label, each.latex) for each in uncovered([file])] == [
        ("p.tex:2", "f", "B = 2")
    ]
    assert "p.tex:2 (f)" in cli("check", "c.toml", *QUICK).out


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (r"\\me{} attains", "0.867"),
        ("Ours attains", "0.867"),
        ("against", "-0.30"),
        ("error is", "are < 0.001"),
        ("or", "1.2e-3"),
    ],
)
def test_a_number_in_a_sentence(read, words, text):
    paper = r"""\def\me{\textsc{Ours}}
    \me{} attains $86.7\%$, against~$-0.30$. Its error is ${<}0.001$, or $1.2\times10^{-3}$, for 2 classes."""
    (claim,) = read(ARE + f'sentence = {{ file = "p.tex", after = "{words}" }}', paper).claims
    assert (claim.text, claim.source) == (text, "p.tex:2")


@pytest.mark.parametrize(
    "paper",
    [
        "is 1/2",
        r"is 4--10\%",
        "is 0.4 to 0.6",
        r"is $2\pi$",
        r"is $2\sqrt2$",
        "is 1, and is 2",
        "is 1,000",
        "is not 1",
        r"is $1-\Phi(1)$",
        r"is $2 \sqrt{2}$",
        r"is \[0.5 \Delta\]",
        r"is $$1 \over 2$$",
        r"is $10^{-3}$",
        r"is $(1+\Delta)/2$",
        r"is $(76\pm1)\%$",
        r"is (7.6 $\pm$ 0.1) $\times 10^{-2}$",
        r"is $0.76\pm1\%$",
        r"is $0.\overline{6}$",
        "is 3 in 10",
        "is 3 per thousand",
    ],
)
def test_a_sentence_that_has_no_one_number_is_refused(read, paper):
    with pytest.raises(Refusal, match=r"p\.tex"):
        read(ARE + 'sentence = { file = "p.tex", after = "is" }', paper)


@pytest.mark.parametrize(
    ("latex", "after", "mended"),
    [
        (r"\tfrac{1}{2}\bigl(1 - \pi\bigr)", "1/2*(1 + pi)", r"\tfrac{1}{2}\bigl(1+\pi\bigr)"),
        (r"\Delta^2 + \pi\Delta", "Delta^2 + 2*pi*Delta", r"\Delta^2 + 2\pi\Delta"),
        (r"\Delta^2", "Delta^(1/2)", r"\Delta^{\frac{1}{2}}"),
        (r"1/\Delta", "1/(2*Delta)", r"1/(2\Delta)"),
        (r"\def\h{\Delta/2}\Phi(\h)", "Phi(Delta/4)", r"\Phi(\frac{\Delta}{4})"),
        (r"-\Phi(\Delta)\,\pi", "Phi(Delta)*pi", r"\Phi(\Delta)\,\pi"),
    ],
)
def test_a_repair_changes_only_the_faulty_part(read, latex, after, mended):
    (claim,) = read(
        ARE + 'equation = { file = "p.tex", left = "A" }',
        f"$A = {latex}$".replace(r"$A = \def\h{\Delta/2}", r"\def\h{\Delta/2}$A = "),
    ).claims
    assert repair_in_latex(claim, Correction("edit", claim.formula, after)).after == f"A = {mended}"


def test_one_formula_on_the_command_line(cli):
    formula = [r"1 - \Phi(-a^*)", "--latex", "--quantity", "G[0, 0]", "--loss", "hinge", *QUICK]
    assert "'a^*' is unknown" in cli("formula", *formula).err
    assert cli("formula", *formula, "--notation", "a^*=a_star").status == 0


def test_the_bundled_displays_are_read_from_their_latex():
    claims = {claim.id: claim for claim in bundled_claims()}
    assert sum("" in claim.written for claim in claims.values()) >= 110
    assert claims["lee-wang/svm/G"].formula.count("a_star*Delta - 4") == 1


def test_a_draft_leaves_out_what_it_cannot_place(cli, read):
    paper = r"""First $c = \Delta/2$ and $k = 0$, then again $c = \Delta/2$.
    \[ H_{00} = c k \] but also \[ H_{00} = \sum_i c \] and \[ Q = 1 \]"""
    read("", paper)
    cli("init", "draft.toml", "--from", "p.tex")
    edit("draft.toml", ("'k' = \"\"", "'k' = \"3\""), ('\nloss = ""', '\nloss = "hinge"'))
    (claim,) = read_claims("draft.toml").claims
    assert (claim.quantity, claim.formula, claim.define) == ("H[0, 0]", "c*3", {"c": "Delta/2"})
    assert Path("draft.toml").read_text("utf-8").count("# [[claim]]") == 2


def test_an_integral_is_checked_from_its_latex(cli):
    options = ["--latex", "--quantity", "bayes_error", *QUICK]
    assert cli("formula", r"\int_{\Delta/2}^\infty \phi(t)\,dt", *options).status == 0
    assert cli("formula", r"\int_{\Delta}^\infty \phi(t)\,dt", *options).status == 1


def test_a_claim_printed_as_a_file_keeps_its_formula_and_its_marks(read):
    marked = [claim for claim in bundled_claims() if claim.lenient or claim.definition]
    assert any(claim.lenient for claim in marked) and any(claim.written for claim in marked)
    for claim in marked:
        (again,) = read(claim_toml(claim)).claims
        assert (again.text, again.lenient, again.definition) == (claim.text, claim.lenient, claim.definition)


@pytest.mark.parametrize("rest", ["$0.76, p=1$", "$(0.76)$", "$$0.76.$$", "0.76 in 2 dimensions"])
def test_a_number_that_ends_its_formula_is_read(read, rest):
    (claim,) = read(ARE + 'sentence = { file = "p.tex", after = "is" }', f"It is {rest}").claims
    assert claim.text == "0.76"
