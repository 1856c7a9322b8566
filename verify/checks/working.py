"""The steps of a worked audit that lead from a claim's loss to its quantities."""

from functools import lru_cache

import sympy

from derivations.derivation import derive
from derivations.errors import BadLoss
from derivations.loss import Loss
from derivations.method import METHODS, Method
from derivations.proportional_write_up import SYSTEM
from derivations.quantities import QUANTITIES
from derivations.risk import ASSEMBLY
from derivations.rule import rule_at
from verify.language.abbreviations import is_quantity
from verify.language.question import Question
from verify.model.finding import Step

_BEYOND_THE_FORMULAS = ("df", "sampling", "weight_pos", "weight_neg", "cost_pos", "cost_neg", "ridge")
_NEEDS_G = {"G", "V", "are", "excess_constant"}
_NEEDS_H = {"H", "influence", *(_NEEDS_G - {"G"})}
_AT_A_SAMPLE_SIZE = Step(
    "At a sample size these are solved for each count of the classes, with traces over all p dimensions. "
    "The error is then averaged over the counts and over the rule's scatter. That is an approximation."
)
_FURTHER = {
    "a_star": Step(
        "a* is the standardised distance to margin 1.", "a* = 1/β₁ − Δ/2", r"a^* = 1/\beta_1 - \Delta/2"
    ),
    "influence": Step(
        "To first order, one observation moves n(β̂ − β*) by its influence.",
        "influence = −H⁻¹ρ′(s)·y·x̃",
        r"\mathrm{influence} = -H^{-1} \rho'(s)\, y\, \tilde x",
    ),
    "minimiser": Step(
        "The conditional risk is convex, so it is least where its slope passes through 0.",
        "η·ρ′(f) = (1 − η)·ρ′(−f)",
        r"\eta \rho'(f) = (1 - \eta) \rho'(-f)",
    ),
    "least_risk": Step(
        "The least conditional risk is taken at the pointwise minimiser.",
        "C*(η) = min over f of η·ρ(f) + (1 − η)·ρ(−f)",
        r"C^*(\eta) = \min_f \, \eta \rho(f) + (1 - \eta) \rho(-f)",
    ),
    "psi": Step(
        "ψ is what a decision of the wrong sign costs in conditional risk, at η = (1 + θ)/2.",
        "ψ(θ) = ρ(0) − min over f ≥ 0 of η·ρ(f) + (1 − η)·ρ(−f)",
        r"\psi(\theta) = \rho(0) - \min_{f \ge 0} \, \eta \rho(f) + (1 - \eta) \rho(-f)",
    ),
    "limit_error": Step(
        "A rule errs when its margin is negative.", "R = Σ w·Φ(−m/σ)", r"R = \sum w\, \Phi(-m/\sigma)"
    ),
    "bayes_error": Step(
        "The Bayes rule picks the class of larger weighted density; its error follows from them."
    ),
    "excess_constant": Step(
        "R is least at a consistent rule, so its excess is quadratic in β̂ − β*.",
        "E(R − R_Bayes) ≈ ½·tr(∇²R·V)/n",
        r"E(R - R_{\mathrm{Bayes}}) \approx \tfrac{1}{2} \mathrm{tr}(\nabla^2 R\, V)/n",
    ),
    "are": Step(
        "The efficiency is LDA's excess error over the rule's: for two consistent rules, the ratio of their "
        "constants. LDA's V comes from the delta method.",
        "ARE = tr(∇²R·V) of LDA / tr(∇²R·V) of the rule",
        r"\mathrm{ARE} = \mathrm{tr}(\nabla^2 R\, V)_{\mathrm{LDA}} \,/\, \mathrm{tr}(\nabla^2 R\, V)",
    ),
}


def derivation_steps(question: Question) -> tuple[Step, ...]:
    names = frozenset(node.label for node in question.nodes() if is_quantity(node))
    rule, claim = question.rule, question.claim
    keywords = (node.label for tree in question.nodes() for node in tree.children if node.kind == "keyword")
    given = {*claim.setting, *claim.over, *claim.limit, *keywords}
    if names and ("kappa" in given or question.predicted):
        lead_in, lines = SYSTEM
        system = (Step("" if i else lead_in.text, line.text, line.standalone) for i, line in enumerate(lines))
        return (*system, *[_AT_A_SAMPLE_SIZE] * bool(question.predicted))
    if names and (changes := [key for key in _BEYOND_THE_FORMULAS if key in given]):
        # The formulas below would be those of another problem.
        return (
            Step(f"The rule is {rule or 'named in the claim'}, in a setting with {' and '.join(changes)}."),
        )
    if names and all(QUANTITIES[name].variable for name in names):
        steps: tuple[Step, ...] = ()
    elif isinstance(rule, Loss):
        steps = _loss_steps(
            rule_at(rule, question.claim.setting), bool(names & _NEEDS_H), bool(names & _NEEDS_G)
        )
    else:
        steps = (Step(f"The rule is {rule}: {METHODS[rule.name]}."),) if isinstance(rule, Method) else ()
    return (*steps, *(step for name, step in _FURTHER.items() if name in names))


@lru_cache(maxsize=64)
def _loss_steps(loss: Loss, with_hessian: bool, with_score: bool) -> tuple[Step, ...]:
    expression = str(loss.expression).replace("**", "^")
    steps = [
        Step(f"The loss is {loss}.", f"ρ(s) = {expression}", rf"\rho(s) = {sympy.latex(loss.expression)}")
    ]
    try:
        formulas = derive(loss).formulas
    except BadLoss:
        return (
            *steps,
            Step("Its pieces depend on its parameters, so the closed forms are derived at each value."),
        )
    wanted = ["D0", "D1", "D2", *["D3", "D4"] * with_hessian, *["Q0", "Q1", "Q2"] * with_score]
    sentences = {
        "D0": "D0 is the mean loss there, and Dk its k-th derivative in m.",
        "Q0": "Q0 is the mean of ρ′(s)², and Qk its k-th derivative in m.",
    }
    steps.append(Step("Within a component, of weight w and label y, the margin is N(m, σ²).", *ASSEMBLY[0]))
    shown = [formula for formula in formulas if formula.name in wanted or formula.name[0] not in "DQ"]
    steps += [Step(sentences.get(formula.name, ""), str(formula), formula.latex) for formula in shown]
    steps += [
        Step("The chain rule sums these over the components; β* solves S = 0.", *ASSEMBLY[1]),
        Step("", *ASSEMBLY[2]),
    ]
    needed = (with_hessian, with_score, with_hessian and with_score)
    return (*steps, *(Step("", *line) for line, keep in zip(ASSEMBLY[3:], needed, strict=True) if keep))
