"""A comparison in a study's claim that involves no sample. Floating point must not decide it."""

from contextlib import suppress
from dataclasses import replace

from derivations.errors import Refusal
from derivations.method import Method
from derivations.quantities import QUANTITIES
from derivations.rule import read_rule
from derivations.settings import value_of
from derivations.syntax import Node
from verify.checks.statement.check import check_statement
from verify.checks.study.design import Names, Place
from verify.checks.study.evaluation import Evaluator
from verify.language.abbreviations import is_quantity
from verify.language.question import Question
from verify.language.scope import scope_of
from verify.model.claim import Claim
from verify.model.options import Options

# Where the precise check cannot read it, floats decide only plain arithmetic, and only by a margin of this
# share of the sides, or of 1.
LEAST_MARGIN = 1e-9


def truth_by_theory(
    evaluator: Evaluator, node: Node, scope: Names, tolerance: float | None, margin: float, size: float
) -> bool | None:
    """None if it cannot be told. `margin` is positive where floats say that it holds."""
    design, tree = evaluator.design, evaluator.expand(node)
    own_rules, rule = design.protocol.rules.keys(), str(scope.get("rule") or "")
    given = {key: values[0] for key, values in design.axes.items() if len(values) == 1} | dict(scope)
    setting = {key: value for key, value in given.items() if value is not None and key != "rule"}
    names = {*tree.names(), rule}
    if any(QUANTITIES[name].is_predicted for name in names & QUANTITIES.keys()):
        # A prediction is an approximation, which in a study only a sample can confirm or refute.
        return None
    if not (names & {*own_rules, "rule"} or any(isinstance(value, Place) for value in setting.values())):
        with suppress(Refusal):
            is_method = bool(rule) and isinstance(read_rule(rule, design.definitions), Method)
            claim = Claim(
                "",
                loss=None if is_method else rule or None,
                method=rule if is_method else None,
                setting=setting,
                holds=str(tree),
                tolerance=str(tolerance) if node.label == "==" else None,
                definitions=design.definitions,
            )
            route = evaluator.quantities.store.options.theory_routes[0]
            # A name that the study leaves at its default would range in a claim of its own.
            defaults = {key: value_of(key, setting) for key in scope_of(Question.of(claim)).intervals}
            claim = replace(claim, setting=setting | defaults)
            is_fixed = None not in defaults.values() and not scope_of(Question.of(claim)).is_range
            verdict = is_fixed and check_statement(claim, Options(routes=(route,))).verdict
            if verdict in ("confirmed", "refuted"):
                return verdict == "confirmed"
    is_plain = not any(part.kind == "call" or is_quantity(part) for part in tree.walk())
    return bool(margin > 0) if is_plain and abs(margin) > LEAST_MARGIN * max(1.0, size) else None
