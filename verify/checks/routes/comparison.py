"""The one comparison of the two deterministic routes: for numbers, formulas, statements and `loss`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from flint import arb, arb_mat

from derivations.errors import Refusal, Undefined, Unresolved
from derivations.loss import Loss
from derivations.quantities import OF_THE_PROBLEM, QUANTITIES
from derivations.settings import in_order
from derivations.syntax import Node
from numerics.precise.agreement import agree
from numerics.precise.balls import to_text
from numerics.precise.result import PREDICTED_DIGITS, Asymptotics
from numerics.precise.route import route_named
from verify.language.abbreviations import is_quantity
from verify.language.numeric import AtPoint
from verify.model.finding import RouteFinding
from verify.model.wording import setting_text

# A fault shows long before this digit, and a route that is merely out of its depth is not held to more.
SECOND_OPINION_DIGITS = 10
ALONE = RouteFinding("inconclusive", reason="No other deterministic route was run.")


class Sighting(NamedTuple):
    """What each route found of one quantity: a value, None if it does not exist, or `Unresolved`."""

    name: str
    values: Sequence[Any]
    where: str = ""


def compared(sightings: Iterable[Sighting], digits: int) -> RouteFinding:
    """The routes agree if they differ nowhere, and each quantity was within reach of both somewhere."""
    places: dict[str, list[str]] = {}
    differences: dict[str, list[str]] = {}
    obstacles: dict[str, str] = {}
    for name, values, where in sightings:
        if failure := next((value for value in values if isinstance(value, Unresolved)), None):
            obstacles.setdefault(name, f"A route found no {name}. {failure}")
        elif agree(values[0], values[1], digits):
            places.setdefault(name, []).append(where)
        elif name not in differences.setdefault(where, []):
            differences[where].append(name)
    for where, names in differences.items():
        return RouteFinding(
            "disagrees", reason=f"The routes differ on {', '.join(names)}{where and ' at '}{where}."
        )
    if missed := [reason for name, reason in obstacles.items() if name not in places]:
        return RouteFinding("inconclusive", reason=missed[0])
    if not places:
        return RouteFinding("inconclusive", reason="The claim uses no derived quantity.")
    where = " and at ".join(
        dict.fromkeys(filter(None, (each for found in places.values() for each in found)))
    )
    return RouteFinding("agrees", reason=f"Compared {', '.join(places)} at {where}." if where else "")


def compare_theories(first: Asymptotics | Refusal, second: Asymptotics | Refusal) -> RouteFinding:
    """Every quantity of one problem."""
    if isinstance(first, Refusal) or isinstance(second, Refusal):
        if type(first) is type(second):
            return RouteFinding("agrees")
        refusal = first if isinstance(first, Refusal) else second
        return RouteFinding("disagrees", reason=f"Only one deterministic route refused: {refusal}")

    def found(theory: Asymptotics, name: str) -> Any:
        return Unresolved(theory.reasons[name]) if name in theory.unresolved else theory.balls.get(name)

    # No route has a part in a prediction, and at a fixed p nothing rests on the threshold.
    names = [name for name in OF_THE_PROBLEM if not QUANTITIES[name].is_predicted]
    if first.problem.kappa is None and "separability_threshold" in (*first.unresolved, *second.unresolved):
        names.remove("separability_threshold")
    sightings = [Sighting(name, (found(first, name), found(second, name))) for name in names]
    for name in sorted(first.noise_balls.keys() & second.noise_balls.keys()):
        sightings.append(Sighting(name, (first.noise_balls[name], second.noise_balls[name])))
    return compared(sightings, min(first.digits, second.digits))


def compare_evaluations(
    places: Sequence[Sequence[AtPoint]], digits: int, shown: Node | None = None, entry: Sequence[int] = ()
) -> Mapping[str, RouteFinding]:
    """Every quantity of a claim. `places` has each route's evaluation at each setting that decides it.

    A route's value is that of `shown` at the first setting, or one `entry` of it.
    """
    finding = compared(_sightings(places), digits) if len(places[0]) == 2 else ALONE
    if finding.status == "inconclusive" and any(_contradicts(*pair) for pair in places if len(pair) == 2):
        reason = f"{finding.reason} At the other route's β* its integrals are others."
        finding = RouteFinding("disagrees", reason=reason)
    if finding.status == "agrees" and places[0][0].question.predicted:
        finding = RouteFinding(
            "inconclusive", reason="A prediction is one approximation, which both routes share."
        )

    def text(at: AtPoint) -> str | None:
        value = None if shown is None else at.outcome(shown)
        value = value[(*entry, 0, 0)[:2]] if isinstance(value, arb_mat) else value
        return (
            to_text(value, PREDICTED_DIGITS + 1 if at.question.predicted else digits)
            if isinstance(value, arb)
            else None
        )

    return {at.route: RouteFinding(finding.status, text(at), finding.reason) for at in places[0]}


def _sightings(places: Sequence[Sequence[AtPoint]]) -> Iterator[Sighting]:
    for pair in places:
        for node in dict.fromkeys(filter(is_quantity, pair[0].question.nodes())):
            outcomes = (at.outcome(node) for at in pair)
            values = [
                None if isinstance(x, Undefined) and not isinstance(x, Unresolved) else x for x in outcomes
            ]
            yield Sighting(str(node), values, setting_text(in_order(pair[0].setting)))


def _contradicts(first: AtPoint, second: AtPoint) -> bool:
    """A route that gave up is asked for its integrals at the other's β*, which takes no search."""
    for found, other in ((first, second), (second, first)):
        for theory in (theory for theory in found.theories if isinstance(theory.rule, Loss)):
            with suppress(Undefined, Refusal, ZeroDivisionError):
                pairs = zip(
                    *(theory.fingerprint(route_named(at.route)) for at in (found, other)), strict=True
                )
                if not all(agree(own, theirs, SECOND_OPINION_DIGITS) for own, theirs in pairs):
                    return True
    return False
