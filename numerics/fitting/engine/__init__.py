"""The compiled fitter. docs/engine.md gives the algorithm; `fitter` is the way in."""

import importlib.util
import sys

# Numba imports `coverage` if it can, and crashes if that is only a folder of reports on the path.
if (found := importlib.util.find_spec("coverage")) and not found.origin:
    sys.modules["coverage"] = None  # type: ignore[assignment]
