"""Everything about one rule in words: its properties, its formulas, and its numbers at one setting."""

from collections.abc import Iterator
from typing import Any

import sympy

from derivations.errors import BadLoss
from derivations.loss import Loss
from derivations.method import METHODS, Method
from derivations.properties import properties
from derivations.proportional_write_up import proportional_write_up
from derivations.quantities import QUANTITIES
from derivations.scalar import decimal_text
from derivations.write_up import Paragraph, pointwise_write_up, write_up
from verify.commands.conventions import conventions
from verify.commands.loss.comparison import REGIMES, advice
from verify.commands.loss.evaluation import CheckedTheory
from verify.report.wording import spoken, status_among

Rows = list[tuple[str, str]]
# A larger block is shown by rows, at fewer digits, and not entry by entry.
MAX_SIZE_BY_ENTRY = 3
ROW_DIGITS = 8
_SCALARS = [name for name, quantity in QUANTITIES.items() if not quantity.indices]


def paragraphs_of(loss: Loss, with_kappa: bool) -> list[Paragraph]:
    return proportional_write_up(loss) if with_kappa else [*write_up(loss), *pointwise_write_up(loss)]


def formulas_of(rule: Loss | Method, with_kappa: bool) -> list[Paragraph]:
    """None for a method, or for a family whose pieces change with its parameter."""
    try:
        return paragraphs_of(rule, with_kappa) if isinstance(rule, Loss) else []
    except BadLoss:
        return []


def property_rows(rule: Loss | Method) -> Rows:
    if isinstance(rule, Method):
        return [("method", METHODS[rule.name])]
    if rule.parameters:
        return [("parameter", f"{name} in {interval}") for name, interval in rule.parameters.items()]
    found, kinks = properties(rule), ", ".join(decimal_text(jump.at) for jump in rule.jumps)
    if kinks:
        smoothness = f"continuous, with kinks at s = {kinks}"
    elif found.smoothness == float("inf"):
        smoothness = "analytic"
    else:
        smoothness = f"C^{found.smoothness}" + ("" if found.smoothness_is_exact else " at least")
    consistent = {
        True: f"yes, for Gaussian classes: the minimiser is {found.fisher_scale} times the log odds",
        False: "no: the minimiser is no multiple of the log odds",
        None: "not settled",
    }
    slopes = " to ".join(map(decimal_text, found.slope_range))
    return [
        ("convex", f"{'strictly' if found.strictly_convex else 'yes, not strictly'} ({found.convexity})"),
        ("smoothness", smoothness),
        (
            "classification calibrated",
            "yes" if found.calibrated else "no: it needs a negative derivative at 0",
        ),
        ("consistent under unequal priors", consistent[found.consistent]),
        ("bounded slope", f"{'yes' if found.bounded_slope else 'no'}: from {slopes} ({found.slope_basis})"),
    ]


def property_entry(rule: Loss | Method) -> dict[str, Any] | None:
    """The same, for JSON."""
    if isinstance(rule, Method) or rule.parameters:
        return None
    found = properties(rule)
    return {
        "convex": True,
        "convexity_basis": found.convexity,
        "strictly_convex": found.strictly_convex,
        "smoothness": decimal_text(sympy.S(found.smoothness)),
        "smoothness_is_exact": found.smoothness_is_exact,
        "kinks": [{"at": decimal_text(at), "jump": decimal_text(size)} for at, size in rule.jumps],
        "classification_calibrated": found.calibrated,
        "consistent_under_unequal_priors": found.consistent,
        "bounded_slope": found.bounded_slope,
        "slope_range": list(map(decimal_text, found.slope_range)),
        "slope_basis": found.slope_basis,
    }


def quantity_rows(result: CheckedTheory, digits: int) -> Rows:
    theory = result.theory
    if theory is None:
        return []
    rows = [(f"best {name}", value) for name, value in result.best.values.items()] if result.best else []
    rows += [(name, _words(name, theory.text(name, digits))) for name in _SCALARS if name in theory.balls]
    rows += [(f"beta[{i}]", entry) for i, entry in enumerate(theory.text("beta", digits) or ())]
    noise = theory.text("noise_diagonal", digits)
    for name in "HGV":
        if name in theory.balls:
            is_small = theory.balls[name].nrows() <= MAX_SIZE_BY_ENTRY
            rows += _entries(
                name, theory.text(name, digits if is_small else min(digits, ROW_DIGITS)), is_small
            )
        if name in noise:
            rows.append((f"{name}[j, j], noise", noise[name]))
    return rows


def _words(name: str, value: Any) -> str:
    if name == "are_regime":
        return f"{value}: {REGIMES[value]}"
    return str(value).lower() if isinstance(value, bool) else value


def _entries(name: str, matrix: list[list[str]], by_entry: bool) -> Iterator[tuple[str, str]]:
    for i, row in enumerate(matrix):
        if by_entry:
            yield from ((f"{name}[{i}, {j}]", entry) for j, entry in enumerate(row) if j >= i)
        else:
            yield f"{name}[{i}, :]", "  ".join(row)


def remarks(result: CheckedTheory) -> list[str]:
    """What does not exist and why, and how sure the rest is."""
    theory = result.theory
    if theory is None:
        return [str(result.refusal)]
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in theory.reasons.items():
        if name != "a_star":
            names_by_reason.setdefault(reason, []).append(name)
    missing = [f"No {', '.join(names)}: {reason}" for reason, names in names_by_reason.items()]
    if notes := conventions([result.problem.population]):
        has_formulas = bool(formulas_of(result.problem.rule, result.problem.kappa is not None))
        notes += [
            "The formulas are for Gaussian classes, sampled at random, without weights or costs."
        ] * has_formulas
    margins = [
        f"{name} may be off by {margin:.2g}."
        for name, margin in theory.margins.items()
        if name != "expected_error"
    ]
    return [
        *notes,
        *missing,
        *advice(result, theory.balls),
        *margins,
        *([result.best.caveat] if result.best and result.best.caveat else []),
        f"Basis: {theory.basis}. {theory.basis_reason}".strip(),
    ]


def route_rows(result: CheckedTheory) -> Rows:
    digits = result.theory.digits if result.theory else 0
    compared = "limit" if result.theory and result.theory.margins else "quantity"
    agreed = f"Every {compared} matches the other deterministic route's to {digits} digits."
    rows = []
    for name, route in result.routes.items():
        status = spoken(status_among(result.routes, name, is_decided=True))
        rows.append((name, f"{status}. {route.reason or agreed * (status == 'agrees')}".strip()))
    return rows
