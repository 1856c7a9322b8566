"""Proves a statement or an identity throughout its scope, case by case."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import sympy
from flint import ctx

from derivations.errors import Refusal, Undefined
from derivations.interval import Interval, range_of
from verify.checks.proof.atoms import Judge
from verify.checks.proof.cases import Branch, Split
from verify.checks.proof.field import MAX_WORK, Field, NoProof
from verify.checks.proof.functions import Functions, Subdivide
from verify.checks.proof.signs import SignSet
from verify.checks.proof.symbols import Throughout
from verify.language.abbreviations import is_quantity
from verify.language.forms import Atom, Junction, has_choice
from verify.language.layouts import dimension
from verify.language.limits import Direction, Limits, directions
from verify.language.names import ARRAYS
from verify.language.points import Point, base_point, combinations, mixed_point, whole_range
from verify.language.question import Question
from verify.language.scope import Scope
from verify.model.finding import Basis

MAX_CASES = 200
MAX_EXPLICIT_DIMENSION = 6
BITS = 200

Found = TypeVar("Found")


@dataclass
class Proof:
    """`equations` counts those of S(β*) = 0 that were at hand. `tries` and `work` are of the budget."""

    cases: int = 0
    boxes: int = 0
    equations: int = 0
    for_every_p: bool = False
    tries: int = 0
    work: int = 0

    @property
    def basis(self) -> Basis:
        return "certified" if self.boxes else "proved"

    def __str__(self) -> str:
        """The method, to follow "It is proved"."""
        parts = ["by exact algebra, with the values of exp, log and Φ as symbols"]
        parts += ["by the equations S(β*) = 0"] * bool(self.equations) + ["for every p"] * self.for_every_p
        parts += [f"in {self.cases} cases"] * (self.cases > 1)
        return ", ".join(
            parts + [f"with enclosures on {self.boxes} box{'es' * (self.boxes > 1)}"] * bool(self.boxes)
        )


def prove(question: Question, scope: Scope, atoms: Sequence[Atom], tree: Junction | int = 0) -> Proof:
    """Raises `NoProof`, whose places are points of the scope."""
    if len(scope.limit) > 1:
        raise NoProof("a joint limit has more paths than can be proved one by one")
    proof = Proof()
    for listed in combinations({key: values for key, values in scope.lists.items() if key != "p"}):
        for direction in directions(question, scope.limit):
            _Casework(question, direction, proof).run(
                scope.at(listed), lambda symbols: Judge(symbols, atoms, has_choice(tree)).show(tree)
            )
    return proof


def is_proved(question: Question, scope: Scope, atom: Atom) -> bool:
    try:
        return bool(prove(question, scope, [atom]))
    except NoProof:
        return False


def exact_limits(question: Question, scope: Scope, point: Point, direction: Direction, atom: Atom) -> Limits:
    """Of an atom's sides at one point, along one direction. It raises `NoProof`."""
    found = _Casework(question, direction, Proof()).run(
        scope.at(point), lambda symbols: Judge(symbols, [atom]).limits(atom)
    )
    if len(found) > 1:
        raise NoProof("a branch is not settled along the limit")
    return found[0]


@dataclass
class _Casework:
    question: Question
    direction: Direction
    proof: Proof

    def run(self, scope: Scope, show: Callable[[Throughout], Found]) -> list[Found]:
        """What `show` returns in each case, by the first attempt that works."""
        failures = []
        for cells in _attempts(
            scope, any(is_quantity(n) or n.label in (*ARRAYS, "x") for n in self.question.nodes())
        ):
            # Dropping normal tails is quick and allows other variables; SymPy needs them kept.
            for keeps_tails in (False, True)[: 1 + bool(scope.limit)]:
                try:
                    found = [each for cell in cells for each in self._on_cell(cell, keeps_tails, show)]
                except NoProof as stopped:
                    failures.append(_within(scope, stopped))
                else:
                    self.proof.cases += len(found)
                    self.proof.for_every_p |= "p" in cells[0].intervals
                    return found
        raise max(reversed(failures), key=lambda stopped: (stopped.is_suspect, bool(stopped.places)))

    def _on_cell(self, cell: Scope, keeps_tails: bool, show: Callable[[Throughout], Found]) -> list[Found]:
        parts, pending, found = (8, 2), [list[SignSet]()], list[Found]()
        while pending:
            answers, field = pending.pop(), Field(*parts)
            try:
                found.append(self._in_case(cell, Functions(field, answers, keeps_tails), show))
            except Subdivide as finer:
                # With other generators other questions are open, so the answers so far are void.
                parts, pending, found = finer.parts, [[]], []
            except Branch as branch:
                pending += [[*answers, answer] for answer in branch.answers]
            except Split as split:
                return [
                    each for piece in _pieces(cell, split) for each in self._on_cell(piece, keeps_tails, show)
                ]
            except NoProof as stopped:
                stopped.places = [base_point(cell) | place for place in stopped.places or [{}]]
                raise
        return found

    def _in_case(self, cell: Scope, functions: Functions, show: Callable[[Throughout], Found]) -> Found:
        proof = self.proof
        if proof.tries >= MAX_CASES or proof.work > 3 * MAX_WORK:
            raise NoProof(f"it has more cases than its budget of {MAX_CASES} allows")
        proof.tries += 1
        # Where one p has been widened to a range, the witness must still be at that p.
        witness = mixed_point(cell, 0) | {key: base_point(cell)[key] for key in cell.intervals.keys() & {"p"}}
        try:
            with ctx.workprec(BITS):
                found = show(Throughout(self.question, cell, witness, self.direction, functions))
        except (Refusal, Undefined):
            raise NoProof(
                "its sizes or its losses are written in a way that the algebra does not cover"
            ) from None
        finally:
            proof.work += functions.field.work
        proof.boxes += functions.cases.boxes
        proof.equations = max(proof.equations, len(functions.cases.stationarity))
        return found


def _dimensions(scope: Scope) -> tuple[Any, ...]:
    return scope.lists.get("p") or (scope.fixed.get("p") or sympy.Integer(dimension(scope.fixed)),)


def _attempts(scope: Scope, has_vectors: bool) -> Iterator[list[Scope]]:
    """For every p at once, and failing that for each p of a list."""
    if "p" in {*scope.intervals, *scope.limit}:
        yield [scope]
        return
    listed, bare = _dimensions(scope), scope.with_dimensions([])
    in_turn = [replace(bare, fixed={**bare.fixed, "p": p}) for p in listed]
    every_p = [replace(bare, intervals={**bare.intervals, "p": replace(range_of("p"), lower=min(listed))})]
    if sympy.oo in listed or (len(listed) == 1 and not has_vectors):
        yield in_turn
    else:
        yield from (
            [in_turn, every_p]
            if len(listed) == 1 and listed[0] <= MAX_EXPLICIT_DIMENSION
            else [every_p, in_turn]
        )


def _within(scope: Scope, stopped: NoProof) -> NoProof:
    """What fails for another p, or just past an irrational end, says nothing of the scope."""
    places = []
    for place in stopped.places:
        if "p" in scope.intervals:
            stopped.is_suspect &= bool(place["p"].is_Integer)
            places += [place | {"p": way(place["p"])} for way in (sympy.floor, sympy.ceiling)]
        elif "p" in scope.limit or place["p"] in _dimensions(scope):
            places.append({key: value for key, value in place.items() if key != "p" or key in scope.named})
    stopped.places = list({repr(place): place for place in places if scope.holds(place)}.values())
    stopped.is_suspect &= bool(stopped.places)
    return stopped


def _pieces(scope: Scope, split: Split) -> Iterator[Scope]:
    key, at, interval = split.key, split.at, scope.intervals[split.key]
    if at in interval and (key != "p" or at.is_Integer):
        yield scope.at({key: at})
    for piece in (replace(interval, upper=at, has_upper=False), replace(interval, lower=at, has_lower=False)):
        part: Interval = whole_range(piece) if key == "p" else piece
        if part.lower < part.upper:
            yield replace(scope, intervals={**scope.intervals, key: part})
        elif key == "p" and part.lower == part.upper:
            yield scope.at({key: part.lower})
