"""Adds the simulation route's evidence to the findings on printed numbers."""

from collections.abc import Sequence
from dataclasses import replace

from derivations.errors import Refusal
from derivations.problem import Problem
from numerics.precise.limit_theory import limit_theory
from verify.checks.number.check import number_setting
from verify.language.abbreviations import is_quantity
from verify.language.quantities import problem_at
from verify.language.question import Question
from verify.model.finding import Finding
from verify.model.options import Options

# A simulation sees three or four digits.
DIGITS = 12


def _problem(finding: Finding) -> Problem | None:
    """The one problem that a number is about, if there is one."""
    if finding.claim.kind != "number" or "beta" in finding.claim.setting:
        return None
    question = Question.of(finding.claim)
    quantities = [node for node in question.nodes() if is_quantity(node)]
    if any(child.kind == "keyword" for node in quantities for child in node.children):
        return None
    setting = number_setting(finding.claim)[0]
    problems = {problem_at(question.rule_of(node, setting), setting) for node in quantities}
    if not question.predicted:
        problems = {replace(problem, n=None, target_excess=None) for problem in problems}
    return problems.pop() if len(problems) == 1 else None


def with_simulation(findings: Sequence[Finding], options: Options) -> list[Finding]:
    problems = [_problem(finding) for finding in findings]
    theories = {}
    for posed in dict.fromkeys(filter(None, problems)):
        try:
            theories[posed] = limit_theory(posed, options.theory_routes[0], DIGITS)
        except Refusal:
            # The finding already says that G is infinite, and then there is nothing to simulate against.
            continue
    if not theories:
        return list(findings)
    from verify.checks.simulation.route import simulation_routes

    evidence, result = simulation_routes(theories, options), []
    for finding, key in zip(findings, problems, strict=True):
        if key in evidence:
            finding = replace(finding, routes={**finding.routes, "simulation": evidence[key]})
            if evidence[key].status == "disagrees" and finding.verdict != "conflict":
                reason = f"The simulation contradicts the theory. {evidence[key].reason}"
                finding = replace(finding, verdict="conflict", basis=None, correction=None, reason=reason)
        result.append(finding)
    return result
