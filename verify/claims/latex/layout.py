"""From the tokens of a formula to its atoms. Nothing is given a meaning here, and little is refused."""

import re
from collections.abc import Sequence
from functools import cache
from string import ascii_letters, digits
from typing import Any, NamedTuple

from verify.claims.latex import commands
from verify.claims.latex.atoms import MARKS, AtomKind, MathAtom, key_of, split, unspaced
from verify.claims.latex.brackets import nested
from verify.claims.latex.macros import tokens_of
from verify.claims.latex.spaces import is_gap
from verify.claims.latex.tokens import Stream, Token
from verify.model.place import refusal_at

MAX_GROUP_DEPTH = 40
MAX_FORMULA_TOKENS = 20_000

_LETTERS, _DIGITS = frozenset(ascii_letters), frozenset(digits)
# A lone group other than 000 may follow a decimal comma, as in 1{,}960.
_THOUSANDS = re.compile(r"(?:\{,\}000|(?:\{,\}\d{3}){2,4})(?!\.?\d|\{,\}|\\,\d)")
_THOUSANDS_AHEAD = 30
_WITH_AN_ARGUMENT = commands.BOLD | commands.UPRIGHT | commands.TEXT | commands.ACCENTS
_DELIMITERS = frozenset([*commands.OPENING, *commands.OPENING.values(), *commands.BARS])
_PASTED = {"−": "-", "–": "-", "′": "'", "’": "'", "∆": r"\Delta", "∗": "*", "·": r"\cdot", "‖": r"\|"}
_PASTED |= {
    "×": r"\times",
    "÷": "/",
    "½": r"\frac12",
    "µ": r"\mu",
    "₊": "_+",
    "₋": "_-",
    "₀": "_0",
    "₁": "_1",
}
_PASTED |= {"²": "^2", "³": "^3", "\xa0": " ", "ϕ": r"\phi", "⊤": r"\top"}


class _Font(NamedTuple):
    bold: bool = False
    upright: bool = False
    """Letters that touch make a word."""
    depth: int = 0


@cache
def _as_latex(character: str) -> list[str]:
    from pylatexenc.latexencode import unicode_to_latex

    latex = _PASTED.get(character) or unicode_to_latex(character, unknown_char_warning=False)
    latex = re.sub(r"^\\ensuremath\{(.*)\}$", r"\1", latex)
    return [text for token in tokens_of(latex) for text in (token.text if token.is_run else [token.text])]


def atoms_of(tokens: Sequence[Token]) -> list[MathAtom]:
    singles: list[Token] = []
    for token in tokens:
        for each in [token.part(i, i + 1) for i in range(len(token.text))] if token.is_run else [token]:
            if each.text.isascii() or each.text[0] == "\\":
                singles.append(each)
            else:
                singles += [each._replace(text=text, depth=1) for text in _as_latex(each.text)]
        if len(singles) > MAX_FORMULA_TOKENS:
            raise refusal_at(
                tokens[0].place, f"This formula is past the limit of {MAX_FORMULA_TOKENS:,} tokens."
            )
    return nested(_Layout(singles, _Font()).atoms(has_cells=True))


class _Layout:
    """One group. Its delimiters are not yet paired, since a pair may reach across the end of a group."""

    def __init__(self, tokens: Sequence[Token], font: _Font) -> None:
        if tokens and font.depth > MAX_GROUP_DEPTH:
            raise refusal_at(
                tokens[0].place, f"This formula nests past the limit of {MAX_GROUP_DEPTH} groups."
            )
        self.stream, self.font = Stream(tokens), font
        self.result: list[MathAtom] = []
        self.is_argument = False
        self.open_lefts = 0

    def atoms(self, has_cells: bool = False) -> list[MathAtom]:
        while token := self.stream.single():
            self._read(token, commands.SAME_AS.get(token.text, token.text))
        # Each cell of an alignment is a group of its own, so \over must not reach across it.
        if has_cells and any(atom.is_sign("&", r"\\") for atom in self.result):
            return self.result
        for index, atom in enumerate(self.result):
            if atom.text == r"\over":
                halves = [nested(self.result[:index]), nested(self.result[index + 1 :])]
                start, end = self.result[0].start, self.result[-1].end
                return [MathAtom("fraction", r"\frac", atom.token, start, end, halves)]
        return self.result

    def _inner(self, tokens: Sequence[Token], **font: bool) -> list[MathAtom]:
        return _Layout(tokens, self.font._replace(depth=self.font.depth + 1, **font)).atoms()

    def _argument(self) -> list[MathAtom]:
        """As in x^\\mathrm{T}, a command without braces around it keeps its own arguments."""
        name = commands.SAME_AS.get(following := self.stream.peek(), following)
        takes_one = name in _WITH_AN_ARGUMENT
        if (takes_one or name in (r"\frac", r"\sqrt")) and (token := self.stream.single()):
            inner = _Layout([token], self.font._replace(depth=self.font.depth + 1))
            inner.stream, inner.is_argument = self.stream, True
            inner._read(token, name)
            return nested(inner.result)
        return unspaced(nested(self._inner(self.stream.argument())))

    def _add(self, kind: AtomKind, text: str, token: Token, **more: Any) -> None:
        atom = MathAtom(
            kind, text, token, token.start, max(token.end, (self.stream.last or token).end), **more
        )
        atom.bold, atom.upright = atom.bold or self.font.bold, self.font.upright
        self.result.append(atom)

    def _read(self, token: Token, text: str) -> None:
        stream = self.stream
        if text in _LETTERS:
            self._letters(token)
        elif text in _DIGITS or (text == "." and self._touching() in _DIGITS):
            self._number(token)
        elif text == "." == self._touching():
            while self._touching() == ".":
                stream.single()
            self._add("sign", r"\dots", token)
        elif text == r"\over" and self.open_lefts:
            # \left and \right make a group too, even where they show nothing.
            self._add("sign", r"\left\over", token)
        elif text in ("^", "_", "'"):
            self._script(token)
        elif text == r"\not" and stream.take("="):
            self._add("sign", r"\ne", token)
        elif text == "{":
            stream.rest.append(token)
            self._group(token, self._inner(stream.argument()))
        elif text in commands.UNSEEN:
            if is_gap(stream, text, self.result[-1].text if self.result else ""):
                self._add("sign", r"\quad", token)
        elif text in commands.SIZES or text in commands.SIDED_BARS or text in _DELIMITERS:
            self._delimiter(token, text)
        elif text == "$":
            self._group(token, self._inner(stream.until("$") or [], upright=False))
        elif text == r"\\":
            if self._touching() in ("*", "["):
                stream.skip("so")
            self._add("sign", text, token)
        elif text[0] != "\\" or text in commands.SIGNS:
            self._add("sign", "=" if text == ":" and stream.take("=") else text, token)
        elif text.startswith(r"\begin{"):
            self._environment(token, text[7:-1])
        else:
            self._command(token, text)

    def _touching(self, ahead: int = 1) -> str:
        return self.stream.rest[-ahead].text if len(self.stream.rest) >= ahead else ""

    def _letters(self, token: Token) -> None:
        text = token.text
        while self.font.upright and self._touching() in _LETTERS and (more := self.stream.single()):
            text += more.text
        if len(text) == 2 and re.fullmatch("d[r-z]", text):
            self._add("symbol", "d", token)
            text = text[1]
        self._add("word" if len(text) > 1 else "symbol", text, token)

    def _number(self, token: Token) -> None:
        text = token.text
        while (
            self._touching() in _DIGITS
            or (self._touching() == "." not in text and self._touching(2) in _DIGITS)
            or self._groups_digits()
        ):
            text += self._touching().removeprefix(r"\,")
            self.stream.single()
        ahead = "".join(self._touching(index) for index in range(1, _THOUSANDS_AHEAD))
        if re.fullmatch("[1-9][0-9]{0,2}", text) and (groups := _THOUSANDS.match(ahead)):
            for _ in groups[0]:
                self.stream.single()
            text += groups[0].replace("{,}", "")
        self._add("number", text, token)

    def _groups_digits(self) -> bool:
        """A thin space before exactly three digits, as in 10\\,000."""
        if self._touching() != r"\,":
            return False
        return [self._touching(ahead) in _DIGITS for ahead in range(2, 6)] == [True, True, True, False]

    def _script(self, token: Token) -> None:
        is_prime = token.text == "'"
        atoms = [MathAtom("sign", r"\prime", token, token.start, token.end)] if is_prime else self._argument()
        if not atoms:
            return
        base = self.result[-1] if self.result else None
        slot = [] if base is None else base.sub if token.text == "_" else base.sup
        if base is None or (slot and not is_prime and not slot[-1].is_sign(*MARKS)):
            self._add("sign", token.text, token)
        else:
            setattr(base, "sub" if token.text == "_" else "sup", [*slot, *atoms])
            base.end = max(base.end, (self.stream.last or token).end)

    def _group(self, token: Token, atoms: list[MathAtom]) -> None:
        """Braces are not typeset, so they are kept only where they seem to group something."""
        end = max(token.end, (self.stream.last or token).end)
        has_script = self.stream.peek() in ("^", "_", "'") and not self.is_argument
        is_of_function = token.text == "{" and self.result and self.result[-1].text in commands.FUNCTION_WORDS
        signs = {atom.text for atom in nested(atoms)[1:] if atom.kind == "sign"} if len(atoms) > 2 else set()
        loose = {"+", "-", *commands.EXTREMES}
        is_sum = signs & loose and signs <= {*loose, *commands.OPERATORS} and not self.is_argument
        if has_script or is_of_function or is_sum:
            whole = nested(atoms)
            is_powered = len(whole) == 1 and not all(mark.is_sign(*MARKS) for mark in whole[0].sup)
            is_loose = any(atom.kind == "sign" and atom.text in _DELIMITERS for atom in whole)
            if (len(whole) > 1 and not is_loose) or (is_powered and self.stream.peek() in ("^", "'")):
                self._add("group", "", token, parts=[whole])
                return
        follows_a_script = self.result and self.result[-1].has_scripts and self.result[-1].end >= token.start
        if not atoms and has_script and not follows_a_script:
            # It may belong to what comes next, as the t of {}^t A does.
            self._add("sign", "{}", token)
        if atoms:
            atoms[0].start, atoms[-1].end = min(atoms[0].start, token.start), max(atoms[-1].end, end)
        self.result += atoms

    def _delimiter(self, token: Token, text: str) -> None:
        side = commands.SIZES.get(text, "")
        self.open_lefts += text.endswith("left") - text.endswith("right")
        if text in commands.SIZES:
            text = self.stream.word()
            text = {"<": r"\langle", ">": r"\rangle"}.get(text) or commands.SAME_AS.get(text, text)
        text, side = commands.SIDED_BARS.get(text, (text, side))
        if text == "/" and side in ("l", "r"):
            self._add("sign", token.text + text, token)
        elif text != ".":
            self._add("sign", text, token, side=side)
        elif (
            side == "r"
            and len(self.result) > 1
            and self.result[-2].is_sign(r"\{")
            and self.result[-1].kind == "grid"
        ):
            grid, brace = self.result.pop(), self.result.pop()
            self._add("grid", "cases", brace.token, parts=grid.parts)

    def _environment(self, token: Token, name: str) -> None:
        stream, plain_name = self.stream, name.rstrip("*")
        arguments = {**commands.LINES, **commands.MATRICES}.get(plain_name, "")
        # The [ of a formula that starts the first line is no option.
        stream.skip(arguments if self._touching(3) == "]" else arguments.lstrip("o"))
        body, depth = [], 1
        while stream.rest and (depth := depth + _step(stream.rest[-1].text)):
            body.append(stream.rest.pop())
        if not stream.single():
            raise refusal_at(token.place, f"This {token.text} never ends.")
        atoms = _Layout(body, self.font._replace(depth=self.font.depth + 1)).atoms(has_cells=True)
        if plain_name in commands.LINES:
            self.result += atoms
            return
        rows = [row for row in split([atom for atom in atoms if atom.kind != "tag"], r"\\") if row]
        cells = [
            [MathAtom("group", "", token, token.start, token.end, [nested(cell)]) for cell in split(row, "&")]
            for row in rows
        ]
        self._add("grid", "cases" if plain_name in commands.CASES else plain_name, token, parts=cells)
        self.result += [atom for atom in atoms if atom.kind == "tag"]

    def _command(self, token: Token, name: str) -> None:
        stream = self.stream
        if name in commands.SWITCHES:
            self.font = self.font._replace(bold=name in commands.BOLD, upright=name in commands.UPRIGHT)
        elif name in commands.BOLD or name in commands.UPRIGHT or name in commands.TEXT:
            stream.skip("s" * (name == r"\operatorname"))
            is_upright = name in commands.UPRIGHT or name in commands.TEXT
            self._group(
                token,
                self._inner(
                    stream.argument(), bold=self.font.bold or name in commands.BOLD, upright=is_upright
                ),
            )
        elif name in commands.WRAPPERS:
            stream.skip("o" * (name in (r"\smash", r"\num")))
            self._group(token, self._inner(stream.argument()))
        elif name in (r"\underbrace", r"\overbrace"):
            atoms = self._inner(stream.argument())
            note = self._argument() if stream.take("_" if name == r"\underbrace" else "^") else []
            self._group(token, atoms)
            # A name or "= 0" only describes the term. A condition becomes a sign that is not read.
            if any(atom.is_relation for atom in note[1:]) or any(a.text in commands.LIMITING for a in note):
                self._add("sign", name, token)
        elif name in commands.ACCENTS:
            self._accented(token, name, self._argument())
        elif name == r"\frac":
            self._add("fraction", name, token, parts=[self._argument(), self._argument()])
        elif name == r"\sqrt":
            index = nested(self._inner(stream.option() or []))
            self._add("root", name, token, parts=[self._argument(), index])
        elif name in (r"\tag", r"\intertext", r"\shortintertext"):
            stream.take("*")
            self._add("tag", name, token, parts=[self._inner(stream.argument(), upright=True)])
        elif name in (r"\label", r"\nonumber", r"\notag"):
            self._add("tag", name, token, closing=stream.word() if name == r"\label" else "")
        elif name in (r"\eqref", r"\ref", r"\cref"):
            stream.skip("m")
            self._add("symbol", r"\eqref", token)
        elif name in (r"\overset", r"\stackrel"):
            above, below = key_of(self._argument()), key_of(self._argument())
            defines = below == "=" and above in ("def", r"\triangle", r"\Delta")
            self._add("sign", "=" if defines else rf"{name}{{{above}}}{{{below}}}", token)
        elif name[1:] in commands.FUNCTION_WORDS:
            self._add("word", name[1:], token)
        else:
            self._add("symbol", name, token)

    def _accented(self, token: Token, name: str, inside: list[MathAtom]) -> None:
        """\\hat{\\beta_1} is \\hat{\\beta}_1."""
        if (
            len(inside) == 1
            and inside[0].kind == "symbol"
            and all(mark.is_sign(*MARKS) for mark in inside[0].sup)
        ):
            (letter,) = inside
            text = f"{name}{{{key_of([letter.bare])}}}"
            self._add("symbol", text, token, sub=letter.sub, sup=letter.sup, bold=letter.bold)
        else:
            self._add("symbol", f"{name}{{{key_of(inside)}}}", token)


def _step(text: str) -> int:
    return text.startswith(r"\begin{") - text.startswith(r"\end{")
