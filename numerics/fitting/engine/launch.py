"""One call of the compiled loop: memory for it, and its findings as `Fits`."""

from functools import cache
from typing import Any

import numpy as np
from numba import typeof, types

from derivations.loss import Loss
from numerics.compiling import entry_point
from numerics.fitting.engine import batch
from numerics.fitting.engine.loss_kernel import loss_kernel
from numerics.fitting.engine.records import BLOCK_BYTES
from numerics.fitting.results import Fits, Status

# A fit is optimal if its gap is below this share of the objective, or of the loss's own scale.
ACCEPTED_GAP = 1e-9
UNWEIGHTED = np.empty((1, 0))


@cache
def compiled(exact: batch.Wanted, dual: batch.Wanted) -> Any:
    """The loop with only the methods that are wanted, since each takes seconds to compile."""

    def given(dimensions: int) -> Any:
        return types.Array(types.float64, dimensions, "A", readonly=True)

    description = types.Tuple([types.intp] * 2 + [types.boolean] * 4 + [types.float64])
    kinks, arena, results = types.float64[:, ::1], types.intp[::1], types.float64[:, :, ::1]
    inputs = (given(3), given(2), given(2), given(2))
    return entry_point(
        batch.fit_batch, (description, kinks, *inputs, arena, results, results, typeof(exact), typeof(dual))
    )


def launch(
    loss: Loss, samples: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridges: np.ndarray
) -> tuple[Fits, np.ndarray]:
    """The fits, in the loss's own units, and their firmness. `ridges` has one row, or one for each sample."""
    kernel = loss_kernel(loss)
    methods = bool(loss.jumps) or None, (kernel.is_linear and ridges.shape[1] > 1) or None
    fit_batch = compiled(*methods)
    beta, found = (
        np.empty((samples, ridges.shape[1], x.shape[1] + 1)),
        np.empty((samples, ridges.shape[1], 4)),
    )
    arena = np.zeros(2, np.intp)
    problem = (kernel.description, kernel.kinks, x, y, weights, ridges * (kernel.unit**2 / kernel.size))
    fit_batch(*problem, arena, beta, found, *methods)
    memory = np.zeros(arena[0] + BLOCK_BYTES, np.uint8)
    arena[:] = -(-memory.ctypes.data // BLOCK_BYTES) * BLOCK_BYTES, True
    fit_batch(*problem, arena, beta, found, *methods)
    objective, gap, obstacle = found[..., batch.OBJECTIVE], found[..., batch.GAP], found[..., batch.OBSTACLE]
    status = np.zeros(gap.shape, np.int8)
    unfinished = ~(gap <= ACCEPTED_GAP * np.maximum(np.abs(objective), 1))
    if unfinished.any() or obstacle.any():
        status[unfinished] = Status.INACCURATE
        status[~np.isfinite(objective)] = Status.FAILED
        status[obstacle == batch.IS_SEPARATED], status[obstacle == batch.ONE_CLASS] = (
            Status.SEPARABLE,
            Status.ONE_CLASS,
        )
        beta[status == Status.FAILED] = np.nan
    beta *= kernel.unit
    return Fits(beta, objective * kernel.size, gap * kernel.size, status, "engine"), found[
        ..., batch.FIRMNESS
    ]
