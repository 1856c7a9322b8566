"""Where a claim is printed, and how it looks in the author's LaTeX."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from derivations.syntax import parse
from verify.claims.bundled import PAPERS
from verify.claims.inputs import claim_inputs
from verify.model.claim import Claim, Display
from verify.model.finding import Finding

if TYPE_CHECKING:
    from verify.claims.latex.repair import LatexRepair

UNCOVERED = "Numbered displays that no claim covers"


class AsRead(NamedTuple):
    """`name` is that of an abbreviation or a loss, and empty for the claim itself."""

    name: str
    source: str
    latex: str
    plain: str


def file_and_line(source: str) -> str:
    """A bundled claim's would only say where the package is installed; its `location` is in the paper."""
    return source if ":" in source and not source.startswith(str(PAPERS)) else ""


def places(claim: Claim) -> list[str]:
    """A bare table's location is the name of its file, which the file and line give already."""
    line = file_and_line(claim.source)
    is_repeated = claim.location == PurePath(line.rpartition(":")[0]).name
    return list(filter(None, [claim.location * (not is_repeated), line]))


def as_read(claim: Claim) -> list[AsRead]:
    """The claim, and each abbreviation and loss that it uses, where they were read from LaTeX."""
    if not claim.written:
        return []
    inputs = claim_inputs(claim)
    plain = {"": claim.text} | {parse(head).label: text for head, text in inputs.get("define", {}).items()}
    plain |= {name: loss["expression"] for name, loss in inputs.get("losses", {}).items()}
    found = ((name, claim.written[name]) for name in plain if name in claim.written)
    return [AsRead(name, file_and_line(each.source), each.latex, plain[name]) for name, each in found]


def latex_repair(finding: Finding) -> "LatexRepair | None":
    if not (finding.correction and finding.claim.written):
        return None
    from verify.claims.latex.repair import repair_in_latex

    repair = repair_in_latex(finding.claim, finding.correction)
    return repair._replace(source=file_and_line(repair.source)) if repair else None


def as_json(finding: Finding) -> dict[str, Any]:
    repair = latex_repair(finding)
    return {
        "source": file_and_line(finding.claim.source),
        "latex": [each._asdict() for each in as_read(finding.claim)],
        "latex_repair": repair and repair._asdict(),
    }


def display_name(display: Display) -> str:
    return f"{display.source} ({display.label})" if display.label else display.source
