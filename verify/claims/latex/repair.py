"""A repair, made in the author's own LaTeX. It is offered only if it reads back as the repaired formula."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from derivations.errors import Refusal
from derivations.syntax import Node, parse
from verify.claims.equivalence import is_same_formula
from verify.claims.latex.formulas import ReadFormula, read_formula
from verify.claims.latex.manuscript import Manuscript, typed_equation
from verify.claims.latex.notation import BUILT_IN, Notation
from verify.claims.latex.tokens import Source, joined
from verify.claims.latex.translation import WrittenPart
from verify.claims.latex.writer import Spelling, Writer
from verify.model.claim import Claim, Written
from verify.model.finding import Correction


class LatexRepair(NamedTuple):
    """The whole equation before and after, and where it stands."""

    source: str
    before: str
    after: str


def repair_in_latex(claim: Claim, correction: Correction) -> LatexRepair | None:
    if (written := claim.written.get(correction.within)) is None or correction.kind in ("range", "rounding"):
        return None
    with suppress(Refusal):
        draft = _Draft(written, claim.define)
        if is_same_formula(draft.formula.tree, correction.before):
            after = draft.mended(parse(correction.after))
            return LatexRepair(written.source, written.latex, after) if after else None
    return None


class _Draft:
    def __init__(self, written: Written, define: Mapping[str, str]) -> None:
        self.written, self.text = written, written.macros + written.latex
        macros = Manuscript(Source("", written.macros)).macros
        self.notation = Notation(written.symbols, define, written.variables, macros)
        self.spans: dict[int, WrittenPart] = {}
        self.formula = self._read(self.text, written.members, self.spans)
        spellings = {parse(name): Spelling(latex) for latex, name in reversed(BUILT_IN.items())}
        spellings |= {
            parse(name): Spelling(latex) for latex, name in reversed([*written.symbols.items()]) if name
        }
        for span in reversed([*self.spans.values()]):
            inner, outer = self.text[slice(*span.inner)], self.text[slice(*span.outer)]
            if self._reads_as(inner, span.node):
                spellings[span.node] = Spelling(inner, span.is_atom, outer if outer != inner else "")
        self.writer = Writer(spellings)

    def _read(
        self, text: str, members: tuple[int, ...], spans: dict[int, WrittenPart] | None = None
    ) -> ReadFormula:
        equation = typed_equation(Source("", text))
        if max(members, default=0) >= len(equation.members):
            raise Refusal("The equation has lost a member.")
        return read_formula(equation, members, self.notation, self.written.bound, spans)

    def _reads_as(self, latex: str, node: Node, members: tuple[int, ...] = (0,)) -> bool:
        """The text of a part may fail this: what a macro produces has the place of the macro's whole call."""
        with suppress(Refusal):
            formula = self._read(self.written.macros + latex, members)
            return not formula.faults and is_same_formula(formula.tree, node)
        return False

    def mended(self, repaired: Node) -> str | None:
        for depth in range(max(map(len, _differences(self.formula.tree, repaired)), default=0)):
            for is_bracketed in (False, True):
                latex = self._edited(repaired, depth, is_bracketed)
                if latex and self._reads_as(latex, repaired, self.written.members):
                    return latex
        return None

    def _edited(self, repaired: Node, levels_up: int, is_bracketed: bool) -> str | None:
        """With each part that differs rewritten, or else the part so many levels above it."""
        edits = {}
        for trail in _differences(self.formula.tree, repaired):
            old, new = trail[min(levels_up, len(trail) - 1)]
            if (span := self.spans.get(id(old))) is None:
                return None
            edits[span.inner] = f"({self.writer.write(new)})" if is_bracketed else self.writer.write(new)
        pieces, position = [], len(self.written.macros)
        for start, end in sorted(edits, key=lambda extent: (extent[0], -extent[1])):
            if start >= position:
                is_script = self.text[start - 1 : start] in ("^", "_") and len(edits[start, end]) > 1
                pieces += [self.text[position:start], *"{" * is_script, edits[start, end], *"}" * is_script]
                position = end
        return joined([*pieces, self.text[position:]])


def _differences(old: Node, new: Node) -> Iterator[list[tuple[Node, Node]]]:
    """Each smallest part that differs, with the parts that hold it, from the inside out."""
    if is_same_formula(old, new):
        return
    if old[:2] != new[:2] or len(old.children) != len(new.children):
        yield [(old, new)]
        return
    for pair in zip(old.children, new.children, strict=True):
        yield from ([*trail, (old, new)] for trail in _differences(*pair))
