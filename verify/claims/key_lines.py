"""The line of each key of a valid TOML document, which tomllib does not keep."""

import re
import tomllib
from collections.abc import Iterator

KeyPath = tuple[str | int, ...]

TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|'
    r"'''.*?'{3,5}|"
    r'"(?:\\.|[^"\\])*+"?|'
    r"'[^']*'|#[^\n]*|"
    r"(?:[\w+:.−-]| (?=\d\d:))++|[][{}=,\xa0]",
    re.DOTALL,
)


def key_lines(text: str) -> dict[KeyPath, int]:
    scanner = _Scanner(text)
    scanner.document()
    return scanner.lines


class _Scanner:
    def __init__(self, text: str) -> None:
        self.line = 1
        self.lines: dict[KeyPath, int] = {}
        self.tokens = self._tokens(text)

    def _tokens(self, text: str) -> Iterator[str]:
        position = 0
        for match in TOKEN.finditer(text):
            self.line += text.count("\n", position, match.start())
            position = match.start()
            if text[position] != "#":
                yield match[0]

    def document(self) -> None:
        table: KeyPath = ()
        last_index: dict[KeyPath, int] = {}
        for token in self.tokens:
            if token != "[":
                self._pair(table, token)
                continue
            token = next(self.tokens)
            repeated = token == "["
            table = ()
            for name in self._key(next(self.tokens) if repeated else token):
                table = (*table, last_index[table], name) if table in last_index else (*table, name)
                self.lines.setdefault(table, self.line)
            if repeated:
                next(self.tokens)
                last_index[table] = last_index.get(table, -1) + 1
                table = (*table, last_index[table])
            self.lines[table] = self.line

    def _key(self, token: str) -> list[str]:
        names: list[str] = []
        while token not in ("=", "]"):
            names += tomllib.loads(f"{token} = 0") if token[0] in "\"'" else filter(None, token.split("."))
            token = next(self.tokens)
        return names

    def _pair(self, table: KeyPath, token: str) -> None:
        self._value((*table, *self._key(token)), next(self.tokens))

    def _value(self, path: KeyPath, token: str) -> None:
        # TOML drops a line break that follows the opening quotes of a long string.
        self.lines[path] = self.line + token.startswith(('"""\n', "'''\n"))
        if token == "{":
            while (token := next(self.tokens)) != "}":
                if token != ",":
                    self._pair(path, token)
        elif token == "[":
            index = 0
            while (token := next(self.tokens)) != "]":
                if token == ",":
                    index += 1
                else:
                    self._value((*path, index), token)
