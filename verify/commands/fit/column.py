"""One column's cells as numbers, or as the levels of a factor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from derivations.errors import Refusal
from numerics.inference.spellings import DATE, SPREADSHEET_ERROR
from verify.commands.fit.sheet import Sheet, folded

MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", ".", "?", "-", "–", "—")
# These are missing even in a column whose cells are taken as written.
BLANK = ("", "#n/a")
_MINUS = ("-", "–", "—")
_SPACES = " \t\n\u00a0\u202f\u2009"
_GROUPING = f"[{_SPACES}'’]"
_NUMBER = {
    mark: rf"^[-+−–]?((\d+|[1-9]\d{{0,2}}(([{other}]|{_GROUPING})\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+−]?\d+)?$"
    for mark, other in (".,", ",.")
}
# pandas writes 7 as 7.0 in a column that has a gap.
_WHOLE_FLOAT = re.compile(r"^(-?\d+)\.0$")
# Numbers in any dress: with a currency, a percent sign, or an accountant's brackets.
_NUMBER_LIKE = (
    rf"^[-+−–(]?[$€£¥]?{_GROUPING}?[-−]?[\d.,]*\d([\d.,]|{_GROUPING})*([eE][-+−]?\d+)?[%$€£¥]?[-)]?$"
)


@dataclass(frozen=True)
class Factor:
    """`codes` index `levels`, which are in alphabetical order. `merged` are spellings read as another."""

    levels: tuple[str, ...]
    codes: np.ndarray
    merged: tuple[str, ...] = ()


@dataclass(frozen=True)
class DataColumn:
    """`cells` are floats if the file says that they are numbers, and else text. A missing one is null.

    `typed` marks the text that stands for a workbook's numbers, on which no decimal mark bears.
    """

    file: str
    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray
    is_category: bool
    typed: np.ndarray

    @classmethod
    def of(cls, sheet: Sheet, index: int, as_written: bool = False) -> "DataColumn":
        """`as_written` keeps NA, a dash and the like, as levels."""
        cells, name = sheet.columns[index], sheet.names[index]
        kind = cells.type
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            cells = cells.cast(pa.float64())
            missing = pc.is_nan(cells)
        elif pa.types.is_duration(kind) and not as_written:
            raise Refusal(
                f"{sheet.file}: column {name!r} holds lengths of time. Save them as numbers, such as days, "
                "or leave the column out with --exclude."
            )
        else:
            try:
                cells = pc.utf8_trim(cells.cast(pa.string()), _SPACES + '"')
            except pa.ArrowException:
                raise Refusal(
                    f"{sheet.file}: column {name!r} holds {kind}. Leave it out with --exclude."
                ) from None
            spellings: Sequence[str] = BLANK if as_written or pa.types.is_dictionary(kind) else MISSING
            if pc.any(pc.equal(cells, "+")).as_py():  # beside a plus, a dash is a minus
                spellings = tuple(spelling for spelling in spellings if spelling not in _MINUS)
            missing = pc.is_in(pc.ascii_lower(cells), pa.array(spellings))
        typed = sheet.typed.get(index, np.zeros(len(cells), dtype=bool))
        return cls(
            sheet.file,
            name,
            pc.if_else(missing, None, cells),
            sheet.rows,
            pa.types.is_dictionary(kind),
            typed,
        )

    @cached_property
    def missing(self) -> np.ndarray:
        return self.cells.is_null().to_numpy()

    def on(self, kept: np.ndarray) -> "DataColumn":
        if kept.all():
            return self
        return replace(self, cells=self.cells.filter(kept), rows=self.rows[kept], typed=self.typed[kept])

    def cell(self, index: int | np.integer) -> str:
        """A cell and its place, for a message."""
        text = str(self.cells[int(index)].as_py())[:40]
        return f"{self.file}: row {self.rows[index]} has {text!r} in column {self.name!r}"

    def _matches(self, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(self.cells, pattern).fill_null(False).to_numpy()

    def require_no_errors(self) -> None:
        if self.plain is None and (errors := self._matches(SPREADSHEET_ERROR)).any():
            raise Refusal(
                f"{self.cell(errors.argmax())}, which is a spreadsheet's error and no value. Mend its "
                "formula, or empty the cell."
            )

    def require_no_dates(self) -> None:
        if not self.is_category and (dates := self._matches(DATE)).any():
            raise Refusal(
                f"{self.cell(dates.argmax())}, which is a date or a time. Turn it into a number, such as "
                "days from the start; or leave the column out with --exclude, or name it in --factors."
            )

    @cached_property
    def plain(self) -> np.ndarray | None:
        """The numbers, if each is written as a program would write it."""
        try:
            return self.cells.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return None

    @cached_property
    def is_numeric(self) -> bool:
        """Most cells look like numbers. The rest are then mistakes, and not the levels of a factor."""
        return not self.is_category and (self.plain is not None or self._matches(_NUMBER_LIKE).mean() >= 0.5)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks under which every cell is a number."""
        if self.cells.type != pa.string():
            return set(".,")
        return {mark for mark, pattern in _NUMBER.items() if (self._matches(pattern) | self.typed).all()}

    def numbers(self, mark: str | None) -> np.ndarray:
        """`mark` is the file's decimal mark, or None if nothing shows it."""
        values = self.plain if mark == "." or self.cells.type != pa.string() else None
        if values is None:
            values = self._written_numbers(mark)
        if not np.isfinite(values).all():
            raise Refusal(
                f"{self.cell(np.isfinite(values).argmin())}, which is not a finite number. Correct it."
            )
        return values

    def _written_numbers(self, mark: str | None) -> np.ndarray:
        if not self.decimal_marks:
            wrong = min(
                (np.flatnonzero(~self._matches(pattern) & ~self.typed) for pattern in _NUMBER.values()),
                key=len,
            )
            raise Refusal(
                f"{self.cell(wrong[0])}, which is not a plain number like the rest. Correct it, with no unit "
                "or sign of currency; or, if the column holds categories, name it in --factors."
            )
        if len(self.decimal_marks) == 1:
            (mark,) = self.decimal_marks
        elif mark is None and (marked := self._matches("[.,]") & ~self.typed).any():
            raise Refusal(
                f"{self.cell(marked.argmax())}, which may be a decimal or a thousand. "
                "Name the decimal mark with --decimal point or --decimal comma."
            )
        text = pc.replace_substring_regex(self.cells, f"{_GROUPING}|[{'.' if mark == ',' else ','}]", "")
        text = pc.replace_substring_regex(pc.replace_substring(text, ",", "."), "[−–]", "-")
        return pc.if_else(self.typed, self.cells, text).cast(pa.float64()).to_numpy()

    def factor(self, exactly: bool = False, values: np.ndarray | None = None) -> Factor:
        """Cells of equal `values` are one level. Without values, so are spellings that fold to the same text,
        unless that would leave only one."""
        encoded = self.cells.cast(pa.string()).combine_chunks().dictionary_encode()
        spellings, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        keys: list[Any] = [_WHOLE_FLOAT.sub(r"\1", folded(spelling)) for spelling in spellings]
        if values is not None:
            keys = values[np.unique(codes, return_index=True)[1]].tolist()
        elif exactly or len(set(keys)) == 1:
            keys = spellings
        usual: dict[Any, str] = {}
        for index in np.argsort(-np.bincount(codes), kind="stable"):
            usual.setdefault(keys[index], spellings[index])
        levels = (
            sorted(usual.values(), key=_level_order) if values is None else [usual[k] for k in sorted(usual)]
        )
        place = {level: i for i, level in enumerate(levels)}
        merged = tuple(spelling for spelling in spellings if spelling not in place)
        return Factor(tuple(levels), np.array([place[usual[key]] for key in keys])[codes], merged)


def _level_order(level: str) -> tuple[int, str, str]:
    """A minus first, whole numbers by their size, and then words."""
    return 0 if level in _MINUS else len(level) if level.isdigit() else 2**31, folded(level), level


def decimal_mark(columns: Sequence[DataColumn], delimiter: str) -> str | None:
    """The mark that the columns show. Where none does, only commas between the cells imply a point."""
    if delimiter == "," and all(column.plain is not None for column in columns):
        return "."
    shown = {min(column.decimal_marks) for column in columns if len(column.decimal_marks) == 1}
    return shown.pop() if len(shown) == 1 else None
