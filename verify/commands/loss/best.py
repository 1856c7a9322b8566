"""`--best`: the ridge, or a rule's parameter, with the least error."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from derivations.errors import BadLoss, InfiniteMoment, Refusal, Undefined
from derivations.interval import Interval, range_of
from derivations.loss import Loss
from derivations.problem import Problem
from derivations.rule import Rule
from derivations.scalar import decimal_text, exact
from derivations.syntax import canonical_name
from numerics.precise.limit_theory import check_tractable
from numerics.precise.proportional import ball_theory
from numerics.precise.route import route_named

# The scan that comes before Brent's method. A range of positive values that is wider than this ratio is
# scanned on a logarithmic scale, and one from 0 down to this share of its end.
SCAN_POINTS, WIDE, NEAR_ZERO = 15, 20, 1e-6
BITS = 64
# This many of the scan's dips are refined. Errors that differ by less than this share count as level.
MOST_DIPS, LEVEL = 3, 1e-10
# An error is flat near its least value, so the place of that has about half of the error's digits.
DIGITS, PREDICTED_DIGITS = 6, 3

Score = tuple[float, float]
"""Logarithms of the excess error and then, where that is 0, of its 1/n constant."""
_NO_SCORE = (math.inf, math.inf)


class Optimum(NamedTuple):
    """`caveat` says why the value may not be the one that the user is after."""

    values: dict[str, str]
    caveat: str


class BestSearch(NamedTuple):
    name: str
    interval: Interval

    @classmethod
    def parse(cls, text: str) -> "BestSearch":
        name, equals, ends = (part.strip() for part in text.partition("="))
        if not (equals and name.isidentifier()):
            raise Refusal(
                f'--best takes a name and its range, such as "ridge=[0.001, 10]", not {text[:80]!r}.'
            )
        interval = Interval.parse(ends)
        if not (interval.lower.is_finite and interval.upper.is_finite):
            raise Refusal(f"--best searches a range with two finite ends, not {interval}.")
        return cls(canonical_name(name), interval)

    def applies_to(self, rule: Rule) -> bool:
        """It refuses a range that goes past what the name can be."""
        if self.name not in rule.parameters and not (self.name == "ridge" and isinstance(rule, Loss)):
            return False
        own = rule.parameters if isinstance(rule, Loss) else {"weight": Interval.parse("[0, 1]")}
        allowed = own.get(self.name) or range_of(self.name)
        if not (allowed.lower <= self.interval.lower and self.interval.upper <= allowed.upper):
            raise Refusal(f"{self.name} ranges over {allowed} at most, not over {self.interval}.")
        return True

    def optimum(self, problem_at: Callable[[str], Problem]) -> Optimum:
        """A scan finds the dips, so a narrow one can be missed."""
        problems, failures = list[Problem](), list[Exception]()

        @cache
        def score(value: str) -> Score:
            try:
                problems.append(problem_at(value))
                return _score(problems[-1])
            except (Undefined, BadLoss, InfiniteMoment) as failure:
                failures.append(failure)
                return _NO_SCORE

        values = self._scan()
        around = {
            value: (values[max(i - 1, 0)], values[min(i + 1, len(values) - 1)])
            for i, value in enumerate(values)
        }
        dips = sorted((v for v in values if score(v) <= min(map(score, around[v]))), key=score)[:MOST_DIPS]
        if score(dips[0]) == _NO_SCORE:
            raise Undefined(
                f"No {self.name} in {self.interval} has a known error. {next(iter(failures), '')}"
            )
        digits = DIGITS if problems[0].n is None else PREDICTED_DIGITS
        refined = {
            dip: self._refined(score, dip, around[dip], digits) for dip in dips if score(dip) != _NO_SCORE
        }
        dip = min(refined, key=lambda each: score(refined[each]))
        best = refined[dip]
        caveats = self._caveats(
            problems[0],
            best in (values[0], values[-1]),
            score(best),
            [score(v) for v in around[dip] if v != dip],
        )
        return Optimum({self.name: best}, " ".join(caveats))

    def _refined(self, score: Callable[[str], Score], dip: str, ends: tuple[str, str], digits: int) -> str:
        from scipy.optimize import minimize_scalar

        (low, high), least = (float(exact(end)) for end in ends), score(dip)
        part = int(least[0] == -math.inf)

        def height(x: float) -> float:
            found = score(f"{x:.12g}")
            return max(-1e3, min(found[part] - least[part], 1e3)) if found[:part] == least[:part] else 1e3

        accuracy = {"xatol": (high - low) * 10.0 ** -(digits + 1)}
        found = exact(f"{minimize_scalar(height, bounds=(low, high), options=accuracy).x:.{digits}g}")
        return decimal_text(found) if found in self.interval and score(decimal_text(found)) < least else dip

    def _caveats(self, problem: Problem, is_at_end: bool, least: Score, beside: list[Score]) -> Iterator[str]:
        if any(
            all(math.isclose(a, b, abs_tol=LEVEL) for a, b in zip(least, other, strict=True))
            for other in beside
        ):
            yield f"The error is level around the best {self.name}, so other values do as well."
        elif _NO_SCORE in beside:
            yield f"Beside the best {self.name} are values whose error is not known, and may be less."
        elif is_at_end:
            yield f"The best {self.name} lies at an end of {self.interval}."
        if problem.n is None and problem.target_excess is not None:
            yield f"This {self.name} is best in the limit. Another may need fewer points, which --n can show."

    def _scan(self) -> list[str]:
        lower, upper = self.interval.lower, self.interval.upper
        low, high, shares = float(lower), float(upper), [k / (SCAN_POINTS - 1) for k in range(SCAN_POINTS)]
        if low >= 0 and high > WIDE * low and (low or self.name == "ridge"):
            inner = [(low or high * NEAR_ZERO) ** (1 - share) * high**share for share in shares]
        else:
            inner = [low + (high - low) * share for share in shares]
        # An open end is approached, so that the search can come near it.
        ends = [
            end + side * (upper - lower) * exact(NEAR_ZERO) * int(end not in self.interval)
            for end, side in ((lower, 1), (upper, -1))
        ]
        values = {*ends, *(exact(f"{x:.{DIGITS}g}") for x in inner)}
        return [decimal_text(value) for value in sorted(values) if value in self.interval]


def _score(problem: Problem) -> Score:
    check_tractable(problem)
    theory = ball_theory(problem, route_named("symbolic"), BITS)
    excess = theory.get("limit_excess" if problem.n is None else "expected_excess")
    if excess > 0:
        return float(excess.log()), 0
    if not excess.is_zero():
        raise Undefined("The excess error is lost at this precision.")
    # With endless dimensions the constant is infinite, and the ARE ranks the rules.
    constant = 1 / theory.get("are") if theory.p_is_infinite else theory.get("excess_constant")
    return -math.inf, float(constant.log()) if constant > 0 else math.inf
