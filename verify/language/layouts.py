"""Values for the vectors that a scope leaves free. Layout 0 is canonical, 1 shifted, and the rest general."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import sympy

from derivations.errors import Refusal
from derivations.population import Component, Coordinates, Square
from verify.language.names import SHAPING
from verify.language.scope import Scope

LAYOUTS = 6
FIRST_GENERAL = 2
MAX_DIMENSION = 60


def setting_at(scope: Scope, point: Mapping[str, Any]) -> dict[str, Any]:
    """The point with its free vectors written out. The distance between its means is exactly its Δ."""
    setting = {key: value for key, value in point.items() if key != "layout"}
    layout, general = point.get("layout", 0), scope.general
    if not general and "beta" not in setting and "covariance" not in setting:
        return setting
    size = _dimension(setting)
    if "covariance" in general:
        setting["covariance"] = _covariance(size, layout)
    has_means = setting.keys() & {"mu_pos", "components"} or (
        setting.keys() & SHAPING and not general & {"means", "covariance"}
    )
    if "delta" in setting and not has_means:
        covariance = Component(1, 1, [0] * size, setting.get("covariance", 1)).covariance
        centre, unit = _axis(covariance, layout * ("means" in general), layout * ("covariance" in general))
        for name, side in (("mu_pos", 1), ("mu_neg", -1)):
            setting[name] = [c + u * setting["delta"] * side / 2 for c, u in zip(centre, unit, strict=True)]
    for name, shift in (("beta", 0), ("x", 3)):
        if name in general:
            halves = [(7 * i + 5 * layout + shift) % 9 - 3 for i in range(size + (name == "beta"))]
            setting[name] = [sympy.Rational(half, 2) or sympy.Rational(1, 4) for half in halves]
    return setting


def _dimension(setting: Mapping[str, Any]) -> int:
    if "mu_pos" in setting or "components" in setting:
        mean = setting["mu_pos"] if "mu_pos" in setting else setting["components"][0].get("mean")
        return len(mean) if isinstance(mean, list | tuple) else 1
    for name, extra in (("beta", 1), ("covariance", 0)):
        if "p" not in setting and isinstance(setting.get(name), list | tuple):
            return max(1, len(setting[name]) - extra)
    p = setting.get("p", sympy.S.One)
    if not (p.is_Integer and 1 <= p <= MAX_DIMENSION):
        raise Refusal(
            f"Where the means, the covariance or β are free, p is a whole number up to {MAX_DIMENSION}."
        )
    return int(p)


def _root(size: int, layout: int) -> sympy.Matrix:
    """A triangular matrix of small fractions."""

    def entry(i: int, j: int) -> sympy.Expr:
        if layout < FIRST_GENERAL or j > i:
            return sympy.Integer(i == j)
        if i == j:
            return sympy.Rational(1 + (i + layout + 1) % 3, 1 + layout % 2)
        return sympy.Rational((i + 2 * j + layout) % 3 * 2 - 1, 2 * i)

    return sympy.Matrix(size, size, entry)


@lru_cache(maxsize=128)
def _covariance(size: int, layout: int) -> Square:
    root = _root(size, layout)
    return tuple(map(tuple, (root * root.T).tolist()))


@lru_cache(maxsize=128)
def _axis(covariance: Square, layout: int, covariance_layout: int) -> tuple[Coordinates, Coordinates]:
    """The midpoint of the means, and the direction between them with Mahalanobis length 1."""
    size = len(covariance)
    direction = sympy.eye(size)[:, 0]
    if layout >= FIRST_GENERAL:
        # A reflection of e₁ has length 1, so with the covariance's root the result stays rational.
        mirror = sympy.Matrix([1 + (i * layout + i) % 4 for i in range(size)])
        direction = _root(size, covariance_layout) * (
            direction - mirror * (2 * mirror[0] / mirror.dot(mirror))
        )
    length = sympy.sqrt(direction.dot(sympy.Matrix(covariance).inv() * direction))
    centre = [(2 + i + 3 * layout) % 5 - 1 + 2 * (layout == 1) if layout else 0 for i in range(size)]
    return tuple(map(sympy.Integer, centre)), tuple(direction / length)
