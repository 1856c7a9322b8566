"""The true formula for one entry in the canonical setting, in the language of claims."""

from typing import cast

import sympy

from derivations.derivation import derive
from derivations.errors import Refusal
from derivations.fisher import fisher_rule
from derivations.frame import frame_of
from derivations.lda_law import lda_covariance
from derivations.loss import Loss
from derivations.population import Population
from derivations.risk import readable
from derivations.rule import rule_at
from derivations.settings import SETTINGS
from derivations.special import Phi, phi
from verify.language.question import Question
from verify.language.scope import Scope

# A longer formula is of no more use to a reader than the closed forms that it is made of.
MAX_LENGTH = 700


def derived_formula(question: Question, scope: Scope, index: tuple[int, ...]) -> str | None:
    """None where the scope is general, or the quantity has no short closed form."""
    target, rule, named = question.quantity, question.rule, scope.named
    if target is None or not isinstance(rule, Loss) or not scope.is_canonical or scope.limit:
        return None
    if named & SETTINGS.keys() - {"delta", "prior", "p"} or "beta" in {*named, *scope.general}:
        return None
    if target.kind == "index" and all(child.kind == "number" for child in target.children[1:]):
        target, index = target.children[0], tuple(int(child.value) for child in target.children[1:])
    try:
        loss = cast(Loss, rule_at(rule, scope.fixed))
        is_balanced = "prior" not in named or scope.fixed.get("prior") == sympy.S.Half
        expression = _entry(loss, target.label if target.kind == "name" else "", index, is_balanced)
    except Refusal:
        return None
    text = str(expression).replace("**", "^").replace("beta_0", "beta[0]").replace("beta_1", "beta[1]")
    return text if expression is not None and len(text) <= MAX_LENGTH else None


def _entry(loss: Loss, name: str, index: tuple[int, ...], is_balanced: bool) -> sympy.Expr | None:
    delta, slope = sympy.symbols("Delta beta_1", positive=True)
    prior, a_star = (
        sympy.S.Half if is_balanced else sympy.Symbol("prior", positive=True),
        sympy.Symbol("a_star"),
    )
    population = Population.canonical(delta, prior, 2)
    derivation = derive(loss, population)
    if not derivation.is_closed_form or (name in ("V", "are") and not is_balanced):
        return None
    at = {derivation.beta[1]: slope, derivation.beta[2]: 0} | ({derivation.beta[0]: 0} if is_balanced else {})
    # Every noise dimension is like the first.
    place = (
        (*(min(i, 2) for i in index), 0)[:2] if len(set(index)) == 1 or min(index, default=0) < 2 else (0, 2)
    )

    def tidy(value: sympy.Expr) -> sympy.Expr:
        value = value.xreplace(at)
        value = value.xreplace({slope: 2 / (2 * a_star + delta)}) if is_balanced and loss.breaks else value
        atoms = {atom: sympy.Dummy() for atom in sympy.ordered(value.atoms(Phi, phi, sympy.exp))}
        gathered = sympy.collect(sympy.expand(value.xreplace(atoms)), list(atoms.values()), sympy.factor)
        return readable(
            gathered.xreplace(
                {d: atom.func(sympy.expand(sympy.cancel(atom.args[0]))) for atom, d in atoms.items()}
            )
        )

    def sandwich(i: int, j: int) -> sympy.Expr:
        # With equal priors H and G are diagonal.
        return tidy(derivation.G[i, j]) / tidy(derivation.H[i, i]) ** 2

    if name == "are":
        # There the excess error is a fixed multiple of V[0, 0]/β₁², for LDA as well.
        frame = frame_of(population)
        lda = sympy.factor(lda_covariance(frame)[0, 0] / fisher_rule(frame)[1] ** 2)
        return sympy.factor(lda * tidy(slope) ** 2 / sandwich(0, 0))
    if name in ("H", "G", "V") and len(index) == 2:
        return sandwich(*place) if name == "V" else tidy(getattr(derivation, name)[place])
    return tidy(derivation.risk) if name == "risk" else None
