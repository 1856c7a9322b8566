"""Compares a run with an earlier report.json, and says whether the claim or the software changed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from derivations.errors import Refusal
from verify.claims.equivalence import is_same_formula
from verify.claims.files import read_text
from verify.claims.selection import matching
from verify.model.finding import PASSING, ROUTES, Report
from verify.report.document import FORMAT_VERSION, document
from verify.report.ownership import MAX_BYTES

Document = Mapping[str, Any]

# The last digits of a value may differ between processors and between runs at different precisions.
GUARD_DIGITS = 2

_WEAKEST_FIRST = (None, "statistical", "numeric", "certified", "proved")
_DECIMAL = re.compile(r"(-?\d+(?:\.\d*)?(?:[eE][-+]?\d{1,5})?)")
# An interval, an `any` or a limit, as format 1 wrote a scope.
_RANGE_IN_SCOPE = re.compile(r"∈ [(\[]|\bany |→")
_FORMULAS = ("formula", "holds", "define.")
_SHAPE = {"id": str, "verdict": str, "routes": dict, "inputs": dict}


def read_baseline(path: Path | str) -> Document:
    way_out = "A baseline is the report.json that --out wrote, or the output of --json."
    try:
        earlier = json.loads(text := read_text(Path(path), MAX_BYTES))
    except Refusal:
        raise
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not JSON ({error if text.strip() else 'it is empty'}). {way_out}") from None
    if not _is_report(earlier):
        raise Refusal(f"{path} is not a report of format_version 1 to {FORMAT_VERSION}. {way_out}")
    if earlier["format_version"] == 1:
        earlier["claims"] = list(map(_from_format_1, earlier["claims"]))
    return earlier


def _from_format_1(entry: Document) -> Document:
    """It said `confirmed` where a search over a range had found no counterexample."""
    was_searched = (
        (entry["verdict"], entry.get("basis")) == ("confirmed", "numeric")
        and entry.get("kind") in ("formula", "statement")
        and _RANGE_IN_SCOPE.search(str(entry.get("scope")))
    )
    return {**entry, "verdict": "supported"} if was_searched else entry


def _is_report(earlier: Any) -> bool:
    def is_entry(entry: Any) -> bool:
        return (
            isinstance(entry, dict)
            and all(isinstance(entry.get(key), kind) for key, kind in _SHAPE.items())
            and all(isinstance(route, dict) for route in entry["routes"].values())
            and entry.get("basis") in _WEAKEST_FIRST
        )

    return (
        isinstance(earlier, dict)
        and earlier.get("format_version") in range(1, FORMAT_VERSION + 1)
        and isinstance(earlier.get("digits"), int)
        and isinstance(earlier.get("versions"), dict)
        and isinstance(earlier.get("claims"), list)
        and all(map(is_entry, earlier["claims"]))
    )


def regressions(report: Report, path: Path | str, only: Sequence[str] = ()) -> tuple[str, ...]:
    """A sentence for each claim that got worse. A claim that `only` leaves out has not vanished."""
    earlier, now = read_baseline(path), document(report)
    entries = {entry["id"]: entry for entry in now["claims"]}
    ids = [entry["id"] for entry in earlier["claims"]]
    expected = set() if only else set(ids)
    for pattern in only:
        with suppress(Refusal):
            expected.update(matching(ids, pattern))
    found = []
    for old in earlier["claims"]:
        if (new := entries.get(old["id"])) is None:
            if old["id"] in expected:
                found.append(f"{old['id']}: the claim has vanished. It was {old['verdict']}.")
        elif changes := list(_changes(old, new, min(earlier["digits"], now["digits"]))):
            found.append(f"{old['id']}: {'; '.join(changes)}. {_cause(old, new, earlier, now)}")
    return tuple(found)


def _changes(old: Document, new: Document, digits: int) -> Iterator[str]:
    if old.get("acknowledged") and _edits(old, new):
        yield "an acknowledged claim was edited"
    no_worse = ("confirmed",) if old["verdict"] == "confirmed" else (old["verdict"], *PASSING)
    if new["verdict"] not in no_worse:
        yield f"the verdict was {old['verdict']} and is {new['verdict']}"
    yield from _lost_routes(old, new)
    if _WEAKEST_FIRST.index(new["basis"]) < _WEAKEST_FIRST.index(old.get("basis")):
        yield f"the basis weakened from {old['basis']} to {new['basis'] or 'none'}"
    is_random = new["kind"] == "simulated" or "statistical" in (old.get("basis"), new["basis"])
    # A search's value is that at a point of its own choosing.
    is_fixed = not is_random and "supported" not in (old["verdict"], new["verdict"])
    if is_fixed and old.get("value") is not None and not _same(old["value"], new["value"], digits):
        yield f"the value was {old['value']} and is {new['value']}"


def _lost_routes(old: Document, new: Document) -> list[str]:
    """A route left with nothing to agree with is not named beside the one that did not run."""
    statuses = {
        name: tuple(entry["routes"].get(name, {}).get("status", "not_run") for entry in (old, new))
        for name in ROUTES
    }
    not_run = [name for name, (before, after) in statuses.items() if after == "not_run" != before]
    # Whether a simulation has the power to agree depends on its seed, and a run must not flake.
    silent = [
        name for name in ROUTES if statuses[name] == ("agrees", "inconclusive") and name != "simulation"
    ]
    return [f"it lost the route {name} ({' to '.join(statuses[name])})" for name in not_run or silent]


def _same(old: Any, new: Any, digits: int) -> bool:
    """The same text, with numbers that agree to the digits of both runs."""
    before, after = _DECIMAL.split(str(old)), _DECIMAL.split(str(new))
    tolerance = Decimal(1).scaleb(GUARD_DIGITS - max(digits, 1))
    pairs = zip(map(Decimal, before[1::2]), map(Decimal, after[1::2]), strict=False)
    return before[::2] == after[::2] and all(
        abs(a - b) <= tolerance * (abs(a) if a and b else 1) for a, b in pairs
    )


def _edits(old: Document, new: Document) -> list[str]:
    return _differences(*(_deciding(entry["inputs"]) for entry in (old, new)))


def _deciding(inputs: Document) -> Document:
    """An acknowledgement changes no finding, and nor do a study's figures, so they are left out."""
    kept = {key: value for key, value in inputs.items() if key != "acknowledge"}
    if isinstance(study := kept.get("study"), dict):
        kept["study"] = {key: value for key, value in study.items() if key != "figure"}
    return kept


def _differences(old: Document, new: Document, *, within: str = "") -> list[str]:
    found = []
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            found += _differences(before, after, within=f"{within}{key}.")
        elif before != after and not ((within or key) in _FORMULAS and _is_regrouped(before, after)):
            found.append(f"{within}{key} was {_shown(before)} and is {_shown(after)}")
    return found


def _is_regrouped(before: Any, after: Any) -> bool:
    """As when a formula that was typed is now read from its LaTeX."""
    with suppress(Refusal):
        return isinstance(before, str) and isinstance(after, str) and is_same_formula(before, after)
    return False


def _shown(value: Any) -> str:
    return "absent" if value is None else json.dumps(value, ensure_ascii=False)


def _cause(old: Document, new: Document, earlier: Document, now: Document) -> str:
    if edits := _edits(old, new):
        return f"The claim changed: {'; '.join(edits)}."
    if upgrades := _differences(earlier["versions"], now["versions"]):
        return f"The claim is the same, and the software changed: {'; '.join(upgrades)}."
    options = _differences(
        *({key: run.get(key) for key in ("command", "digits", "seed")} for run in (earlier, now))
    )
    sentence = "The claim and the version numbers are the same, so the software or its options changed"
    return f"{sentence}: {'; '.join(options)}." if options else f"{sentence}."
