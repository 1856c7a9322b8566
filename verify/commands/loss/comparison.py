"""A finished comparison, and the sentences that go with its table."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from derivations.envelope import may_take_largest_margin
from numerics.precise.balls import ball
from verify.commands.conventions import conventions
from verify.commands.loss.crossings import Crossover, crossings
from verify.commands.loss.evaluation import CheckedTheory, evaluate
from verify.commands.loss.plan import Plan
from verify.commands.loss.quantity import QuantityEntry
from verify.model.options import Options
from verify.model.wording import setting_words

REGIMES = {
    "both": "both rules are consistent, and the ARE is the ratio of their 1/n constants",
    "lda_only": "only LDA is consistent, so the ARE is 0",
    "loss_only": "LDA is not consistent and this rule is, so the ARE is infinite",
    "neither": "neither rule is consistent, and the ARE is the ratio of their limiting excess errors",
}
MAX_REASONS_SHOWN = 10
# A limiting excess error below this is outweighed by the 1/n term in any sample of a usual size.
NEGLIGIBLE_EXCESS = 1e-3


def advice(result: CheckedTheory, shown: Collection[str]) -> Iterator[str]:
    """How to read those quantities of a result."""
    theory, problem = result.theory, result.problem
    if theory is None:
        return
    if theory.margins.keys() & shown:
        yield (
            "A prediction is an approximation, typically within 2% of the simulated excess error. "
            "--json has the margin of each."
        )
    if problem.kappa is not None:
        if "are" in shown and "are" in theory.balls:
            yield "Under κ no rule is consistent, and the ARE is the ratio of the limiting excess errors."
        threshold = theory.balls.get("separability_threshold")
        if may_take_largest_margin(problem) and threshold is not None and ball(problem.kappa) > threshold:
            yield "Past the separability threshold the fit is the maximum-margin rule, scaled to margin 1."
    elif "are" in shown and not problem.regime and theory.are_regime not in (None, "both"):
        excesses = [theory.balls.get(name) for name in ("limit_excess", "lda_limit_excess")]
        if any(excess is not None and excess < NEGLIGIBLE_EXCESS for excess in excesses):
            yield (
                "Where a limiting excess error is 0 or tiny, the ARE says little of a real sample. "
                "--n predicts the error in one."
            )


@dataclass(frozen=True)
class Comparison:
    """`results` are by column, then by row."""

    plan: Plan
    quantity: QuantityEntry
    options: Options
    results: list[list[CheckedTheory]]
    crossings: list[Crossover]

    def cells(self) -> Iterator[tuple[str, CheckedTheory]]:
        for column, results in zip(self.plan.columns, self.results, strict=True):
            yield from ((column.label, result) for result in results)

    def place(self, label: str, result: CheckedTheory) -> str:
        where = setting_words({key: result.setting[key] for key in self.plan.swept})
        return f"{label} at {where}" if where else label

    @property
    def title(self) -> str:
        what = "Efficiency relative to LDA (ARE)" if self.quantity.name == "are" else str(self.quantity)
        numbers = {key: value for key, value in self.plan.fixed.items() if not isinstance(value, list)}
        given = " in the given population" if len(numbers) < len(self.plan.fixed) else ""
        what += " on standardised predictors" * self.plan.columns[0].standardise
        return what + given + (f" at {setting_words(numbers)}" if numbers else "")

    @property
    def regimes(self) -> list[str]:
        present = {result.regime for _, result in self.cells()}
        return [regime for regime in REGIMES if regime in present and self.quantity.has_regimes]

    @property
    def conflicts(self) -> list[str]:
        found = [f"{self.place(*cell)}: {reason}" for cell in self.cells() for reason in cell[1].conflicts]
        return found + [
            f"The routes differ on where {crossing.first} and {crossing.second} cross."
            for crossing in self.crossings
            if crossing.conflict
        ]

    def winners(self, row: int) -> set[int]:
        """The columns that no other certainly beats in this row; none, if no rule there is beaten."""
        values = (self.quantity.of(results[row].theory) for results in self.results)
        scores = {i: value for i, value in enumerate(values) if value is not None and self.quantity.merit}
        best = {
            i
            for i, own in scores.items()
            if not any(other > own if self.quantity.merit > 0 else other < own for other in scores.values())
        }
        return best if len(best) < len(scores) else set()

    def notes(self) -> list[str]:
        notes = [f"Regime {regime}: {REGIMES[regime]}." for regime in self.regimes]
        notes += conventions(result.problem.population for result in self.results[0])
        results = [result for _, result in self.cells()]
        notes += dict.fromkeys(note for result in results for note in advice(result, [self.quantity.name]))
        if self.plan.axes.keys() & {"n", "target_excess"} and not self.quantity.is_predicted:
            notes.append(
                f"{self.quantity.label} is a limit as n grows at this p, and no value at a sample size."
            )
        if self.crossings and self.quantity.is_predicted:
            notes.append(
                "Where predictions differ by less than their margins, the true curves may lie either way."
            )
        notes += map(self._crossing_sentence, self.crossings)
        if self.plan.along and len(self.results) > 1 and not self.crossings:
            notes.append("No two rules change places between neighbouring settings.")
        return [*notes, *self._missing(), *self._route_sentences()]

    def _crossing_sentence(self, crossing: Crossover) -> str:
        low, high = (setting_words({crossing.along: end}) for end in crossing.between)
        where = (
            f"at {setting_words({crossing.along: crossing.at})}"
            if crossing.at
            else f"between {low} and {high}"
        )
        beside = f" ({setting_words(crossing.beside)})" if crossing.beside else ""
        after = f"beyond it, {self.quantity.label} is larger for {crossing.second}"
        return f"{crossing.first} and {crossing.second} cross {where}{beside}; {after}."

    def _missing(self) -> list[str]:
        """Each reason for a missing value, or for doubting a best one, once, with its first place."""
        places: dict[tuple[str, str], list[str]] = {}
        for label, result in self.cells():
            if result.best and result.best.caveat:
                places.setdefault((label, result.best.caveat), []).append(self.place(label, result))
            for name in (self.quantity.name, "V"):
                is_lost = name == self.quantity.name or (
                    not result.problem.regime and result.theory and result.theory.balls.get("risk")
                )
                if (reason := result.why_no(name)) and is_lost:
                    places.setdefault((label, reason), []).append(self.place(label, result))
                    break
        return [
            f"{first}{f' and {len(others)} more' if others else ''}: {reason}"
            for (_, reason), (first, *others) in list(places.items())[:MAX_REASONS_SHOWN]
        ]

    def _route_sentences(self) -> list[str]:
        results = [result for _, result in self.cells()]
        bases = Counter(result.theory.basis for result in results if result.theory)
        basis = ", ".join(f"{count} {name}" for name, count in sorted(bases.items()))
        if len(routes := self.options.theory_routes) == 2:
            agreeing = sum(result.routes["symbolic"].status == "agrees" for result in results)
            share = f"{agreeing} of {len(results)} results"
            share = f"the limits of {share}" if self.quantity.is_predicted else share
            sentence = f"symbolic and quadrature agree on {share} to {self.options.digits} digits"
        else:
            sentence = f"only {routes[0]} was run of the deterministic routes"
        if "simulation" not in self.options.routes:
            simulation = "The simulation route was not run; --routes symbolic,quadrature,simulation runs it."
        else:
            counts = Counter(result.routes["simulation"].status for result in results)
            simulation = (
                "Simulation: " + ", ".join(f"{n} {status}" for status, n in sorted(counts.items())) + "."
            )
        doubts = dict.fromkeys(result.theory.basis_reason for result in results if result.theory)
        why = [f"Why numeric: {doubt}" for doubt in doubts if doubt][:1]
        return [f"Routes: {sentence} ({basis}).", *why, simulation]


def compare(plan: Plan, quantity: QuantityEntry, options: Options) -> Comparison:
    results = evaluate(plan, options, not plan.swept or quantity.name == "separability_threshold")
    return Comparison(plan, quantity, options, results, crossings(plan, results, quantity, options))
