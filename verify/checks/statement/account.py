"""What a survey found, in words and records."""

import math
from collections.abc import Iterator

from flint import arb

from derivations.settings import in_order, symbol
from numerics.precise.balls import to_text
from verify.checks.statement.holding import holding_ranges, ranges_text
from verify.checks.statement.line import Line
from verify.checks.statement.open_ends import is_closing
from verify.checks.statement.reading import Reading
from verify.checks.statement.survey import Survey, is_proved_on
from verify.language.decimals import rounded
from verify.language.layouts import setting_at
from verify.language.points import spans_text
from verify.model.finding import Basis, Correction, Counterexample
from verify.model.wording import plain, setting_text, value_text

SHOWN_DIGITS, EXAMPLE_DIGITS = 6, 15
MAX_LISTED = 12
# A longer side would bury the sentence that gives its range.
LONGEST_NAMED = 45


def point_text(survey: Survey, reading: Reading) -> str:
    free = {key: value for key, value in reading.point.items() if key not in ("layout", *survey.scope.fixed)}
    only = "the limit" if survey.scope.limit else "the one setting"
    return setting_text(in_order(free or survey.scope.fixed)) or only


def counterexample(survey: Survey, reading: Reading) -> Counterexample:
    """The two sides of the comparison that fails; for a trend, the later value and the earlier."""
    index = survey.statement.tree.culprit(reading.truths)
    atom, gap = survey.statement.atoms[index], reading.gaps[index]
    setting = plain(setting_at(survey.scope, reading.point))
    if gap.left is None or gap.right is None:
        return Counterexample(setting, atom.text, "no such value" if gap.is_absent else "false")
    digits = EXAMPLE_DIGITS
    while gap.sign and digits < 100 and to_text(gap.left, digits) == to_text(gap.right, digits):
        digits *= 2
    entry = atom.text if len({each.text for each in survey.statement.atoms}) > 1 else ""
    return Counterexample(setting, _short(gap.left, digits), _short(gap.right, digits), entry)


def _short(value: arb, digits: int = SHOWN_DIGITS) -> str:
    text = to_text(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def failure_text(survey: Survey, reading: Reading) -> str:
    index = survey.statement.tree.culprit(reading.truths)
    atom, gap, where = survey.statement.atoms[index], reading.gaps[index], point_text(survey, reading)
    if gap.left is None or gap.right is None:
        return (
            f"At {where}, {atom.text} {'has no value' if gap.is_absent else 'is false'}. {gap.reason}".strip()
        )
    if atom.kind == "trend":
        later, earlier = (value_text(p[atom.variable]) for p in survey.reader.pair(atom, reading.point))
        move = "does not move" if gap.sign == 0 else "rises" if gap.left > gap.right else "falls"
        step = f"{symbol(atom.variable)} = {earlier} to {later}"
        return f"At {where}, {atom.text} fails: the value {move} from {step}."
    if gap.sign == 0 and atom.allowance == 0:
        return f"At {where}, {atom.text} fails: both sides are {_short(gap.left)}."
    return f"At {where}, {atom.text} fails: its sides are {_short(gap.left)} and {_short(gap.right)}."


def correction(survey: Survey) -> Correction | None:
    """Where it does hold: along each line that was searched, or at which of the listed settings."""
    scope = survey.scope
    if not (scope.intervals or scope.lists):
        return None
    claimed = [f"{symbol(key)} ∈ {interval}" for key, interval in scope.intervals.items()]
    claimed += [
        f"{symbol(key)} ∈ {{{', '.join(map(value_text, values))}}}" for key, values in scope.lists.items()
    ]
    if not scope.intervals:
        held = list(
            dict.fromkeys(point_text(survey, reading) for reading in survey.readings if reading.truth)
        )
        after = "; ".join(held[:MAX_LISTED]) + "; …" * (len(held) > MAX_LISTED)
        return Correction("range", ", ".join(claimed), after or "none of these")
    ranges = [(line, holding_ranges(line)) for line in survey.lines]
    after = "; ".join(ranges_text(line.key, held) + _others(survey, line) for line, held in ranges)
    parts = [(line, interval) for line, held in ranges for interval in held]
    is_proved = all(is_proved_on(line, interval) for line, interval in parts) and not survey.cover.doubts
    basis: Basis | None = None if not parts else "certified" if is_proved else "numeric"
    remark = (
        "Each threshold is rounded towards the side on which it holds" if parts else "It held at no point"
    )
    is_open = any(is_closing(line, side) for line in survey.lines for side in (-1, 1))
    if is_open or any(reading.truth is None for line in survey.lines for reading in line.readings.values()):
        remark += ". Some points could not be decided, so an end need not be a threshold"
    return Correction("range", ", ".join(claimed), after, remark, basis=basis)


def _others(survey: Survey, line: Line) -> str:
    free = {k: v for k, v in line.through.items() if k not in (line.key, "layout", *survey.scope.fixed)}
    return f" at {setting_text(in_order(free))}" if free else ""


def tested_text(survey: Survey) -> str:
    """The points that were read, and the part of the scope that was proved."""
    told = [reading for reading in survey.readings if reading.truth is not None]
    count = f"{len(told)} point{'s' * (len(told) != 1)}"
    text = f"It was tested at {count}{spans_text(survey.scope, [reading.point for reading in told])}."
    if (
        survey.is_whole
        and survey.lines
        and all(line.proved for line in survey.lines)
        and not survey.cover.doubts
    ):
        widest = [max(line.proved, key=lambda stretch: stretch[1] - stretch[0]) for line in survey.lines]
        lower, upper = max(start for start, _ in widest), min(stop for _, stop in widest)
        ends = (
            float(rounded(lower, SHOWN_DIGITS, math.ceil)),
            float(rounded(upper, SHOWN_DIGITS, math.floor)),
        )
        if ends[0] < ends[1]:
            text += " Ball arithmetic proves it for {} from {:g} to {:g}.".format(
                symbol(survey.lines[0].key), *ends
            )
    return text


def least_margin(survey: Survey) -> tuple[arb, Reading] | None:
    """The least gap that was found, where every comparison must hold and none is a trend or an equation."""
    atoms = survey.statement.atoms
    if not all(all(reading.truths) for reading in survey.readings if reading.truth):
        return None
    indices = [
        i
        for i, atom in enumerate(atoms)
        if atom.kind != "trend" and -1 not in atom.accepted and 1 in atom.accepted
    ]
    found = [(reading.gaps[i].size, reading) for i in indices if (reading := survey.nearest(i))]
    return min(found, key=lambda pair: pair[0].mid(), default=None)


def spans(survey: Survey) -> Iterator[str]:
    """The least and the greatest value that each side of a comparison took, if it varies."""
    seen: dict[str, list[arb]] = {}
    for index, atom in enumerate(survey.statement.atoms):
        sides = [("left", atom.left), ("right", atom.right)]
        for name, node in sides[1:] if atom.kind == "trend" else sides if 1 in atom.accepted else []:
            values = [getattr(reading.gaps[index], name) for reading in survey.readings]
            seen.setdefault(str(node), [value for value in values if value is not None])
    for text, values in seen.items():
        if values and len(text) <= LONGEST_NAMED:
            least, most = (_short(end(values, key=arb.mid)) for end in (min, max))
            yield from [f"{text} runs from {least} to {most}"] if least != most else []
