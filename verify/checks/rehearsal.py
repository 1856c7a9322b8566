"""Finds what is wrong with a claim before any work is done on it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import sympy
from flint import arb, arb_mat

from derivations.errors import BadPopulation, Refusal, Undefined, UnknownName
from derivations.loss import Loss
from derivations.problem import distance_of_means
from derivations.quantities import QUANTITIES
from derivations.scalar import CONSTANTS, decimal_text, exact
from derivations.settings import REGIME_KEYS, SETTINGS, setting_key
from derivations.syntax import Node, canonical_name, parse
from verify.language.abbreviations import is_quantity
from verify.language.forms import Statement
from verify.language.interpreter import ShapeError
from verify.language.layouts import setting_at
from verify.language.limits import directions, path
from verify.language.names import ARRAYS, NUMBERS, VECTORS, parameters_of
from verify.language.numeric import AtPoint
from verify.language.points import Point, base_point, combinations
from verify.language.quantities import matrix_size, require_in_formula, require_in_regime
from verify.language.question import Question
from verify.language.scope import Scope, number_scope, scope_of
from verify.model.claim import Claim

BITS = 40
MAX_SETTINGS = 60
# A Δ beside means may be the distance rounded, to this share of it.
DISTANCE_SLACK = sympy.Rational(1, 10**12)


class _Rehearsed(AtPoint):
    """Each quantity's problem is posed but not solved, and a stand-in of its shape is returned."""

    def _derive(self, node: Node) -> Any:
        theory, shape = self.theory(node), QUANTITIES[node.label].shape
        require_in_formula(node.label, theory.rule)
        require_in_regime(node.label, theory.problem)
        if shape in ("number", "truth"):
            return arb("0.3") if shape == "number" else True
        population = theory.population
        size = (population.dimension if theory.problem.kappa else matrix_size(population)) + (
            node.label != "slope"
        )
        return self.identity(size) if shape == "matrix" else arb_mat(size, 1, [0.5] * size)

    def integral(self, node: Node, integrand: Any) -> arb:
        return arb("0.3")


def rehearse(claim: Claim) -> None:
    """Raises the `Refusal` that checking a deterministic claim would, and one for a key that says nothing."""
    if claim.tolerance is not None and not exact(claim.tolerance).is_nonnegative:
        raise Refusal(f"A tolerance is a finite number that is not negative, not {claim.tolerance}.")
    question = Question.of(claim)
    _check_taken_names(question)
    scope = number_scope(question) if claim.kind == "number" else scope_of(question)
    _check_names(question, scope)
    _check_predictions(question)
    _check_rho(question, scope)
    start = base_point(scope) | path(next(directions(question, scope.limit)))[0]
    trees = [tree for tree in (question.quantity, question.printed) if tree is not None]
    if claim.holds is not None:
        trees = [side for atom in Statement(question).atoms for side in (atom.left, atom.right)]
    for listed in islice(combinations(scope.lists), MAX_SETTINGS):
        _check_values(question, scope, start | listed)
        at = _Rehearsed(question, setting_at(scope, start | listed), "symbolic", BITS)
        for node in (node for tree in trees for node in _parts(tree)):
            # A formula's shapes are left to its check, which tries other dimensions.
            with suppress(Undefined, *[ShapeError] * (claim.kind == "formula" or "p" not in scope.fixed)):
                at.evaluate(node)


def _parts(tree: Node) -> Iterator[Node]:
    """The tree, and each name and call in it, since evaluation may stop short of a branch."""
    yield tree
    if not is_quantity(tree) and tree.label != "integral":
        for child in tree.children:
            yield from (part for part in _parts(child) if part.kind in ("name", "call"))


def _rule_texts(question: Question) -> list[Node]:
    named = (child for node in question.nodes() if is_quantity(node) for child in node.children)
    return [*map(parse, filter(None, [question.claim.rule])), *(c for c in named if c.kind != "keyword")]


def _check_names(question: Question, scope: Scope) -> None:
    """A mistyped name would leave the one that was meant at its default."""
    claim, trees = question.claim, filter(None, (question.quantity, question.printed))
    mentioned = {node.label for tree in trees for node in tree.walk() if node.kind == "name"}
    free, given = question.rule_parameters, {*claim.setting, *claim.over, *claim.limit}
    _check_determined(question, given)
    for name in sorted(free & question.abbreviations.keys()):
        raise Refusal(f"{name} is a parameter of the rule, not an abbreviation. Give it in `setting`.")
    for rule in _rule_texts(question):
        _check_one_meaning(question, rule, given)
        bound = {
            *parameters_of(str(rule), claim.definitions),
            *(canonical_name(n.label) for n in rule.walk() if n.kind == "keyword"),
        }
        for key in sorted(
            bound & given - free - SETTINGS.keys() - {n.label for n in rule.walk() if n.kind == "name"}
        ):
            values = {
                str(n.children[0])
                for n in rule.walk()
                if n.kind == "keyword" and canonical_name(n.label) == key
            }
            is_own = claim.rule is not None and rule == parse(claim.rule)
            if (is_own or key not in mentioned) and {exact(v) for v in values} != {scope.fixed.get(key)}:
                raise Refusal(
                    f"{rule} already fixes {key}, and the claim gives it another value. Remove one."
                )
            free.add(key)
    variables = {QUANTITIES[node.label].variable for node in question.nodes() if is_quantity(node)}
    if (
        variables
        and all(variables)
        and (idle := sorted(given & {*SETTINGS, *VECTORS} - set(map(setting_key, mentioned))))
    ):
        raise Refusal(f"The pointwise quantities depend on the loss alone, and not on {idle[0]}. Remove it.")
    if variables and all(variables):
        inside = {part.label for node in filter(is_quantity, question.nodes()) for part in node.walk()}
        for name in sorted(mentioned & {"weight_pos", "weight_neg", "cost_pos", "cost_neg"} - inside):
            raise Refusal(
                f"The pointwise quantities are derived without {name}. Take it into eta, as in "
                "minimiser(eta=weight_pos*eta/(weight_pos*eta + 1 - eta))."
            )
    for name in sorted(variables & {*free, *question.abbreviations}):
        raise Refusal(f"{name} is the variable of a pointwise quantity here. Give your own another name.")
    if any(node.label == "influence" for node in filter(is_quantity, question.nodes())):
        for name in sorted({"x", "y"} & question.abbreviations.keys()):
            raise Refusal(f"{name} is a part of the point whose influence is taken. Give it in `setting`.")
    for name in sorted(given - {*SETTINGS, *VECTORS, "y", *free, *mentioned, *variables}):
        raise UnknownName(f"The claim gives {name!r} a value or a range, but never uses it.", name, SETTINGS)


def _check_taken_names(question: Question) -> None:
    """A formula would read such a name as ours, and not as the author's."""
    taken = {*QUANTITIES, *ARRAYS, "inf"}
    for name in sorted(question.rule_parameters):
        if name in (*taken, *VECTORS, "y", *CONSTANTS) or setting_key(name) in SETTINGS:
            raise Refusal(
                f"The loss's parameter {name} has a name that means something else in a claim. "
                f"Rename it, or fix it in the rule, as in my_loss({name}=2)."
            )
    for name in sorted(question.claim.scoped & taken - {*SETTINGS, *VECTORS}):
        raise Refusal(f"{name} has a meaning of its own, and cannot be given a value. Use another name.")


def _check_determined(question: Question, given: set[str]) -> None:
    """A name that other keys decide would read as its default, or range freely. Δ, π₊ and p are derived."""
    components = question.claim.setting.get("components")
    has_own_df = isinstance(components, list) and any(isinstance(c, dict) and "df" in c for c in components)
    others = sorted(given & SETTINGS.keys() - {*REGIME_KEYS})
    mentioned = {NUMBERS[n.label] for n in question.nodes() if n.kind == "name" and n.label in NUMBERS}
    for key in sorted(mentioned - {"delta", "prior", "p", *REGIME_KEYS, *given}):
        deciding = [k for k in others if k in SETTINGS[key].excludes or key in SETTINGS[k].excludes]
        deciding += ["components"] * (key == "df" and has_own_df)
        deciding += ["noise_pos and noise_neg"] * (key == "noise" and {"noise_pos", "noise_neg"} <= given)
        if deciding:
            raise Refusal(f"{key} has no value of its own beside {deciding[0]}. Write the number instead.")


def _check_one_meaning(question: Question, rule: Node, given: set[str]) -> None:
    """A rule's text has names of its own, which must not mean something else in the rest of the claim."""
    inside = set() if rule.kind == "name" else rule.names() - {"s"}
    defined = {name for name, each in question.abbreviations.items() if not each.parameters}
    for name in sorted(inside & defined):
        raise Refusal(f"The abbreviation {name} does not reach into the rule {rule}. Write it out there.")
    for name in sorted(inside & given & CONSTANTS.keys()):
        raise Refusal(f"In the rule {rule}, {name} is the constant. Give your variable another name.")


def _check_rho(question: Question, scope: Scope) -> None:
    """rho is written out as a formula, so nothing else asks whether the loss exists throughout the scope."""
    loss, rho = question.rule, question.abbreviations.get("rho")
    if not (rho and rho.is_ours and isinstance(loss, Loss)):
        return
    if not loss.keeps_inner_ranges:
        raise Refusal(
            f"{loss} may pass a value that is not allowed to a loss that it names. Narrow its ranges."
        )
    for name, allowed in loss.parameters.items():
        values = [*scope.lists.get(name, ()), *[scope.fixed.get(name)] * (name in scope.fixed)]
        if claimed := scope.intervals.get(name):
            if claimed & allowed != claimed:
                raise Refusal(f"{loss} needs {name} in {allowed}, and not in {claimed}.")
            values += [end for end in (claimed.lower, claimed.upper) if end in claimed]
        for value in values:
            loss.bind(**{name: value})


def _check_predictions(question: Question) -> None:
    """A sample size beside a limit would be ignored, and a finite-sample value judged as a limit."""
    claim, trees = question.claim, filter(None, (question.quantity, question.printed))
    if question.predicted and not exact(claim.tolerance or 0) > 0:
        raise Refusal(f"{question.predicted[0]} is an approximation, so a claim about it needs a tolerance.")
    quantities = list(filter(is_quantity, question.nodes()))
    used = {node.label for tree in trees for node in tree.walk() if node.kind == "name"}
    used |= {QUANTITIES[node.label].needs for node in quantities}
    # A table's column of Bayes errors shares the setting of the others.
    idle = set() if claim.cell and not claim.rule else {*claim.setting, *claim.over, *claim.limit} - used
    for node in quantities:
        keywords = {setting_key(child.label) for child in node.children if child.kind == "keyword"}
        idle |= keywords - {QUANTITIES[node.label].needs}
    for key, instead in (("n", "expected_error or expected_excess"), ("target_excess", "sample_size")):
        if key in idle:
            way_out = "Pass over it with --heading 'WORDS=ignore'" if claim.cell else "Remove it"
            raise Refusal(f"The claim gives {key}, on which no limit depends. {way_out}, or claim {instead}.")


def _check_values(question: Question, scope: Scope, point: Point) -> None:
    given = {*question.claim.setting, *question.claim.over, *question.claim.limit}
    quantities = [node for node in question.nodes() if is_quantity(node)]
    if "delta" in point and "mu_pos" in point and "mu_neg" in point:
        distance = distance_of_means(point)
        is_free = {"delta", "covariance"} & {*scope.intervals, *scope.limit, *scope.general}
        if is_free or abs(distance - point["delta"]) > distance * DISTANCE_SLACK:
            raise BadPopulation(
                f"The means are Δ = {float(distance):.6g} apart, and delta says otherwise. Remove it."
            )
    uses_p = "p" in scope.intervals or any(node[:2] == ("name", "p") for node in question.nodes())
    if "kappa" in given and uses_p and (quantities or "p" not in {*given, *scope.intervals}):
        raise Refusal("Under kappa, p grows without bound, so a claim cannot use it. Write it with kappa.")
    if "mu_pos" in point and "means" in scope.general:
        raise Refusal('The claim gives the means, and also lets them be "any". Remove one.')
    if {"noise", "noise_pos", "noise_neg"} <= given and not point["noise"] == point["noise_pos"] == point[
        "noise_neg"
    ]:
        raise Refusal("noise_pos and noise_neg leave nothing for noise to set. Remove it.")
    if any(node.label == "influence" for node in quantities) and (
        "y" in scope.intervals or abs(point.get("y", 1)) != 1
    ):
        raise Refusal(f"The label y is 1 or -1, not {scope.intervals.get('y') or decimal_text(point['y'])}.")
    if "beta" in given and not any(question.takes_given_beta(node, point) for node in quantities):
        raise Refusal("The claim gives beta, but names no quantity that is taken at a given β. Remove it.")
    rules = [question.rule_of(node, point) for node in quantities]
    is_penalised = "ridge" in given and (point["ridge"] != 0 or "ridge" not in scope.fixed)
    is_mentioned = any(node.label == "ridge" for node in question.nodes())
    if (
        is_penalised
        and rules
        and not (is_mentioned or question.claim.cell or any(isinstance(rule, Loss) for rule in rules))
    ):
        raise Refusal(f"A ridge penalises a loss, and {rules[0]} has none. Remove the ridge.")
