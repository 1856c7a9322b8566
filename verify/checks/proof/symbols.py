"""A formula's value throughout a scope, as an exact expression."""

from collections.abc import Container, Mapping
from functools import cache, cached_property, partial
from typing import Any

import sympy
from flint import arb, ctx

from derivations.errors import Undefined
from derivations.interval import Interval, range_of
from derivations.loss import Loss
from derivations.method import Method
from derivations.named_losses import parameter_symbol
from derivations.population import Population
from derivations.problem import Problem, distance_of_means
from derivations.program import Program
from derivations.quantities import QUANTITIES
from derivations.rule import Rule, rule_at
from derivations.scalar import exact
from derivations.settings import SETTINGS, setting_key, value_of
from derivations.special import s
from derivations.syntax import Node
from numerics.precise.balls import ball
from numerics.precise.theory import GUARD_BITS
from numerics.ranges.spans import NOT_NEGATIVE
from verify.checks.proof.cases import Split
from verify.checks.proof.conditional import ExactOptimum
from verify.checks.proof.exact_algebra import ExactAlgebra
from verify.checks.proof.field import Exact, NoProof, ScopeVariable
from verify.checks.proof.functions import Functions
from verify.checks.proof.integrals import closed_form
from verify.checks.proof.lemmas import require_slope
from verify.checks.proof.matrices import Matrix, Tail, WithTail, explicit_count
from verify.checks.proof.quantities import ExactTheory
from verify.checks.proof.signs import ABOVE, NONZERO, NOT_BELOW
from verify.checks.proof.space import Space
from verify.language.decimals import rational_hull
from verify.language.integrands import WrittenIntegral
from verify.language.limits import DISTANCES, FAR
from verify.language.names import ARRAYS, NUMBERS, is_number
from verify.language.points import whole_range
from verify.language.quantities import REACH, theory_of
from verify.language.question import Question
from verify.language.scope import Scope

WITNESS_BITS = 80
# Any other setting must be at its default, so that a new one stops a proof until it is taught here.
_COVERED = {"n", "target_excess", "delta", "prior", "p", "cov_ratio", "mu_pos", "mu_neg", "covariance"}


def _require_covered(values: Mapping[str, Any], free: Container[str] = ()) -> None:
    for key in sorted(values.keys() & SETTINGS.keys() - _COVERED):
        if key in free or not (
            SETTINGS[key].range and SETTINGS[key].default and values[key] == exact(value_of(key, {}))
        ):
            raise NoProof(f"proofs cover two Gaussian classes, and not the setting {key}")


class Throughout(ExactAlgebra):
    """Names that `scope` fixes take their values in `point`; the others are symbols with that witness.

    Whatever it returns has a value throughout the scope. The limit's variables follow `direction`.
    """

    def __init__(
        self,
        question: Question,
        scope: Scope,
        point: Mapping[str, Any],
        direction: Mapping[str, sympy.Expr],
        functions: Functions,
    ) -> None:
        super().__init__(question.own_names, functions)
        self.question, self.scope = question, scope
        self.point = {**point, **{key: path.subs(FAR, DISTANCES[-1]) for key, path in direction.items()}}
        self.values = {key: self._symbol(key) for key in point if is_number(key) and key != "layout"}
        if direction:
            paths = Program(list(direction.values()), [FAR], self.arithmetic)(functions.far())
            self.values |= dict(zip(direction, paths, strict=True))
        if "mu_pos" in point:
            if "covariance" in scope.general:
                raise NoProof("the distance between the means changes with Σ")
            self.point["delta"] = distance_of_means(point)
            if self.point["delta"] == 0:
                raise NoProof("the classes have one mean")
            self.values["delta"] = functions.constant(self.point["delta"])
        for key in NUMBERS.values() if "components" not in point else ():
            if (default := SETTINGS[key].default) not in ("", "inf") and key not in self.values:
                self.values[key] = (
                    self.values[default] if default in SETTINGS else functions.constant(exact(default))
                )
        self._theory, self._space = cache(self._make_theory), cache(self._make_space)
        self._minimisers: list[tuple[Exact, ...]] = []

    def _symbol(self, key: str) -> Exact:
        value = self.point[key]
        if key == "p" and value.is_infinite:
            return self.field.generator("p", values=NOT_NEGATIVE + 1)
        if key not in self.scope.intervals:
            return self.functions.constant(value)
        interval = self.scope.intervals[key]
        return self.field.generator(
            ScopeVariable(key),
            (),
            whole_range(interval) if key == "p" else rational_hull(interval),
            ball(value),
        )

    def _make_space(self, changes: tuple[Node, ...]) -> tuple[Space, dict[str, Exact]]:
        _require_covered(self.point, {*self.scope.intervals, *self.scope.limit})
        values, given = dict(self.values), {*self.scope.general, *self.scope.fixed, *self.scope.lists}
        for _, name, (value,) in changes:
            is_infinite = value == Node("name", "inf")
            if (key := setting_key(name)) in SETTINGS and not SETTINGS[key].range:
                raise NoProof(f"a keyword changes {key}")
            values[key] = (
                self.field.generator("p", values=NOT_NEGATIVE + 1) if is_infinite else self.scalar(value)
            )
            self._require_sharp(value)
            self._require_in_range(key, values[key], self.question.loss_parameters.get(key) or range_of(key))
            is_shifted = key == "p" and self.whole(values[key] - self.values["p"]) is not None
            if key == "p" and not (is_infinite or is_shifted or self.whole(values[key])):
                raise NoProof("p may not be a whole number")
        _require_covered({setting_key(c.label): values[setting_key(c.label)].constant() for c in changes})
        free = bool(given & {"means", "mu_pos"}), "covariance" in given
        if given & {"means", "covariance"} & self.scope.general:
            self._require_fixed_length()
        if changes and any(free):
            raise NoProof("it changes the setting where the means are free")
        # A claim that needs no Δ may still build a matrix.
        values.setdefault("delta", self.field.number(1))
        return Space(self.functions, values["delta"], values["p"], *free), values

    def _require_in_range(self, key: str, value: Exact, allowed: Interval) -> None:
        """What a keyword sets must be allowed throughout the scope."""
        for end, side, is_closed in (
            (allowed.lower, 1, allowed.has_lower),
            (allowed.upper, -1, allowed.has_upper),
        ):
            if end.is_finite:
                signs = NOT_BELOW if is_closed and key in SETTINGS else ABOVE
                self.cases.require(
                    (value - self.functions.constant(end)) * side, signs, f"{key} may leave {allowed}"
                )

    @cached_property
    def _free_beta(self) -> Matrix:
        space = self._space(())[0]
        self._require_fixed_length()
        if not any(map(exact, self.point.get("beta", (0, 1))[1:])):
            raise NoProof("β has no slope")
        if not explicit_count(space.size):
            space.tail.nonzero.add("w")
        return space.intercept * self.field.generator("beta0") + space.lift * space.free_vector("w")

    @cached_property
    def _observation(self) -> Matrix:
        self._require_fixed_length()
        return self._space(())[0].free_vector("x")

    def _require_fixed_length(self) -> None:
        if "p" in self.scope.limit:
            raise NoProof("a free vector or matrix may grow in any way as p does")

    def _rule(self, arguments: tuple[Node, ...]) -> tuple[Rule, Space, dict[str, Exact]]:
        """A quantity's rule, with its setting as its keywords change it."""
        changes = tuple(child for child in arguments if child.kind == "keyword")
        (space, values), node = self._space(changes), Node("call", "bayes_error", arguments)
        changed, fixed = {setting_key(child.label) for child in changes}, self._fixed
        rule = rule_at(
            self.question.rule_of(node, fixed), {key: fixed[key] for key in fixed.keys() - changed}
        )
        for name, allowed in rule.parameters.items() if isinstance(rule, Loss) else ():
            # The pieces of a family are known inside its range, and a closed end is a loss of its own.
            for end in (allowed.lower, allowed.upper):
                if name in self.scope.intervals and end.is_finite and end in self.scope.intervals[name]:
                    raise Split(name, end)
            if name in self.scope.intervals or name in changed:
                self._require_in_range(name, values[name], allowed)
        if isinstance(rule, Loss) and rule.parameters:
            self._require_defined(rule, values)
        if isinstance(rule, Method) and rule.parameters and "weight" in values:
            for bound in (values["weight"], 1 - values["weight"]):
                self.cases.require(bound, NOT_BELOW, "the weight may leave [0, 1]")
        written = {
            part.label for c in arguments if c.kind != "keyword" for part in c.walk() if part.kind == "name"
        }
        if written & changed - fixed.keys():
            raise NoProof("a keyword changes a name that its loss is written in")
        return rule, space, values

    def _require_defined(self, family: Loss, values: Mapping[str, Exact]) -> None:
        """For every value of its parameters in the scope: the closed forms may have cancelled a divisor."""
        if not family.keeps_inner_ranges:
            raise NoProof(f"{family} may pass a value that is not allowed to a loss that it names")
        symbols = {parameter_symbol(name): values[name] for name in family.parameters}
        for part in sympy.ordered(family.expression.atoms(sympy.Pow, sympy.log)):
            if part.is_Pow and part.exp.is_integer and part.exp.is_nonnegative:
                continue
            is_divisor = part.is_Pow and part.exp.is_integer
            factor = sympy.factor(part.args[0]).as_independent(s, as_Add=False)[0]
            if factor.free_symbols:
                [value] = Program([factor], list(symbols), self.arithmetic)(*symbols.values())
                signs = NONZERO if is_divisor or part.args[0].has(s) else ABOVE
                self.cases.require(value, signs, f"{family} may be undefined")

    def optimum(self, quantity: Node) -> ExactOptimum:
        rule, _, values = self._rule(quantity.children)
        assert isinstance(rule, Loss)
        return ExactOptimum(self.functions, rule, quantity.label, values)

    def _make_theory(self, arguments: tuple[Node, ...], is_at_beta: bool) -> ExactTheory:
        (rule, space, values), changes = self._rule(arguments), [c for c in arguments if c.kind == "keyword"]
        is_infinite = self.point.get("p") == sympy.oo
        for _, name, (value,) in changes:
            is_infinite = value == Node("name", "inf") if setting_key(name) == "p" else is_infinite
        if is_at_beta and changes:
            raise NoProof("it changes the setting where β is given")
        has_slope = self.question.claim.assume_slope and self.question.is_about_own_rule(
            arguments, self._fixed
        )
        at, witness = self._free_beta if is_at_beta else None, partial(self._witness, rule, values, has_slope)
        return ExactTheory(self.functions, self._minimisers, space, rule, values, at, witness, is_infinite)

    @cached_property
    def _fixed(self) -> dict[str, sympy.Expr]:
        free = {*self.scope.intervals, *self.scope.limit}
        return {key: v for key, v in self.point.items() if key not in free and isinstance(v, sympy.Expr)}

    def _witness(self, rule: Rule, values: Mapping[str, Exact], has_slope: bool) -> tuple[arb, arb]:
        """The canonical β* at the witness, once it is shown to have a slope everywhere."""
        assert isinstance(rule, Loss)
        point, ranges = dict(self.point), dict(self.scope.intervals)
        for key in ("delta", "prior", *rule.parameters):
            if values[key] is not self.values.get(key) or key not in point:
                if (constant := values[key].constant()) is None:
                    raise NoProof("it needs β* in a second setting that varies")
                point[key] = sympy.Rational(constant)
                ranges.pop(key, None)
        priors, deltas = (ranges.get(key) or Interval(point[key], point[key]) for key in ("prior", "delta"))
        if not has_slope:
            require_slope(rule, priors, deltas.lower)
        loss = rule.bind(**{name: point[name] for name in rule.parameters})
        problem = Problem(loss, Population.canonical(point["delta"], point["prior"]))
        try:
            with ctx.workprec(WITNESS_BITS + GUARD_BITS):
                if not REACH[0] <= point["delta"] <= REACH[1]:
                    raise Undefined
                beta = theory_of(problem, "symbolic", WITNESS_BITS).get("regular_beta")
        except Undefined:
            raise NoProof("β* was not found at the point that was to check the reduction") from None
        return beta[0, 0], beta[1, 0]

    def quantity(self, node: Node) -> Any:
        quantity = QUANTITIES[node.label]
        if quantity.shape == "word" or quantity.needs or node.label == "separability_threshold":
            raise NoProof(f"{node} is outside what the algebra covers")
        if QUANTITIES[node.label].variable:
            return self.optimum(node).value()
        has_beta = "beta" in {*self.scope.general, *self.point}
        theory = self._theory(node.children, has_beta and self.question.takes_given_beta(node, self._fixed))
        if node.label == "influence":
            return theory.influence(self._observation, self.values["y"])
        is_resized = any(
            child.kind == "keyword" and setting_key(child.label) == "p" for child in node.children
        )
        if is_resized and QUANTITIES[node.label].indices and isinstance(theory.space.size, WithTail):
            raise NoProof("it has matrices for two values of p")
        try:
            return theory.get(node.label)
        except (NoProof, Undefined) as stopped:
            always_exists = QUANTITIES[node.label].of == "population" or isinstance(theory.rule, Method)
            if (
                not (node.label.endswith(("error", "excess")) and always_exists)
                or self.scope.limit
                or theory.p_is_infinite
            ):
                raise NoProof(str(stopped)) from None
            # An error rate with no closed form is still one number wherever it is named.
            return self.functions.atom(("quantity", node.label, node.children), ())

    def integral(self, node: Node, integrand: WrittenIntegral) -> Exact:
        self._require_sharp(node)
        return closed_form(self.functions, integrand)

    def variable(self, name: str) -> Any:
        key = NUMBERS.get(name, name)
        if key in self.values:
            if key == "p" and self.point.get("p") == sympy.oo:
                raise NoProof("p is infinite")
            return self.values[key]
        if name == "inf" or name in NUMBERS:
            raise NoProof(
                "it has an infinite number in it" if name == "inf" else f"a mixture gives no exact {name}"
            )
        if name not in (*ARRAYS, "x"):
            return None
        space = self._space(())[0]
        arrays = {
            "mu_pos": space.mean(1),
            "mu_neg": space.mean(-1),
            "Sigma": space.covariance,
            "e1": space.e1,
        }
        return self._observation if name == "x" else arrays.get(name)

    @property
    def _tail(self) -> Tail:
        return self._space(())[0].tail

    def trace(self, matrix: Matrix) -> Exact:
        if matrix.powers and self.point.get("p") == sympy.oo:
            raise NoProof("it sums over infinitely many dimensions")
        return super().trace(matrix)
