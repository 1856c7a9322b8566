"""A penalty gives a rule for any data, but not always one whose tests keep their size."""

from derivations.loss import Loss
from numerics.inference.curvature import kinks
from numerics.inference.linearisation import Linearisation, mean_leverage
from numerics.inference.sample import NoInference

# Past these, each row's own pull sets its margin, and no correction of the bias held in simulations:
# the mean leverage, and the share of a kinked loss's support that lies on a kink, where the leverage is 1.
MOST_LEVERAGE, MOST_ON_KINK = 0.35, 0.25
# Class totals within this many standard errors of each other may be equal in the population.
EQUAL_TOTALS = 3.0


def require_regular_penalty(loss: Loss, found: Linearisation) -> None:
    sample, terms = found.sample, len(found.hessian)
    leverage, most = mean_leverage(loss, found), MOST_ON_KINK if loss.jumps else MOST_LEVERAGE
    if leverage > most:
        raise NoInference(
            f"Under this penalty the fit follows single rows too closely: of {sample.n:,} rows for {terms:,} "
            f"terms, those near the boundary have a mean leverage of {leverage:.2f}, above {most}. Tests "
            "could find effects in pure noise, so none is given. Choose fewer columns, or a larger ridge."
        )
    if loss.jumps:
        _require_settled_intercept(loss, found)


def _require_settled_intercept(loss: Loss, found: Linearisation) -> None:
    """With equal classes and every margin on one straight piece, the population's intercept is not unique."""
    sample, first = found.sample, kinks(loss)[0][0]
    signed = sample.y * sample.shares
    equal = (signed @ sample.repeats) ** 2 < EQUAL_TOTALS**2 * (signed**2 @ sample.repeats)
    short = (found.margin < first) & ~found.on_kink
    if equal and first > 0 and loss.pieces[0].is_linear and any(short[sample.y == y].all() for y in (1, -1)):
        raise NoInference(
            "Under this penalty no margin of one class reaches the loss's kink. The class that happens to be "
            "larger then sets the intercept, and biases the slopes. Use a smaller ridge, or logistic loss."
        )
