"""How a fitted rule scatters about its mean, given the class counts, and the mean error that results.

A rule's error ignores its scale, so that part of the scatter is taken out. What stays of it is the chance
error in the distance between the class means, which makes all other errors count for more or for less.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from numerics.predicted.reduction import ReducedPopulation
from numerics.predicted.rules import Batch, FittedRules

# The slopes' scale is taken to vary as 1/(1 + this·a) does, for a normal a: 0 would make the cut normal, and
# 1 the slopes. Simulations favour this much.
SKEW = 0.8
# Gauss's rule of three nodes for a normal variable, and a grid for the signal, whose sign may change.
_NODES = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6
_SIGNAL_NODES = np.linspace(-5, 5, 21)
_SIGNAL_CHANCES = np.exp(-(_SIGNAL_NODES**2) / 2) / np.exp(-(_SIGNAL_NODES**2) / 2).sum()


class Scatter(NamedTuple):
    """A row for each problem: the mean rule, and its covariance but for its scale.

    `stretch` is the relative standard deviation of its scale, and `lean` how the rest moves with one of
    those. `wobble` is the relative variance of the distance between the classes' sample means, along the
    rule. `blur` is a further variance of the margin, relative to its own, from scaling by sample variances.
    """

    beta: np.ndarray
    covariance: np.ndarray
    wobble: np.ndarray
    blur: np.ndarray
    stretch: np.ndarray
    lean: np.ndarray


def _outer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[..., :, None] * second[..., None, :]


def _with_intercept(means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    padded = np.zeros((len(means), means.shape[1] + 1, means.shape[1] + 1))
    padded[:, 1:, 1:] = covariances
    return np.column_stack([np.ones(len(means)), means]), padded


def _class_margins(population: ReducedPopulation, batch: Batch, slope: np.ndarray) -> tuple[np.ndarray, ...]:
    """In each class, positive first: its share, the mean of β′x, and the variance of its sample mean."""
    train = population.train
    members = batch.weights[:, None] * (train.labels == np.array([[1], [-1]]))
    priors, along = members.sum(axis=2), (slope @ train.means.T)[:, None]
    means = np.vecdot(members, along) / priors
    within = np.einsum("bi,kij,bj->bk", slope, train.covariances, slope)[:, None]
    variances = np.vecdot(members, within + (along - means[..., None]) ** 2) / priors
    return priors, means, variances * batch.inverse_n[:, None] / priors


def loss_scatter(population: ReducedPopulation, batch: Batch, rules: FittedRules, is_scaled: bool) -> Scatter:
    """H⁻¹GH⁻¹/n by the chain rule, with the score centred in each class."""
    train, beta, w = population.train, rules.beta, batch.weights
    means, covariances = _with_intercept(train.means, train.covariances)
    signed, u = means * train.labels[:, None], np.einsum("kij,bj->bki", covariances, beta)
    d1, d2, d3, d4, q0, q1, q2, _ = (w * moment for moment in rules.moments.swapaxes(0, 1))

    def second_order(plain: np.ndarray, mixed: np.ndarray, along: np.ndarray) -> np.ndarray:
        cross = (signed * mixed[..., None]).mT @ u
        level = np.einsum("bk,kij->bij", plain, _outer(means, means) + covariances)
        return level + cross + cross.mT + (u * along[..., None]).mT @ u

    slopes = np.diag(np.arange(beta.shape[1]) > 0)
    hessian = second_order(d2, d3, d4) + rules.ridge[:, None, None] * slopes
    hessian[:, 0, 0] += np.finfo(float).tiny
    bread = np.linalg.inv(hessian)
    members = (train.labels == np.array([[1], [-1]])).astype(float)
    scores = members @ (signed * d1[..., None] + u * d2[..., None])
    meat = second_order(q0, q1, q2) - (scores / (w @ members.T)[..., None]).mT @ scores
    pooled = np.einsum("bk,bki->bi", w, u)
    signal = np.vecdot(pooled, beta)
    along = pooled[:, None] @ bread / signal[:, None, None]
    across, meat = bread - beta[..., None] * along, meat * batch.inverse_n[:, None, None]
    stretch = np.sqrt(np.maximum((along @ meat @ along.mT)[:, 0, 0], 1e-300))
    covariance, lean = across @ meat @ across.mT, (across @ meat @ along.mT)[..., 0] / stretch[:, None]
    _, centres, errors = _class_margins(population, batch, beta[:, 1:])
    blur = np.zeros(len(beta))
    if is_scaled:
        blur = (
            2
            * batch.inverse_n
            * _penalised_share(rules, bread)
            * (1 - _concentration(population, rules, w, signal))
        )
    return Scatter(
        beta, covariance, errors.sum(axis=1) / (centres[:, 0] - centres[:, 1]) ** 2, blur, stretch, lean
    )


def _penalised_share(rules: FittedRules, bread: np.ndarray) -> np.ndarray:
    """How much of a predictor's error of scale passes to its coefficient, in variance."""
    slope = rules.beta[:, 1:]
    share = rules.ridge * np.einsum("bi,bij,bj->b", slope, bread[:, 1:, 1:], slope) / np.vecdot(slope, slope)
    return share * (2 - share)


def _concentration(
    population: ReducedPopulation, rules: FittedRules, w: np.ndarray, signal: np.ndarray
) -> np.ndarray:
    """1 where one predictor makes the whole margin, so that its scale turns nothing; 0 where many do."""
    squares = (rules.beta[:, 1:-1] @ population.axes.T) ** 2
    return (
        np.vecdot(squares, squares) / squares.sum(axis=1) ** 2 * signal / (signal + np.vecdot(w, rules.noise))
    )


def fisher_scatter(
    population: ReducedPopulation,
    batch: Batch,
    rules: FittedRules,
    squares: Scatter,
    diagonal_weight: float,
    weight_ratio: float,
) -> Scatter:
    """Fisher's rule from that of least squares, which has its direction: β = b/(π₊π₋(2 − b′(x̄₊ − x̄₋)))."""
    labels, slope = population.train.labels, rules.beta[:, 1:]
    priors, centres, errors = _class_margins(population, batch, slope)
    # A training point's margin is τη above a new one's.
    gains = (
        -(batch.weights * rules.tau * rules.moments[:, 0]) @ (labels[:, None] == np.array([1, -1])) / priors
    )
    fitted = centres + gains * np.array([1, -1])
    unit = (1 - diagonal_weight) * priors.prod(axis=1) * (2 - fitted[:, 0] + fitted[:, 1])
    offset = unit * np.log(weight_ratio * priors[:, 0] / priors[:, 1])
    # The cut moves with the midpoint of the sample means, and with the slope's scale against the log odds.
    lever = offset / (centres[:, 0] - centres[:, 1])
    cut = errors[:, 0] * (1 / 2 + lever) ** 2 + errors[:, 1] * (1 / 2 - lever) ** 2
    covariance = squares.covariance.copy()
    covariance[:, 0], covariance[:, :, 0] = 0, 0
    covariance[:, 0, 0] = cut + offset**2 * (2 * batch.inverse_n - squares.blur)
    stretch = np.sqrt(squares.wobble + 2 * batch.inverse_n - squares.blur)
    lean = np.zeros_like(squares.lean)
    lean[:, 0] = -offset * stretch - (errors[:, 0] - errors[:, 1]) / (
        2 * stretch * (centres[:, 0] - centres[:, 1])
    )
    return squares._replace(
        stretch=stretch,
        lean=lean,
        beta=np.column_stack([offset - fitted.mean(axis=1), slope]),
        covariance=covariance,
    )


def mean_errors(population: ReducedPopulation, scatter: Scatter, is_on_path: bool) -> tuple[np.ndarray, ...]:
    """Each test component's mean error by kind of sample, the kinds' chances, and that of a normal margin.

    The kinds differ in the length of the slopes' error, and on a path in the intercept's error too. Those are
    much the same at every ridge, so the best ridge for a sample depends on them.
    """
    test, (beta, covariance, wobble, blur, stretch, lean) = population.test, scatter
    means, covariances = _with_intercept(test.means, test.covariances)
    own = np.maximum(covariance[:, :1, 0] - lean[:, :1] ** 2, 0) * is_on_path
    mean, lean = (vector @ means.T * test.labels for vector in (beta, lean))
    signal, shift = np.einsum("bi,kij,bj->bk", beta, covariances, beta), np.vecdot(means @ covariance, means)
    noise, blurred = _noise_nodes(population, covariance, signal), 1 + blur[:, None]
    offsets, chances = _NODES if is_on_path else (np.zeros(1), np.ones(1))
    # The axes are the problem, the component, and the nodes of the intercept, the noise and the signal.
    moves = _SIGNAL_NODES / np.maximum(1 + SKEW * stretch[:, None] * _SIGNAL_NODES, 1e-3)
    centre = (mean[..., None] + lean[..., None] * moves[:, None])[:, :, None]
    centre = centre + ((np.sqrt(own) * test.labels)[..., None] * offsets)[..., None]
    scale = (1 + np.sqrt(wobble)[:, None] * _SIGNAL_NODES)[:, None, None]
    steady = signal * blurred + np.maximum(shift - lean**2 - own, 0)
    variance = steady[..., None, None] * scale**2 + (noise * blurred[..., None])[..., None]
    errors = ndtr(-(centre * scale)[:, :, :, None] / np.sqrt(variance)[:, :, None]) @ _SIGNAL_CHANCES
    normal = ndtr(-mean / np.sqrt((signal + noise @ _NODES[1]) * blurred + shift))
    return errors.reshape(*mean.shape, -1).mT, np.outer(chances, _NODES[1]).ravel(), normal


def _noise_nodes(population: ReducedPopulation, covariance: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """The variance that the slopes' error adds to a margin is a quadratic form in normal variables.

    It is taken as a shifted χ² of the same three cumulants, which is near the cube of a normal variable.
    """
    product = population.test.covariances @ covariance[:, None, 1:, 1:] / signal[..., None, None]
    square = product @ product
    first, second, third = (
        np.maximum(np.einsum("bkii,i->bk", power, population.copies), 1e-60)[..., None]
        for power in (product, square, square @ product)
    )
    ninth = np.clip(2 * third**2 / (9 * second**3), 1e-12, 2 / 9)
    cubes = (1 - ninth + np.sqrt(ninth) * _NODES[0]) ** 3
    cubes -= (cubes @ _NODES[1])[..., None]
    deviations = cubes * np.sqrt(2 * second / (cubes**2 @ _NODES[1])[..., None])
    least = -deviations.min(axis=-1, keepdims=True)
    return signal[..., None] * (first + deviations * np.minimum(1, first / least))
