"""cvxpy refits a share of the engine's fits; both answers are scored on the loss's original expression."""

from dataclasses import astuple, dataclass

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Fit, Fits, Status, fit
from numerics.fitting.floats import objective

# cvxpy's coefficients may beat the engine's by this much (as a share of an objective above 1), and no more.
AUDIT_TOLERANCE = 1e-8
# Maximum-margin rules are compared by their norms, which cvxpy gives only to about this share.
MARGIN_TOLERANCE = 1e-4
# A refit costs as much as 1,000 of the engine's fits, so this stride keeps it a small part of a long study.
AUDIT_STRIDE = 20_000
EARLY_AUDIT = 100
AUDITED_PENALTIES = 4
NOT_AUDITED = -1


@dataclass(frozen=True)
class Tally:
    """What became of some fits. `beaten` counts the audits in which cvxpy's coefficients were the better."""

    fits: int = 0
    separable: int = 0
    one_class: int = 0
    inaccurate: int = 0
    failed: int = 0
    mismatched: int = 0
    audited: int = 0
    inaccurate_audits: int = 0
    beaten: int = 0
    unbounded: int = 0

    @classmethod
    def of(cls, status: np.ndarray, audit_status: np.ndarray, beaten: np.ndarray) -> "Tally":
        own = np.bincount(status.ravel(), minlength=len(Status)).tolist()
        audits = np.bincount(audit_status[audit_status != NOT_AUDITED], minlength=len(Status)).tolist()
        return cls(
            fits=status.size,
            separable=own[Status.SEPARABLE] + own[Status.QUASI_SEPARABLE],
            one_class=own[Status.ONE_CLASS],
            inaccurate=own[Status.INACCURATE],
            failed=own[Status.FAILED],
            mismatched=own[Status.MISMATCH] + audits[Status.MISMATCH],
            audited=sum(audits),
            inaccurate_audits=audits[Status.INACCURATE] + audits[Status.FAILED],
            beaten=int(beaten.sum()),
            unbounded=own[Status.UNBOUNDED],
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def without_rule(self) -> int:
        """The fits that gave no coefficients, and so no error to average."""
        return self.failed + self.unbounded

    @property
    def conflict(self) -> str:
        """Why these fits cannot be trusted; empty when they can."""
        if self.beaten:
            return (
                f"cvxpy's coefficients beat the engine's on {self.beaten} of {self.audited} audited fits, "
                f"by more than {AUDIT_TOLERANCE:g} on the loss's original expression."
            )
        return Status.MISMATCH.explanation if self.mismatched else ""


def audit(
    loss: Loss,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    ridges: np.ndarray,
    fits: Fits,
    first: int,
) -> tuple[np.ndarray, np.ndarray]:
    """cvxpy's status for each fit, and whether it beat the engine. `first` numbers the first replicate.

    The choice depends on a replicate's number alone, so it is the same however a study is cut into blocks.
    With no `ridges`, nothing is refitted.
    """
    status = np.full(fits.status.shape, NOT_AUDITED, np.int8)
    beaten = np.zeros(fits.status.shape, bool)
    if fits.fitter != "cvxpy" and len(ridges):
        penalties = np.unique(np.linspace(0, len(ridges) - 1, AUDITED_PENALTIES).astype(int))
        numbers = np.arange(first, first + len(x))
        for i in np.flatnonzero((numbers % AUDIT_STRIDE == 0) | (numbers == EARLY_AUDIT)).tolist():
            own = None if weights is None else weights[i]
            for k in penalties:
                refit = fit(loss, x[i].T, y[i], ridges[k], own, "cvxpy")
                status[i, k] = refit.status
                beaten[i, k] = _beats(refit, fits[i, k], loss, x[i].T, y[i], ridges[k], own)
    return status, beaten


def _beats(
    refit: Fit,
    engine: Fit,
    loss: Loss,
    x: np.ndarray,
    y: np.ndarray,
    ridge: float,
    weights: np.ndarray | None,
) -> bool:
    if refit.status == Status.FAILED:
        return False
    if Status.UNBOUNDED in (refit.status, engine.status):
        return refit.status != engine.status
    if refit.status == engine.status == Status.SEPARABLE:
        ours, theirs = (_geometric_margin(found.beta, x, y) for found in (engine, refit))
        return not ours >= theirs * (1 - MARGIN_TOLERANCE)
    if engine.status == Status.SEPARABLE:
        return not _geometric_margin(engine.beta, x, y) > 0
    ours, theirs = (objective(loss, found.beta, x, y, ridge, weights) for found in (engine, refit))
    return refit.status == Status.SEPARABLE or not ours - theirs <= AUDIT_TOLERANCE * max(1, abs(theirs))


def _geometric_margin(beta: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    """The distance of the nearest point from the boundary; negative unless the boundary separates."""
    margin = y * (beta[0] + x @ beta[1:])
    return max(margin.min(), -margin.max()) / np.linalg.norm(beta[1:])
