"""The precision at which two sides that agree may be taken for equal."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from flint import arb, arb_mat, ctx

from derivations.errors import Refusal, Undefined
from derivations.quantities import QUANTITIES
from derivations.scalar import exact
from derivations.syntax import Node
from numerics.precise.balls import bits_of
from numerics.precise.faintness import CONTACT, ORDINARY_BITS
from numerics.precise.theory import GUARD_BITS
from verify.language.abbreviations import is_quantity
from verify.language.numeric import AtPoint


def _faintest_bits(at: AtPoint) -> float:
    """How far below 1 a part of what was evaluated lies. Sides may differ by that little."""
    with ctx.workprec(at.bits + GUARD_BITS):
        found = [float(-share.log() / arb(2).log()) for share in at.faintness.values() if share != 0]
        found += [math.inf for share in at.faintness.values() if share == 0]
        # Small departures multiply where a function's value is used again and again, as z is in z*(2 - z).
        shares = (at.faintness.get(id(node), 0) for node in at.question.nodes() if node.kind == "call")
        found.append(sum(max(0, float(-share.log() / arb(2).log())) for share in shares if share != 0))
        found += [CONTACT * bits_of(value) for value in at.scalars.values()]
        given = (exact(entry) for key in ("beta", "x") for entry in at.setting.get(key, ()))
        found += [CONTACT * bits_of(entry) for entry in given]
        # A formula can come as near to another as it is long, as a Taylor polynomial or Newton's steps do.
        leaves = (at.scalars.get(n.label, n.label if n.kind == "number" else 0) for n in at.question.nodes())
        found.append(sum(1 + (bits_of(exact(leaf)) / 2 if leaf != 0 else 0) for leaf in leaves))
        # A function of a very small or large number departs from its first terms by a power of it.
        arguments = {id(part) for node, _ in at.evaluated if node.kind == "call" for part in node.children}
        # Several such functions can cancel one more term each.
        small = (value for node, value in at.evaluated if id(node) in arguments and isinstance(value, arb))
        found.append(sum(float(-abs(x).log() / arb(2).log()) for x in small if 0 < abs(x) < 1))
        for node, value in at.evaluated:
            if isinstance(value, arb) and value != 0 and value.is_finite():
                order = CONTACT if id(node) in arguments or node.kind == "number" else 1
                found.append(order * abs(float(abs(value).log() / arb(2).log())))
            for entry in value.entries() if isinstance(value, arb_mat) else ():
                found += [abs(float(abs(entry).log() / arb(2).log()))] if entry != 0 else []
            if node.label == "chi2_cdf":
                found += [abs(float(at.value(part))) for part in node.children]
            if (node.kind, node.label) == ("call", "integral"):
                found += _faintest_in_integrand(at, node)
        found.append(_faded_bits(at))
        for theory in at.theories:
            try:
                found.append(theory.faintest_bits())
            except (Undefined, Refusal):
                found.append(ORDINARY_BITS + 1)
    return max(found, default=0.0)


def _faded_bits(at: AtPoint) -> float:
    """A matrix's smaller eigenvalues fade with each factor of it, and no entry shows how far."""
    degrees: dict[int, float] = {}
    conditioning = 0.0
    for node, value in at.evaluated:  # each after its parts
        parts = [degrees.get(id(child), 0) for child in node.children]
        if node.label == "^":
            degrees[id(node)] = parts[0] * max(1, abs(float(at.value(node.children[1])))) if parts[0] else 0
        else:
            own = sum(parts) if node.label in ("*", "/") else max(parts, default=0)
            degrees[id(node)] = max(own, isinstance(value, arb_mat))
        if isinstance(value, arb_mat) and value.nrows() == value.ncols() and degrees[id(node)] == 1:
            with suppress(ZeroDivisionError):
                sizes = (sum((abs(x) for x in each.entries()), arb(0)) for each in (value, value.inv()))
                conditioning = max(conditioning, sum(float(size.log() / arb(2).log()) for size in sizes))
    return max(degrees.values(), default=0) * max(conditioning, CONTACT)


def _faintest_in_integrand(at: AtPoint, integral: Node) -> Iterator[float]:
    """At its ends, and where the variable is 0, 1 or plus or minus a part that is free of it."""
    body, variable, *ends = integral.children
    places = [arb(0), arb(1)]
    for part in (*ends, *(part for part in body.walk() if variable.label not in part.names())):
        with suppress(Undefined, Refusal):
            places.append(at.scalar(part))
    lower, upper = sorted(map(at.scalar, ends), key=float)
    for place in {float(x): x for each in places for x in (each, -each)}.values():
        if place.is_finite() and not (place < lower or place > upper):
            inner = AtPoint(at.question, at.setting, at.route, at.bits, watch=True)
            with suppress(Undefined, Refusal):
                inner.evaluate(body.substitute({variable.label: inner.constant(place)}))
            yield _faintest_bits(inner)


def _bits_of_nearness(at: AtPoint) -> float:
    """Two values that are near can be made as near as a power of that, as in a/b + b/a − 2.

    The power is at most about the number of times that the claim uses a derived quantity.
    """
    with ctx.workprec(at.bits + GUARD_BITS):
        values = [x for _, v in at.evaluated for x in (v.entries() if isinstance(v, arb_mat) else [v])]
        sizes = [abs(x) for x in (arb(1), *values) if isinstance(x, arb) and x.is_finite() and x != 0]
        gaps = (1 - low / high for low, high in pairwise(sorted(sizes, key=arb.mid)))
        nearest = max((float(-gap.log() / arb(2).log()) for gap in gaps if gap > 0), default=0.0)
    return nearest * max(CONTACT, sum(map(is_quantity, at.question.nodes())))


def bits_for_equality(at: AtPoint) -> float:
    """The precision at which agreement may stand for equality. Past a budget it is infinite."""
    needed = 2 * _faintest_bits(at) + 64
    return needed if needed <= at.most_bits else math.inf


def trusts_tie(at: AtPoint) -> bool:
    """Whether sides that agree at a setting confirm it without a proof, as most derived quantities must.

    The faintest part is only estimated, so it must be of ordinary size. That of an integral, or of a loss at
    one margin, cannot be told.
    """
    quantities = {node.label for node in at.question.nodes() if is_quantity(node)}
    return (
        bool(quantities)
        and not any(name == "influence" or QUANTITIES[name].variable for name in quantities)
        and not any(node.label == "integral" for node in at.question.nodes())
        and all(theory.is_ordinary for theory in at.theories)
        and max(_faintest_bits(at), _bits_of_nearness(at)) <= ORDINARY_BITS
    )
