"""Finds a table in a file of any of the formats, and picks one where it holds several."""

import re
from collections.abc import Callable
from pathlib import Path

from derivations.errors import Refusal
from verify.claims.files import read_text
from verify.claims.latex.manuscript import Manuscript
from verify.claims.tables.delimited import markdown_grids, text_grids
from verify.claims.tables.grid import CAPTION, Grid
from verify.claims.tables.headings import Headings
from verify.claims.tables.latex import is_latex, latex_grids
from verify.claims.tables.reading import no_table
from verify.claims.tables.regions import holds_table

_WORKBOOKS = (".xlsx", ".xlsm")
_MARKDOWN = (".md", ".markdown", ".qmd", ".rmd")
_OTHER_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".ods", ".xls", ".numbers")
_LISTED = 20


def read_table(
    path: Path,
    headings: Headings,
    which: str | None = None,
    opened: Callable[[Path], Manuscript] = Manuscript.at,
) -> Grid:
    """`which` is a label, a sheet, words of a caption, or a number: the captions' own if they have any."""
    grids = _grids(path, headings, opened)
    labelled = [grid for grid in grids if which in grid.names]
    if len(labelled) == 1 and holds_table(labelled[0], headings):
        return labelled[0]
    grids = [grid for grid in grids if holds_table(grid, headings)]
    if not grids:
        raise no_table(str(path))
    chosen = grids if which is None else _named(grids, which.strip())
    if len(chosen) == 1:
        return chosen[0]
    found = "holds several tables" if which is None else f"has {len(chosen)} tables that match {which!r}"
    listed = "".join(
        f"\n  {'' if CAPTION.match(grid.caption) else f'{number}: '}line {grid.rows[0].line}  "
        f"{' '.join([*grid.names, grid.caption]).strip():.80}"
        for number, grid in enumerate(grids[:_LISTED], 1)
    )
    raise Refusal(
        f"{path} {found}. Pick one by its number, label, sheet or words of its caption, "
        f"with --table (`which` in a claims file):{listed}"
    )


def _grids(path: Path, headings: Headings, opened: Callable[[Path], Manuscript]) -> list[Grid]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_DOCUMENTS:
        raise Refusal(
            f"{path}: Cannot read {suffix} files. Paste the table into a text file, or save it as xlsx."
        )
    if suffix in _WORKBOOKS:
        from verify.claims.tables.workbook import workbook_grids

        return workbook_grids(path, headings)
    text = read_text(path)
    if suffix in _MARKDOWN:
        latex = Manuscript.at(path) if is_latex(text) else None
        return markdown_grids(str(path), text, headings) + (latex_grids(latex) if latex else [])
    if suffix == ".tex" or is_latex(text):
        manuscript = opened(path)
        headings.respell(manuscript.shown)
        return latex_grids(manuscript)
    return text_grids(str(path), text, headings)


def _named(grids: list[Grid], which: str) -> list[Grid]:
    if labelled := [grid for grid in grids if which.lower() in map(str.lower, grid.names)]:
        return labelled
    if which.isdecimal() and any(CAPTION.match(grid.caption) for grid in grids):
        which = f"Table {which}"
    elif which.isdecimal():
        return [grid for number, grid in enumerate(grids, 1) if str(number) == which]
    words = re.compile(rf"(?<!\w){re.escape(which)}(?!\w)", re.IGNORECASE)
    return [grid for grid in grids if words.match(grid.caption)] or [
        grid for grid in grids if words.search(grid.caption)
    ]
