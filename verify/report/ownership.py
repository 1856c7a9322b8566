"""Which existing files are ours to replace.

A file is known by its own content, since it may have come alone, through version control. The two that people
go on to edit end with a checksum, and stop being ours when they no longer match it.
"""

import hashlib
import os
import re
from pathlib import Path

from derivations.errors import Refusal

PAGE_FILES = "report.html", "report.md", "report.json"
REPORT_FILES = *PAGE_FILES, "discrepancies.csv", "errata.tex"
# No file of ours is larger: a report spends a few thousand bytes on each claim.
MAX_BYTES = 200_000_000

_COMMENTS = {"report.md": "<!-- {} -->", "errata.tex": "% {}"}
_SEAL = re.compile(r"^(?:<!--|%) Written by margin-verify, checksum (\w+)\.(?: -->)?", re.MULTILINE)
# How each kind of file looks without a checksum. For the two that have one, it is how version 0.1 wrote them
# and later ones do not, so that deleting the checksum is an edit too.
_LOOKS = {
    "report.html": r'\A<!DOCTYPE html>.*<p class="masthead">margin-verify ',
    "report.md": r"\A# [^\n]*\n\n(?:[\d,]+ claims? checked[^\n]*\n\n\|  \| claims \|"
    r"|.*\n## How to reproduce it\n\n`?margin-verify (?:loss|simulate) [^\n]*\s*\Z)",
    "report.json": r'\A\s*\{(?=.*?"format_version":\s*\d)'
    r'(?=.*?(?:"margin-verify":|"crossings":\s*\[|"differences":\s*\[))',
    "discrepancies.csv": r"\Aid,title,location,kind,verdict,basis,acknowledged,printed,value,"
    r"last_places,corrected,correction,counterexample,root_cause,reason,note,scope\n",
    "errata.tex": r"\A\\documentclass\[a4paper\]\{article\}.*\\raggedright\n% A formula that is a little"
    r".*\sclaims?\schecked",
    "JUnit report": r"\A\s*(?:<\?xml[^>]*>\s*)?<testsuite",
    # As Matplotlib starts a PDF, a PNG and an SVG. A paper that includes a figure has its name too.
    "plot": r"\A(?:%PDF-1\.4\n%\ufffd{2} \ufffd{2}\n.*|.PNG.{0,60}Software\0"
    r"|<\?xml[^>]*>\s*<!DOCTYPE svg[^>]*>\s*<svg[^>]*>\s*<metadata>.{0,1000})Matplotlib",
}


def sealed(name: str, text: str) -> str:
    if name not in _COMMENTS:
        return text
    return f"{text}\n{_COMMENTS[name].format(f'Written by margin-verify, checksum {_checksum(text)}.')}\n"


def _checksum(text: str) -> str:
    """Git and editors change line endings and spaces unasked, which is no edit."""
    return hashlib.sha256("".join(text.split()).encode(errors="backslashreplace")).hexdigest()[:16]


def is_ours(path: Path, kind: str) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_BYTES:
        return False
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if kind in _COMMENTS and (seal := _SEAL.search(text)):
        return seal[1] == _checksum(text.replace(seal[0], ""))
    return bool(re.search(_LOOKS[kind], text, re.DOTALL))


def require_free_folder(folder: Path, names: tuple[str, ...]) -> None:
    paths = (folder / name for name in names)
    if taken := [str(path) for path in paths if os.path.lexists(path) and not is_ours(path, path.name)]:
        raise Refusal(
            f"The report would overwrite {', '.join(taken)}, which margin-verify did not write, or which has "
            "been edited since. Give --out another folder, or move it away."
        )


def require_free_file(path: Path, kind: str) -> None:
    """A file that was named outright may be a link, a pipe or empty, and otherwise only one of its kind."""
    if path.is_file() and path.stat().st_size and not is_ours(path.resolve(), kind):
        raise Refusal(f"The {kind} would overwrite {path}, which is no earlier {kind}. Give it another name.")
