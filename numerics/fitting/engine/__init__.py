"""The compiled fitter. docs/engine.md gives the algorithm; `fitter` is the way in."""
