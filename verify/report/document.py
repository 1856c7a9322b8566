"""report.json: everything that a run found, for programs and for later runs' baselines."""

import json
import platform
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from typing import Any

from verify.claims.inputs import claim_inputs
from verify.model.finding import ROUTES, Finding, Report, RouteFinding
from verify.report import digest, sources
from verify.report.wording import PROGRAM, VERDICTS

FORMAT_VERSION = 2

# The distributions whose arithmetic can change a result.
_LIBRARIES = PROGRAM, "sympy", "mpmath", "python-flint", "numpy", "scipy", "cvxpy", "clarabel", "numba"


def document(report: Report) -> dict[str, Any]:
    counts: Counter[str] = Counter(finding.verdict for finding in report.claims)
    return {
        "format_version": FORMAT_VERSION,
        "title": report.title,
        "command": report.command,
        "seed": report.seed,
        "digits": report.digits,
        "strict": report.strict,
        "versions": dict(versions()),
        "exit_status": report.exit_status,
        "summary": {verdict: counts[verdict] for verdict in reversed(VERDICTS)},
        "definitions": [finding.id for finding in report.claims if finding.claim.definition],
        "lenient_readings": [_lenient_entry(*each) for each in digest.lenient_readings(report)],
        "regressions": list(report.regressions),
        "left_out": list(report.left_out),
        "uncovered": [asdict(display) for display in report.uncovered],
        "claims": [_entry(finding) for finding in report.claims],
    }


def json_text(contents: Mapping[str, Any], for_file: bool = False) -> str:
    """A file is UTF-8. Standard output may have any encoding, so it gets ASCII."""
    return json.dumps(contents, indent=2, ensure_ascii=not for_file) + "\n"


@cache
def versions() -> Mapping[str, str | None]:
    """Read from the installed metadata, so that no library is imported. What is not installed is None."""
    from importlib import metadata

    def version(name: str) -> str | None:
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            return None

    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def _entry(finding: Finding) -> dict[str, Any]:
    claim = finding.claim
    where_they_exist = {
        "last_places": finding.last_places,
        "tolerance": claim.tolerance,
        "quote": claim.quote,
        "definition": claim.definition,
        "counterexample": finding.counterexample and asdict(finding.counterexample),
        "correction": finding.correction and asdict(finding.correction),
        **sources.as_json(finding),
        "root_cause": finding.root_cause,
        "steps": [asdict(step) for step in finding.steps],
    }
    return {
        "id": claim.id,
        "title": claim.title,
        "location": claim.location,
        "kind": claim.kind,
        "scope": finding.scope,
        "printed": claim.text,
        "value": finding.value,
        "verdict": finding.verdict,
        "basis": finding.basis,
        "reason": finding.reason,
        "acknowledged": finding.acknowledged,
        "routes": {name: route_entry(finding.route(name)) for name in ROUTES},
        **{key: value for key, value in where_they_exist.items() if value},
        "inputs": claim_inputs(claim),
    }


def _lenient_entry(finding: Finding, note: str) -> dict[str, Any]:
    strictly = finding.strictly and _entry(finding.strictly)
    return {"id": finding.id, "verdict": finding.verdict, "note": note, "strictly": strictly}


def route_entry(route: RouteFinding) -> dict[str, Any]:
    own = {"status": route.status, "value": route.value, "reason": route.reason}
    return own | {key: value for key, value in route.details.items() if key not in own}
