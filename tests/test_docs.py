"""Runs the examples in the README and docs/, each page in an empty folder with a copy of examples/.

A block with a title is saved under that name. A `text` block without one is an excerpt of what the nearest
`console` or `python` block above it prints, with `...` for what it leaves out.
"""

import doctest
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
    return done.stdout + done.stderr


def is_excerpt(shown, printed):
    # The spaces around `shown` keep 0.76 from matching 0.762.
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(f"... {shown} ...", f"start {printed} end", flags)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def has_examples(page):
    return any(language in ("console", "python") for language, *_ in BLOCK.findall(page.read_text("utf-8")))


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are written for bash")
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    if page.name not in TUTORIALS:
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    # A page's Python blocks are one program, which runs last; `printed` has its output under "python".
    program, excerpts, printed, source = [], [], {}, None
    for place, (language, title, block) in enumerate(BLOCK.findall(page.read_text("utf-8"))):
        if title:
            (tmp_path / title).write_text(block, "utf-8")
        elif language == "python":
            source = "python"
            program.append(block)
        elif language == "console":
            source = place
            printed[source] = "".join(run(command, tmp_path, status) for command, status in commands(block))
        elif language == "text":
            excerpts.append((block, source))
    if program:
        (tmp_path / "page.py").write_text("\n".join(program), "utf-8")
        printed["python"] = run("python page.py", tmp_path)
    stale = [
        f"The page shows\n{shown}\nbut the example prints\n{printed[source]}"
        for shown, source in excerpts
        if not is_excerpt(shown, printed[source])
    ]
    assert not stale, "\n".join(stale)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("are 0.762", True),
        ("are 0.76...\nbasis certified", True),
        ("hinge\n...\nbasis certified", True),
        ("are 0.76", False),
        ("are 0.726", False),
        ("hinge\nbasis certified", False),
        ("basis certified\n...\nhinge", False),
    ],
)
def test_an_excerpt_marks_what_it_leaves_out(shown, expected):
    assert is_excerpt(shown, "hinge\n  are    0.762\n  basis  certified\n") is expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
