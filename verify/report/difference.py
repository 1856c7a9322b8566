"""Where a correction differs from what was printed."""

import re
from difflib import SequenceMatcher

from derivations.syntax import Node

Pieces = list[tuple[str, bool]]
"""Runs of text, each with whether it changed."""

# More changes than this are a rewriting, which marks would only clutter.
_MOST_MARKS = 3
_TOKEN = re.compile(r"\\?[\w.]+|\s+|.")


def marked(node: Node, only_sign: bool = False) -> Node:
    """A part that `typeset.latex` puts in a box: the whole of it, or only its operator."""
    return Node("marked", "sign" if only_sign else "", (node,))


def marked_trees(before: Node, after: Node) -> tuple[Node, Node]:
    """Both formulas, with the smallest parts that differ marked."""
    if before == after:
        return before, after
    if before in after.children:
        return before, _mark_around(after, before)
    if after in before.children:
        return _mark_around(before, after), after
    alike = before.kind == after.kind and len(before.children) == len(after.children)
    if alike and before.label == after.label and before.children:
        old, new = zip(*map(marked_trees, before.children, after.children), strict=True)
        return before._replace(children=old), after._replace(children=new)
    signs = {before.label, after.label}
    only_sign = (
        alike and before.children == after.children and (before.kind == "compare" or signs == set("+-"))
    )
    return marked(before, only_sign), marked(after, only_sign)


def _mark_around(outer: Node, kept: Node) -> Node:
    """Marks what `outer` adds to `kept`: a sign, a term, a factor, an exponent or a function."""
    if outer.kind != "binary" or outer.children == (kept, kept):
        return marked(outer, only_sign=outer.kind == "negative")
    return outer._replace(children=tuple(part if part == kept else marked(part) for part in outer.children))


def marked_texts(before: str, after: str) -> tuple[Pieces, Pieces]:
    """Both texts, compared word by word. Spacing is no difference."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    words = [[token for token in tokens if token.strip()] for tokens in (old, new)]
    blocks = SequenceMatcher(None, words[0], words[1]).get_matching_blocks()
    kept = [{block[side] + step for block in blocks for step in range(block.size)} for side in (0, 1)]
    pieces = _runs(old, kept[0]), _runs(new, kept[1])
    if any(sum(changed for _, changed in runs) > _MOST_MARKS for runs in pieces):
        return [(before, False)], [(after, False)]
    return pieces


def _runs(tokens: list[str], kept: set[int]) -> Pieces:
    runs: Pieces = []
    position = 0
    for token in tokens:
        if token.strip():
            changed = position not in kept
            position += 1
        else:
            changed = bool(runs) and runs[-1][1] and position not in kept
        if runs and runs[-1][1] == changed:
            runs[-1] = runs[-1][0] + token, changed
        else:
            runs.append((token, changed))
    return runs
