"""How faint a part of a problem is. Two values may differ by that little, and agree to fewer bits."""

import math
from functools import lru_cache

import sympy
from flint import arb, ctx

from derivations.loss import Loss
from derivations.pieces import inner_point
from derivations.problem import Problem
from derivations.program import Program
from derivations.special import phi, s
from numerics.precise.balls import REAL, ball, bits_of

# A match counts only if it goes this far beyond the faintest part of the problem.
SPARE_BITS = 24
# Where a part of a problem is fainter than this, no agreement to some precision is taken for equality.
ORDINARY_BITS = 256
# A rule can leave the Bayes rule as slowly as the cube of a change in the setting, as at equal priors.
CONTACT = 4
# A longer loss has too many ways to hide a faint term.
ORDINARY_OPERATIONS = 24
# Where the margins are closer together, two losses can agree to a high power of their spread.
ORDINARY_SPREAD = 2**-6


def bits_of_numbers(problem: Problem, spread: arb) -> float:
    """For the last digit of any of its numbers, and the least term of its loss at margins of that spread."""
    rule, population = problem.rule, problem.population
    expression = rule.expression if isinstance(rule, Loss) else sympy.S(rule.diagonal_weight or 0)
    # Each term of a loss is also taken at margin 0, where one such as exp(−s − 500) shows its size.
    parts = [problem.ridge, expression, *(f.xreplace({s: 0}) for f in expression.atoms(sympy.Function))]
    parts += [sympy.S(population.p)] if population.p < math.inf else []
    parts += [*population.class_weights, *population.costs]
    parts += [c.df for c in population.components if c.df is not None]
    for c in population.components:
        parts += [c.weight, c.noise_variance, *c.mean, *(entry for row in c.covariance for entry in row)]
    halvings = round(-float(spread.log()) / math.log(2))
    terms = _bits_of_terms(rule, halvings) if isinstance(rule, Loss) else 0
    # Each component of a mixture can cancel one more term of a series.
    order = max(CONTACT, _order(expression), len(population.test.components))
    return max(terms, order * max(halvings, *map(bits_of, set(parts))))


@lru_cache(maxsize=256)
def _bits_of_terms(loss: Loss, halvings: int) -> float:
    """How far from 1 any part of the loss is: inside each piece, and at 0, ±1 and ±2^−halvings."""
    found, margins = [0.0], {0, 1, -1, *(side * sympy.S.Half**halvings for side in (1, -1))}
    with ctx.workprec(2 * ORDINARY_BITS):
        for piece in loss.pieces:
            parts = Program(list(set(sympy.preorder_traversal(piece.expression))), [s], REAL)
            inner = ball(inner_point(piece.lower, piece.upper))
            for margin in (inner, *(ball(sympy.S(at)) for at in margins if piece.lower < at < piece.upper)):
                sizes = (abs(value) for value in parts(margin))
                found += [abs(float(size.log())) / math.log(2) for size in sizes if size > 0]
    return max(found)


def _order(part: sympy.Basic) -> float:
    """Powers and products make a small margin smaller still."""
    inner = [_order(argument) for argument in part.args if argument.has(s)]
    if isinstance(part, sympy.Pow) and part.exp.is_number:
        return max(1, abs(float(part.exp))) * max(inner, default=1)
    if isinstance(part, sympy.cosh | phi):
        # An even function leaves its value at 0 as a square does.
        return 2 * max(inner, default=1)
    return sum(inner) if isinstance(part, sympy.Mul) else max(inner, default=1)


def bits_of_tail(distance: arb) -> float:
    """Of a normal variable, beyond that many standard deviations."""
    return float(distance * distance / arb(4).log())


def is_ordinary(problem: Problem, spread: arb) -> bool:
    """Whether it is of a kind whose faintest part can be estimated."""
    rule, population = problem.rule, problem.population
    is_short = not isinstance(rule, Loss) or all(
        sympy.count_ops(piece.expression) <= ORDINARY_OPERATIONS for piece in rule.pieces
    )
    # A curved Bayes boundary in many dimensions can hold a region, or leave an error, of any smallness.
    is_flat = population.test.has_fisher_boundary or population.p == 1
    is_gaussian_limit = problem.kappa is None and population.least_df is None
    return is_short and is_flat and is_gaussian_limit and bool(spread >= ORDINARY_SPREAD)
