"""One column's cells as numbers, or as the levels of a factor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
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
_MARK_NAMES = {".": "point", ",": "comma"}
_NAME_THE_MARK = "Name the decimal mark with --decimal point or --decimal comma"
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
# One or two different options of a question, as in "1,3".
_OPTIONS = r"^(\d+|" + "|".join(f"{digit},[^0{digit}]" for digit in range(1, 10)) + ")$"
# Numbers in any dress: with a currency, a percent sign, or an accountant's brackets.
_NUMBER_LIKE = (
    rf"^[-+−–(]?[$€£¥]?{_GROUPING}?[-−]?[\d.,]*\d([\d.,]|{_GROUPING})*([eE][-+−]?\d+)?[%$€£¥]?[-)]?$"
)


@dataclass(frozen=True)
class Factor:
    """`codes` index `levels`, which are in order. `merged` are spellings read as another."""

    levels: tuple[str, ...]
    codes: np.ndarray
    merged: tuple[str, ...] = ()


@dataclass(frozen=True)
class DataColumn:
    """`cells` are floats if the file says that they are numbers, and else text. A missing one is null.

    `typed` marks the text that stands for the file's own numbers, on which no decimal mark bears.
    `categories` are the levels that the file declares, in its order.
    """

    file: str
    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray
    categories: tuple[str, ...]
    typed: np.ndarray

    @classmethod
    def of(cls, sheet: Sheet, index: int, as_written: bool = False) -> "DataColumn":
        """`as_written` keeps NA, a dash and the like, as levels."""
        cells, name = sheet.columns[index], sheet.names[index]
        kind, categories = cells.type, list[str]()
        if pa.types.is_floating(kind):
            cells = cells.cast(pa.float64())
            missing = pc.is_nan(cells)
        elif pa.types.is_duration(kind) and not as_written:
            raise Refusal(
                f"{sheet.file}: column {name!r} holds lengths or periods of time. Save them as numbers, "
                "such as days, or leave the column out with --exclude."
            )
        else:
            try:
                if pa.types.is_dictionary(kind):
                    categories = cells.combine_chunks().dictionary.cast(pa.string()).to_pylist()
                cells = cells.cast(pa.string())
            except pa.ArrowException:
                raise Refusal(
                    f"{sheet.file}: column {name!r} holds {kind}. Leave it out with --exclude."
                ) from None
            cells = cells if categories else pc.utf8_trim(cells, _SPACES + '"')
            spellings: Sequence[str] = BLANK if as_written or categories else MISSING
            if pc.any(pc.equal(cells, "+")).as_py():  # beside a plus, a dash is a minus
                spellings = tuple(spelling for spelling in spellings if spelling not in _MINUS)
            missing = pc.is_in(pc.ascii_lower(cells), pa.array(spellings))
        typed = sheet.typed.get(index, np.full(len(cells), pa.types.is_decimal(kind)))
        return cls(sheet.file, name, pc.if_else(missing, None, cells), sheet.rows, tuple(categories), typed)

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
        if not self.categories and (dates := self._matches(DATE)).any():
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
        return not self.categories and (self.plain is not None or self._matches(_NUMBER_LIKE).mean() >= 0.5)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks under which every cell is a number."""
        if self.cells.type != pa.string():
            return set(".,")
        return {mark for mark, pattern in _NUMBER.items() if (self._matches(pattern) | self.typed).all()}

    @cached_property
    def may_list_options(self) -> bool:
        return self.decimal_marks == {","} and bool((self._matches(_OPTIONS) | self.typed).all())

    def holds_numbers(self, mark: str | None) -> bool:
        """Whether every cell is a number under the file's decimal mark."""
        if self.plain is not None and mark != ",":
            return True
        return self.is_numeric and bool(self.decimal_marks & set(mark or ".,"))

    def numbers(self, mark: str | None) -> np.ndarray:
        """`mark` is the file's decimal mark, or None if nothing shows it."""
        values = self.plain if mark == "." or self.cells.type != pa.string() else None
        if values is None:
            values = self._plain_text(mark).cast(pa.float64()).to_numpy()
        if not np.isfinite(values).all():
            raise Refusal(
                f"{self.cell(np.isfinite(values).argmin())}, which is not a finite number. Correct it."
            )
        return values

    def misfits(self, mark: str) -> np.ndarray:
        """The cells that are no numbers under this decimal mark."""
        return np.flatnonzero(~self._matches(_NUMBER[mark]) & ~self.typed)

    def with_mark(self, marks: str) -> np.ndarray:
        """The cells whose value depends on what these marks mean."""
        if self.cells.type != pa.string():
            return np.array([], dtype=int)
        return np.flatnonzero(self._matches(f"[{marks}]") & ~self.typed)

    def _plain_text(self, mark: str | None) -> pa.ChunkedArray:
        """The numbers as a program would write them."""
        if self.cells.type != pa.string() or (mark == "." and self.plain is not None):
            return self.cells.cast(pa.string())
        if not self.decimal_marks & set(mark or ".,"):
            wrong = min(map(self.misfits, mark or ".,"), key=len)
            kind = f"with a decimal {_MARK_NAMES[mark]}" if mark and self.decimal_marks else "like the rest"
            raise Refusal(
                f"{self.cell(wrong[0])}, which is not a plain number {kind}. Correct it, with no unit "
                "or sign of currency; or, if the column holds categories, name it in --factors."
            )
        if mark is None and (marked := self.with_mark(".,")).size:
            raise Refusal(f"{self.cell(marked[0])}, which may be a decimal or a thousand. {_NAME_THE_MARK}.")
        text = pc.replace_substring_regex(self.cells, f"{_GROUPING}|[{'.' if mark == ',' else ','}]", "")
        text = pc.replace_substring_regex(pc.replace_substring(text, ",", "."), "[−–]", "-")
        return pc.if_else(self.typed, self.cells, text)

    def values(self, mark: str | None) -> tuple[list[Decimal], np.ndarray]:
        """The distinct numbers, rising, and each cell's place among them. A float would merge long codes."""
        self.numbers(mark)  # refuses what is not finite
        encoded = self._plain_text(mark).combine_chunks().dictionary_encode()
        exact = list(map(Decimal, encoded.dictionary.to_pylist()))
        place = {value: i for i, value in enumerate(sorted(set(exact)))}
        return list(place), np.array([place[value] for value in exact])[encoded.indices.to_numpy()]

    def factor(self, exactly: bool = False, places: np.ndarray | None = None) -> Factor:
        """Cells in the same one of `places` are one level. Without them, so are spellings that fold to the
        same text, unless that would leave only one. The file's own categories stay as they are."""
        encoded = self.cells.cast(pa.string()).combine_chunks().dictionary_encode()
        spellings, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        keys: list[Any] = [_WHOLE_FLOAT.sub(r"\1", folded(spelling)) for spelling in spellings]
        if self.categories:
            declared = {level: i for i, level in enumerate(self.categories)}
            keys = [declared[spelling] for spelling in spellings]
        elif places is not None:
            keys = places[np.unique(codes, return_index=True)[1]].tolist()
        elif exactly or len(set(keys)) == 1:
            keys = spellings
        usual: dict[Any, str] = {}
        for index in np.argsort(-np.bincount(codes), kind="stable"):
            usual.setdefault(keys[index], spellings[index])
        is_ordered = self.categories or places is not None
        levels = [usual[k] for k in sorted(usual)] if is_ordered else sorted(usual.values(), key=level_order)
        place = {level: i for i, level in enumerate(levels)}
        merged = tuple(spelling for spelling in spellings if spelling not in place)
        return Factor(tuple(levels), np.array([place[usual[key]] for key in keys])[codes], merged)


def level_order(level: str) -> tuple[int, str, str]:
    """A minus first, whole numbers by their size, and then words."""
    return 0 if level in _MINUS else len(level) if level.isdigit() else 2**31, folded(level), level


def decimal_mark(columns: Sequence[DataColumn], delimiter: str, notes: list[str]) -> str | None:
    """The one mark that the columns show. Where none does, only commas between the cells imply a point."""
    if delimiter == "," and all(column.plain is not None for column in columns):
        return "."
    # For each mark, a cell that is no number under the other.
    shown = {
        mark: column.cell(column.misfits(other)[0])
        for column in reversed(columns)
        for mark, other in (".,", ",.")
        if column.decimal_marks == {mark}
    }
    if not shown:
        return None
    mark = min(shown)
    is_firm = any(len(column.decimal_marks) == 1 and not column.may_list_options for column in columns)
    for column in (column for column in columns if len(column.decimal_marks) == 2):
        if not is_firm and (marked := column.with_mark(".,")).size:
            raise Refusal(
                f"{column.cell(marked[0])}, which may be a decimal or a thousand. {shown[mark]}, which may "
                f"be a decimal or a list. {_NAME_THE_MARK}, and name a column of lists in --factors."
            )
        if (grouped := column.with_mark(".,".replace(mark, ""))).size:
            if delimiter == mark:  # between commas, 1.713 speaks for a point
                shown.setdefault(".", column.cell(grouped[0]))
            notes.append(
                f"In {column.name!r}, {column.cells[grouped[0]].as_py()!r} was read as thousands, since "
                f"another column has a decimal {_MARK_NAMES[mark]}. If that is wrong, give --decimal."
            )
    if len(shown) > 1:
        raise Refusal(
            f"The columns disagree on the decimal mark. {shown[',']}; and {shown['.']}. {_NAME_THE_MARK}, "
            "and correct the other column, or name it in --factors if it holds categories."
        )
    return mark
