"""What a command does to the files around it, and to a user whose pipe, disk or console fails."""

import errno
import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TABLE = "| Delta | hinge |\n| --- | --- |\n| 2 | 0.762 |\n"
CLAIM = '[[claim]]\nid = "Δ"\nloss = "hinge"\nquantity = "are"\nsetting = { delta = 2 }\nprinted = "0.762"\n'
CHECK = "check", "claims.toml", "--routes", "symbolic"
LOSS = "loss", "squared", "--routes", "symbolic"
SIMULATE = "simulate", "--method", "lda", "--delta", 2, "--n", 20, "--replicates", 10, "--jobs", 1
FORMULA = "formula", "1 == 1"

posix = pytest.mark.skipif(os.name != "posix", reason="it needs links, pipes or /dev/full")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("claims.toml").write_text(CLAIM, encoding="utf-8")


@pytest.fixture
def refused(cli, monkeypatch):
    """Requires that a command stops before any work, and changes no file."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def run(*arguments):
        before = files()
        with monkeypatch.context() as patch:
            for work in "verify.run.run", "verify.commands.loss.comparison.evaluate":
                patch.setattr(work, lambda *_: pytest.fail("The work began."))
            outcome = cli(*arguments)
        assert (outcome.status, outcome.out, files()) == (2, "", before)
        return outcome.err

    return run


def program(*arguments, stdout=subprocess.PIPE, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT), **environment}
    command = [sys.executable, "-m", "verify", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=environment)


def test_a_manuscript_is_not_replaced_by_its_report(refused):
    Path("report.md").write_text(TABLE)
    assert "report.md, which is being read" in refused(
        "check", "report.md", "--quantity", "are", "--out", "."
    )


def test_nor_is_a_table_that_a_claims_file_names(cli, refused):
    cli(*LOSS, "--delta", "1,2", "--out", "out")
    Path("claims.toml").write_text(
        '[[table]]\nid = "t"\nfile = "out/report.md"\nwhich = "1"\nquantity = "are"'
    )
    assert "report.md, which is being read" in refused(*CHECK, "--out", "out")


def test_no_file_hides_behind_a_folder_that_is_yet_to_be_made(refused):
    Path("report.md").write_text("Mine")
    assert "'..'" in refused(*CHECK, "--out", "new/..")
    assert "'..'" in refused(*CHECK, "--junit", "new/../report.md")


def test_a_users_report_may_quote_our_command(refused):
    Path("report.md").write_text("# Mine\n\nText\n\n## How to reproduce it\n\n`margin-verify check a.toml`\n")
    assert "report.md" in refused(*CHECK, "--out", ".")


@pytest.mark.parametrize("name", ["a.pdf", "a.svg", "a.png"])
def test_a_plot_replaces_a_plot_and_no_document_that_includes_one(cli, refused, name):
    command = *LOSS, "--delta", "1,2", "--plot", name
    assert [cli(*command).status, cli(*command).status] == [0, 0]
    start = {"a.pdf": b"%PDF-1.4\n%\xd0\xd4\xc5\xd8\n", "a.svg": b"<svg>"}.get(name, b"Mine")
    Path(name).write_bytes(start + Path(name).read_bytes())
    assert name in refused(*command)


@pytest.mark.parametrize(
    "name", ["report.html", "report.md", "report.json", "discrepancies.csv", "errata.tex"]
)
def test_a_users_file_is_not_replaced(refused, name):
    Path(name).write_text("# Mine\n\n{}\n")
    assert name in refused(*CHECK, "--out", ".")


@pytest.mark.parametrize(
    "command", [("all",), *((*each, "--out", "reports") for each in (LOSS, SIMULATE, FORMULA, ("show", "x")))]
)
def test_no_command_replaces_one(refused, command):
    Path("reports").mkdir()
    Path("reports/report.md").write_text("Mine")
    assert "report.md" in refused(*command)


@pytest.mark.parametrize("name", ["errata.tex", "report.md"])
def test_our_file_is_the_users_once_edited(cli, refused, name):
    cli(*CHECK, "--out", "out")
    path = Path("out", name)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*CHECK, "--out", "out").status == 0
    path.write_bytes(path.read_bytes() + b"Dear authors")
    assert name in refused(*CHECK, "--out", "out")
    path.write_bytes(re.sub(b".*checksum.*", b"", path.read_bytes()))
    assert name in refused(*CHECK, "--out", "out")


def test_an_earlier_report_is_replaced_whole(cli):
    shutil.copytree(ROOT / "tests/verify/report/format1", "out")
    assert cli(*CHECK, "--out", "out").status == 0
    assert "version 0.1" not in Path("out/errata.tex").read_text()
    for command in LOSS, SIMULATE:
        assert cli(*command, "--out", "out").status == 0
        assert sorted(os.listdir("out")) == ["claims.toml", "report.html", "report.json", "report.md"]
    Path("out/errata.tex").write_text("Mine")
    assert cli(*LOSS, "--out", "out").status == 0
    assert Path("out/errata.tex").read_text() == "Mine"


@pytest.mark.parametrize("command", [CHECK, ("all", "--only", "x")])
def test_a_baseline_is_not_replaced(cli, refused, command):
    cli(*CHECK, "--out", "base")
    assert "being read" in refused(*command, "--baseline", "base/report.json", "--out", "base/../base")
    assert "being read" in refused(*command, "--baseline", "base/report.json", "--junit", "base/report.json")


def test_a_named_file_replaces_only_its_own_kind(cli, refused):
    for name in "paper.tex", "paper.pdf":
        Path(name).write_text("Mine")
    assert "paper.tex" in refused(*CHECK, "--junit", "paper.tex")
    assert "paper.pdf" in refused(*LOSS, "--delta", "1,2", "--plot", "paper.pdf")
    assert "both write" in refused(*CHECK, "--junit", "out/report.json", "--out", "out")
    assert "both write" in refused(*CHECK, "--junit", "out/report.json/a.xml", "--out", "out")
    assert [cli(*CHECK, "--junit", "a.xml").status for _ in range(2)] == [0, 0]


def test_a_folder_that_cannot_be_made_costs_no_work(refused):
    assert "not a folder" in refused(*CHECK, "--out", "claims.toml/out")


@posix
def test_a_link_in_the_folder_is_kept(refused):
    Path("report.md").symlink_to("nowhere")
    assert "report.md" in refused(*CHECK, "--out", ".")


@posix
def test_a_link_that_loops_is_bad_input(refused):
    Path("loop").symlink_to("loop")
    assert "loop" in refused(*CHECK, "--junit", "loop")


def test_a_report_that_is_asked_for_is_never_passed_over(refused):
    assert "--toml" in refused("show", "lee-wang/svm/G", "--toml", "--out", "out")


def test_every_format_counts_the_claims_that_were_left_out(cli):
    simulated = 'id = "s"\nmethod = "lda"\nquantity = "mean_error"\nsetting = { delta = 2 }\nprinted = "0.9"'
    Path("claims.toml").write_text(
        f"{CLAIM}[[claim]]\n{simulated}\nstudy = {{ n = 30, replicates = 200 }}", encoding="utf-8"
    )
    run = cli(*CHECK, "--out", ".", "--junit", "a.xml")
    pages = [Path(name).read_text("utf-8") for name in ("report.html", "report.md", "errata.tex")]
    assert run.status == 0 and all("1 claim left out" in text for text in (run.out, *pages))
    assert "every claim is" not in run.out
    assert json.loads(Path("report.json").read_bytes())["left_out"] == ["s"]
    assert "<skipped " in Path("a.xml").read_text("utf-8")


def test_the_one_route_that_certified_a_value_is_not_called_inconclusive(cli):
    cli(*CHECK, "--out", ".")
    assert "| only route | not run | not run |" in Path("report.md").read_text("utf-8")


def test_the_command_on_a_page_fails_as_the_run_did(cli):
    cli(*CHECK, "--out", "base")
    Path("claims.toml").write_text(CLAIM.replace("Δ", "renamed"))
    assert cli(*CHECK, "--baseline", "base/report.json", "--out", ".").status == 1
    command = re.search("<pre>margin-verify (.*?)</pre>", Path("report.html").read_text("utf-8"))[1]
    assert cli(*shlex.split(html.unescape(command))).status == 1


def test_a_full_disk_is_no_discrepancy_and_keeps_the_last_report(cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cli(*CHECK, "--out", "out")
    monkeypatch.setattr(Path, "write_bytes", full)
    run = cli(*CHECK, "--out", "out")
    assert (run.status, run.err) == (2, f"error: {Path('out/report.html')}: No space left on device.\n")
    assert len(os.listdir("out")) == 5


@pytest.mark.parametrize("error", [OSError("odd"), EOFError(), GeneratorExit()])
def test_no_crash_has_the_status_of_a_discrepancy(cli, monkeypatch, error):
    def crash(*_):
        raise error

    monkeypatch.setattr("verify.run.run", crash)
    assert cli(*CHECK).status == 3


@posix
def test_a_reader_who_leaves_changes_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    run = program(*CHECK, "--out", "out", stdout=writer)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, b"The report is out/report.html.\n")


@posix
def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        run = program("list", stdout=full)
    assert (run.returncode, run.stderr) == (2, b"error: standard output: No space left on device.\n")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_what_a_program_reads_survives_any_encoding(encoding):
    run = program(*CHECK, "--json", PYTHONIOENCODING=encoding)
    assert json.loads(run.stdout.decode("ascii"))["claims"][0]["id"] == "Δ"
    assert "Δ" in program("show", "lee-wang/svm/G", "--toml", PYTHONIOENCODING=encoding).stdout.decode()


def test_an_error_shows_a_files_terminal_escapes(cli):
    Path("claims.toml").write_text('[[table]]\nid = "t"\nfile = "\\u001b[2J.csv"\nquantity = "are"\n')
    run = cli(*CHECK)
    assert run.status == 2 and "\x1b" not in run.err and r"\x1b[2J" in run.err


@posix
def test_sigterm_unwinds_with_its_own_status():
    script = (
        "import os, signal, verify.run, verify.commands\n"
        "verify.run.run = lambda *_: os.kill(os.getpid(), signal.SIGTERM) or signal.pause()\n"
        "verify.commands.main()"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    assert subprocess.run([sys.executable, "-c", script, *CHECK], env=environment).returncode == 143
