"""A TOML file, and its validation against the schema, with each mistake given its line."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from derivations.errors import Refusal
from verify.claims.files import read_text
from verify.claims.key_lines import TOKEN, KeyPath, key_lines
from verify.claims.values import Expected, spelled_key
from verify.model.claim import FORMAT_VERSION
from verify.model.place import refusal_at

Model = TypeVar("Model", bound=BaseModel)

# Twice the depth of a mixture's covariance within a table's heading.
MAX_DEPTH = 20
MAX_MISTAKES_SHOWN = 20
# tomllib's time is quadratic in the number of parts of a key.
_LONG_DOTTED_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")
# What a copy from a typeset page has for a minus sign and a space. Within quotes they are left alone.
_PASTED = str.maketrans("−\xa0", "- ")
_EXPECTED = {
    "dict_type": "a table of keys and values",
    "model_type": "a table of keys and values",
    "list_type": "a list, as [[double brackets]] or [1, 2] make",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


@dataclass(frozen=True)
class Document:
    """A TOML float arrives as its text, so that it stays exact and keeps its digits."""

    file: str
    value: Any
    lines: Mapping[KeyPath, int] = field(default_factory=dict)

    @cached_property
    def _lines_in_any_case(self) -> dict[KeyPath, int]:
        return {_folded(path): line for path, line in self.lines.items()}

    def line(self, *path: str | int) -> int:
        prefixes = (path[:length] for length in range(len(path), 0, -1))
        found = (self.lines.get(each) or self._lines_in_any_case.get(_folded(each)) for each in prefixes)
        return next(filter(None, found), 1)

    def source(self, *path: str | int) -> str:
        return f"{self.file}:{self.line(*path)}" if self.lines else self.file

    def read_as(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.value, context={})
        except ValidationError as error:
            (source, first), *others = map(self._mistake, error.errors()[:MAX_MISTAKES_SHOWN])
            raise refusal_at(source, "\n".join([first, *map(": ".join, others)])) from None

    def _mistake(self, error: Any) -> tuple[str, str]:
        cause, path = error.get("ctx", {}).get("error"), error["loc"]
        name = next((key for key in reversed(path) if isinstance(key, str)), "the value")
        if expected := str(cause) if isinstance(cause, Expected) else _EXPECTED.get(error["type"]):
            shown = "a table" if isinstance(error["input"], dict) else f"{error['input']!r:.80}"
            return self.source(*path), f"{name} must be {expected}, not {shown}."
        if error["type"] == "missing":
            return self.source(*path), f"It needs {name}."
        return self.source(*path, *getattr(cause, "path", ())), str(cause or f"{name}: {error['msg']}.")


def _folded(path: KeyPath) -> KeyPath:
    return tuple(spelled_key(key).lower() if isinstance(key, str) else key for key in path)


def read_toml(path: Path) -> Document:
    text = read_text(path)
    too_deep = Refusal(f"{path} nests tables or lists past the limit of {MAX_DEPTH} levels.")
    if _LONG_DOTTED_KEY.search(text):
        raise too_deep
    if "−" in text or "\xa0" in text:
        text = TOKEN.sub(
            lambda token: token[0] if token[0][0] in "\"'" else token[0].translate(_PASTED), text
        )
    try:
        value = tomllib.loads(text, parse_float=lambda number: number.replace("_", ""))
        lines = key_lines(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise refusal_at(
            f"{path}:{line[1]}" if line else str(path),
            f'This is not TOML: {error}. Text, fractions and intervals need straight quotes, as in "2/3".',
        ) from None
    if max(map(len, lines), default=0) > MAX_DEPTH:
        raise too_deep
    return Document(str(path), value, lines)


def read_versioned(path: Path) -> tuple[Document, int]:
    """The version comes first, since a later one may well have keys that this one lacks."""
    document = read_toml(path)
    version = next((value for key, value in document.value.items() if key.lower() == "format_version"), 1)
    if str(version) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise refusal_at(
            document.source("format_version"),
            f"This margin-verify reads up to format_version = {FORMAT_VERSION}, not {version!r}. "
            "Correct the number, or upgrade margin-verify.",
        )
    return document, int(version)
