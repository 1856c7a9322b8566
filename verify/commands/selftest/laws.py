"""Laws that verdicts obey whatever the truth is. Each yields a sentence for every breach."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

from derivations.errors import Refusal
from derivations.interval import Interval
from derivations.quantities import QUANTITIES
from derivations.scalar import decimal_text
from derivations.syntax import parse
from verify.language.abbreviations import is_quantity
from verify.language.forms import TRENDS
from verify.language.points import corners, mixed_point
from verify.language.question import Question
from verify.language.scope import scope_of
from verify.model.claim import Claim
from verify.model.finding import PASSING, Finding

Check = Callable[[Claim], Finding]
# Each changes the error or the slope of any rule that it applies to.
_CHANGES = {
    "delta": "3", "prior": "0.6", "cov_ratio": "2", "noise": "0.2", "noise_pos": "0.2", "noise_neg": "0.2",
    "ridge": "0.5", "covariance": "2", "covariance_neg": "2", "beta": ["1", "1"], "k": "-0.5",
    "weight": "0.5", "mu_pos": ["3"], "weight_pos": "2", "weight_neg": "2", "cost_pos": "2", "cost_neg": "2",
    "df": "7", "kappa": "0.1", "n": "100", "target_excess": "0.01",
}  # fmt: skip
_BASES = ({"delta": "2", "prior": "0.7"}, {"mu_pos": ["1"], "mu_neg": ["-1"], "prior": "0.7"})


def _condition(claim: Claim) -> str:
    return claim.holds or f"{claim.quantity} == {claim.formula}"


def parts(finding: Finding, check: Check, rng: Random) -> Iterator[str]:
    """What is confirmed on a scope is not refuted on a part, a corner or a point of it."""
    claim = finding.claim
    if finding.verdict != "confirmed" or not claim.over or "somewhere" in claim.text:
        return
    scope = scope_of(Question.of(claim))
    ranged = sorted(scope.intervals.keys() & claim.over.keys() - {"p"})
    point = rng.choice([mixed_point(scope, rng.randrange(50)), *corners(scope)])
    if ranged and (rng.random() < 0.5 or TRENDS.keys() & parse(_condition(claim)).names()):
        key, inner = ranged[0], mixed_point(scope, 1)
        part = replace(
            claim,
            over={
                **claim.over,
                key: str(
                    replace(
                        Interval(inner[key], scope.intervals[key].upper),
                        has_upper=scope.intervals[key].has_upper,
                    )
                ),
            },
        )
    else:
        over = {key: values for key, values in claim.over.items() if key not in ranged}
        part = replace(
            claim, over=over, setting={**claim.setting, **{key: decimal_text(point[key]) for key in ranged}}
        )
    if (verdict := check(part).verdict) in ("refuted", "conflict"):
        yield f"It is confirmed, but {verdict} over {dict(part.over)} at {dict(part.setting)}."


def negation(finding: Finding, check: Check, rng: Random) -> Iterator[str]:
    """A claim and its negation never both pass."""
    claim = finding.claim
    if (
        finding.verdict in PASSING
        and claim.printed is None
        and claim.tolerance is None
        and "somewhere" not in claim.text
    ):
        opposite = replace(claim, holds=f"not ({_condition(claim)})", quantity=None, formula=None)
        if check(opposite).verdict in PASSING:
            yield "Its negation passes too."


def defaults(finding: Finding, check: Check, rng: Random) -> Iterator[str]:
    """Naming the default rule, or a setting at its default, changes nothing."""
    claim = finding.claim
    nodes = filter(is_quantity, Question.of(claim).nodes())
    if claim.rule is None or any(QUANTITIES[node.label].variable for node in nodes):
        return
    key, field = rng.choice(("noise", "ridge", "cov_ratio")), "holds" if claim.holds else "quantity"
    tree = parse(getattr(claim, field))
    named = {node.label: parse(f"{node.label}({claim.rule})") for node in tree.walk() if is_quantity(node)}
    changes: dict[str, Any] = {
        "setting": {**claim.setting, key: int(key == "cov_ratio")},
        field: str(tree.substitute(named)),
    }
    spelt = replace(claim, **changes)
    if (verdict := check(spelt).verdict) != finding.verdict:
        yield f"With its rule and {key} spelt out it is {verdict}, not {finding.verdict}."


def keys(check: Check, rng: Random) -> Iterator[str]:
    """Each key of a scope changes the problem, or is refused."""
    rule, base = rng.choice(("lda", "squared_hinge", "huberized_hinge(k=0)")), rng.choice(_BASES)
    key = rng.choice(sorted(_CHANGES))
    claim = Claim("generated", quantity=f"limit_error({rule}) + beta({rule})[1]", printed="0.1", setting=base)
    before = check(claim).value
    with suppress(Refusal):
        if check(replace(claim, setting={**base, key: _CHANGES[key]})).value == before:
            yield f"{key} changes nothing in {claim.quantity} at {base}, and is not refused."


LAWS = (parts, negation, defaults)
