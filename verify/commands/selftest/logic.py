"""Runs generated claims, and the laws that follow from them, through the ordinary checks."""

from dataclasses import dataclass, replace
from random import Random

from numerics.processes import in_parallel
from verify.checks.runner import run
from verify.claims.inputs import stated_keys
from verify.commands.selftest.constructed import FAMILIES
from verify.commands.selftest.laws import LAWS, keys
from verify.language.question import Question
from verify.model.claim import Claim
from verify.model.finding import Finding
from verify.model.options import Options, no_progress


@dataclass(frozen=True)
class Generated:
    """`breaches` are those of the laws that were tried on it."""

    family: str
    text: str
    is_true: bool
    verdict: str
    breaches: tuple[str, ...]

    @property
    def is_wrong(self) -> bool:
        return self.verdict in ("conflict", "refuted" if self.is_true else "confirmed")


def generated(count: int, options: Options) -> list[Generated]:
    quiet, found = replace(options, progress=no_progress, jobs=1), []
    for case in in_parallel(
        case_number, ((i, quiet) for i in range(count)), options.jobs if count > 30 else 1
    ):
        found.append(case)
        options.progress("Generated claims", len(found), count)
    return found


def case_number(index: int, options: Options) -> Generated:
    """The families take turns, and so do the laws."""

    def check(claim: Claim) -> Finding:
        # Only a prediction's verdict rests on the simulation route.
        routes = options.routes if Question.of(claim).predicted else options.precise_routes
        return run([claim], replace(options, routes=routes)).claims[0]

    rng, (turn, place) = Random(f"{options.seed} {index}"), divmod(index, len(FAMILIES))
    claim, is_true = FAMILIES[place](rng)
    finding = check(claim)
    breaches = (*LAWS[turn % len(LAWS)](finding, check, rng), *(keys(check, rng) if index % 4 == 0 else ()))
    text = ", ".join(f"{key} = {value}" for key, value in stated_keys(claim).items())
    return Generated(FAMILIES[place].__name__, text, is_true, finding.verdict, breaches)


def counts(cases: list[Generated]) -> dict[str, int]:
    return {
        "claims": len(cases),
        "false": sum(not case.is_true for case in cases),
        "wrong": sum(case.is_wrong for case in cases),
        "true_supported": sum(case.is_true and case.verdict == "supported" for case in cases),
        "false_supported": sum(not case.is_true and case.verdict == "supported" for case in cases),
        "undecided": sum(case.verdict == "undecided" for case in cases),
        "laws_broken": sum(len(case.breaches) for case in cases),
    }
