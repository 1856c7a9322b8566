"""A verdict on a prediction stands only if every value that the truth may have would give it.

A prediction's margin was fitted to simulations, and settings can be found that miss by any number of margins.
So how far the truth may lie from it is measured by a simulation of its own setting.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from derivations.problem import Problem
from verify.language.question import Question
from verify.model.claim import Claim
from verify.model.finding import Finding
from verify.model.options import Options

MOST_SIMULATED = 24


def within_margins(finding: Finding, options: Options, check: Callable[[Claim, Options], Finding]) -> Finding:
    if finding.verdict not in ("confirmed", "refuted") or not Question.of(finding.claim).predicted:
        return finding

    def stands(margins: Callable[[Problem], float]) -> bool:
        return check(replace(finding.claim, margins=margins), options).verdict == finding.verdict

    is_clear = stands(lambda problem: 1)
    if is_clear and "simulation" in options.routes and stands(_simulated(options.seed)):
        return finding
    hint = " The simulation route may settle it." * (is_clear and "simulation" not in options.routes)
    if finding.verdict == "confirmed":
        reason = f"The prediction bears it out, but may be off by enough to overturn it.{hint}"
        return replace(finding, verdict="supported", reason=f"{reason} {finding.reason}")
    reason = f"The prediction speaks against it, but may be off by as much.{hint}"
    return replace(
        finding,
        verdict="undecided",
        basis=None,
        correction=None,
        counterexample=None,
        reason=f"{reason} {finding.reason}",
    )


def _simulated(seed: int) -> Callable[[Problem], float]:
    from verify.checks.simulation.growing import margins_missed

    found: dict[Problem, float] = {}

    def margins(problem: Problem) -> float:
        if problem not in found and len(found) < MOST_SIMULATED:
            found[problem] = margins_missed(problem, seed) or math.inf
        return found.get(problem, math.inf)

    return margins
