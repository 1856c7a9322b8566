"""Limits on a loss's expression, past which deriving from it would not end in reasonable time."""

import sympy

from derivations.errors import BadExpression, InfiniteMoment
from derivations.special import Phi, phi, s

MAX_DEGREE = 40
CHEAP_POWER_DISCOUNT = 5
MAX_OPERATIONS = 400
MAX_FUNCTION_DEPTH = 6
_EXPONENTIAL = (sympy.exp, sympy.cosh, sympy.sinh)


def check_size(expression: sympy.Expr) -> None:
    for count, _ in enumerate(sympy.preorder_traversal(expression)):
        if count > 3 * MAX_OPERATIONS:
            raise BadExpression(
                f"The loss has more than about {MAX_OPERATIONS} operations, which is the limit."
            )
    if _degree(expression) > MAX_DEGREE:
        raise BadExpression(f"The loss has a power of s past the limit of {MAX_DEGREE}.")
    if _function_depth(expression) > MAX_FUNCTION_DEPTH:
        raise BadExpression(f"The loss nests functions and roots past the limit of {MAX_FUNCTION_DEPTH}.")
    if tower_height(expression) > 2:
        raise InfiniteMoment(
            "The loss is a tower of exponentials, so its risk is infinite. Use a slower one."
        )


def _degree(part: sympy.Basic) -> float:
    """The degree in s of the largest polynomial that expanding could make."""
    inner = [_degree(argument) for argument in part.args]
    if isinstance(part, sympy.Pow) and part.exp.is_number:
        exponent = complex(part.exp)
        # A negative power of a line, as in dwd(q=100), is never expanded.
        is_cheap = exponent.real < 0 and inner[0] == 1
        return inner[0] * max(1.0, abs(exponent) / (CHEAP_POWER_DISCOUNT if is_cheap else 1))
    return sum(inner) if isinstance(part, sympy.Mul) else max(inner, default=float(part == s))


def _function_depth(part: sympy.Basic) -> int:
    is_root = isinstance(part, sympy.Pow) and not (part.exp.is_Integer and part.exp > 0)
    counts = is_root or isinstance(part, (*_EXPONENTIAL, sympy.log, sympy.tanh, sympy.atan, Phi, phi))
    return max(map(_function_depth, part.args), default=0) + int(counts and part.has(s))


def tower_height(part: sympy.Basic) -> int:
    inner = max(map(tower_height, part.args), default=0)
    if isinstance(part, sympy.log):
        return max(0, inner - 1)
    is_exponential = isinstance(part, _EXPONENTIAL) or (isinstance(part, sympy.Pow) and part.exp.has(s))
    return inner + int(is_exponential and part.has(s))
