"""A quoted cell may hold line breaks, so a stray quotation mark would swallow the rows below it."""

import csv
import re
from pathlib import Path

from derivations.errors import Refusal

_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


def require_sound_quotes(path: Path, text: str, start: int, delimiter: str, width: int) -> None:
    """The table begins at `text[start]`, and has `width` cells in a row."""
    # Text with no quotation mark, a mark inside a cell, or a quotation that closes on its own line.
    harmless = re.compile(rf'(?:[^"]++|(?<=[^{re.escape(delimiter)}\n])"|"(?:[^"\n]++|"")*+")*+')
    while (run := harmless.match(text, start)) and (opening := run.end()) < len(text):
        if not (quoted := _QUOTED.match(text, opening)):
            raise _stray(path, text, opening, "never closes")
        start = quoted.end()
        before, after = text[text.rfind("\n", 0, opening) + 1 : opening], _rest_of_line(text, start)
        lines = (before + text[opening + 1 : start - 1] + after).split("\n")
        if after.split(delimiter)[0].strip() or _are_rows(lines, delimiter, width):
            raise _stray(path, text, opening, f"runs on to line {_line(text, start)}, joining those rows")


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether most of these lines are whole rows by themselves, as those of a real cell seldom are."""
    try:
        whole = [
            len(next(csv.reader([line], delimiter=delimiter))) == width for line in lines if line.strip()
        ]
    except csv.Error:  # a cell longer than any in a row of data
        return False
    return len(whole) > 1 and 2 * sum(whole) > len(whole)


def _rest_of_line(text: str, start: int) -> str:
    end = text.find("\n", start)
    return text[start : None if end < 0 else end]


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def _stray(path: Path, text: str, at: int, fault: str) -> Refusal:
    return Refusal(
        f"{path}: the quotation mark in line {_line(text, at)}, at {_rest_of_line(text, at)[:40]!r}, "
        f"{fault}. Remove the mark, or close it in its own line."
    )
