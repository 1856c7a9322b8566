"""TeX's groups, each of which ends the definitions made in it.

Braces after a command may hold its argument and be no group. Only the command could tell whether a
definition there is made, and when.
"""

import re
from dataclasses import dataclass, field

from verify.claims.latex import commands
from verify.claims.latex.macros import Macro
from verify.claims.latex.tokens import Stream, Token

_OPENING = ("{", r"\begingroup", r"\bgroup", r"\(", r"\[", r"\left")
_CLOSING = ("}", r"\endgroup", r"\egroup", r"\)", r"\]", r"\right")
_DOLLARS = ("$", "$$")
_WITH_CELLS = re.compile(r"\\begin\{.*(tabular|longtable|array|align|matrix|cases|gather|split)")
_OTHERS = """par \\ date footnote caption resizebox scalebox parbox makebox fbox
multicolumn centering noindent small footnotesize scriptsize frac sqrt"""
TYPESETTING = commands.TEXT | commands.BOLD | commands.UPRIGHT | {f"\\{name}" for name in _OTHERS.split()}
"""Commands that are known to define nothing beyond the braces after them."""


@dataclass
class Group:
    """`saved` has the meanings to restore at its end. It may be the argument of `command`."""

    opening: str
    command: Token | None = None
    saved: dict[str, Macro | None] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)


class Groups:
    def __init__(self) -> None:
        self._open: list[Group] = []
        # The command that braces would now be an argument of.
        self._command: Token | None = None
        self._previous = ""
        # Between the two signs of $$.
        self._is_half_read = False

    @property
    def in_argument(self) -> bool:
        return any(group.command for group in self._open)

    def end_arguments(self) -> None:
        self._command = None

    def define(self, name: str, earlier: Macro | None, is_global: bool) -> None:
        for group in self._open if is_global else self._open[-1:]:
            group.defined.add(name)
            if is_global:
                group.saved.pop(name, None)
            else:
                group.saved.setdefault(name, earlier)

    def ended_by(self, token: Token, stream: Stream) -> list[Group]:
        """Follows one token, which may also open a group."""
        text, previous, self._previous = token.text, self._previous, token.text
        if text[0] not in "\\{}$&":
            if not token.depth and previous != "[" and any(map(str.isalpha, text)):
                self._command = None
            return []
        command, ended = self._command, []
        is_environment = text.startswith((r"\begin{", r"\end{"))
        is_unknown = text[0] == "\\" and not (
            is_environment or text in (*_OPENING, *_CLOSING) or text in TYPESETTING
        )
        self._command = token if is_unknown else None
        if text in _OPENING or (text.startswith(r"\begin{") and text != r"\begin{document}"):
            self._open.append(Group(text, command if text == "{" else None))
        elif text == "$" and self._is_half_read:
            self._is_half_read = False
        elif text == "$":
            self._is_half_read = self._innermost != "$" and bool(stream.rest) and stream.rest[-1].text == "$"
            if self._innermost in _DOLLARS:
                ended.append(self._open.pop())
            else:
                self._open.append(Group("$$" if self._is_half_read else "$"))
        elif text in _CLOSING or text.startswith(r"\end{") or text == r"\par":
            # A lone dollar, as in the column >{$}c, opens nothing.
            while self._innermost in _DOLLARS:
                ended.append(self._open.pop())
            if self._open and text != r"\par":
                ended.append(self._open.pop())
                self._command = ended[-1].command
        elif text in ("&", r"\\") and _WITH_CELLS.match(self._innermost):
            ended.append(self._open.pop())
            self._open.append(Group(ended[0].opening))
        return ended

    @property
    def _innermost(self) -> str:
        return self._open[-1].opening if self._open else ""
