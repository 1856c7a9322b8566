"""The quadrature route's reading of the points that decide a statement."""

from numerics.precise.agreement import agree
from numerics.precise.balls import to_text
from verify.findings import RouteFinding, Status
from verify.language.question import is_quantity
from verify.language.scope import setting_text
from verify.statements.gaps import Gap
from verify.statements.reading import Reader, Reading
from verify.statements.survey import Survey

# Readings have 16 digits and more; a wrong formula is not right to this many.
COMPARED_DIGITS = 13


def cross_check(survey: Survey, deciding: list[Reading], routes: tuple[str, ...]) -> dict[str, RouteFinding]:
    if len(routes) == 1:
        return {routes[0]: RouteFinding("inconclusive", reason="No other deterministic route was run.")}
    if not any(map(is_quantity, survey.statement.question.nodes())):
        return _both("inconclusive", "The claim uses no derived quantity.", [])
    other, compared, shown = Reader(survey.statement, survey.scope, "quadrature"), [], list[str | None]()
    for reading in dict.fromkeys(deciding):
        second, where = other(reading.point), point_text(survey, reading)
        for atom, *gaps in zip(survey.statement.atoms, reading.gaps, second.gaps, strict=True):
            if any(gap.sign is None and not gap.is_absent for gap in gaps):
                continue
            values = [None if gap.left is None else to_text(gap.left, COMPARED_DIGITS) for gap in gaps]
            if not _agree(*gaps):
                return _both("disagrees", f"The routes differ on {atom.text} at {where}.", values)
            compared.append(where)
            shown = shown or values
    if not compared:
        return _both("inconclusive", "Quadrature could not evaluate the deciding points.", [])
    return _both(
        "agrees", f"On both sides of each comparison, at {' and at '.join(dict.fromkeys(compared))}.", shown
    )


def point_text(survey: Survey, reading: Reading) -> str:
    free = {key: value for key, value in reading.point.items() if key not in ("layout", *survey.scope.fixed)}
    return setting_text(free or survey.scope.fixed) or "the one setting"


def _agree(first: Gap, second: Gap) -> bool:
    if first.size is None or second.size is None:
        return (first.sign, first.is_absent) == (second.sign, second.is_absent)
    if first.sign and second.sign and first.sign != second.sign:
        return False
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
