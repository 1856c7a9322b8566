"""LaTeX as TeX's tokens, each of which knows where it stands."""

import re
from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

# An optional argument is short; without a limit, each unclosed [ would be followed to the end of the file.
MAX_OPTION_TOKENS = 400

_VERBATIM = r"verbatim\*?|Verbatim|comment|lstlisting|minted|filecontents\*?"
_HIDDEN = (
    r"%[^\n]*(?:\n[ \t]*+(?!\n))?|\\verb\*?(?P<mark>[^a-zA-Z\s])[^\n]{0,200}?(?P=mark)"
    rf"|\\begin\{{(?P<name>{_VERBATIM})\}}.*?(?:\\end\{{(?P=name)\}}|\Z)"
)
_TOKEN = (
    r"(?P<environment>\\(?:begin|end)\s{0,9}\{[\w* ]{1,40}\})|(?P<paragraph>\n[ \t]*+\n\s*)"
    r"|\\(?:[A-Za-z@]+|.)|#[1-9#]|(?:[^\\{}$&%#~\[\]\n]++|\n(?![ \t]*\n))++|."
)
_IN_LATEX = re.compile(f"(?P<hidden>{_HIDDEN})|{_TOKEN}", re.DOTALL)
_IN_TEXT = re.compile(_TOKEN, re.DOTALL)


class Source:
    """A file, or a piece of LaTeX that starts on `first_line` of one. With no line, the name is the place."""

    def __init__(self, name: str, text: str, first_line: int | None = 1) -> None:
        self.name, self.text, self.first_line = name, text, first_line

    @cached_property
    def _breaks(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def line(self, offset: int) -> int:
        return (self.first_line or 1) + bisect(self._breaks, offset - 1)

    def place(self, offset: int) -> str:
        return self.name if self.first_line is None else f"{self.name}:{self.line(offset)}"


class Token(NamedTuple):
    """A command, a special character, or a run of ordinary ones.

    One that a macro produced stands where the macro was called, and `depth` counts the macros between.
    `doubt` names the conditional, if any, that hides whether it is typeset at all.
    """

    text: str
    source: Source
    start: int
    end: int
    depth: int = 0
    doubt: str = ""

    @property
    def place(self) -> str:
        return self.source.place(self.start)

    @property
    def is_run(self) -> bool:
        return len(self.text) > 1 and self.text[0] not in "\\#"

    def showing(self, text: str) -> "Token":
        return _token((text, self.source, self.start, self.end, 1, self.doubt))

    def part(self, start: int, end: int) -> "Token":
        if self.depth:
            return Token(self.text[start:end], *self[1:])
        return _token(
            (self.text[start:end], self.source, self.start + start, self.start + end, 0, self.doubt)
        )


# Twice as quick as the class's own constructor, and a long paper has 100,000 tokens.
_token = partial(tuple.__new__, Token)


def tokenize(source: Source, has_comments: bool = True) -> list[Token]:
    tokens = []
    for found in (_IN_LATEX if has_comments else _IN_TEXT).finditer(source.text):
        if (kind := found.lastgroup) is None:
            tokens.append(_token((found[0], source, *found.span(), 0, "")))
        elif kind != "hidden":
            text = r"\par" if kind == "paragraph" else "".join(found[0].split())
            tokens.append(Token(text, source, *found.span()))
    return tokens


def joined(texts: Iterable[str]) -> str:
    """With a space wherever a letter would otherwise become part of a command."""
    parts = [""]
    for text in filter(None, texts):
        if text[0].isalpha() and "\\" in parts[-1] and re.search(r"\\[A-Za-z]+$", parts[-1]):
            parts.append(" ")
        parts.append(text)
    return "".join(parts)


def spelled(tokens: Iterable[Token]) -> str:
    return joined(token.text for token in tokens)


class Stream:
    """Tokens still to be read, the next one last. `last` is the final token of what was just taken."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.rest = list(reversed(tokens))
        self.last: Token | None = None

    def push(self, tokens: Sequence[Token]) -> None:
        self.rest.extend(reversed(tokens))

    def peek(self) -> str:
        """The next command or character that is not a space."""
        for token in reversed(self.rest):
            if text := token.text if token.text[0] in "\\#" else token.text.lstrip()[:1]:
                return text
        return ""

    def single(self) -> Token | None:
        """Takes what `peek` shows."""
        while self.rest:
            token = self.rest.pop()
            if token.text.isspace():
                continue
            if len(token.text) > 1 and token.is_run:
                start = len(token.text) - len(token.text.lstrip())
                if start + 1 < len(token.text):
                    self.rest.append(token.part(start + 1, len(token.text)))
                token = token.part(start, start + 1)
            self.last = token
            return token
        return None

    def take(self, text: str) -> bool:
        return self.peek() == text and self.single() is not None

    def until(self, closing: str, limit: int | None = None) -> list[Token] | None:
        """What stands before the next `closing` outside braces. With none, nothing is taken."""
        depth = 0
        for count, token in enumerate(reversed(self.rest)):
            if depth == 0 and token.text == closing:
                taken = self.rest[: -count - 2 : -1]
                del self.rest[-count - 1 :]
                self.last = taken.pop()
                return taken
            depth += (token.text == "{") - (token.text == "}")
            if depth < 0 or count == limit or (depth == 0 and token.text + closing == "[]"):
                break
        return None

    def argument(self) -> list[Token]:
        """A group without its braces, or one token. A group that is never closed takes all the rest."""
        if self.peek() == "}" or (first := self.single()) is None:
            return []
        if first.text != "{":
            return [first]
        if (group := self.until("}")) is None:
            group, self.rest = self.rest[::-1], []
        return group

    def option(self) -> list[Token] | None:
        if self.peek() != "[" or (opening := self.single()) is None:
            return None
        if (inside := self.until("]", MAX_OPTION_TOKENS)) is None:
            self.rest.append(opening)
        return inside

    def word(self) -> str:
        return spelled(self.argument()).strip()

    def skip_length(self) -> None:
        if self.rest and (length := re.match(r"[ =]*-?[\d.]+ ?[a-z]{2}", self.rest[-1].text)):
            run = self.rest.pop()
            self.push([run.part(length.end(), len(run.text))] if length.end() < len(run.text) else [])

    def skip(self, signature: str) -> None:
        """Passes over arguments: s is a star, o an option, p one in parentheses, and m a mandatory one."""
        for kind in signature:
            if kind == "s":
                self.take("*")
            elif kind == "p" and self.take("("):
                while (token := self.single()) and token.text != ")":
                    pass
            elif kind != "p":
                self.option() if kind == "o" else self.argument()
