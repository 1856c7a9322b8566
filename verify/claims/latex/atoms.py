"""A formula as TeX lays it out: a list of atoms, each with its subscript and its superscript."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from verify.claims.latex.commands import OPERATORS, OTHER_RELATIONS, RELATIONS
from verify.claims.latex.tokens import Token, joined

AtomKind = Literal["symbol", "word", "number", "sign", "bracket", "group", "fraction", "root", "grid", "tag"]
# In a superscript these are never a power.
MARKS = ("*", r"\prime", r"\top", r"\dagger")
_SPACING = (r"\quad", "&", r"\\")


@dataclass(slots=True)
class MathAtom:
    """`parts` has a bracket's content, a fraction's halves, a root's radicand and index, or a grid's rows.

    A bracket's `text` is its opening and `closing` its closing. `start` and `end` are in `token.source`.
    """

    kind: AtomKind
    text: str
    token: Token
    start: int
    end: int
    parts: Sequence[list["MathAtom"]] = ()
    sub: Sequence["MathAtom"] = ()
    sup: Sequence["MathAtom"] = ()
    bold: bool = False
    upright: bool = False
    closing: str = ""
    side: str = ""
    """Of a delimiter: l or r, where the author has said which."""

    def is_sign(self, *texts: str) -> bool:
        return self.kind == "sign" and self.text in texts

    @property
    def has_scripts(self) -> bool:
        return bool(self.sub or self.sup)

    @property
    def is_relation(self) -> bool:
        return self.kind == "sign" and (self.text in RELATIONS or self.text in OTHER_RELATIONS)

    @property
    def is_operator(self) -> bool:
        return self.is_sign(*OPERATORS)

    @property
    def without_superscript(self) -> "MathAtom":
        return MathAtom(
            self.kind, self.text, self.token, self.start, self.end, self.parts, self.sub, closing=self.closing
        )

    @property
    def bare(self) -> "MathAtom":
        return replace(self, sub=(), sup=())


def key_of(atoms: Iterable[MathAtom]) -> str:
    """LaTeX in one spelling, whatever the fonts, the spacing and the order of the scripts."""
    texts = [_whole(atom) if atom.parts or atom.sub or atom.sup else atom.text for atom in atoms]
    return texts[0] if len(texts) == 1 else joined(texts)


def script(sign: str, atoms: Sequence[MathAtom]) -> str:
    if not atoms:
        return ""
    text = key_of(atoms)
    return sign + (text if len(text) == 1 else f"{{{text}}}")


def _whole(atom: MathAtom) -> str:
    return _nucleus(atom) + script("_", atom.sub) + script("^", atom.sup)


def _nucleus(atom: MathAtom) -> str:
    if atom.kind == "bracket":
        return joined([atom.text, key_of(atom.parts[0]), atom.closing])
    return atom.text + "".join(f"{{{key_of(part)}}}" for part in atom.parts)


def split(atoms: Sequence[MathAtom], *signs: str) -> list[list[MathAtom]]:
    parts: list[list[MathAtom]] = [[]]
    for atom in atoms:
        if atom.is_sign(*signs) and not atom.has_scripts:
            parts.append([])
        else:
            parts[-1].append(atom)
    return parts


def trimmed(atoms: Sequence[MathAtom]) -> list[MathAtom]:
    """Without the punctuation and the space at either end."""
    kept = [index for index, atom in enumerate(atoms) if not atom.is_sign(",", ".", ";", *_SPACING)]
    return list(atoms[kept[0] : kept[-1] + 1]) if kept else []


def unspaced(atoms: Iterable[MathAtom]) -> list[MathAtom]:
    return [atom for atom in atoms if atom.text not in _SPACING and atom.kind != "tag"]
