"""Runs the examples in the README and docs/, each page in an empty folder with a copy of examples/."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These must work from an installed package, which has no examples/.
TUTORIALS = (
    "README.md",
    "adding-a-loss.md",
    "own-table.md",
    "manuscript.md",
    "latex.md",
    "auditing-a-formula.md",
)
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("$ "):
            status = re.search(r"# exit (\d)", line)
            yield line[2:], int(status[1]) if status else 0


def run(command, folder, status=0):
    python = shlex.quote(sys.executable)
    script = f'python() {{ {python} "$@"; }}; margin-verify() {{ python -m verify "$@"; }}; '
    script += f'pytest() {{ python -m pytest "$@"; }}; set -o pipefail; {command}'
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
    assert "Warning:" not in done.stderr, f"{command}\n{done.stderr}"


def has_examples(page):
    return any(language in ("console", "python") for language, *_ in BLOCK.findall(page.read_text("utf-8")))


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are written for bash")
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    if page.name not in TUTORIALS:
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    program = []
    for language, title, block in BLOCK.findall(page.read_text("utf-8")):
        if title:
            (tmp_path / title).write_text(block, "utf-8")
        elif language == "python":
            program.append(block)
        elif language == "console":
            for command, status in commands(block):
                run(command, tmp_path, status)
    if program:
        (tmp_path / "page.py").write_text("\n".join(program), "utf-8")
        run("python page.py", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
