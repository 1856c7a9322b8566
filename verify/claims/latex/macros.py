"""The author's macros, as the commands that define them give them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from verify.claims.latex.tokens import Source, Stream, Token, spelled, tokenize

_COMMAND = re.compile(r"\\[A-Za-z@]+")


class Macro(NamedTuple):
    """`default` is that of an optional first argument. An `alias` is another name for a command of LaTeX."""

    body: Sequence[Token]
    arity: int = 0
    default: Sequence[Token] | None = None
    alias: bool = False
    sized: bool = False
    """A star or a size may follow its name, and changes only the look."""


Defined = Iterator[tuple[str, Macro | None]]
"""Names with their macros. None is a definition that we cannot follow, which leaves its name unknown."""


def tokens_of(text: str) -> list[Token]:
    return tokenize(Source("", text))


def _parameters(stream: Stream) -> tuple[int, list[Token] | None]:
    count = spelled(stream.option() or ()).strip()
    return (int(count) if re.fullmatch("[0-9]", count) else 0), stream.option()


def _command(stream: Stream) -> Defined:
    stream.take("*")
    name, parameters = stream.word(), _parameters(stream)
    yield name, Macro(stream.argument(), *parameters)


def _environment(stream: Stream) -> Defined:
    stream.take("*")
    name, parameters = stream.word(), _parameters(stream)
    yield rf"\begin{{{name}}}", Macro(stream.argument(), *parameters)
    yield rf"\end{{{name}}}", Macro(stream.argument())


def _def(stream: Stream) -> Defined:
    name, parameters = stream.word(), []
    while stream.peek() not in ("{", "") and (token := stream.single()):
        parameters.append(token.text)
    macro = Macro(stream.argument(), len(parameters))
    yield name, macro if parameters == [f"#{n + 1}" for n in range(len(parameters))] else None


def _document_command(stream: Stream) -> Defined:
    name, kinds = stream.word(), "".join(stream.word().split())
    macro = Macro(stream.argument(), len(kinds))
    yield name, macro if set(kinds) <= {"m"} else None


def _operator(stream: Stream) -> Defined:
    stream.take("*")
    yield stream.word(), Macro([*tokens_of(r"\operatorname{"), *stream.argument(), *tokens_of("}")])


def _paired_delimiter(stream: Stream) -> Defined:
    name, opening, closing = stream.word(), stream.word(), stream.word()
    yield name, Macro(tokens_of(rf"\left{opening} #1\right{closing}"), 1, sized=True)


DEFINERS: dict[str, Callable[[Stream], Defined]] = {
    **dict.fromkeys((r"\newcommand", r"\renewcommand", r"\providecommand"), _command),
    **dict.fromkeys((r"\DeclareRobustCommand", r"\newrobustcmd", r"\renewrobustcmd"), _command),
    **dict.fromkeys((r"\newenvironment", r"\renewenvironment"), _environment),
    **dict.fromkeys((r"\def", r"\gdef", r"\edef", r"\xdef"), _def),
    **dict.fromkeys((r"\NewDocumentCommand", r"\RenewDocumentCommand"), _document_command),
    **dict.fromkeys((r"\DeclareDocumentCommand", r"\ProvideDocumentCommand"), _document_command),
    r"\DeclareMathOperator": _operator,
    r"\DeclarePairedDelimiter": _paired_delimiter,
}
PROVIDERS = (r"\providecommand", r"\ProvideDocumentCommand")
# Packages have many more, such as \csdef, \appto and \pgfmathsetmacro.
_LIKE_A_DEFINER = re.compile(r"def$|let(cs)?$|[Mm]acro|[Cc]ommand|cmd|(app|pre)to$|^\\(re)?new|^\\Declare")
_NO_DEFINER = re.compile(r"\\(if|eq|bullet|newline|newpage|DeclareMath(Symbol|Accent))|.*(title|author)")
# A name in braces, with a star and spaces, takes no more tokens than this.
MAX_NAME_TOKENS = 9


def name_at_risk(command: str, stream: Stream, is_suspect: bool) -> str:
    """The name that a command which we do not know may define; nothing, if it seems to define none.

    One that `is_suspect`, as any is in the preamble, may do so to a name in braces.
    """
    is_definer = _LIKE_A_DEFINER.search(command)
    if not (is_definer or is_suspect) or _NO_DEFINER.match(command):
        return ""
    ahead = Stream(stream.rest[:-MAX_NAME_TOKENS:-1])
    ahead.take("*")
    name = ahead.word() if is_definer or ahead.peek() == "{" else ""
    return f"\\{name}" if name.isalpha() and command.startswith((r"\cs", r"\@name")) else name


def definitions_for(text: str, macros: Mapping[str, Macro]) -> str:
    """LaTeX that defines the macros which the text uses, directly or through one another."""
    lines, waiting = {}, _COMMAND.findall(text)
    while waiting:
        if (name := waiting.pop()) in macros and name not in lines:
            macro = macros[name]
            body = spelled(macro.body)
            default = "" if macro.default is None else f"[{spelled(macro.default)}]"
            lines[name] = (
                rf"\let{name}{body}"
                if macro.alias
                else rf"\newcommand{name}[{macro.arity}]{default}{{{body}}}"
            )
            waiting += _COMMAND.findall(body + default)
    # An alias must be made while its command still has LaTeX's own meaning.
    return "".join(sorted(lines.values()))
