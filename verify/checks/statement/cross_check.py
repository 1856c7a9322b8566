"""The quadrature route's reading of the points that decide a statement."""

from dataclasses import replace

from numerics.precise.agreement import agree
from numerics.precise.balls import to_text
from verify.checks.statement.gaps import Gap
from verify.checks.statement.reading import Reader, Reading
from verify.checks.statement.survey import Survey
from verify.language.question import is_quantity
from verify.language.scope import setting_text
from verify.model.finding import RouteFinding, Status

# Readings have 16 digits and more; a wrong formula is not right to this many.
COMPARED_DIGITS = 13


def cross_check(survey: Survey, deciding: list[Reading], routes: tuple[str, ...]) -> dict[str, RouteFinding]:
    if len(routes) == 1:
        return {routes[0]: RouteFinding("inconclusive", reason="No other deterministic route was run.")}
    if not any(map(is_quantity, survey.statement.question.nodes())):
        return _both("inconclusive", "The claim uses no derived quantity.", [])
    # A limit is checked on the way to it, where quadrature is still quick.
    on_the_way = survey.reader.on_the_way
    scope, compared, shown = replace(survey.scope, limit={}), [], list[str | None]()
    main, other = (Reader(survey.statement, scope, route) for route in routes)
    for point in (reading.point | on_the_way for reading in dict.fromkeys(deciding)):
        reading, second = main(point), other(point)
        where = point_text(survey, reading)
        for atom, *gaps in zip(survey.statement.atoms, reading.gaps, second.gaps, strict=True):
            if any(gap.sign is None and not gap.is_absent for gap in gaps):
                continue
            is_left = any(map(is_quantity, atom.left.walk()))
            sides = [gap.left if is_left else gap.right for gap in gaps]
            values = [None if side is None else to_text(side, COMPARED_DIGITS) for side in sides]
            if not _agree(*gaps):
                return _both("disagrees", f"The routes differ on {atom.text} at {where}.", values)
            compared.append(where)
            shown = shown or (values if atom.is_derived else [])
    if not compared:
        return _both("inconclusive", "Quadrature could not evaluate the deciding points.", [])
    return _both(
        "agrees", f"On both sides of each comparison, at {' and at '.join(dict.fromkeys(compared))}.", shown
    )


def point_text(survey: Survey, reading: Reading) -> str:
    free = {key: value for key, value in reading.point.items() if key not in ("layout", *survey.scope.fixed)}
    return setting_text(free or survey.scope.fixed) or (
        "the limit" if survey.scope.limit else "the one setting"
    )


def _agree(first: Gap, second: Gap) -> bool:
    if first.size is None or second.size is None:
        return (first.sign, first.is_absent) == (second.sign, second.is_absent)
    # Of two equal matrices, either route may show any entry.
    is_equal = first.sign == second.sign == 0
    return is_equal or (
        agree(first.left, second.left, COMPARED_DIGITS) and agree(first.right, second.right, COMPARED_DIGITS)
    )


def _both(status: Status, reason: str, values: list[str | None]) -> dict[str, RouteFinding]:
    shown = values or [None, None]
    return {
        route: RouteFinding(status, shown[i], reason) for i, route in enumerate(("symbolic", "quadrature"))
    }
