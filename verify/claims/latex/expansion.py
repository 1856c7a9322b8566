"""Expands macros, follows inputs and drops dead branches. Nothing is run."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PureWindowsPath

from verify.claims.files import MAX_FILE_BYTES, read_text
from verify.claims.latex import conditionals
from verify.claims.latex.commands import PREDEFINED
from verify.claims.latex.groups import TYPESETTING, Groups
from verify.claims.latex.macros import DEFINERS, MAX_NAME_TOKENS, PROVIDERS, Macro, name_at_risk, tokens_of
from verify.claims.latex.tokens import Source, Stream, Token, spelled, tokenize
from verify.model.place import located, refusal_at

# Each is many times what a long paper needs, and is reached within a second or two.
MAX_MACRO_DEPTH = 50
MAX_EXPANDED_TOKENS = 500_000
MAX_INPUTS = 500

_INPUTS = (r"\input", r"\include", r"\subfile", r"\import")
_OF_THE_DISTRIBUTION = ("glyphtounicode", "epsf", "xy")
_ARGUMENT_COUNTS = dict.fromkeys((r"\frac", r"\dfrac", r"\tfrac", r"\cfrac", r"\nicefrac", r"\sfrac"), 2)
_ENDS = ("\\endinput", "\\end{document}")


class Expansion:
    """`folder` is where inputs are sought; without one, none is followed."""

    def __init__(self, folder: Path | None = None, macros: Mapping[str, Macro] | None = None) -> None:
        self.folder, self.macros = folder, dict(macros or {})
        self._stream = Stream([])
        self._tokens = self._inputs = self._bytes = 0
        self._groups = Groups()
        # Why a name stays in doubt however it is defined later: a package may define it at any time.
        self._unsure: dict[str, str] = {}
        self._at_begin: list[Token] = []
        self._is_preamble = False
        # For each open conditional, why its branch is in doubt; nothing, if it is live.
        self._branches: list[str] = []
        self._doubt = ""
        self._is_global = False
        self._actions: dict[str, Callable[[Token], object]] = {
            **dict.fromkeys(DEFINERS, self._define),
            **dict.fromkeys(_INPUTS, self._input),
            **dict.fromkeys(_ENDS, self._end_file),
            **dict.fromkeys((r"\newif", r"\newtoggle", r"\newbool", r"\newboolean"), self._new_flag),
            **dict.fromkeys((r"\toggletrue", r"\togglefalse", r"\booltrue", r"\boolfalse"), self._set_flag),
            **dict.fromkeys((r"\setboolean", r"\settoggle", r"\setbool"), self._set_flag),
            **dict.fromkeys(conditionals.WITH_BRANCHES_AS_ARGUMENTS, self._choose),
            **dict.fromkeys((r"\else", r"\fi"), self._end_branch),
            r"\let": self._let,
            r"\unless": self._unless,
            r"\global": lambda _: setattr(self, "_is_global", True),
        }

    def of(self, source: Source, has_comments: bool = True) -> list[Token]:
        self._stream = Stream(tokenize(source, has_comments))
        stream, result = self._stream, []
        while stream.rest:
            token = stream.rest.pop()
            text = token.text
            if text[0] == "\\":
                if (macro := self.macros.get(text)) and not macro.alias:
                    self._call(token, macro)
                    continue
                if macro:
                    text = macro.body[0].text
                    token = token._replace(text=text, depth=1, doubt=token.doubt or macro.body[0].doubt)
                if action := self._actions.get(text):
                    action(token)
                    self._groups.end_arguments()
                    continue
                if text in _ARGUMENT_COUNTS:
                    self._keep_arguments_whole(token, _ARGUMENT_COUNTS[text])
                if text.startswith(r"\if") and conditionals.is_conditional(text, stream, {}):
                    self._begin_branch(token)
                    continue
                self._note(token)
            for group in self._groups.ended_by(token, stream):
                unsure = {name: self.macros.get(name) for name in group.defined if group.command}
                for name, earlier in group.saved.items():
                    self._assign(name, earlier)
                for name, macro in unsure.items():
                    self._put_in_doubt(name, macro, group.command or token)
            result.append(token._replace(doubt=self._doubt) if self._doubt else token)
        return result

    def _note(self, command: Token) -> None:
        """A command that is not expanded. It may still change the macro that it is given."""
        text = command.text
        if text == r"\documentclass":
            self._is_preamble = True
        elif text == r"\AtBeginDocument" and self._is_preamble and not self._groups.in_argument:
            tokens = self._stream.argument()
            self._at_begin += [each._replace(doubt=each.doubt or self._doubt) for each in tokens]
        elif text == r"\begin{document}":
            self._is_preamble = False
            self._stream.push(self._at_begin)
            self._at_begin = []
        elif text == r"\expandafter":
            self._expand_after(command)
        else:
            name = name_at_risk(text, self._stream, self._is_preamble and text not in TYPESETTING)
            if name in self.macros or name in PREDEFINED:
                self._put_in_doubt(name, self.macros.get(name), command)

    def _put_in_doubt(self, name: str, macro: Macro | None, by: Token) -> None:
        self._unsure[name] = f"what {by.text} does to {name} at {by.place}"
        self._is_global = True
        self._set(name, macro or Macro([by.showing(name)], alias=True), by)

    def _expand_after(self, token: Token) -> None:
        """Only as it names the macro of a definition."""
        stream = self._stream
        if stream.peek() not in (*DEFINERS, r"\let") or not (definer := stream.single()):
            return
        if stream.take(r"\csname") and (letters := stream.until(r"\endcsname", MAX_NAME_TOKENS)):
            name = spelled(each.showing(conditionals.text_of(each.text, self.macros)) for each in letters)
            stream.push([token.showing(f"\\{name.strip()}")])
        elif stream.take(r"\expandafter"):
            self._put_in_doubt(stream.peek(), self.macros.get(stream.peek()), token)
        stream.push([definer])

    def _call(self, call: Token, macro: Macro) -> None:
        stream = self._stream
        stream.last = call
        if macro.sized:
            stream.skip("so")
        arguments: list[Sequence[Token]] = []
        if macro.default is not None:
            given = stream.option()
            arguments.append(self._placed(macro.default, call, call.end) if given is None else given)
        arguments += [stream.argument() for _ in range(macro.arity - len(arguments))]
        end = max(call.end, stream.last.end) if stream.last.source is call.source else call.end
        result: list[Token] = []
        for token in self._placed(macro.body, call, end):
            if token.text == "##":
                result.append(token._replace(text="#"))
            elif token.text[0] == "#" and "0" < token.text[1:] <= str(len(arguments)):
                result += arguments[int(token.text[1]) - 1]
            elif result and result[-1].text == "#" and token.text[0].isdigit():
                # ##1 is the parameter of a definition within this one.
                result[-1:] = filter(
                    lambda t: t.text,
                    [token._replace(text=f"#{token.text[0]}"), token.part(1, len(token.text))],
                )
            else:
                result.append(token)
            self._spend(call, len(result), commit=False)
        self._spend(call, len(result) + sum(map(len, arguments)) + 1)
        stream.push(result)

    def _keep_arguments_whole(self, command: Token, count: int) -> None:
        """In \\frac\\ab c the whole of the macro is the first argument."""
        stream = self._stream
        held: list[Token] = []
        for _ in range(count):
            if first := stream.single():
                inside = stream.until("}") if first.text == "{" else None
                if inside is not None and stream.last:
                    held += [first, *inside, stream.last]
                elif first.text == "{":
                    raise refusal_at(first.place, f"This argument of {command.text} is never closed.")
                else:
                    held += (
                        [first.showing("{"), first, first.showing("}")]
                        if first.text in self.macros
                        else [first]
                    )
        self._spend(command, len(held))
        stream.push(held)

    def _placed(self, body: Sequence[Token], call: Token, end: int) -> list[Token]:
        if call.depth >= MAX_MACRO_DEPTH:
            raise refusal_at(
                call.place,
                f"The macro {call.text} calls itself, or macros nest past the limit of {MAX_MACRO_DEPTH}.",
            )
        return [
            Token(t.text, call.source, call.start, end, call.depth + 1, t.doubt or call.doubt) for t in body
        ]

    def _spend(self, call: Token, tokens: int, commit: bool = True) -> None:
        if self._tokens + tokens > MAX_EXPANDED_TOKENS:
            raise refusal_at(
                call.place,
                f"With {call.text}, macros expand past the limit of {MAX_EXPANDED_TOKENS:,} tokens.",
            )
        self._tokens += tokens * commit

    def _assign(self, name: str, macro: Macro | None) -> None:
        if macro is None:
            self.macros.pop(name, None)
        else:
            self.macros[name] = macro

    def _set(self, name: str, macro: Macro | None, by: Token) -> None:
        if macro and (doubt := self._doubt or by.doubt or self._unsure.get(name, "")):
            is_flag = macro.alias and macro.body[0].text.startswith(r"\if")
            body = tokens_of(conditionals.UNDECIDED) if is_flag else macro.body or tokens_of(" ")
            macro = macro._replace(body=[token._replace(doubt=doubt) for token in body])
        self._groups.define(name, self.macros.get(name), self._is_global or by.text in (r"\gdef", r"\xdef"))
        self._is_global = False
        self._assign(name, macro)

    def _define(self, token: Token) -> None:
        for name, macro in DEFINERS[token.text](self._stream):
            if macro is None:
                # It must not fall back on the meaning that LaTeX gives the name.
                unread = token._replace(text=name, doubt=f"the definition at {token.place}")
                macro = Macro([unread], alias=True)
            elif token.text in (r"\edef", r"\xdef"):
                macro = macro._replace(body=self._at_present(macro.body, token))
            if token.text not in PROVIDERS or not (name in self.macros or name in PREDEFINED):
                self._set(name, macro, token)

    def _at_present(self, body: Sequence[Token], by: Token) -> list[Token]:
        """\\edef fixes what its macros mean now. One that we do not follow that far puts it in doubt."""
        parts = [part for t in body for part in (self.macros[t.text].body if t.text in self.macros else [t])]
        self._spend(by, len(parts))
        is_open = any(t.text in self.macros or t.text[0] == "#" for t in parts)
        return [t._replace(doubt=f"the definition at {by.place}") for t in parts] if is_open else parts

    def _let(self, token: Token) -> None:
        name = self._stream.word()
        self._stream.take("=")
        if target := self._stream.single():
            self._set(name, self.macros.get(target.text) or Macro([target], alias=True), token)

    def _new_flag(self, token: Token) -> None:
        name = self._stream.word().removeprefix(r"\if")
        self._set(rf"\if{name}", Macro(tokens_of(r"\iffalse"), alias=True), token)
        for value in ("true", "false"):
            self._set(rf"\{name}{value}", Macro(tokens_of(rf"\setbool{{{name}}}{{{value}}}")), token)

    def _set_flag(self, token: Token) -> None:
        name = self._stream.word()
        value = self._stream.word() if token.text.startswith(r"\set") else token.text
        truth = r"\iftrue" if value.lower().endswith("true") else r"\iffalse"
        self._set(rf"\if{name}", Macro(tokens_of(truth), alias=True), token)

    def _unless(self, _: Token) -> None:
        if test := self._stream.single():
            self._begin_branch(test.showing(conditionals.meaning_of(test.text, self.macros)), is_negated=True)

    def _begin_branch(self, token: Token, is_negated: bool = False) -> None:
        is_true = conditionals.outcome(token.text, self._stream, self.macros)
        is_true = None if is_true is None else is_true != is_negated
        if is_true is not False or self._skip(token) == r"\else":
            self._branches.append(f"the conditional at {token.place}" if is_true is None else "")
            self._doubt = self._doubt or self._branches[-1]

    def _end_branch(self, token: Token) -> None:
        if not self._branches:
            raise refusal_at(token.place, f"This {token.text} belongs to no conditional that we can follow.")
        if token.text == r"\fi" or not self._branches[-1]:
            if token.text == r"\else":
                self._skip(token)
            if self._branches.pop() is self._doubt:
                self._doubt = ""

    def _skip(self, token: Token) -> str:
        if not (end := conditionals.skip_branch(self._stream, self.macros)):
            raise refusal_at(token.place, rf"This {token.text} has no \fi.")
        return end

    def _choose(self, token: Token) -> None:
        is_true = conditionals.outcome(token.text, self._stream, self.macros)
        first, second = self._stream.argument(), self._stream.argument()
        self._spend(token, len(first) + len(second))
        if is_true is None:
            doubt = f"the conditional at {token.place}"
            self._stream.push([each._replace(doubt=doubt) for each in (*first, *second)])
        else:
            self._stream.push(first if is_true else second)

    def _end_file(self, token: Token) -> None:
        rest = self._stream.rest
        while rest and rest[-1].source is token.source and not self._doubt:
            rest.pop()

    def _input(self, token: Token) -> None:
        name = self._file_name() + (self._file_name() if token.text == r"\import" else "")
        if name.removesuffix(".tex") in _OF_THE_DISTRIBUTION:
            return
        if self.folder is None or PureWindowsPath(name).anchor or name[:1] in ("", "~", "|"):
            raise refusal_at(
                token.place,
                f"{token.text}{{{name}}} is not followed: only a manuscript's relative paths are.",
            )
        with_suffix = self.folder / f"{name}.tex"
        with located(token.place):
            try:
                path = with_suffix if with_suffix.is_file() or not Path(name).suffix else self.folder / name
                text = read_text(path)
            except OSError as error:
                raise refusal_at(token.place, f"Cannot read {name:.80}: {error.strerror}.") from None
        self._inputs, self._bytes = self._inputs + 1, self._bytes + len(text)
        if self._inputs > MAX_INPUTS or self._bytes > MAX_FILE_BYTES:
            raise refusal_at(
                token.place,
                f"{path} inputs itself, or the inputs are past the limit of {MAX_INPUTS} files "
                f"and {MAX_FILE_BYTES:,} characters.",
            )
        tokens = tokenize(Source(str(path), text))
        self._stream.push([each._replace(doubt=token.doubt) for each in tokens] if token.doubt else tokens)

    def _file_name(self) -> str:
        """In braces, where it may use macros such as \\tables; or up to a space, as in plain TeX."""
        stream = self._stream
        if stream.peek() == "{":
            return "".join(
                conditionals.text_of(token.text, self.macros) for token in stream.argument()
            ).strip(' "')
        first = stream.single()
        name = first.text if first else ""
        if stream.rest and stream.rest[-1].text[0] not in "\\{}[]$&\n\t ":
            run = stream.rest.pop()
            name += (more := run.text.split()[0])
            stream.push([run.part(len(more), len(run.text))] if more != run.text else [])
        return name
