"""Scalar expressions as SymPy's, within limits of size, and exact numbers from whatever a user typed."""

import numbers
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from derivations.errors import BadExpression, NotReal, UnknownName
from derivations.special import Phi, phi, s
from derivations.syntax import Node, parse

MAX_EXPONENT = 1000
MAX_NUMBER_BITS = 4000
NEAREST_TO_ONE, CHECKED_DIGITS = 1e-15, 60

# Each is defined by exp, log, Phi or a function that every back end has.
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "exp": sympy.exp,
    "log": sympy.log,
    "sqrt": sympy.sqrt,
    "Abs": sympy.Abs,
    "Phi": Phi,
    "phi": phi,
    "cosh": sympy.cosh,
    "sinh": sympy.sinh,
    "tanh": sympy.tanh,
    "atan": sympy.atan,
    "asinh": lambda x: sympy.log(x + sympy.sqrt(x**2 + 1)),
    "erf": lambda x: 2 * Phi(sympy.sqrt(2) * x) - 1,
    "erfc": lambda x: 2 * Phi(-sympy.sqrt(2) * x),
    "log1p": lambda x: sympy.log(1 + x),
    "expm1": lambda x: sympy.exp(x) - 1,
    "log2": lambda x: sympy.log(x) / sympy.log(2),
    "log10": lambda x: sympy.log(x) / sympy.log(10),
    "softplus": lambda x: sympy.log(1 + sympy.exp(x)),
    "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
}
CONSTANTS = {"pi": sympy.pi, "E": sympy.E, "e": sympy.E}
COMPARISONS = {"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "==": sympy.Eq, "!=": sympy.Ne}
MAX_PLAIN_ROOT, MAX_SOLVED_ROOT, LARGEST_TRIAL_DIVISOR = 1000, 100, 2**15
_EXTREMES = {"Max": sympy.Max, "Min": sympy.Min}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_CONNECTIVES = {"and": sympy.And, "or": sympy.Or, "not": sympy.Not}


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """base^exponent, refused before SymPy would compute a huge number."""
    _check_exponent(exponent)
    if base.is_number and not exponent.is_number and base.is_positive is False and exponent.has(s):
        raise BadExpression(f"A power of {base} is not a real number for every s. Use a positive base.")
    for number in base.atoms(sympy.Rational):
        reach = abs(exponent.as_coeff_Add()[0]) + abs(exponent.as_coeff_Mul()[0])
        if (max(abs(number.p), number.q).bit_length() - 1) * reach > MAX_NUMBER_BITS:
            raise BadExpression(f"A power is past the limit of {MAX_NUMBER_BITS} bits for a number.")
    result = _prime_by_prime(base, exponent)
    for part in result.atoms(sympy.Pow):
        _check_exponent(part.exp)
    return result


def _prime_by_prime(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """SymPy writes 12^(k/n) as the n-th root of an integer with about n digits, which may never end."""
    coefficient, rest = base.as_coeff_Mul()
    if not (
        exponent.is_Rational and exponent.q > MAX_PLAIN_ROOT and coefficient.is_Rational and coefficient > 0
    ):
        return base**exponent
    factors = sympy.factorrat(coefficient, limit=LARGEST_TRIAL_DIVISOR).items()
    return sympy.Mul(*(sympy.S(prime) ** (count * exponent) for prime, count in factors)) * rest**exponent


def has_high_root(expression: sympy.Basic) -> bool:
    """As a power such as 2.718 is. SymPy's algebra on one may never end, and cannot be interrupted."""
    return any(part.exp.is_Rational and part.exp.q > MAX_SOLVED_ROOT for part in expression.atoms(sympy.Pow))


def substituted(expression: Any, value: sympy.Expr, variable: sympy.Symbol = s) -> Any:
    """With a value for the variable. Unlike SymPy's own `subs`, it ends on a high root of a fraction."""
    if all(part.exp.is_Integer for part in expression.atoms(sympy.Pow)):
        return expression.subs(variable, value)
    if not expression.has(variable):
        return expression
    parts = [substituted(part, value, variable) for part in expression.args]
    return (_prime_by_prime if expression.is_Pow else expression.func)(*parts)


def apply(name: str, argument: sympy.Expr) -> sympy.Expr:
    """A function of one argument; those that exponentiate it are held to the limit of exponents."""
    if name in ("exp", "cosh", "sinh", "softplus", "sigmoid", "expm1", "Phi", "phi", "erf", "erfc"):
        _check_exponent(argument)
        # SymPy turns exp(c*log(x)) into x^c at once.
        for term in sympy.Add.make_args(argument):
            if term.has(sympy.log):
                _check_exponent(term.as_coeff_Mul()[0])
    value = FUNCTIONS[name](argument)
    for logarithm in value.atoms(sympy.log) if argument.is_number else ():
        # SymPy takes such a logarithm for 0, and then compares it wrongly.
        if (distance := logarithm.args[0] - 1).is_finite and abs(complex(distance)) < NEAREST_TO_ONE:
            raise BadExpression(
                f"Here {name} cannot take the logarithm of a constant within {NEAREST_TO_ONE:g} of 1."
            )
    return value


def _check_exponent(exponent: sympy.Expr) -> None:
    if exponent.is_number and not abs(complex(_finite(exponent))) <= MAX_EXPONENT:
        raise BadExpression(f"An exponent is past the limit of {MAX_EXPONENT} in size.")


def _finite(value: sympy.Expr) -> sympy.Expr:
    if value.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo):
        raise NotReal("The expression divides by zero or takes the logarithm of zero.")
    return value


class ScalarReader:
    """Turns a tree into a real SymPy expression. A subclass may know more names and functions."""

    def __init__(self, names: Mapping[str, sympy.Expr]) -> None:
        self.names = {**CONSTANTS, **names}

    def read(self, node: Node) -> sympy.Expr:
        value = _finite(self._build(node))
        if value.is_number and value.is_extended_real is False:
            raise NotReal(f"{node} is not a real number.")
        return value

    def other(self, node: Node) -> sympy.Expr:
        """A name or a function that is not built in."""
        known = self.names if node.kind == "name" else [*FUNCTIONS, *_EXTREMES, "Piecewise"]
        what = "name" if node.kind == "name" else "function"
        raise UnknownName(f"Unknown {what} {node.label!r}.", node.label, known)

    def _build(self, node: Node) -> sympy.Expr:
        match node.kind, node.label, node.children:
            case "number", _, _:
                return sympy.Rational(node.value)
            case "name", name, _:
                return self.names[name] if name in self.names else self.other(node)
            case "negative", _, (operand,):
                return -self.read(operand)
            case "binary", "^", (base, exponent):
                return power(self.read(base), self.read(exponent))
            case "binary", sign, (left, right):
                return _ARITHMETIC[sign](self.read(left), self.read(right))
            case "call", "log", (argument, base):
                return apply("log", self.read(argument)) / apply("log", self.read(base))
            case "call", "Rational", (numerator, denominator):
                return self.read(numerator) / self.read(denominator)
            case "call", name, arguments if name in FUNCTIONS:
                if len(arguments) != 1:
                    raise BadExpression(f"{name} takes one argument, in {node}.")
                return apply(name, self.read(arguments[0]))
            case "call", name, arguments if name in _EXTREMES:
                return self._extreme(name, [self.read(argument) for argument in arguments])
            case "call", "Piecewise", cases:
                return self._piecewise(cases)
            case "call", _, _:
                return self.other(node)
        raise BadExpression(f"Expected a number or a formula for one, not {node}.")

    def _extreme(self, name: str, values: list[sympy.Expr]) -> sympy.Expr:
        if len(values) < 2:
            raise BadExpression(f"{name} takes two or more arguments.")
        try:
            # Left unevaluated: SymPy would factor every pair to compare it.
            return _EXTREMES[name](*values, evaluate=all(value.is_number for value in values))
        except ValueError:
            raise BadExpression(f"An argument of {name} is not a real number.") from None

    def _piecewise(self, cases: tuple[Node, ...]) -> sympy.Expr:
        if not cases or any(case.kind != "list" or len(case.children) != 2 for case in cases):
            raise BadExpression("Piecewise takes pairs, such as Piecewise((1 - s, s < 1), (0, True)).")
        tests = [self.condition(case.children[1]) for case in cases]
        values = [self.case(case.children[0], tests[i], tests[:i]) for i, case in enumerate(cases)]
        pairs = [pair for pair in zip(values, tests, strict=True) if pair[1] != sympy.false]
        if not pairs:
            raise BadExpression("No case of a Piecewise ever applies.")
        return pairs[0][0] if pairs[0][1] == sympy.true else sympy.Piecewise(*pairs, evaluate=False)

    def case(self, value: Node, test: Any, earlier: list[Any]) -> sympy.Expr:
        """One of a Piecewise's. It applies where its test holds and no earlier one does."""
        return self.read(value)

    def condition(self, node: Node) -> Any:
        if node.kind == "name" and node.label in ("True", "False"):
            return sympy.true if node.label == "True" else sympy.false
        if node.kind == "logic":
            return _CONNECTIVES[node.label](*map(self.condition, node.children))
        if node.kind != "compare":
            raise BadExpression(f"Expected a condition such as s < 1, not {node}.")
        sides = [self.read(child) for child in node.children]
        if any(side.has(sympy.Piecewise) for side in sides):
            raise BadExpression(f"The condition {node} holds a Piecewise. Write it with Max, Min or Abs.")
        try:
            return COMPARISONS[node.label](*sides)
        except TypeError:
            raise BadExpression(f"{node} compares numbers that are not real.") from None


def exact(value: object) -> sympy.Expr:
    """The number that was typed: 0.667 and "0.667" are 667/1000; "2/3", "sqrt(2)" and "inf" are allowed."""
    if isinstance(value, sympy.Expr) and not isinstance(value, sympy.Float):
        return value
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real | Decimal | sympy.Float):
        raise BadExpression(f"Expected a number, not {value!r}.")
    if isinstance(value, numbers.Rational):
        return sympy.Rational(int(value.numerator), int(value.denominator))
    return _from_text(str(value).strip())


@lru_cache(maxsize=4096)
def _from_text(text: str) -> sympy.Expr:
    sign, size = (-1, text[1:]) if text[:1] in ("-", "−") else (1, text.removeprefix("+"))
    if size.strip().lower() in ("inf", "infinity", "oo", "∞"):
        return sign * sympy.oo
    if size.lower() == "nan":
        raise BadExpression("Expected a number, not NaN.")
    value = ScalarReader({}).read(parse(text))
    try:
        if not value.is_Rational:
            value.evalf(CHECKED_DIGITS, strict=True)
    except sympy.PrecisionExhausted:
        raise BadExpression(
            f"The terms of {text} cancel too far to be evaluated. Write it more plainly."
        ) from None
    return value


def decimal_text(number: sympy.Expr) -> str:
    """An exact number as a person would write it: 0.667, 2/3, inf."""
    if number.is_infinite:
        return "inf" if number > 0 else "-inf"
    if number.is_Rational and 10**30 % number.q == 0:
        places = next(k for k in range(31) if 10**k % number.q == 0)
        return format(Decimal(f"{number.p * 10**places // number.q}e-{places}"), "f")
    return str(number).replace("**", "^")


class _FormulaPrinter(StrPrinter):
    def _print_Relational(self, test: Any) -> str:
        return f"({self._print(test.lhs)} {test.rel_op} {self._print(test.rhs)})"

    def _print_Not(self, test: Any) -> str:
        return f"(not {self._print(test.args[0])})"

    def _print_Pi(self, number: Any) -> str:
        return "(4*atan(1))"

    def _print_Exp1(self, number: Any) -> str:
        return "exp(1)"


def text_of(expression: sympy.Expr) -> str:
    """In the syntax that `ScalarReader` reads."""
    return str(_FormulaPrinter().doprint(expression))
