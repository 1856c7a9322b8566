"""Values for the vectors and matrices that a scope leaves free.

A point's `layout` is a number: 0 is the canonical setting, 1 shifts it, the next few are general, and the
rest are extreme. A descent gives the coordinates themselves.
"""

from collections.abc import Mapping
from functools import lru_cache
from random import Random
from typing import Any

import sympy

from derivations.errors import Refusal
from derivations.population import Component, Coordinates, Square
from derivations.problem import distance_of_means
from verify.language.names import SHAPING
from verify.language.scope import Scope, implied_p

LAYOUTS, EXTREME_LAYOUTS = 6, 40
FIRST_GENERAL = 2
MAX_DIMENSION = 60

Layout = tuple[tuple[str, Coordinates], ...]
"""The entries of `covariance`'s triangular root, `means` (a direction, then a centre), `beta` and `x`."""

_R = sympy.Rational


def setting_at(scope: Scope, point: Mapping[str, Any]) -> dict[str, Any]:
    """The point with its free vectors written out. The distance between its means is exactly its Δ."""
    setting = implied_p(point) | {key: value for key, value in point.items() if key != "layout"}
    general = scope.general
    if setting.keys() >= {"delta", "mu_pos", "mu_neg"}:
        # A Δ that is given beside the means may be rounded.
        setting["delta"] = distance_of_means(setting)
    if "x" in setting and len(setting["x"]) != (size := dimension(setting)):
        raise Refusal(f"x is an observation, and needs p = {size} entries, not {len(setting['x'])}.")
    if not general and "beta" not in setting and "covariance" not in setting:
        return setting
    size, given = dimension(setting), dict(layout_of(scope, point))
    if "covariance" in general:
        setting["covariance"] = _covariance(size, given["covariance"])
    is_shaped = setting.keys() & SHAPING and not general & {"means", "covariance"}
    if "delta" in setting and not (is_shaped or setting.keys() & {"mu_pos", "components"}):
        covariance = Component(1, 1, [0] * size, setting.get("covariance", 1)).covariance
        centre, unit = _axis(covariance, given.get("means"), given.get("covariance"))
        for name, side in (("mu_pos", 1), ("mu_neg", -1)):
            setting[name] = [c + u * setting["delta"] * side / 2 for c, u in zip(centre, unit, strict=True)]
    return setting | {name: list(given[name]) for name in ("beta", "x") if name in general}


def layout_of(scope: Scope, point: Mapping[str, Any]) -> Layout:
    if isinstance(layout := point.get("layout", 0), tuple):
        return layout
    every = (_ordinary if layout < LAYOUTS else _extreme)(layout, dimension(point))
    return tuple((name, entries) for name, entries in every if name in scope.general)


def is_extreme(point: Mapping[str, Any]) -> bool:
    return isinstance(layout := point.get("layout", 0), tuple) or layout >= LAYOUTS


def dimension(setting: Mapping[str, Any]) -> int:
    if "mu_pos" in setting or "components" in setting:
        mean = setting["mu_pos"] if "mu_pos" in setting else setting["components"][0].get("mean")
        own = len(mean) if isinstance(mean, list | tuple) else 1
        return int(setting["p"]) if own < setting.get("p", 0) <= MAX_DIMENSION else own
    p = (implied_p(setting) | dict(setting)).get("p", sympy.S.One)
    if not (p.is_Integer and 1 <= p <= MAX_DIMENSION):
        raise Refusal(
            f"Where vectors or a covariance are written out, p is a whole number up to {MAX_DIMENSION}."
        )
    return int(p)


@lru_cache(maxsize=256)
def _ordinary(layout: int, size: int) -> Layout:
    """Small fractions."""

    def root(i: int, j: int) -> sympy.Expr:
        if layout < FIRST_GENERAL:
            return _R(int(i == j))
        return (
            _R(1 + (i + layout + 1) % 3, 1 + layout % 2)
            if i == j
            else _R((i + 2 * j + layout) % 3 * 2 - 1, 2 * i)
        )

    def halves(count: int, shift: int) -> Coordinates:
        return tuple(_R((7 * i + 5 * layout + shift) % 9 - 3, 2) or _R(1, 4) for i in range(count))

    mirror = [(1 + (i * layout + i) % 4) * (layout >= FIRST_GENERAL) for i in range(size)]
    centre = [(2 + i + 3 * layout) % 5 - 1 + 2 * (layout == 1) if layout else 0 for i in range(size)]
    return (
        ("covariance", tuple(root(i, j) for i in range(size) for j in range(i + 1))),
        ("means", tuple(map(_R, (*mirror, *centre)))),
        ("beta", halves(size + 1, 0)),
        ("x", halves(size, 3)),
    )


@lru_cache(maxsize=1024)
def _extreme(layout: int, size: int) -> Layout:
    """Large and small scales, entries of 0, and strong correlation."""
    rng = Random(layout)

    def vector(count: int, powers: tuple[int, ...], turn: int) -> list[sympy.Expr]:
        scale = _R(10) ** powers[turn % len(powers)]
        return [scale * rng.choice((-3, -1, 0, 1, 2, 7, -8)) for _ in range(count)]

    units, slack = (
        [_R(10) ** rng.choice((-3, -1, 0, 0, 1, 3)) for _ in range(size)],
        _R(10) ** -rng.randrange(4),
    )
    root = [
        units[i] * (rng.choice((1, -1)) if j == 0 < i else slack ** min(i, 1) * int(i == j))
        for i in range(size)
        for j in range(i + 1)
    ]
    slope = vector(size, (-3, -1, 0, 1, 2), layout)
    slope[0] = slope[0] if any(slope) else _R(-1)
    x = vector(size, (0, 1, 2, 6, -3, 3, 12, 100), layout) if layout > LAYOUTS else [_R(0)] * size
    mirror = [_R(rng.choice((-1, 0, 1, 1, 2))) for _ in range(size)]
    return (
        ("covariance", tuple(root)),
        ("means", (*mirror, *vector(size, (0, 1, 3), layout))),
        ("beta", (*vector(1, (0, -2, 1, 2), layout), *slope)),
        ("x", tuple(x)),
    )


def _root(size: int, entries: Coordinates | None) -> sympy.Matrix:
    if entries is None:
        return sympy.eye(size)
    return sympy.Matrix(size, size, lambda i, j: entries[i * (i + 1) // 2 + j] if j <= i else 0)


@lru_cache(maxsize=256)
def _covariance(size: int, entries: Coordinates) -> Square:
    root = _root(size, entries)
    return tuple(map(tuple, (root * root.T).tolist()))


@lru_cache(maxsize=256)
def _axis(
    covariance: Square, means: Coordinates | None, root: Coordinates | None
) -> tuple[Coordinates, Coordinates]:
    """The midpoint of the means, and the direction between them with Mahalanobis length 1."""
    size = len(covariance)
    means = means or (sympy.S.Zero,) * (2 * size)
    direction, mirror = sympy.eye(size)[:, 0], sympy.Matrix(means[:size])
    if any(mirror):
        # A reflection of e₁ has length 1, so with the covariance's root the result stays rational.
        direction = _root(size, root) * (direction - mirror * (2 * mirror[0] / mirror.dot(mirror)))
    length = sympy.sqrt(direction.dot(sympy.Matrix(covariance).LUsolve(direction)))
    return means[size:], tuple(direction / length)
