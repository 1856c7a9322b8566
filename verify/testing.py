"""Each claim as a pytest test."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, cast

import pytest

from derivations.errors import Refusal
from derivations.exclusion import exclusive
from verify.claims.reader import read_claims
from verify.claims.selection import select
from verify.model.finding import Finding
from verify.model.options import Options
from verify.report import digest, escape, wording


class _Unproved:
    """A pytest plugin that ends the session with the claims which passed as only `supported`."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []

    @classmethod
    def of(cls, config: pytest.Config) -> "_Unproved":
        if not config.pluginmanager.has_plugin(__name__):
            config.pluginmanager.register(cls(), __name__)
        return cast(_Unproved, config.pluginmanager.get_plugin(__name__))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(f"{wording.counted(len(self.findings), 'claim')} supported, but not proved")
        for finding in self.findings:
            terminalreporter.line(escape.line(f"{finding.id}: {finding.reason}"))


@exclusive
def claim_tests(
    *paths: str | PathLike[str], only: str | Sequence[str] = (), strict: bool = False, **options: Any
) -> Callable[..., None]:
    """A pytest test with a case for each claim, named by its id. An acknowledged one is expected to fail.

    The cases that pytest has selected are checked together, in the first of them, so that they share their
    derivations and samples.

    Parameters
    ----------
    *paths, only, strict, **options
        As for `verify.check`.

    Examples
    --------
    >>> test_paper = claim_tests("examples/paper/claims.toml")
    """
    if not paths:
        raise Refusal("claim_tests needs the path of a claims file.")
    run_options = Options(**options)
    everything = [claim for path in paths for claim in read_claims(Path(path)).require_claims().claims]
    claims = {claim.id: claim for claim in select(everything, only)}
    findings: dict[str, Finding] = {}
    together = True

    @exclusive
    def judge(ids: Sequence[str]) -> None:
        from verify.checks.runner import run

        report = run([claims[name] for name in ids], run_options, everything)
        findings.update((finding.id, finding) for finding in report.claims)

    @pytest.mark.parametrize("claim_id", claims)
    def test_claim(claim_id: str, request: pytest.FixtureRequest) -> None:
        nonlocal together
        if together:
            together = False
            cases = [item for item in request.session.items if getattr(item, "function", None) is test_claim]
            # If one claim is refused, each is checked alone, so that only that one fails.
            with suppress(Refusal):
                judge([case.callspec.params["claim_id"] for case in cases])  # type: ignore[attr-defined]
        if claim_id not in findings:
            judge([claim_id])
        finding = findings[claim_id]
        request.node.user_properties.append(("verdict", digest.standing(finding)))
        if cause := digest.failure(finding, strict):
            claim = finding.claim
            lines = (
                f"{claim.source}: {cause}",
                f"printed: {claim.text}",
                f"true: {finding.value}",
                finding.reason,
            )
            pytest.fail(
                escape.terminal("\n".join([*lines, wording.counterexample_text(finding)]).strip()),
                pytrace=False,
            )
        if digest.standing(finding) == "supported":
            _Unproved.of(request.config).findings.append(finding)
        if finding.acknowledged and (acknowledgement := finding.claim.acknowledge):
            pytest.xfail(f"{finding.verdict}, acknowledged. {acknowledgement.note}".strip())

    return test_claim
