"""What a refuted formula should have been."""

from dataclasses import replace

from derivations.syntax import Node, parse
from verify.checks.formula.boundary import failing_part
from verify.checks.formula.comparison import PointComparison
from verify.checks.formula.derived_formula import derived_formula
from verify.checks.formula.repair import Repair
from verify.checks.formula.trial import Trial
from verify.checks.working import derivation_steps
from verify.language.question import Question
from verify.model.finding import Basis, Correction


def basis_of(trial: Trial) -> Basis:
    return "numeric" if trial.proof is None else trial.proof.basis


def from_repair(question: Question, found: Repair, rescaled: str) -> Correction:
    within = found.edit.site.within
    before, after = question.tree(within), found.trial.question.tree(within)
    description = f"{found.edit.description} {rescaled}".strip()
    if found.others:
        listed = " ".join(edit.description for edit in found.others)
        description += f" Since S(β*) = 0, another edit would do as well: {listed}"
    if undefined := found.trial.of_kind("undefined"):
        description += f" Even so it fails {failing_part(found.trial, undefined[0])}."
    return Correction("edit", str(before), str(after), description, within, basis_of(found.trial))


def without_repair(trial: Trial, failure: PointComparison, rescaled: str) -> Correction | None:
    """The derived formula, once it has passed as any other claim would."""
    question, before = trial.question, str(trial.question.written)
    kind, opening = ("rescaling", rescaled) if rescaled else ("derived", "No small edit makes it right.")
    if (text := derived_formula(question, trial.scope, failure.index)) is not None:
        assert question.quantity is not None
        indices = tuple(Node("number", str(i)) for i in failure.index)
        entry = Node("index", "", (question.quantity, *indices)) if indices else question.quantity
        derived = Question(replace(question.claim, quantity=str(entry)), parse(text), {})
        scope = trial.scope.with_dimensions([int(failure.point.get("p", 1))]) if indices else trial.scope
        retrial = Trial(derived, scope, trial.route, trial.digits).run()
        if retrial.of_kind("same") and not retrial.differing:
            return Correction(
                kind, before, text, f"{opening} This is {entry} as derived.", "", basis_of(retrial)
            )
    lines = [step.formula for step in derivation_steps(question)[1:] if step.formula]
    if not rescaled and not (lines and question.quantity is not None):
        return None
    description = f"{opening} These are the derived formulas, at the β that solves S = 0."
    return Correction(kind, before, "; ".join(lines), description)
