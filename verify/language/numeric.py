"""A formula's value at one setting, in Arb balls."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import sympy
from flint import arb, arb_mat, ctx

from derivations.derivation import derive
from derivations.doubts import collecting
from derivations.errors import Absent, BadExpression, NotUnique, Refusal, Undefined, UnknownName, Unresolved
from derivations.frame import Frame, dot
from derivations.loss import Loss
from derivations.method import BAYES, Method
from derivations.population import Population
from derivations.quantities import QUANTITIES
from derivations.rule import Rule, rule_at
from derivations.scalar import ScalarReader, exact
from derivations.settings import SETTINGS, changed, formula_name, setting_key, value_of
from derivations.syntax import Node
from numerics.precise.balls import ball, ball_frame
from numerics.precise.minimiser import ConstantRule
from numerics.precise.pointwise import pointwise
from numerics.precise.route import route_named
from numerics.precise.theory import GUARD_BITS, BallTheory
from numerics.ranges.conditions import holds_between
from numerics.ranges.integrals import enclosed_integral
from verify.language.abbreviations import is_quantity, sets
from verify.language.ball_algebra import TOO_LARGE, BallAlgebra
from verify.language.cancellation import is_exactly_zero
from verify.language.integrands import WrittenIntegral
from verify.language.jumps import unsteady_parts
from verify.language.names import ARRAYS, NUMBERS, is_number
from verify.language.quantities import (
    MAX_MATRIX_DIMENSION,
    column,
    derived,
    matrix_size,
    problem_at,
    require_in_formula,
    theory_of,
    whole_matrix,
)
from verify.language.question import Question

# The most precision that is spent on telling two values apart. Closed forms cost far less than the rest.
MOST_BITS, MOST_BITS_OF_INTEGRALS = 8192, 400
_DEAR = {"integral", *(name for name, quantity in QUANTITIES.items() if quantity.variable)}


class AtPoint(BallAlgebra):
    """Use `evaluate`. It raises `Absent` or `Unresolved` where there is no value.

    `theories` are those it has used, and `doubts` theirs.
    """

    def __init__(
        self, question: Question, setting: Mapping[str, Any], route: str, bits: int, watch: bool = False
    ) -> None:
        super().__init__(question.own_names, watch)
        self.question, self.doubts = question, set[str]()
        self.setting, self.route, self.bits = setting, route, bits
        self._theories: dict[tuple[Any, ...], BallTheory] = {}
        self._quantities: dict[Node, Any] = {}
        self._last_absent: Absent | None = None

    def evaluate(self, node: Node) -> Any:
        with ctx.workprec(self.bits + GUARD_BITS):
            try:
                return self.value(node)
            except ZeroDivisionError:
                raise Unresolved("A matrix is singular to the working precision.") from None

    def outcome(self, node: Node) -> Any:
        """The value, or the `Absent` or `Unresolved` that says why there is none."""
        try:
            return self.evaluate(node)
        except Undefined as failure:
            return failure

    def constant(self, value: arb) -> Node:
        """A leaf that has this value here."""
        leaf = Node("name", "?")
        self._known[id(leaf)] = leaf, value
        return leaf

    @property
    def largest_term(self) -> arb:
        """The size against which a sum that cancels to 0 is judged."""
        values = [value for node, value in self._known.values() if node.kind != "number"]
        entries = [x for v in values for x in (v.entries() if isinstance(v, arb_mat) else [v])]
        sizes = [abs(x).mid() for x in entries if isinstance(x, arb) and x != 0 and x.is_finite()]
        return min(arb(1), max(sizes, default=arb(1)))

    def theory(self, node: Node) -> BallTheory:
        """That of a quantity's rule, under the setting as its keywords change it."""
        key = node.children, (self.question.rule is None or "beta" in self.setting) and node.label
        if key not in self._theories:
            self._theories[key] = self._make_theory(node)
        return self._theories[key]

    @property
    def theories(self) -> list[BallTheory]:
        return list(self._theories.values())

    @cached_property
    def scalars(self) -> dict[str, Any]:
        """The setting's numbers by their names in a formula, with the defaults that are sure to apply."""
        keys = {*self.setting, *(() if self.setting.keys() & {"mu_pos", "components"} else NUMBERS.values())}
        values = {formula_name(key): value_of(key, self.setting) for key in keys if is_number(key)}
        return {name: exact(value) for name, value in values.items() if value is not None}

    @property
    def evaluated(self) -> list[tuple[Node, Any]]:
        """Each part that has been evaluated, with its value."""
        return list(self._known.values())

    @property
    def most_bits(self) -> int:
        losses = (theory.rule for theory in self.theories if isinstance(theory.rule, Loss))
        is_dear = any(node.label in _DEAR for node in self.question.nodes())
        is_dear |= any(theory.optimal.doubt in self.doubts for theory in self.theories)
        return MOST_BITS if all(map(_is_closed_form, losses)) and not is_dear else MOST_BITS_OF_INTEGRALS

    @cached_property
    def is_excused(self) -> bool | None:
        """Whether `assume_slope` takes this point out of the scope; None where that cannot be told.

        The rule decides it, whether or not the claim's evaluation comes to use the rule.
        """
        if not self.question.claim.assume_slope:
            return False
        named = (node.children for node in self.question.nodes() if is_quantity(node))
        found: list[bool | None] = []
        for arguments in [()] if self.question.rule else dict.fromkeys(named):
            # A claim may need no population, and then it has no rule to be constant.
            with suppress(Refusal), ctx.workprec(self.bits + GUARD_BITS):
                if self.question.is_about_own_rule(arguments, self.scalars):
                    why = _why_constant(self._make_theory(Node("call", "beta", arguments)))
                    found.append(None if why is None else bool(why))
        return True in found or (None if None in found else False)

    def constant_rule(self) -> str:
        """Why a rule that was used has no slope, if one has none."""
        return next(filter(None, map(_why_constant, self.theories)), "")

    def doubt_of_scope(self) -> str:
        """Why a failure here may be no counterexample, though the point is not excused."""
        if self.is_excused is None:
            return "Whether the rule has a slope there could not be told."
        if self.question.claim.assume_slope and self.constant_rule():
            return "A rule is constant there, but not the one that assume_slope speaks of."
        return ""

    def integral(self, node: Node, integrand: WrittenIntegral) -> arb:
        expression, domain, variable, values, ends = integrand
        ends = [arb(float(end)) if isinstance(end, sympy.Expr) else end for end in ends]
        if not holds_between(domain, variable, values, ends):
            raise Unresolved("An integrand is not shown to have a real value all the way between its ends.")
        return enclosed_integral(expression, variable, values, ends)

    def problem_of(self, node: Node) -> tuple[Rule, dict[str, Any]]:
        """A quantity's rule, and the setting as its keywords change it."""
        scalars = self.scalars
        rule, changes = self.question.rule_of(node, scalars), dict[str, Any]()
        for _, name, (value,) in (child for child in node.children if child.kind == "keyword"):
            variable = QUANTITIES[node.label].variable
            if (key := setting_key(name)) not in (
                known := [*([variable] if variable else SETTINGS), *rule.parameters]
            ):
                raise UnknownName(f"Unknown setting {name!r} in {node}.", name, known)
            if any(map(is_quantity, value.walk())):
                raise BadExpression(
                    f"In {node}, a keyword cannot hold a derived quantity. Write its formula."
                )
            if key in changes:
                raise BadExpression(f"{node} gives {name} twice.")
            if key == "delta" and "mu_pos" in self.setting:
                raise BadExpression(f"{node} sets Δ, which the means fix here.")
            if key in SETTINGS and any(
                formula_name(key) in c.names() for c in node.children if c.kind != "keyword"
            ):
                raise BadExpression(
                    f"{node} sets {name}, in which its rule is written. Write the number there."
                )
            if key == "df" and any("df" in part for part in self.setting.get("components", ())):
                raise BadExpression(f"{node} sets df, but a component has a df of its own.")
            if key == "covariance" and "delta" in self.setting and not sets(node, "mu_pos"):
                raise BadExpression(f"{node} sets {key}, which would change Δ. Give the means in its place.")
            if key == "p" and "covariance" in self.setting and "mu_pos" not in self.question.claim.scoped:
                raise BadExpression(
                    f"{node} sets p, but the covariance is that of the scope's p. Give the means too."
                )
            if key in SETTINGS and SETTINGS[key].choices:
                changes[key] = value.label
            else:
                is_infinite = (
                    value.kind == "name" and {**scalars, "inf": sympy.oo}.get(value.label) == sympy.oo
                )
                changes[key] = sympy.oo if is_infinite else ScalarReader(scalars).read(value)
                # SymPy cancels u/u, so the value as it is written must be seen to exist.
                self.scalar(value)
        return rule, changed(self.setting, changes)

    def _make_theory(self, node: Node) -> BallTheory:
        rule, setting = self.problem_of(node)
        is_at_beta = "beta" in setting and self.question.takes_given_beta(node, self.scalars)
        beta = tuple(map(exact, setting["beta"])) if is_at_beta else None
        return theory_of(problem_at(rule, setting), self.route, self.bits, beta)

    def quantity(self, node: Node) -> Any:
        if node not in self._quantities:
            with collecting(self.doubts):
                self._quantities[node] = (
                    self._pointwise if QUANTITIES[node.label].variable else self._derive
                )(node)
        return self._quantities[node]

    def _pointwise(self, node: Node) -> arb:
        (rule, setting), variable = self.problem_of(node), QUANTITIES[node.label].variable
        require_in_formula(node.label, rule)
        if variable not in setting:
            raise Refusal(f"{node.label} needs a value of {variable}, such as {node.label}({variable}=0.75).")
        loss = rule_at(rule, setting).require_values()
        assert isinstance(loss, Loss)
        return pointwise(route_named(self.route), loss, node.label, exact(setting[variable]))

    def choose_minimiser(self, first: Node, second: Node) -> str:
        """Where one side is a minimiser that is not unique, takes the one nearest to the other side."""
        for side, other in ((first, second), (second, first)):
            if side.label == "minimiser" and isinstance(many := self.outcome(side), NotUnique):
                with suppress(Undefined):
                    nearest = self.scalar(other).max(many.lower).min(many.upper)
                    # Infinity is not among the minimisers, even where they have no end.
                    ends = (end for end in (many.lower, many.upper, arb(0)) if end.is_finite())
                    self._known[id(side)] = side, nearest if nearest.is_finite() else next(ends)
                    return str(many)
        return ""

    def _derive(self, node: Node) -> Any:
        return derived(self.theory(node), node.label, self.setting, self.question.claim.margins)

    @cached_property
    def _population(self) -> Population:
        return problem_at(BAYES, {k: v for k, v in self.setting.items() if k != "kappa"}).population.test

    @cached_property
    def _frame(self) -> Frame:
        with ctx.workprec(self.bits + GUARD_BITS):
            return ball_frame(self._population)

    def variable(self, name: str) -> Any:
        key = NUMBERS.get(name, name)
        if key in self.setting and (is_number(key) or key == "x"):
            return column(self.setting[key]) if key == "x" else ball(exact(self.setting[key]))
        if name in ("Delta", "prior", "p", *ARRAYS):
            return self._of_population(name)
        if name in NUMBERS:
            return ball(exact(value_of(key, self.setting)))
        return arb("inf") if name == "inf" else None

    def _of_population(self, name: str) -> Any:
        population, frame = self._population, self._frame
        if name in ("prior", "p"):
            return frame.priors[1] if name == "prior" else arb(population.p)
        positive = next(component for component in frame.components if component.label == 1)
        covariances = {c.covariance for c in population.components if c.label == 1}
        if name in ("Delta", "Sigma") and len(covariances) > 1:
            raise Refusal(f"The positive components differ in covariance, so there is no one {name}.")
        if name == "Delta":
            gap, corner = frame.class_means[1] - frame.class_means[-1], frame.identity - frame.slopes
            return dot(gap, (positive.covariance + corner).solve(gap)).sqrt()
        if population.p > MAX_MATRIX_DIMENSION:
            raise Unresolved(TOO_LARGE)
        if name == "e1":
            return column([1, *[0] * (matrix_size(population) - 1)])
        value = positive.covariance if name == "Sigma" else frame.class_means[1 if name == "mu_pos" else -1]
        return arb_mat([row[name == "Sigma" :] for row in whole_matrix(population, value).tolist()[1:]])

    def _cancels(self, difference: Node, value: Any) -> bool:
        holds_zero = isinstance(value, arb) and value.contains(0) and value.is_finite()
        return holds_zero and is_exactly_zero(difference, self.scalars)

    @cached_property
    def _may_have_limits(self) -> bool:
        nodes = list(self.question.nodes())
        is_named = any(node.kind == "name" and node.label in self._approached for node in nodes)
        return is_named or "p" in self._approached or any(node.label == "inf" for node in nodes)

    @property
    def _approached(self) -> set[str]:
        """The names whose values are limits: an infinite setting, and at p = ∞ all that depends on p."""
        names = {name for name, value in self.scalars.items() if value.is_infinite}
        has_infinite_p = "p" in names or any(theory.population.p == math.inf for theory in self.theories)
        return names | {*ARRAYS, *QUANTITIES} if has_infinite_p else names

    def _is_limit(self, node: Node) -> bool:
        return not self._approached.isdisjoint(part.label for part in node.walk() if part.kind != "keyword")

    def _evaluate(self, node: Node) -> Any:
        """Nothing is decided by an operation that jumps at a limit, or that has no value only there."""
        if not self._may_have_limits:
            return super()._evaluate(node)
        if any(map(self._is_limit, unsteady_parts(node, self.value))):
            raise Unresolved(f"{node!s:.70} may jump at an infinite setting.")
        try:
            return super()._evaluate(node)
        except Absent as absent:
            is_own, self._last_absent = absent is not self._last_absent, absent
            if is_own and not is_quantity(node) and self._is_limit(node):
                raise Unresolved(f"{absent} That may be so only in the limit.") from None
            raise

    def require_comparable(self) -> None:
        """Matrices that were cut short can be combined only with others of the same p."""
        if not self._is_cut_short:
            return
        nodes, sizes = list(self.question.nodes()), {theory.population.p for theory in self.theories}
        sizes |= {self._population.p for node in nodes if node.label in ARRAYS}
        if len(sizes) > 1 or any(n.kind == "list" or n.label in ("diag", "eye", "zeros", "x") for n in nodes):
            raise Unresolved(TOO_LARGE)

    def describe(self, value: Any) -> str:
        cut = f", cut short since p is above {MAX_MATRIX_DIMENSION}"
        return super().describe(value) + cut * (isinstance(value, arb_mat) and self._is_cut_short)

    def _require_whole_matrices(self) -> None:
        if self._is_cut_short:
            raise Unresolved(TOO_LARGE)

    @property
    def _is_cut_short(self) -> bool:
        return any(t.problem.kappa is None and t.population.p > MAX_MATRIX_DIMENSION for t in self.theories)


def _why_constant(theory: BallTheory) -> str | None:
    """Empty if the rule has a slope, and None if it was not found."""
    try:
        if all(entry.is_zero() for entry in theory.get("beta").entries()[1:]):
            if isinstance(theory.rule, Method):
                return f"There the {theory.rule} rule is constant: it always names the same class."
            theory.get("regular_beta")
    except ConstantRule as constant:
        return str(constant)
    except Absent:
        return ""
    except (Undefined, ZeroDivisionError):
        return None
    return ""


@cache
def _is_closed_form(loss: Loss) -> bool:
    return derive(loss).is_closed_form
