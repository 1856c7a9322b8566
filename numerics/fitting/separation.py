"""Whether a hyperplane separates two classes, by linear programmes.

With zᵢ = yᵢ(1, xᵢ), separation is a direction b with every zᵢ′b ≥ 0 and some zᵢ′b > 0. It is complete if
they can all be positive, and quasi-complete otherwise.
"""

from dataclasses import dataclass

import numpy as np

# With |b| ≤ 1 and |z| ≤ 1, a smaller margin is the solver's error and not a gap between the classes.
LEAST_MARGIN = 1e-8
FEASIBILITY = 1e-10
POINTS_PER_TERM = 8
# Enough points to fix the centre and the spread of a column.
SCALING_POINTS = 2000


@dataclass(frozen=True)
class Separation:
    """`columns` of x separate the classes, and no subset does. `direction` has the intercept first."""

    complete: bool
    columns: tuple[int, ...]
    direction: np.ndarray


def find_separation(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Separation | None:
    """A minimal set of columns that separates the classes, or None if they overlap.

    Parameters
    ----------
    x : array of shape (n, p)
    y, weights : arrays of shape (n,)
        Each label is +1 or -1. Points of weight 0 do not count.

    Examples
    --------
    >>> find_separation(np.array([[0], [1], [2]]), np.array([1, -1, 1])) is None
    True
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if weights is not None and not np.all(weights):
        x, y = x[weights > 0], y[weights > 0]
    centre, scale = robust_scaling(x)
    rows = _spaced(len(y), POINTS_PER_TERM * (x.shape[1] + 20))
    if len(rows) < len(y) and _overlaps(_signed_rows(x[rows], y[rows], centre, scale)):
        return None
    points = _signed_rows(x, y, centre, scale)
    allowed = np.ones(points.shape[1], dtype=bool)
    if (direction := _direction(points, allowed, complete=False)) is None:
        return None
    strict = _direction(points, allowed, complete=True)
    direction = _with_fewest_columns(points, direction if strict is None else strict, strict is not None)
    slopes = direction[1:] / scale
    columns = tuple(np.flatnonzero(slopes).tolist())
    return Separation(strict is not None, columns, np.append(direction[0] - centre @ slopes, slopes))


def _spaced(n: int, count: int) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, count)).astype(int)


def robust_scaling(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Medians, so that one wild value does not squeeze the rest of its column into a tie."""
    few = x[_spaced(len(x), SCALING_POINTS)]
    centre, scale = np.median(few, axis=0), np.ones(x.shape[1])
    for j, middle in enumerate(centre):
        distances = np.abs((few if np.ptp(few[:, j]) else x)[:, j] - middle)
        if distances.any():
            scale[j] = np.median(distances[distances > 0])
    return centre, scale


def _signed_rows(x: np.ndarray, y: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    points = np.ones((len(y), x.shape[1] + 1))
    np.subtract(x, centre, out=points[:, 1:])
    points[:, 1:] /= scale
    points *= (y / np.maximum(points.max(axis=1), -points.min(axis=1)))[:, None]
    return points


def _overlaps(points: np.ndarray) -> bool:
    """Points that span the space and are not separated show that no larger sample is."""
    terms = points.shape[1]
    spanning = np.linalg.matrix_rank(points, tol=LEAST_MARGIN) == terms
    return bool(spanning and _direction(points, np.ones(terms, dtype=bool), complete=False) is None)


def _direction(points: np.ndarray, allowed: np.ndarray, complete: bool) -> np.ndarray | None:
    """Maximise the least margin, or the sum of margins none of which is negative, adding violated rows."""
    from scipy.optimize import linprog

    n, terms = points.shape
    batch = POINTS_PER_TERM * (terms + 20)
    gain = np.append(np.zeros(terms), 1) if complete else np.append(points.sum(axis=0), 0)
    bounds = [(-free, free) for free in allowed.astype(float)] + [(0, float(complete))]
    rows, options = _spaced(n, batch), {"primal_feasibility_tolerance": FEASIBILITY, "presolve": False}
    while True:
        limits = np.column_stack([-points[rows], np.ones(len(rows))])
        answer = linprog(-gain, A_ub=limits, b_ub=np.zeros(len(rows)), bounds=bounds, options=options)
        if answer.x is None or -answer.fun <= LEAST_MARGIN:
            return None
        direction, least = answer.x[:-1], answer.x[-1]
        margin = points @ direction
        violated = np.setdiff1d(np.flatnonzero(margin < least / 2 - FEASIBILITY), rows)
        if not violated.size:
            return direction if margin.max() > LEAST_MARGIN else None
        rows = np.append(rows, violated[np.argsort(margin[violated])[:batch]])


def _with_fewest_columns(points: np.ndarray, direction: np.ndarray, complete: bool) -> np.ndarray:
    """Drop the least used columns, in ever smaller blocks, while the rest still separate."""
    allowed = np.append(True, direction[1:] != 0)
    needed = np.arange(len(direction)) == 0
    block = len(direction)
    while (untried := np.flatnonzero(allowed & ~needed)).size:
        block = max(1, min(block, (untried.size + 1) // 2))
        dropped = untried[np.argsort(np.abs(direction[untried]))[:block]]
        trial = allowed.copy()
        trial[dropped] = False
        if (found := _direction(points, trial, complete)) is not None:
            direction, allowed = found, trial
        elif block == 1:
            needed[dropped] = True
        else:
            block //= 2
    return np.where(allowed, direction, 0.0)
