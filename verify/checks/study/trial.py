"""One claim on trial: it gets more replicates, stage by stage, until its verdict is clear."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod

import numpy as np

from derivations.errors import Refusal, Undefined, UnknownName
from derivations.quantities import QUANTITIES
from derivations.scalar import exact
from derivations.settings import setting_key
from derivations.syntax import Node, parse
from verify.checks.study import resampling
from verify.checks.study.design import KEYS, PATH_KEYS, Names, StudyDesign, Unbound
from verify.checks.study.evaluation import Evaluator
from verify.checks.study.evidence import Evidence, printed_evidence, statement_evidence, strength
from verify.checks.study.quantities import Quantities
from verify.checks.study.store import Need, Store
from verify.language.names import ARRAYS, parameters_of
from verify.model.claim import Claim
from verify.model.finding import Verdict
from verify.model.wording import setting_words

# Each stage triples the replicates, so its new ones are an independent sample twice the size of the old.
GROWTH = 3
STAGES = 3
# Our own error must not be what lets a printed value pass.
OURS_TO_THEIRS = 2
MAX_POINTS = 1000
# A study reads these from its rules and its populations, whatever its setting says.
_NOT_SET = {*QUANTITIES, *ARRAYS} - set(KEYS)


class StudyTrial:
    """Rehearses the claim at once, which refuses a bad one and finds what it needs before anything is run."""

    def __init__(self, claim: Claim, design: StudyDesign, store: Store) -> None:
        self.claim, self.design, self.store = claim, design, store
        protocol = design.protocol
        self.tolerance = None if claim.tolerance is None else float(exact(claim.tolerance))
        self.node = _expression(claim, protocol.printed_replicates)
        self.is_value = claim.printed is not None and protocol.printed_replicates is not None
        least = OURS_TO_THEIRS * (protocol.printed_replicates or 0) if self.is_value else 0
        self.replicates = max(protocol.replicates, least)
        self.limit = protocol.max_replicates or self.replicates * GROWTH ** (STAGES - 1)
        self.alarm_at, self.mismatch = 0, False
        self.verdict: Verdict | None = None
        self.evidence = Evidence(False, False, "")
        rule = claim.rule
        self.scope = {**design.base, **({"rule": rule} if rule else {}), **claim.setting}
        _check_keys(claim, design, self.node)
        _check_one_value_each(claim, design)
        rehearsal = Quantities(design, store)
        self.points: list[Names] = []
        try:
            for point in self._rehearse(self._evaluator(rehearsal), _grid(claim)):
                self.points.append(point)
                _check_count(len(self.points))
        except Undefined as reason:
            self.verdict, self.evidence = "undecided", Evidence(False, False, str(reason))
        self.needs: list[Need] = [] if self.verdict else list(rehearsal.needs)
        if not self.needs and not self.verdict:
            raise Refusal(
                "The claim names nothing that is simulated, such as mean(excess). Remove its study."
            )

    def _evaluator(self, quantities: Quantities, means: resampling.Means = resampling.jackknife) -> Evaluator:
        return Evaluator(quantities, means, self.claim.define)

    def _rehearse(self, evaluator: Evaluator, points: Iterable[Names]) -> Iterator[Names]:
        """A statement must hold at every value of a swept name that it uses and does not fix."""
        for point in points:
            try:
                if not self.is_value:
                    strength(evaluator, self.node, {**self.scope, **point}, self.tolerance)
                elif np.ndim(evaluator.value(self.node, self.scope)) == 0:
                    raise Refusal(f'{self.node} is not simulated. Use a quantity such as "mean(excess)".')
            except Unbound as unbound:
                if self.claim.printed is not None:
                    raise Refusal(f"The study sweeps {unbound.axis}. Give its value in `setting`.") from None
                yield from self._rehearse(evaluator, ({**point, unbound.axis: v} for v in unbound.values))
            else:
                yield point

    def weigh(self, rows: slice) -> Evidence:
        quantities = Quantities(self.design, self.store, rows)
        evaluator = self._evaluator(quantities)
        if self.is_value:
            theirs = self.design.protocol.printed_replicates or 0
            resampled = self._evaluator(quantities, resampling.studies_of(theirs)).value(
                self.node, self.scope
            )
            jackknifed = evaluator.value(self.node, self.scope)
            return printed_evidence(
                str(self.claim.printed), self.tolerance or 0, jackknifed, resampled, theirs
            )
        found = [strength(evaluator, self.node, {**self.scope, **at}, self.tolerance) for at in self.points]
        (weakest, words), point = min(zip(found, self.points, strict=True), key=lambda pair: pair[0][0])
        return statement_evidence(weakest, f"at {setting_words(point)}, {words}" if point else words)

    def judge(self) -> None:
        """Reaches a verdict on the replicates so far, or asks for more."""
        tally = self.store.tally(self.needs, self.replicates)
        evidence = self.evidence = self.weigh(slice(self.replicates))
        more = GROWTH * self.replicates
        last = more > self.limit or not self.store.has_room(dict.fromkeys(self.needs, more))
        if tally.conflict:
            self.verdict = "conflict"
        elif tally.without_rule:
            self.verdict = "undecided"
        elif evidence.supports and (evidence.clear or last):
            self.verdict = "confirmed"
        elif evidence.clear and not evidence.supports and self._repeated():
            self.verdict = "undecided" if self.design.protocol.assumed else "refuted"
            self.mismatch = True
        elif last:
            self.verdict = "undecided"
        else:
            alarmed = not evidence.supports and (self.is_value or evidence.clear)
            self.alarm_at = self.replicates if alarmed else 0
            self.replicates = more

    def _repeated(self) -> bool:
        """Whether the last stage raised an alarm, and the new replicates alone raise it again."""
        if not self.alarm_at:
            return False
        fresh = self.weigh(slice(self.alarm_at, self.replicates))
        return fresh.clear and not fresh.supports


def _relations(statement: Node) -> set[str]:
    """Those that it asserts, and not those inside a mean."""
    if statement.kind == "logic":
        return {each for part in statement.children for each in _relations(part)}
    return {statement.label} if statement.kind == "compare" else set()


def _expression(claim: Claim, printed_replicates: int | None) -> Node:
    if claim.limit or claim.formula is not None or (claim.holds is None) == (claim.quantity is None):
        raise Refusal("A claim with a study has `holds`, or `quantity` and `printed`; no formula or limit.")
    if claim.holds is not None:
        node = parse(claim.holds)
        if claim.tolerance is not None and _relations(node) != {"=="}:
            raise Refusal(
                "In a study a tolerance applies to == alone. Write it into the inequality, "
                "or make that a claim of its own."
            )
        return node
    if claim.printed is None or "inf" in claim.printed or claim.over:
        raise Refusal(
            "A simulated `quantity` needs one finite `printed` value, at one setting and no `over`."
        )
    if printed_replicates is not None:
        return parse(str(claim.quantity))
    if claim.tolerance is None:
        raise Refusal(
            "A simulated value is judged by its source's Monte Carlo error. "
            "Give the study printed_replicates, or the claim a tolerance."
        )
    return Node("compare", "==", (parse(str(claim.quantity)), parse(claim.printed)))


def _grid(claim: Claim) -> list[Names]:
    for key, values in claim.over.items():
        if not isinstance(values, list):
            raise Refusal(f"A study runs at single settings, so `over` needs a list of values of {key}.")
    _check_count(prod(map(len, claim.over.values())))
    return [dict(zip(claim.over, values, strict=True)) for values in product(*claim.over.values())]


def _check_count(points: int) -> None:
    if points > MAX_POINTS:
        raise Refusal(f"A claim is simulated at {MAX_POINTS:,} settings at most. Split it in parts.")


def _check_keys(claim: Claim, design: StudyDesign, node: Node) -> None:
    """A key that nothing reads is a slip, and the claim would be tested at a default in its place."""
    protocol = design.protocol
    shared = [*protocol.setting, *protocol.sweep]
    named = [
        *design.axes.get("rule", []),
        *claim.over.get("rule", []),
        (design.base | dict(claim.setting)).get("rule"),
    ]
    texts = [
        str(node),
        claim.loss,
        *named,
        *claim.define.values(),
        *(rule.loss or rule.method for rule in protocol.rules.values()),
    ]
    texts += [
        text for figure in protocol.figure for curve in figure.curves for text in (curve.y, curve.variance)
    ]
    known = set(KEYS)
    for text in map(str, filter(None, texts)):
        known |= {*map(setting_key, parse(text).names()), *parameters_of(text, claim.definitions)}
    for key in (*shared, *claim.setting, *claim.over):
        if key not in known or key in _NOT_SET:
            raise UnknownName(f"Unknown name {key!r} in a study's setting.", key, KEYS)


def _check_one_value_each(claim: Claim, design: StudyDesign) -> None:
    protocol = design.protocol
    if both := sorted(protocol.setting.keys() & protocol.sweep.keys()):
        raise Refusal(f"{both[0]} is in both the study's `setting` and its `sweep`. Keep one of them.")
    if claim.rule and "rule" in claim.scoped:
        raise Refusal("The claim names a loss or a method, and a `rule` too. Keep one of them.")
    if claim.loss and (call := parse(claim.loss)).kind == "call":
        fixed = {
            part.label for part in call.children if part.kind == "keyword" and not part.children[0].names()
        }
        if both := sorted(fixed & claim.scoped - set(KEYS)):
            raise Refusal(f"{claim.loss} fixes {both[0]}, and so does the claim's scope. Keep one of them.")
    for name, rule in protocol.rules.items():
        for key in PATH_KEYS:
            if getattr(rule, key) is not None and key in protocol.setting:
                raise Refusal(f"The study's `setting` gives a {key}, and so does its rule {name}. Keep one.")
