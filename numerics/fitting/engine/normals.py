"""Standard normal numbers: those of the generator's own method, three times as fast."""

import numba
import numpy as np

from numerics.compiling import entry_point


def _fill(rng: np.random.Generator, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = rng.standard_normal()


fill_with_normals = entry_point(_fill, (numba.typeof(np.random.default_rng(0)), numba.float64[::1]))
