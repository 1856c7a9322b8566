"""A value of a TOML file that knows where it stands, so that a refusal can name the file and the line."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from derivations.errors import Refusal, suggestion
from verify.claims.files import read_text
from verify.claims.key_lines import TOKEN, KeyPath, key_lines

# Twice the depth of a mixture's covariance within a table's heading.
MAX_DEPTH = 20
# tomllib's time is quadratic in the number of parts of a key.
_LONG_DOTTED_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")
# What a copy from a typeset page has for a minus sign and a space. Within quotes they are left alone.
_PASTED = str.maketrans("−\xa0", "- ")


@contextmanager
def located(source: str) -> Iterator[None]:
    """Puts a file and a line before the message of any refusal that has none."""
    try:
        yield
    except Refusal as refusal:
        if not hasattr(refusal, "source"):
            refusal.args = (f"{source}: {refusal}",)
            refusal.__dict__["source"] = source
        raise


def refusal_at(source: str, message: str) -> Refusal:
    refusal = Refusal(f"{source}: {message}")
    refusal.__dict__["source"] = source
    return refusal


class Entry(NamedTuple):
    """A TOML float arrives as its text, so that it stays exact and keeps its digits."""

    value: Any
    file: str
    path: KeyPath = ()
    lines: Mapping[KeyPath, int] = {}

    @property
    def line(self) -> int:
        prefixes = (self.path[:length] for length in range(len(self.path), 0, -1))
        return next((self.lines[path] for path in prefixes if path in self.lines), 1)

    @property
    def source(self) -> str:
        return f"{self.file}:{self.line}" if self.lines else self.file

    @property
    def name(self) -> str:
        return next((key for key in reversed(self.path) if isinstance(key, str)), "the value")

    def refusal(self, message: str) -> Refusal:
        return refusal_at(self.source, message)

    def expected(self, what: str) -> Refusal:
        shown = "a table" if isinstance(self.value, dict) else f"{self.value!r:.80}"
        return self.refusal(f"{self.name} must be {what}, not {shown}.")

    def child(self, key: str | int) -> "Entry":
        return Entry(self.value[key], self.file, (*self.path, key), self.lines)

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.expected("text in quotes")
        return self.value.strip()

    def array(self) -> list["Entry"]:
        if not isinstance(self.value, list):
            raise self.expected(f"a list, as [[{self.name}]] or {self.name} = [...] makes")
        return [self.child(index) for index in range(len(self.value))]

    def table(
        self, known: Collection[str] | None = None, spelled: Callable[[str], str] = str.lower
    ) -> dict[str, "Entry"]:
        """The entries under their keys, as `spelled` spells them."""
        if not isinstance(self.value, dict):
            raise self.expected("a table of keys and values")
        entries: dict[str, Entry] = {}
        for written in self.value:
            key, entry = spelled(written), self.child(written)
            if known is not None and key not in known:
                raise entry.refusal(f"Unknown key {written!r}.{suggestion(written, known)}")
            if key in entries:
                raise entry.refusal(f"{written!r} repeats {entries[key].name!r}. Remove one of them.")
            entries[key] = entry
        return entries

    def plain(self) -> Any:
        """The value as it stands, provided that JSON can hold it."""
        if isinstance(self.value, dict):
            return {key: entry.plain() for key, entry in self.table(spelled=str).items()}
        if isinstance(self.value, list):
            return [entry.plain() for entry in self.array()]
        return self.value if isinstance(self.value, int) else self.text()


def read_toml(path: Path) -> Entry:
    text = read_text(path)
    too_deep = Refusal(f"{path} nests tables or lists past the limit of {MAX_DEPTH} levels.")
    if _LONG_DOTTED_KEY.search(text):
        raise too_deep
    if "−" in text or "\xa0" in text:
        text = TOKEN.sub(
            lambda token: token[0] if token[0][0] in "\"'" else token[0].translate(_PASTED), text
        )
    try:
        document = tomllib.loads(text, parse_float=lambda number: number.replace("_", ""))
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
    return Entry(document, str(path), (), lines)
