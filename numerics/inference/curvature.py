"""ρ′ and ρ″ at a sample's margins, where ρ″ may hold a Dirac term.

A kink of size J at k adds J·K((s − k)/h)/h to ρ″(s), for a kernel K and a bandwidth h. A bend so sharp that
a sample cannot tell it from a kink is smoothed by the same kernel.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values, orientation

Kernel = Callable[[np.ndarray], np.ndarray]

# A bend is sharp if the slope changes by its whole size within an eighth of the bend's distance from 0.
# A fit parks p + 1 margins inside such a bend, and their ρ″ would swamp the rest of the sample.
SHARP_BEND = 8.0
# A slope this many times ρ′(0) is up a steep wall: it grows fast there too, but no margin lies there.
STEEP_WALL = 8.0
# Beyond this many bandwidths both kernels are below 1e-12.
KERNEL_REACH = 8
STEPS_PER_BANDWIDTH = 32
# A loss is straight at 0 if ρ″ there is below this share of ρ′.
STRAIGHT = 1e-6


def gaussian_kernel(u: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(u * u, 1400)) / np.sqrt(2 * np.pi)


def fourth_order_kernel(u: np.ndarray) -> np.ndarray:
    """(3 − u²)φ(u)/2, whose bias is O(h⁴)."""
    return (3 - u * u) * gaussian_kernel(u) / 2


@lru_cache(maxsize=256)
def kinks(loss: Loss) -> tuple[tuple[float, float], ...]:
    """Each kink's margin, and the rise of the slope there."""
    return tuple((float(jump.at), float(jump.size)) for jump in loss.jumps)


@lru_cache(maxsize=256)
def sharp_bends(loss: Loss) -> tuple[float, ...]:
    """Margins where ρ″ is huge or infinite, as at 1 in Max(0, 1 − s)^1.5. Kinks are not among them."""
    breaks = np.array(loss.breaks, dtype=float)
    beside = np.outer(breaks, [1 - 1e-12, 1 + 1e-12])
    grid = np.sort(np.append(orientation(loss) * np.geomspace(1e-4, 1e4, 4001), beside))
    slope = loss_values(loss, grid, 1)
    size = np.maximum(np.abs(slope), abs(loss_values(loss, 0.0, 1)))
    for at, jump in kinks(loss):
        slope = slope - jump * (grid >= at)
    with np.errstate(all="ignore"):
        # The rise over a step finds a bend that falls between the grid's points.
        rise = np.append(np.diff(slope) / np.maximum(np.diff(grid), 1e-6 * np.abs(grid[1:])), 0)
        sharpness = np.abs(grid) * np.maximum(loss_values(loss, grid, 2), rise) / size
    sharp = (sharpness > SHARP_BEND) & (size <= STEEP_WALL * size.min())
    runs = np.split(np.arange(len(grid)), np.flatnonzero(np.diff(sharp)) + 1)
    return tuple(float(grid[run[sharpness[run].argmax()]]) for run in runs if sharp[run[0]])


def corners(loss: Loss) -> tuple[float, ...]:
    """Where a kernel stands in for ρ″. A loss with no corner needs no bandwidth."""
    return tuple(at for at, _ in kinks(loss)) + sharp_bends(loss)


@lru_cache(maxsize=256)
def is_straight_at_zero(loss: Loss) -> bool:
    """Such a loss, like the hinge or DWD, turns pure noise into slopes of full size."""
    return bool(loss_values(loss, 0.0, 2) <= STRAIGHT * abs(loss_values(loss, 0.0, 1)))


def is_irregular(loss: Loss) -> bool:
    """Whether a fit can move in jumps as the data change."""
    return bool(corners(loss)) or is_straight_at_zero(loss)


def curvature(
    loss: Loss, margin: np.ndarray, bandwidth: float, kernel: Kernel = fourth_order_kernel
) -> np.ndarray:
    if sharp_bends(loss):
        return _smoothed(loss, margin, bandwidth, kernel)
    total = loss_values(loss, margin, 2)
    for at, size in kinks(loss):
        total += size / bandwidth * kernel((margin - at) / bandwidth)
    return total


def _smoothed(loss: Loss, margin: np.ndarray, bandwidth: float, kernel: Kernel) -> np.ndarray:
    """∫K((s − t)/h)/h dρ′(t) on a grid about the corners; ρ″ itself further out."""
    step, reach = bandwidth / STEPS_PER_BANDWIDTH, KERNEL_REACH * STEPS_PER_BANDWIDTH
    weights = kernel(np.arange(-reach, reach + 1) / STEPS_PER_BANDWIDTH) / bandwidth
    total = loss_values(loss, margin, 2)
    for at in corners(loss):
        grid = at + step * np.arange(-2 * reach, 2 * reach + 1)
        rises = np.diff(loss_values(loss, np.append(grid, grid[-1] + step) - step / 2, 1))
        near = np.abs(margin - at) < step * reach
        total[near] = np.interp(margin[near], grid[reach:-reach], np.convolve(rises, weights, "valid"))
    return total
