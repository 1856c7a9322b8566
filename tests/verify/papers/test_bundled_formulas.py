"""The bundled formulas: their coverage table, and the errors that the audit must find in them."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from scipy import integrate, optimize, stats

from verify.checks.formula.comparison import compare
from verify.checks.formula.dimensions import with_dimensions
from verify.checks.runner import check_claim
from verify.claims.bundled import bundled_claims
from verify.claims.selection import matching
from verify.language.points import mixed_point
from verify.language.question import Question
from verify.language.scope import scope_of
from verify.model.options import Options

COVERAGE = Path(__file__).parents[3] / "docs" / "coverage.md"
CLAIMS = {claim.id: claim for claim in bundled_claims()}
FORMULAS = [claim for claim in CLAIMS.values() if claim.kind == "formula"]


def covered():
    """`matching` refuses a pattern that names no claim."""
    patterns = re.findall(r"`((?:lee-wang|slides)/[^`]+)`", COVERAGE.read_text(encoding="utf-8"))
    return {name for pattern in patterns for name in matching(list(CLAIMS), pattern)}


def audit(claim_id):
    return check_claim(replace(CLAIMS[claim_id], acknowledge=None), Options(), FORMULAS)


def test_the_coverage_table_names_every_bundled_claim_and_no_other():
    assert covered() == set(CLAIMS)


def test_each_formula_is_titled_and_located_and_each_acknowledgement_explained():
    assert len(FORMULAS) >= 70
    assert [claim.id for claim in FORMULAS if not (claim.title and claim.location)] == []
    assert [claim.id for claim in FORMULAS if claim.acknowledge and not claim.acknowledge.note] == []


@pytest.mark.parametrize(
    ("claim_id", "within", "mended"),
    [
        ("lee-wang/svm/G", "", "Delta^2 + 2*a_star*Delta - 4"),
        ("lee-wang/appendix/huberized-svm/G", "D_k", "+ (phi(a_star) - phi(a_k))"),
        ("lee-wang/appendix/boosting/H", "", "(mu_pos + mu_neg)*(mu_pos + mu_neg).T/2"),
        ("lee-wang/qda/intercept-equal-priors", "", "mu_pos - mu_neg/C"),
        ("slides/bahadur", "", "inv(H)*psi(1 - y*h(x))*y*x_tilde"),
    ],
)
def test_each_misprint_is_refuted_and_repaired(claim_id, within, mended):
    finding = audit(claim_id)
    assert (finding.verdict, finding.root_cause) == ("refuted", None)
    assert (finding.correction.kind, finding.correction.within) == ("edit", within)
    assert mended in finding.correction.after
    assert not finding.correction.after.startswith("-")


@pytest.mark.parametrize(
    ("claim_id", "cause"),
    [
        ("lee-wang/svm/sandwich", "lee-wang/svm/G"),
        ("lee-wang/appendix/huberized-svm/kappa2", "lee-wang/appendix/huberized-svm/G"),
    ],
)
def test_an_inherited_error_names_its_root_cause(claim_id, cause):
    assert audit(claim_id).root_cause == cause


def test_the_svm_counterexample_agrees_with_plain_integration():
    example = audit("lee-wang/svm/G").counterexample
    density = stats.norm(float(example.setting["delta"]) / 2).pdf

    def moment_within(edge, power):
        return integrate.quad(lambda x: x**power * density(x), -12, edge)[0]

    edge = optimize.brentq(moment_within, 0.01, 5, args=(1,))
    assert example.entry == "[1, 1]"
    assert float(example.true) == pytest.approx(moment_within(edge, 2), rel=1e-7)


def test_the_svm_slope_stops_existing_where_equations_7_and_11_lose_their_root():
    # As a_m grows without bound, equation 11 leaves φ/Φ(a_p) = Δ, and equation 7 leaves Φ(a_p) = π₋/π₊.
    a_p = optimize.brentq(lambda a: stats.norm.pdf(a) / stats.norm.cdf(a) - 2, -5, 5)
    finding = audit("lee-wang/svm/eq12")
    assert finding.scope.endswith("wherever the rule has a slope")
    assert f"π₊ > {1 / (1 + stats.norm.cdf(a_p)):.6f}" in finding.reason


def test_a_formula_that_holds_for_any_loss_is_counted_as_a_definition():
    def holds_for(loss, claim):
        mentioned = Question.of(claim).printed.names()
        over = {key: values for key, values in claim.over.items() if key != "k" or key in mentioned}
        question = Question.of(replace(claim, loss=loss, over=over))
        scope = with_dimensions(question, scope_of(question))
        return compare(question, scope, mixed_point(scope, 1), "symbolic", 10).result == "same"

    claims = [
        c for c in bundled_claims() if c.kind == "formula" and c.loss and not (c.acknowledge or c.limit)
    ]
    others = ("cubed_hinge", "exp(-s) + Max(0, 2 - s)^2")
    general = {claim.id for claim in claims if all(holds_for(loss, claim) for loss in others)}
    assert general
    assert general <= {claim.id for claim in claims if claim.definition}
