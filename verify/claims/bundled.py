"""The claims files of the papers that come with the package."""

from pathlib import Path
from typing import TYPE_CHECKING

from verify.model.claim import Claim

if TYPE_CHECKING:
    from verify.claims.reader import ClaimsFile

PAPERS = Path(__file__).parent.parent / "papers"
_PARTS = ("table", "formula", "statement", "stud", "figure")


def _order(path: Path) -> tuple[str, int, Path]:
    paper, *rest = path.relative_to(PAPERS).parts
    ranks = (rank for rank, part in enumerate(_PARTS) if "/".join(rest).startswith(part))
    return paper, next(ranks, len(_PARTS)), path


def bundled() -> list["ClaimsFile"]:
    """Paper by paper: its tables, formulas, statements, studies and figures."""
    from verify.claims.reader import read_claims

    return [read_claims(path) for path in sorted(PAPERS.rglob("*.toml"), key=_order)]


def bundled_claims() -> list[Claim]:
    return [claim for file in bundled() for claim in file.claims]
