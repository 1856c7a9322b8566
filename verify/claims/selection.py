"""Choosing claims by globs on their ids."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from derivations.errors import Refusal, suggestion
from verify.model.claim import Claim

# Up to this many ids, a message may list them all.
_FEW_IDS = 8


def matching(ids: Sequence[str], pattern: str) -> list[str]:
    """An id matches itself, whatever signs it has. A glob that matches nothing may name a folder of ids."""
    if pattern in ids:
        return [pattern]
    for glob in (pattern, f"{pattern.rstrip('/')}/*"):
        if found := [name for name in ids if fnmatchcase(name, glob)]:
            return found
    hint = suggestion(pattern, ids)
    if any(pattern in name for name in ids):
        hint = f" A pattern covers the whole id: try '*{pattern}*'."
    elif len(ids) > _FEW_IDS and not hint.endswith("?"):
        hint = f" An id looks like {ids[0]!r}, and * stands for any text."
    raise Refusal(f"No claim's id matches {pattern!r}.{hint}")


def select(claims: Iterable[Claim], patterns: Iterable[str] | None = None) -> tuple[Claim, ...]:
    """The claims that match any pattern, in their own order; all of them if there is no pattern."""
    claims = tuple(claims)
    require_distinct(claims)
    ids = [claim.id for claim in claims]
    patterns = [patterns] if isinstance(patterns, str) else patterns or ()
    chosen = {name for pattern in patterns for name in matching(ids, pattern)}
    return tuple(claim for claim in claims if not chosen or claim.id in chosen)


def require_distinct(claims: Iterable[Claim]) -> None:
    first: dict[str, str] = {}
    for claim in claims:
        if claim.id in first:
            advice = "Two cells cannot stand for the same setting." if claim.cell else "Rename one of them."
            raise Refusal(f"{claim.source}: The id {claim.id!r} is also that of {first[claim.id]}. {advice}")
        first[claim.id] = claim.source
