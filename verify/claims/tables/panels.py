"""The headings that stand on rows of their own, and how far down the table each one holds."""

from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.claims.tables.headings import HeadingTerm, Meaning


def _gives(meaning: Meaning) -> set[str]:
    return {name for term in meaning for name in (*term.facts, *(term.keys.keys() - {"setting"}))}


class Panels:
    """A heading lasts until another gives the same thing. One directly above another encloses it."""

    def __init__(self) -> None:
        self._open: list[Meaning] = []
        # Those that may have ended, though nothing has replaced them.
        self._doubtful: list[Meaning] = []
        self._has_rows = False

    def open(self, title: str, new: Meaning) -> None:
        ended = [old for old in self._open if _gives(old) & _gives(new)]
        # A loss's parameters end with it.
        lasting = {*SETTINGS, "the quantity"} if "the loss" in _gives(new) else None
        unsaid = {
            name for old in ended for name in _gives(old) - _gives(new) if not lasting or name in lasting
        }
        if unsaid:
            raise Refusal(
                f"{title[:80]!r} does not say whether {min(unsaid)} stays as above it. Give that here too."
            )
        if self._has_rows:
            self._doubtful += self._open[self._open.index(ended[0]) if ended else -1 :]
        self._doubtful = [old for old in self._doubtful if old not in ended]
        self._open = [old for old in self._open if old not in ended] + [new]
        self._has_rows = False

    def pass_double_rule(self) -> None:
        if self._has_rows:
            self._doubtful += self._open

    def terms_of_row(self) -> list[HeadingTerm]:
        if self._doubtful:
            title = ", ".join(term.text for term in self._doubtful[0])
            raise Refusal(
                f"Cannot tell whether {title[:80]!r} still holds here. Repeat it, or give what replaces it."
            )
        self._has_rows = bool(self._open)
        return [term for meaning in self._open for term in meaning]
