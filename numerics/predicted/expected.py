"""The mean error of a rule that is fitted to n points, predicted from the theory of p growing with n.

The class counts are binomial, and under a strong ridge they move the rule a long way, so the equations are
solved for each count. Given the counts the rule is near normal, with the Moreau envelope's sandwich
covariance.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from derivations.envelope import can_separate, least_squares, require_single_minimiser
from derivations.errors import Unresolved
from derivations.loss import Loss
from derivations.population import Population
from derivations.problem import Problem
from numerics.class_sizes import fixed_positives
from numerics.predicted.fluctuation import fisher_scatter, loss_scatter, mean_errors
from numerics.predicted.polyline import Polyline, polyline
from numerics.predicted.reduction import ReducedPopulation, reduced
from numerics.predicted.rules import Batch, FittedRules, solve
from numerics.predicted.system import CURVATURE, LONGEST_LEAN

COUNT_NODES = 7
# Where a class's error changes by more than `ROUGH` between two nodes, up to this many counts are taken in
# turn.
ROUGH, MOST_COUNTS, COUNT_REACH = 0.25, 40, 3.6
# Of a path of penalties, this many are tried. The error is flat near its least value.
PATH_POINTS = 26
# Diagonal LDA is least squares under a ridge that grows for ever. This weight of the diagonal stands in for
# 1.
NEARLY_DIAGONAL = 1 - 1e-5
# A batch holds at most this many entries of covariance matrices.
BATCH_ENTRIES = 2 * 10**6

# The margin is fitted to simulations. Its shares of the excess are a constant, a multiple of the relative
# standard deviation of the rule's scale, and one over the squared count of the points that hold the rule in
# place. To those it adds a multiple of all that the prediction adds to the error of a normal margin.
LEAST_MARGIN, MARGIN_FOR_STRETCH, MARGIN_FOR_FEW, MARGIN_FOR_CORRECTIONS = 0.03, 0.3, 0.7, 1.5
# Past any of these limits there is no prediction.
WIDEST_MARGIN, MOST_WOBBLE, MOST_UNSOLVED = 0.35, 0.15, 0.03
# An error this small is predicted only once its excess is that share of the Bayes error.
RAREST_ERROR, SETTLED = 2e-4, 0.1
LEAST_N, LEAST_IN_A_CLASS, LARGEST_N = 20, 5, 10**8
# Each step of Newton's method inverts matrices of this size.
MOST_COORDINATES = 130
_UNSOLVED = "The equations were not solved; such samples may have no single minimiser."


@dataclass(frozen=True)
class PredictedMean:
    """The true mean error is within `margin` of `error` in nearly all settings that were simulated."""

    error: float
    excess: float
    margin: float


@lru_cache(maxsize=4096)
def expected(problem: Problem, bayes_error: float, path: tuple[float, ...] = ()) -> PredictedMean:
    """It raises `Undefined` where it cannot be trusted. On a `path` of ridges, a sample takes its best."""
    learning, n = _Learning(problem, path), float(problem.n or 0)
    prior = learning.population.prior
    if n < LEAST_N or n * min(prior, 1 - prior) < LEAST_IN_A_CLASS:
        raise Unresolved(
            f"A prediction needs {LEAST_N} points, and {LEAST_IN_A_CLASS} of each class. Use `simulate`."
        )
    if n > LARGEST_N:
        raise Unresolved(f"Predictions stop at n = {LARGEST_N:,}. Use limit_excess and excess_constant/n.")
    binomial = (_gauss_counts, _single_counts)[bool(path) :]
    for counts in [_fixed_count] if problem.population.has_fixed_sizes else binomial:
        priors, chances = counts(n, prior)
        table = learning.at(learning.population.weights_at(priors))
        if np.abs(np.diff(table[:, 3:], axis=0)).max(initial=0) < ROUGH:
            break
    is_solved = np.isfinite(table).all(axis=1)
    if chances[~is_solved].sum() > MOST_UNSOLVED:
        raise Unresolved(_UNSOLVED)
    normal, share, wobble, *by_component = np.average(table[is_solved], axis=0, weights=chances[is_solved])
    error = float(learning.population.test.weights @ by_component)
    excess = error - bayes_error
    if error < RAREST_ERROR * learning.population.test.weights.sum() and excess > SETTLED * bayes_error:
        raise Unresolved("Errors are so rare that a few unusual samples make most of the mean.")
    margin = share * excess
    margin += MARGIN_FOR_CORRECTIONS * abs(error - normal) + chances[~is_solved].sum() * excess
    rarity = _effect_of_rare_components(learning, priors, chances)
    if rarity > max(margin, WIDEST_MARGIN * excess):
        raise Unresolved(
            "Many samples have no point of a rare component, or no flipped label, and one such point moves "
            "the rule far. Use `simulate`."
        )
    margin = max(margin, rarity)
    if wobble > MOST_WOBBLE:
        raise Unresolved("So few points hardly tell which way the classes lie. Use `simulate`.")
    if not 0 < margin < WIDEST_MARGIN * excess:
        raise Unresolved(
            "The fitted rule varies too much from sample to sample to be predicted. Use `simulate`."
        )
    return PredictedMean(error, excess, float(margin))


class _Learning:
    """Fisher's rules are found as least squares, with a ridge for the weight of the diagonal."""

    def __init__(self, problem: Problem, path: tuple[float, ...]) -> None:
        rule, self.n, self.weight = problem.rule, float(problem.n or 0), None
        given = problem.population
        if given.least_df is not None:
            raise Unresolved("No mean error at a sample size is predicted for Student-t classes (df).")
        if given.has_fixed_sizes and given.clean:
            raise Unresolved("No mean error is predicted for fixed class sizes together with label noise.")
        self.weight_ratio = float(given.class_weights[0] / given.class_weights[1])
        if isinstance(rule, Loss):
            stride = -(-len(path) // PATH_POINTS) or 1
            self.loss, self.ridges = rule, sorted({*path[::stride], *path[-1:]}) or [float(problem.ridge)]
            self.ridges = [ridge / float(given.mean_weight) for ridge in self.ridges]
        elif rule.diagonal_weight is None or path:
            raise Unresolved(f"No mean error is predicted for {rule}{' along a path' * bool(path)}.")
        else:
            self.weight = min(float(rule.diagonal_weight), NEARLY_DIAGONAL)
            self.loss, self.ridges = least_squares(), [2 * self.weight / (1 - self.weight)]
            given = given.with_design(weight_pos=1, weight_neg=1)
        if not any(self.ridges):
            require_single_minimiser(rule, problem.population.p + 2 >= self.n)
        self.is_scaled = bool(self.weight) or (problem.standardise and self.weight is None)
        scaling = "within" if self.weight else "total" if self.is_scaled else "none"
        self.population: ReducedPopulation = reduced(given, scaling)
        if len(self.population.copies) > MOST_COORDINATES:
            raise Unresolved(
                f"Predictions take up to {MOST_COORDINATES} unlike directions among the predictors."
            )
        if _has_one_mean(problem.population):
            raise Unresolved("The classes have the same mean, so the fitted slopes are all noise.")

    def at(self, shares: np.ndarray) -> np.ndarray:
        """For each row of the components' shares: the error for a normal margin, the margin's share, the
        wobble, and each test component's mean error. It is NaN where no rule was found.
        """
        population, count = self.population, len(shares) * len(self.ridges)
        weights = np.repeat(shares, len(self.ridges), axis=0)
        ridges, inverse_n = np.tile(self.ridges, len(shares)), np.full(count, 1 / self.n)
        batch = Batch(weights, ridges, inverse_n, np.outer(inverse_n, population.copies))
        parts = min(count, 1 + count * population.train.covariances.size // BATCH_ENTRIES)
        try:
            tables, chances = zip(
                *(self._table(batch[rows]) for rows in np.array_split(np.arange(count), parts)), strict=True
            )
        except np.linalg.LinAlgError:
            raise Unresolved(_UNSOLVED) from None
        table = np.concatenate(tables).reshape(len(shares), len(self.ridges), len(chances[0]), -1)
        best = np.nan_to_num(table[..., 3:] @ population.test.weights, nan=np.inf).argmin(axis=1)
        return chances[0] @ np.take_along_axis(table, best[:, None, :, None], 1)[:, 0]

    def _table(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Those columns for each problem and each kind of sample, and the kinds' chances."""
        population = self.population
        rules = solve(polyline(self.loss), population.train, batch, can_separate(self.loss))
        with np.errstate(all="ignore"):
            scatter = loss_scatter(population, batch, rules, self.is_scaled)
            if self.weight is not None:
                scatter = fisher_scatter(population, batch, rules, scatter, self.weight, self.weight_ratio)
            errors, chances, normal = mean_errors(population, scatter, len(self.ridges) > 1)
            pull, square = (np.vecdot(batch.weights, np.abs(rules.moments[:, k])) for k in (0, 4))
            few = (batch.inverse_n * square / pull**2) ** 2
            flatness = _flatness(polyline(self.loss), batch, rules, pull)
        stretch = np.minimum(scatter.stretch, 1) * ~rules.is_constant
        share = LEAST_MARGIN + MARGIN_FOR_STRETCH * stretch + MARGIN_FOR_FEW * few + flatness
        signs = np.column_stack([normal @ population.test.weights, share, scatter.wobble])
        return np.concatenate([np.repeat(signs[:, None], len(chances), axis=1), errors], axis=2), chances


def _flatness(line: Polyline, batch: Batch, rules: FittedRules, pull: np.ndarray) -> np.ndarray:
    """Near 0, but `WIDEST_MARGIN` where a kinked loss is flat in the intercept, which is then a choice."""
    lean = batch.inverse_n * pull / np.vecdot(batch.weights, rules.moments[:, CURVATURE])
    is_kinked = (line.largest_kink > 0) & ~rules.is_separable
    return is_kinked * WIDEST_MARGIN * np.minimum(lean / (LONGEST_LEAN * line.units[0]), 1) ** 2


def _effect_of_rare_components(learning: _Learning, priors: np.ndarray, chances: np.ndarray) -> float:
    """The equations give every sample its share of each component, even a fraction of a point.

    This is how far the error is from theirs, on average, if some samples have none and the others the rest.
    """
    population, n = learning.population, learning.n
    train, test, usual = population.train, population.test, population.weights_at(priors)
    rows, odds = [usual], []
    for rare in np.flatnonzero(n * train.weights < LEAST_IN_A_CLASS):
        present, own_class = -np.expm1(-n * train.weights[rare]), train.labels == train.labels[rare]
        share, total = usual[:, [rare]], usual[:, own_class].sum(axis=1, keepdims=True)
        for new, chance in ((0 * share, 1 - present), (share / present, present)):
            rows.append(usual * np.where(own_class, np.maximum(total - new, 0) / (total - share), 1))
            rows[-1][:, [rare]] = new
            odds.append(chance)
    if not odds:
        return 0.0
    table = learning.at(np.concatenate(rows))
    # A rule that is not found, or hardly knows its direction, may be no better than a coin.
    errors = np.where(table[:, 2] < MOST_WOBBLE, table[:, 3:] @ test.weights, np.nan)
    means = np.nan_to_num(errors, nan=test.weights.sum() / 2).reshape(len(rows), -1) @ chances
    return float(np.abs(means[1:] - means[0]) @ odds)


@lru_cache(maxsize=64)
def _has_one_mean(population: Population) -> bool:
    return population.class_mean(1) == population.class_mean(-1)


def _fixed_count(n: float, prior: float) -> tuple[np.ndarray, np.ndarray]:
    """As a sample has it, rounded to a whole number; but not where n itself is none."""
    return np.array([fixed_positives(n, prior) / n if n.is_integer() else prior]), np.ones(1)


def _gauss_counts(n: float, prior: float) -> tuple[np.ndarray, np.ndarray]:
    """Shares of positives and their chances: the binomial's Gauss rule, from Krawtchouk's recurrence."""
    k = np.arange(COUNT_NODES)
    coupling = np.sqrt(k[1:] * (n - k[1:] + 1) * prior * (1 - prior))
    counts, vectors = np.linalg.eigh(np.diag(k * (1 - 2 * prior)) + np.diag(coupling, -1))
    return np.clip(prior + counts / n, 1 / n, 1 - 1 / n), vectors[0] ** 2


def _single_counts(n: float, prior: float) -> tuple[np.ndarray, np.ndarray]:
    """Equal counts may be far better than their neighbours, so a stride steps over them."""
    reach = COUNT_REACH * np.sqrt(n * prior * (1 - prior))
    stride = np.ceil(2 * reach / MOST_COUNTS)
    origin = 0 if stride == 1 else (n + stride) / 2
    first = origin + stride * np.ceil((max(1, n * prior - reach) - origin) / stride)
    counts = np.arange(first, min(n - 1, n * prior + reach), stride)
    logs = counts * np.log(prior / (1 - prior)) - gammaln(counts + 1) - gammaln(n - counts + 1)
    chances = np.exp(logs - logs.max())
    return counts / n, chances / chances.sum()
