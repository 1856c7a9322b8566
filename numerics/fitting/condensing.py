"""A large sample as a few weighted points with nearly the same objective near a given rule.

Points are grouped by their margin, and a group stands as 2d points with its mean and covariance. That is
exact where the loss is at most quadratic across the group, and of third order in its width elsewhere.
Groups narrow towards each break of the loss, down to single points. No derivative of the loss is used.
"""

import numpy as np


def condense(
    points: np.ndarray, weights: np.ndarray, beta: np.ndarray, breaks: np.ndarray, groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """`points` has a row y·(1, x) for each point, so that the margins are `points @ beta`."""
    margin = points @ beta
    order = np.argsort(margin)
    edges = _edges(margin[order], breaks, groups)
    pairs = zip(np.split(points[order], edges), np.split(weights[order], edges), strict=True)
    stand_ins, shares = zip(*(_stand_ins(*pair) for pair in pairs), strict=True)
    return np.concatenate(stand_ins), np.concatenate(shares)


def _edges(margin: np.ndarray, breaks: np.ndarray, groups: int) -> np.ndarray:
    """Where to cut the sorted margins: at equal widths, at equal counts, and ever closer to each break."""
    n = len(margin)
    by_width = np.searchsorted(margin, np.linspace(margin[0], margin[-1], groups))
    by_count = np.linspace(0, n, groups // 3).astype(int)
    distances = np.concatenate([np.arange(2 * groups), groups * 2 ** np.arange(1, n.bit_length())])
    by_break = np.searchsorted(margin, breaks)[:, None] + np.concatenate([-distances, distances])
    edges = np.unique(np.concatenate([by_width, by_count, by_break.ravel()]))
    return edges[(edges > 0) & (edges < n)]


def _stand_ins(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, d = points.shape
    if count <= 2 * d:
        return points, weights
    total = weights.sum()
    mean = weights @ points / total
    centred = points - mean
    variances, axes = np.linalg.eigh((centred.T * weights) @ centred / total)
    arms = (axes * np.sqrt(d * np.maximum(variances, 0))).T
    return np.concatenate([mean + arms, mean - arms]), np.full(2 * d, total / (2 * d))
