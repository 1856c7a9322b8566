"""What a check finds about a claim, and what a run finds about them all."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from verify.model.claim import Claim, Display
from verify.model.figure import Figure

if TYPE_CHECKING:
    import pandas

Verdict = Literal["confirmed", "supported", "last_digit", "refuted", "undecided", "conflict"]
Basis = Literal["proved", "certified", "numeric", "statistical"]
Status = Literal["agrees", "disagrees", "inconclusive", "not_run"]

PASSING = ("confirmed", "supported")
ROUTES = ("symbolic", "quadrature", "simulation")
# The rows that a notebook shows of a longer report.
MAX_SHOWN = 20
_IN_FRAME = "value", "verdict", "basis", "acknowledged", "scope", "reason"


@dataclass(frozen=True)
class RouteFinding:
    """`status` compares the route with the other routes, not with the paper. `details` is plain JSON."""

    status: Status
    value: str | None = None
    reason: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)


NOT_RUN = RouteFinding("not_run")


@dataclass(frozen=True)
class Counterexample:
    """A simple setting, and there the printed and the true value of one entry."""

    setting: Mapping[str, Any]
    printed: str
    true: str
    entry: str = ""


@dataclass(frozen=True)
class Correction:
    """`after` replaces `before`: in the abbreviation `within` if that is named, else in the claim itself.

    `kind` is `rounding`, `edit`, `rescaling`, `derived` (no small edit serves) or `range` (where it holds).
    """

    kind: str
    before: str
    after: str
    description: str = ""
    within: str = ""
    basis: Basis | None = None


@dataclass(frozen=True)
class Step:
    """A line of a worked audit: a sentence, and perhaps a formula as plain text and as LaTeX."""

    sentence: str
    formula: str = ""
    latex: str = ""


@dataclass(frozen=True)
class Finding:
    """`value` is the truth as we find it. `reason` explains the verdict, and why the basis is no better.

    `last_places` is (printed − true) in units of the last printed place. `root_cause` is the id of the claim
    whose error this one only inherits.
    """

    claim: Claim
    scope: str
    verdict: Verdict
    basis: Basis | None
    value: str | None = None
    reason: str = ""
    routes: Mapping[str, RouteFinding] = field(default_factory=dict)
    last_places: str | None = None
    counterexample: Counterexample | None = None
    correction: Correction | None = None
    root_cause: str | None = None
    steps: tuple[Step, ...] = ()
    strictly: "Finding | None" = None
    """What the strict reading gives, if the claim is a lenient one."""

    @property
    def id(self) -> str:
        return self.claim.id

    @property
    def acknowledged(self) -> bool:
        """An acknowledgement covers only the verdict that it names, and never a conflict."""
        expected = self.claim.acknowledge
        return expected is not None and expected.verdict == self.verdict != "conflict"

    def __repr__(self) -> str:
        return f"Finding({self.id!r}, verdict={self.verdict!r}, basis={self.basis!r}, value={self.value!r})"

    def route(self, name: str) -> RouteFinding:
        return self.routes.get(name, NOT_RUN)

    def passes(self, strict: bool = False) -> bool:
        if strict or self.claim.acknowledge is None:
            return self.verdict in PASSING
        return self.acknowledged


@dataclass(frozen=True)
class Report:
    """`command` reproduces the run, such as "all". `regressions` are the differences from a baseline."""

    claims: tuple[Finding, ...]
    title: str = ""
    figures: tuple[Figure, ...] = ()
    command: str = ""
    seed: int = 0
    digits: int = 30
    strict: bool = False
    regressions: tuple[str, ...] = ()
    routes: tuple[str, ...] = ROUTES
    fitter: str = "engine"
    uncovered: tuple[Display, ...] = ()
    """The numbered displays of its manuscripts that no claim covers."""
    left_out: tuple[str, ...] = ()
    """The ids of the claims that only simulation can judge, if that route was not run."""
    baseline: str = ""

    def __getitem__(self, claim_id: str) -> Finding:
        return {finding.id: finding for finding in self.claims}[claim_id]

    @property
    def exit_status(self) -> int:
        if any(finding.verdict == "conflict" for finding in self.claims):
            return 3
        return int(bool(self.regressions) or not all(finding.passes(self.strict) for finding in self.claims))

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each claim, indexed by its id. Values are decimal text, so that no digit is lost.

        Examples
        --------
        >>> report = check("examples/paper/claims.toml", only="are/hinge/delta=2", routes="symbolic")
        >>> report.to_frame().loc["are/hinge/delta=2", "verdict"]
        'confirmed'
        """
        import pandas

        rows = [
            {"title": each.claim.title, "location": each.claim.location, "kind": each.claim.kind}
            | {"printed": each.claim.text, "definition": each.claim.definition}
            | {name: getattr(each, name) for name in _IN_FRAME}
            for each in self.claims
        ]
        columns = "title", "location", "kind", "printed", *_IN_FRAME, "definition"
        return pandas.DataFrame(rows, pandas.Index([each.id for each in self.claims], name="id"), columns)

    def __repr__(self) -> str:
        shown = self._shown()
        width = max((len(finding.id) for finding in shown), default=0)
        rows = (f"  {each.id:{width}}  {each.verdict:10}  {each.basis or ''}".rstrip() for each in shown)
        return "\n".join([self._summary(), *rows])

    def _repr_html_(self) -> str:
        frame = replace(self, claims=self._shown()).to_frame()[["printed", "value", "verdict", "basis"]]
        short = frame.fillna("").map(lambda text: text if len(text) <= 40 else f"{text[:39]}…")
        return f"<p>{self._summary()}</p>{short.to_html(border=0, index_names=False)}"

    def _shown(self) -> tuple[Finding, ...]:
        """What did not hold comes first, so that a long report's discrepancies are not cut off."""
        return tuple(sorted(self.claims, key=lambda finding: finding.verdict in PASSING)[:MAX_SHOWN])

    def _summary(self) -> str:
        counts = Counter(finding.verdict for finding in self.claims)
        parts = [f"{count} {verdict}" for verdict, count in counts.most_common()]
        parts += [f"{len(self.regressions)} changed from the baseline"] if self.regressions else []
        parts += [f"{len(self.left_out)} left out without simulation"] if self.left_out else []
        rest = f" to_frame() has all {len(self.claims)} claims." if len(self.claims) > MAX_SHOWN else ""
        return f"Report: {', '.join(parts) or 'no claims'}; exit status {self.exit_status}.{rest}"
