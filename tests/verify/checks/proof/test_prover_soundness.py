"""The prover alone, without the points that would otherwise catch a false identity first."""

import pytest

from verify.checks.formula.dimensions import with_dimensions
from verify.checks.proof.field import NoProof
from verify.checks.proof.prove import prove
from verify.claims.bundled import bundled_claims
from verify.language.forms import equality
from verify.language.question import Question
from verify.language.scope import scope_of
from verify.model.claim import Claim


def proves(claim):
    question = Question.of(claim)
    scope = with_dimensions(question, scope_of(question))
    try:
        prove(question, scope, [equality(*question.sides)])
    except NoProof:
        return False
    return True


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("sqrt((Delta - 1)^2) == Abs(Delta - 1)", "sqrt((Delta - 1)^2) == Delta - 1"),
        ("Phi(Delta) + Phi(-Delta) == 1", "Phi(Delta) + Phi(-2*Delta) == 1"),
        ("exp(Delta/3)^3 == exp(Delta)", "exp(Delta/3)^3 == exp(Delta/2)"),
        ("log(6*Delta) == log(2) + log(3*Delta)", "log(5*Delta) == log(2) + log(3*Delta)"),
        ("sqrt(8*prior) == 2*sqrt(2)*sqrt(prior)", "sqrt(8*prior) == 2*sqrt(2)*prior"),
        ("Max(Delta, 2) + Min(Delta, 2) == Delta + 2", "Max(Delta, 2) == 2"),
        ("mu_pos.T*Sigma*mu_neg == mu_neg.T*Sigma*mu_pos", "mu_pos*mu_neg.T == mu_neg*mu_pos.T"),
        ("sqrtm(Sigma)*sqrtm(Sigma) == Sigma", "Sigma*mu_pos*mu_pos.T == mu_pos*mu_pos.T*Sigma"),
        ("inv(Sigma + e1*e1.T)*(Sigma + e1*e1.T) == eye(p)", "trace(eye(p)) == 1"),
        ("beta(hinge)[1] == beta(2*hinge)[1]", "beta(hinge)[1] == beta(squared_hinge)[1]"),
        ("det([[Delta, 1], [2, prior]]) == Delta*prior - 2", "det([[0, 1], [Delta, 0]]) == Delta"),
        ("det([[0, 1, 2], [Delta, 0, 1], [1, 3, 0]]) == 6*Delta + 1", "det(2*eye(p)) == 2"),
        ("S(hinge) == 0", "H(hinge)[0, 0] == 0"),
    ],
)
def test_proves_the_true_and_not_the_false(true, false):
    assert proves(Claim("true", holds=true))
    assert not proves(Claim("false", holds=false))


def test_proves_no_bundled_formula_that_is_wrong_at_a_point():
    known = [claim for claim in bundled_claims() if claim.kind == "formula" and claim.acknowledge]
    wrong = [claim for claim in known if claim.quantity in ("G", "H", "V", "influence") and not claim.limit]
    assert len(wrong) >= 5
    assert not any(map(proves, wrong))
