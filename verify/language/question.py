"""A claim made ready to evaluate: its expressions with the abbreviations written out, and its rules."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import sympy

from derivations.errors import BadExpression, Refusal
from derivations.interval import Interval
from derivations.loss import Loss
from derivations.method import BAYES, Method
from derivations.named_losses import parameter_symbol
from derivations.quantities import OF_THE_POPULATION, QUANTITIES
from derivations.rule import Rule, read_rule, rule_at
from derivations.scalar import ScalarReader, decimal_text, power, text_of
from derivations.syntax import Node, parse
from verify.language.abbreviations import (
    Abbreviation,
    Expander,
    is_quantity,
    read_abbreviations,
    require_own_names,
    sets,
)
from verify.language.bound_names import check_calls, check_integral
from verify.model.claim import Claim


@dataclass(frozen=True)
class Question:
    """`written` is what the claim prints: its formula or its condition. A number has only a quantity."""

    claim: Claim
    written: Node | None
    abbreviations: Mapping[str, Abbreviation]
    expanded: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, claim: Claim) -> "Question":
        text = claim.formula or claim.holds
        question = cls(claim, None if text is None else parse(text), read_abbreviations(claim.define))
        for tree in question._as_written():
            require_own_names(tree)
        question = question._with_rho()
        for node in question.nodes():
            if node.label == "^" and not node.children[1].names():
                # Only to refuse a power that is past the limits.
                is_number = not any(part.kind in ("name", "call", "list") for part in node.children[0].walk())
                base = ScalarReader({}).read(node.children[0]) if is_number else sympy.Dummy()
                power(base, ScalarReader({}).read(node.children[1]))
            if (node.kind, node.label, len(node.children)) == ("call", "integral", 4):
                check_integral(node, question.rule_parameters)
        if question.abbreviations:
            check_calls(question._in_use(), question.abbreviations, question.rule_parameters, claim.scoped)
        return question

    def _as_written(self) -> list[Node]:
        quantity = [parse(self.claim.quantity)] if self.claim.quantity else []
        return [
            *filter(None, [self.written]),
            *quantity,
            *(each.body for each in self.abbreviations.values()),
        ]

    def _with_rho(self) -> "Question":
        """rho(x) is the claim's loss at x, unless the author has a rho of their own."""
        trees = self._as_written()
        is_called = any(part[:2] == ("call", "rho") for tree in trees for part in tree.walk())
        if "rho" in self.abbreviations or not is_called:
            return self
        if not isinstance(loss := self.rule, Loss):
            raise Refusal("rho(x) is the claim's loss at x. Give a loss.")
        integrals = (part for tree in trees for part in tree.walk() if part.label == "integral")
        for variable in (part.children[1] for part in integrals if len(part.children) > 1):
            if variable.label in loss.parameters:
                raise BadExpression(f"{variable} is a parameter of rho. Integrate over another name.")
        names = {str(parameter_symbol(name)): Node("name", name) for name in loss.parameters}
        body = parse(text_of(loss.expression)).substitute(names)
        return replace(self, abbreviations={**self.abbreviations, "rho": Abbreviation(("s",), body, True)})

    def _in_use(self) -> list[Node]:
        """As written, but without the abbreviations that nothing uses."""
        trees = [*filter(None, [self.written]), *map(parse, filter(None, [self.claim.quantity]))]
        unused = dict(self.abbreviations)
        for tree in trees:
            trees += [unused.pop(name).body for name in tree.names() & unused.keys()]
        return trees

    def rewritten(self, within: str, tree: Node) -> "Question":
        """With another body for the abbreviation `within`, or another formula if that is empty."""
        # What is expanded before `within` cannot use it, and keeps its nodes and so their values.
        kept = {name: self._expander.used[name] for name in takewhile(within.__ne__, self.used_abbreviations)}
        if not within:
            return replace(self, written=tree, expanded=kept)
        changed = self.abbreviations[within]._replace(body=tree)
        return replace(self, abbreviations={**self.abbreviations, within: changed}, expanded=kept)

    def tree(self, within: str) -> Node:
        tree = self.abbreviations[within].body if within else self.written
        assert tree is not None
        return tree

    @cached_property
    def _expander(self) -> Expander:
        return Expander(self.abbreviations, dict(self.expanded))

    @cached_property
    def printed(self) -> Node | None:
        return None if self.written is None else self._expander(self.written)

    @cached_property
    def quantity(self) -> Node | None:
        """A plain quantity means the derived value, even if the author gives an abbreviation its name."""
        if self.claim.quantity is None:
            return None
        visible = {name: entry for name, entry in self.abbreviations.items() if name not in QUANTITIES}
        # The papers write ARE.
        return Expander(visible, {})(parse(self.claim.quantity).substitute({"ARE": Node("name", "are")}))

    @property
    def used_abbreviations(self) -> list[str]:
        return [n for n in self._expander.used if not self.abbreviations[n].is_ours] if self.printed else []

    @property
    def sides(self) -> tuple[Node, Node]:
        """What an identity sets equal: the truth and the formula, or an equation's left and right."""
        assert self.printed is not None
        return (
            (self.quantity, self.printed)
            if self.quantity
            else (self.printed.children[0], self.printed.children[1])
        )

    def nodes(self) -> Iterator[Node]:
        """Every operation, but none inside the text of a rule."""
        pending = [tree for tree in (self.quantity, self.printed) if tree is not None]
        while pending:
            yield (node := pending.pop())
            pending += [child for child in node.children if not is_quantity(node) or child.kind == "keyword"]

    @property
    def predicted(self) -> list[str]:
        """Its quantities that are approximations."""
        return [
            node.label for node in self.nodes() if is_quantity(node) and QUANTITIES[node.label].is_predicted
        ]

    @cached_property
    def rule(self) -> Rule | None:
        """The claim's own loss or method, perhaps with free parameters."""
        return None if self.claim.rule is None else read_rule(self.claim.rule, self.claim.definitions)

    def rule_of(self, quantity: Node, variables: Mapping[str, Any] | None = None) -> Rule:
        """The rule that a quantity is about. `variables` give values to the scope's names inside it."""
        named = [child for child in quantity.children if child.kind != "keyword"]
        if len(named) > 1:
            raise BadExpression(f"{quantity} names two rules. Give one, then settings: are(hinge, delta=2).")
        if named:
            # In a rule's text s is the margin, whatever the scope calls s.
            names = named[0].names() - {"s"}
            used = {name: value for name, value in (variables or {}).items() if name in names}
            used = {name: value for name, value in used.items() if isinstance(value, sympy.Expr)}
            return self._read_rule(named[0].substitute({k: parse(decimal_text(v)) for k, v in used.items()}))
        if self.rule is not None:
            return self.rule
        if quantity.label in OF_THE_POPULATION:
            return BAYES
        raise Refusal(
            f"{quantity.label} of which rule? Give a loss or a method, or write {quantity.label}(hinge)."
        )

    def takes_given_beta(self, quantity: Node, variables: Mapping[str, Any]) -> bool:
        """Whether a β that the scope gives stands in for the rule's own.

        A loss's risk and its derivatives are functions of β, whichever loss is named. But another rule's
        coefficients and errors, as in beta(lda), are those of its own limit.
        """
        rule, kind = rule_at(self.rule_of(quantity, variables), variables), QUANTITIES[quantity.label].of
        if kind in ("population", "point"):
            return False
        if isinstance(rule, Loss) and (kind in ("loss", "observation") or quantity.label == "V"):
            return True
        is_own = self.rule is not None and rule == rule_at(self.rule, variables)
        if is_own and any(sets(quantity, name) for name in self.rule_parameters):
            raise Refusal(
                f"{quantity} may mean the given β or that rule's own. Name the rule, or remove the keyword."
            )
        return is_own

    def _read_rule(self, node: Node) -> Rule:
        return read_rule(str(node), self.claim.definitions)

    @cached_property
    def _open_rules(self) -> list[Rule | None]:
        """Every rule that the claim names, but for those that are written in the scope's variables."""
        own = {*self.claim.setting, *self.claim.over}
        named = (child for node in self.nodes() if is_quantity(node) for child in node.children)
        return [
            self.rule,
            *(self._read_rule(c) for c in named if c.kind != "keyword" and not c.names() & own),
        ]

    @cached_property
    def loss_parameters(self) -> dict[str, Interval]:
        """The free parameters of its losses. One that several share has the values that all allow."""
        found: dict[str, Interval] = {}
        for loss in (rule for rule in self._open_rules if isinstance(rule, Loss)):
            found |= {name: each & found.get(name, each) for name, each in loss.parameters.items()}
        return found

    @property
    def method_parameters(self) -> list[str]:
        """Those of its methods, which have defaults and so are free only if the scope says so."""
        return [name for rule in self._open_rules if isinstance(rule, Method) for name in rule.parameters]

    @property
    def rule_parameters(self) -> set[str]:
        return {*self.loss_parameters, *self.method_parameters}

    def is_about_own_rule(self, arguments: tuple[Node, ...], variables: Mapping[str, Any]) -> bool:
        """Whether `assume_slope` speaks of a quantity: one of the claim's rule, at the scope's setting.

        A claim with no rule of its own speaks of each that it names.
        """
        if any(child.kind == "keyword" for child in arguments):
            return False
        rule = self.rule_of(Node("call", "bayes_error", arguments), variables)
        return self.rule is None or rule_at(rule, variables) == rule_at(self.rule, variables)

    @property
    def own_names(self) -> list[str]:
        return [*self.abbreviations, *self.loss_parameters]
