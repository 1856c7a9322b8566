"""The pointwise quantities as exact expressions, from the first-order condition."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import sympy

from derivations.link import candidates
from derivations.loss import Loss
from derivations.named_losses import parameter_symbol
from derivations.pointwise import ConditionalRisk, Least, eta
from derivations.program import Program
from derivations.quantities import QUANTITIES
from derivations.special import s
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.functions import Functions
from verify.checks.proof.lemmas import require_convex
from verify.checks.proof.signs import ABOVE, NONZERO, NOT_BELOW, ZERO, flipped

_ELSEWHERE = "the conditional risk is not shown to be least there"


class ExactOptimum:
    """For the quantity `name`. `values` has its variable and the loss's parameters."""

    def __init__(self, functions: Functions, loss: Loss, name: str, values: Mapping[str, Exact]) -> None:
        require_convex(loss)
        self.functions, self.cases, self.name = functions, functions.cases, name
        share = values[variable := QUANTITIES[name].variable]
        for room in (share, 1 - share):
            self.cases.require(room, NOT_BELOW, f"{variable} may leave [0, 1]")
        self._inputs = {parameter_symbol(key): values[key] for key in loss.parameters}
        self._inputs[eta] = (1 + share) / 2 if name == "psi" else share
        self._risk = ConditionalRisk(loss, self._sign)

    def _exact(self, expression: sympy.Expr, f: Exact | None = None) -> Exact:
        for part in expression.atoms(sympy.Function):
            if (name := type(part).__name__) not in self.functions.arithmetic and part.free_symbols:
                raise NoProof(f"the algebra does not know the function {name}")
        inputs = self._inputs | ({} if f is None else {s: f})
        value = Program([expression], list(inputs), self.functions.arithmetic)(*inputs.values())[0]
        self.cases.require(Exact(value.field, value.denominator), NONZERO, "a closed form may divide by 0")
        return value

    def _sign(self, expression: sympy.Expr) -> int:
        return self.functions.branch(self._exact(expression), [flipped(ABOVE), ZERO, ABOVE]) - 1

    @cached_property
    def _least(self) -> Least:
        return self._risk.least_on(1) if self.name == "psi" else self._risk.least()

    def value(self) -> Exact:
        if self.name == "minimiser":
            return self._minimiser()
        risk = self._exact(self._least.risk, self._minimiser() if self._least.stretch else None)
        at_zero = self._risk.stretches(1)[0].at(sympy.S.Zero, 0)
        return self._exact(at_zero) - risk if self.name == "psi" else risk

    def _minimiser(self) -> Exact:
        lower, upper, _, stretch = self._least
        if stretch is None:
            if lower != upper:
                raise NoProof("the minimiser is not unique")
            return self._exact(lower)
        for candidate in candidates(stretch, -1 if lower.is_infinite or self._sign(lower) < 0 else 1):
            with suppress(NoProof):
                self.require_minimiser(found := self._exact(candidate))
                return found
        raise NoProof("no closed form of the minimiser was found")

    def require_minimiser(self, f: Exact) -> None:
        """That the conditional risk is least at f, whether or not it is elsewhere too."""
        lower, upper, risk, stretch = self._least
        for end, side in ((lower, 1), (upper, -1)):
            if end != -side * sympy.oo:
                self.cases.require((f - self._exact(end)) * side, ABOVE if stretch else NOT_BELOW, _ELSEWHERE)
        if stretch:
            self.cases.require(self._exact(risk.diff(s), f), ZERO, _ELSEWHERE)
