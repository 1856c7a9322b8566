"""From a table's columns to terms: a number stays itself, and a factor becomes indicators."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from derivations.errors import Refusal, UnknownName
from numerics.inference.spellings import DATE, SPREADSHEET_ERROR

# The engine holds the predictors densely: this many are 2 GB.
MAX_VALUES = 250_000_000
# In a longer table, text that is mostly distinct is a name, a date or a comment.
FEW_LEVELS = 10
_TIMES = ("date", "time", "period")


@dataclass(frozen=True)
class Encoding:
    """`levels` holds each factor's levels under its column's number. The first is the reference."""

    columns: tuple[str, ...]
    levels: Mapping[int, tuple[Any, ...]]

    @classmethod
    def of(cls, table: Any, columns: tuple[str, ...], reference: Mapping[str, Any]) -> "Encoding":
        """Only a pandas data frame has factors: its columns of text, and those of the type category."""
        levels = {j: found for j in text_columns(table) if (found := _levels(table.iloc[:, j], columns[j]))}
        factors = {columns[j]: j for j in levels}
        for name, level in reference.items():
            if name not in factors:
                raise UnknownName(
                    f"reference: {name!r} is no column of text or categories.", str(name), factors
                )
            own = levels[factors[name]]
            if not (named := [each for each in own if each == level or str(each) == str(level)]):
                raise UnknownName(f"{name!r} has no level {level!r}.", str(level), map(str, own))
            levels[factors[name]] = tuple(sorted(own, key=lambda each: each is not named[0]))
        encoding = cls(columns, levels)
        if levels and len({*encoding.terms, *factors}) < len(encoding.terms) + len(factors):
            raise Refusal(
                "A column has the name of another's indicator term, such as colour[red]. Rename it."
            )
        return encoding

    @cached_property
    def terms_of(self) -> dict[str, list[str]]:
        return {
            name: [f"{name}[{level}]" for level in self.levels[j][1:]] if j in self.levels else [name]
            for j, name in enumerate(self.columns)
        }

    @cached_property
    def terms(self) -> tuple[str, ...]:
        return tuple(term for terms in self.terms_of.values() for term in terms)

    @property
    def references(self) -> dict[str, Any]:
        return {self.columns[j]: levels[0] for j, levels in self.levels.items()}

    def matrix(self, table: Any) -> np.ndarray:
        """n-by-terms."""
        import pandas

        require_room(len(table), len(self.terms))
        table, rows = pandas.DataFrame(table), []
        for j, name in enumerate(self.columns):
            cells = table.iloc[:, j]
            _require_complete(cells, name)
            if j not in self.levels:
                if cells.dtype.kind == "c":
                    raise Refusal(f"Column {name!r} holds complex numbers. Give their parts a column each.")
                rows.append(cells.to_numpy(dtype=float))
                continue
            codes = pandas.Index(self.levels[j]).get_indexer(cells)
            if (unseen := codes < 0).any():
                raise Refusal(
                    f"Column {name!r} has the level {cells[unseen].tolist()[0]!r}, which was not in the data "
                    "that were fitted. Merge rare levels before fitting."
                )
            rows.append(codes == np.arange(1, len(self.levels[j]))[:, None])
        return np.vstack(rows, dtype=float).T

    def level_rows(self, x: np.ndarray) -> Iterator[tuple[str, Any, Any]]:
        """For each level of each factor, the reference too: the two names, and its rows in a `matrix`."""
        for j, levels in self.levels.items():
            start = self.terms.index(self.terms_of[self.columns[j]][0])
            indicators = x[:, start : start + len(levels) - 1].T > 0
            for level, rows in zip(levels, [~indicators.any(axis=0), *indicators], strict=True):
                yield self.columns[j], level, rows


def text_columns(table: Any) -> list[int]:
    """The columns of a pandas data frame that are not of a numeric type."""
    types = table.dtypes if hasattr(table, "iloc") and table.ndim == 2 else ()
    return [j for j, dtype in enumerate(types) if dtype.kind not in "biufc"]


def require_room(rows: int, terms: int) -> None:
    if rows * terms > MAX_VALUES:
        raise Refusal(f"{rows:,} rows of {terms:,} terms are over the limit of {MAX_VALUES:,} numbers.")


def too_many_levels(levels: int, rows: int) -> bool:
    return levels > max(FEW_LEVELS, rows / 2)


def _require_complete(cells: Any, name: str) -> None:
    if (missing := cells.isna()).any():
        raise Refusal(
            f"Column {name!r} has a missing value (NaN) at index {cells.index[missing].tolist()[0]!r}. "
            "Drop such rows, or fill them in."
        )


def _require_words(texts: list[str], name: str) -> None:
    from pyarrow.compute import match_substring_regex

    kinds = {"a spreadsheet's error": SPREADSHEET_ERROR, "a date or a time": DATE, "empty": r"^\s*$"}
    for kind, pattern in kinds.items():
        for text in compress(texts, match_substring_regex(texts, pattern).to_pylist()):
            raise Refusal(
                f"Column {name!r} has {text!r}, which is {kind}. Correct it; or, if these are categories, "
                "give the column that type."
            )


def _levels(cells: Any, name: str) -> tuple[Any, ...]:
    """Empty for a column of numbers that are only stored as text or objects."""
    import pandas
    import pyarrow

    _require_complete(cells, name)
    if isinstance(cells.dtype, pandas.CategoricalDtype):
        levels = cells.cat.remove_unused_categories().cat.categories.tolist()
    elif isinstance(cells.dtype, pandas.ArrowDtype) and pyarrow.types.is_dictionary(
        cells.dtype.pyarrow_dtype
    ):
        levels = pyarrow.array(cells).to_pandas().cat.remove_unused_categories().cat.categories.tolist()
    else:
        if cells.dtype.kind in "mM" or (kind := pandas.api.types.infer_dtype(cells)).startswith(_TIMES):
            raise Refusal(f"Column {name!r} holds dates or times. Make them numbers, or categories.")
        words = pandas.to_numeric(cells.astype(object), errors="coerce").isna()
        if not words.any():
            return ()
        if words.mean() <= 0.5 or kind != "string":
            raise Refusal(
                f"Column {name!r} has {cells[words].tolist()[0]!r} among numbers or other objects. Correct "
                "it; or, if these are categories, give the column that type."
            )
        _require_words(levels := sorted(cells.unique()), name)
        if too_many_levels(len(levels), len(cells)):
            raise Refusal(
                f"Column {name!r} has {len(levels):,} different texts: too many for indicator terms."
            )
    if len(levels) == 1:
        raise Refusal(f"Column {name!r} has one level, so it is constant, like the intercept. Leave it out.")
    return tuple(levels)
