"""A scikit-learn classifier for any convex loss, with standard errors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, validate_data

from derivations.errors import Refusal, UnknownName
from derivations.exclusion import exclusive
from derivations.loss import Loss, as_loss
from numerics.fitting import Status, fit
from numerics.fitting.floats import orientation
from numerics.inference.curvature import corners
from numerics.inference.elimination import Elimination, eliminate
from numerics.inference.estimates import COVARIANCES, Estimates, WaldTest, checked_alpha, estimate
from numerics.inference.inputs import class_weights, make_sample, two_classes
from numerics.inference.sample import INTERCEPT, NoInference
from numerics.inference.summary import Summary, covariance_note, penalty_note, title

LEAST_RESAMPLES, MOST_RESAMPLES = 20, 100_000


class MarginClassifier(ClassifierMixin, BaseEstimator):
    """Minimises the mean of ρ(y(β₀ + β′x)) plus (ridge/2)‖β‖², where y is +1 for `classes_[1]`.

    Parameters
    ----------
    loss : a name, an expression in the margin s, or a `Loss`.
    ridge : the penalty on the slopes. It equals scikit-learn's C = 1/(ridge·n).
    cov : "auto", whose intervals cover; or "hc0" to "hc3" or "bootstrap", as in R's sandwich package.
    class_weight : None, "balanced", or a weight for each label. These are sampling weights.
    resamples, random_state : the bootstrap's size and seed.

    `fit` gives a rule for any data with two classes. Where that rule has no meaningful standard errors, as
    on separable data, `covariance_` and the methods that need it raise `NoInference`, which names the cause.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], ["no", "no", "yes", "no", "yes", "yes"]
    >>> model = MarginClassifier("logistic").fit(X, y)
    >>> model.predict([[0], [5]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        loss: Loss | str = "logistic",
        ridge: float = 0.0,
        *,
        cov: str = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
        resamples: int = 999,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.ridge = ridge
        self.cov = cov
        self.class_weight = class_weight
        self.resamples = resamples
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @exclusive
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        counts: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Fit the rule, and estimate its covariance.

        Parameters
        ----------
        X : array or data frame of shape (n, p)
        y : array of two labels
        sample_weight : array, optional
            Sampling weights, whose scale changes nothing.
        counts : array, optional
            How often each row is repeated.
        clusters : array, optional
            A label for each row. Rows of one cluster may depend on each other.

        Examples
        --------
        >>> MarginClassifier().fit(X, y, counts=[2] * len(y)).n_observations_ == 2 * len(y)
        True
        """
        loss, ridge, kind = self._settings()
        x, labels = self._validated(X, y)
        self.classes_, signs = two_classes(labels)
        class_weight = class_weights(self.class_weight, self.classes_)
        sample = make_sample(x, signs, self._names(), class_weight, sample_weight, counts, clusters)
        found = fit(loss, sample.x, sample.y, ridge, sample.row_weights)
        if found.status in (Status.FAILED, Status.UNBOUNDED):
            raise Refusal(found.status.explanation)
        self.intercept_, self.coef_ = found.beta[:1].copy(), found.beta[None, 1:].copy()
        self.objective_, self.n_observations_ = found.objective, sample.n
        self.C_ = 1 / (ridge * sample.total_weight) if ridge else np.inf
        self._fitted_with = loss.name, ridge, kind, bool(corners(loss))
        # Done now, so that the classifier keeps no copy of the data.
        self._estimates: Estimates | str
        try:
            self._estimates = estimate(loss, sample, found, ridge, kind, self.resamples, self.random_state)
        except NoInference as refusal:
            self._estimates = str(refusal)
        return self

    def _settings(self) -> tuple[Loss, float, str]:
        loss = as_loss(self.loss).require_values()
        if orientation(loss) < 0:
            raise Refusal(f"{loss} rises at s = 0, so it rewards wrong predictions. Write -s for s.")
        if not (isinstance(self.ridge, Real) and 0 <= float(self.ridge) < np.inf):
            raise Refusal(f"The ridge must be a finite number, 0 or more, not {self.ridge!r}.")
        if (kind := str(self.cov).lower()) not in COVARIANCES:
            raise UnknownName(f"Unknown covariance {self.cov!r}.", kind, COVARIANCES)
        if not (isinstance(self.resamples, Integral) and LEAST_RESAMPLES <= self.resamples <= MOST_RESAMPLES):
            raise Refusal(f"The resamples must number from {LEAST_RESAMPLES} to {MOST_RESAMPLES:,}.")
        if isinstance(self.random_state, Integral) and int(self.random_state) < 0:
            raise Refusal(f"The seed must not be negative, but is {self.random_state}.")
        return loss, float(self.ridge), kind

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        # scikit-learn's checks take longer than a fit to a thousand rows, and these arrays need few.
        plain = type(X) is type(y) is np.ndarray and X.dtype == float and y.dtype.kind in "biuf"
        ready = plain and X.ndim == 2 and X.size and y.shape == X.shape[:1] and np.isfinite(X).all()
        if not (ready and np.isfinite(y).all()):
            return validate_data(self, X, y, dtype=float)
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        return X, y

    def _names(self) -> tuple[str, ...]:
        given = getattr(self, "feature_names_in_", None)
        return tuple(f"x{j}" for j in range(self.n_features_in_)) if given is None else tuple(given)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """β₀ + β′x, which is positive for `classes_[1]`."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False) @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def _inference(self) -> Estimates:
        if "_estimates" not in vars(self):
            raise NotFittedError("This MarginClassifier is not fitted yet. Call fit first.")
        if isinstance(self._estimates, str):
            raise NoInference(self._estimates)
        return self._estimates

    @property
    def covariance_(self) -> np.ndarray:
        """The covariance of the intercept and the slopes, in that order."""
        return self._inference().covariance

    @property
    def standard_errors_(self) -> np.ndarray:
        return self._inference().standard_errors

    def conf_int(self, alpha: float = 0.05) -> np.ndarray:
        """A row (lower, upper) for each term, the intercept first.

        Parameters
        ----------
        alpha : float
            The chance that an interval misses.

        Examples
        --------
        >>> model.conf_int(0.1).shape
        (3, 2)
        """
        return self._inference().intervals(alpha)

    def decision_function_se(self, X: ArrayLike) -> np.ndarray:
        """The standard error of `decision_function` at each row.

        Parameters
        ----------
        X : array of shape (m, p)

        Examples
        --------
        >>> model.decision_function_se([[0, 0]]).shape
        (1,)
        """
        return self._inference().decision_errors(validate_data(self, X, dtype=float, reset=False))

    def wald_test(self, terms: str | int | Sequence[str | int], value: ArrayLike = 0.0) -> WaldTest:
        """Test that some coefficients all equal a value.

        Parameters
        ----------
        terms : name or index, or a sequence of them
            0 is the intercept, and 1 the first column.
        value : float or array

        Examples
        --------
        >>> model.wald_test(["x0", "x1"]).df
        2
        """
        chosen = [terms] if isinstance(terms, str | int | np.integer) else list(terms)
        return self._inference().wald_test(chosen, np.asarray(value, dtype=float))

    def summary(self, alpha: float = 0.05) -> Summary:
        """The table of coefficients, with tests, intervals and notes.

        Parameters
        ----------
        alpha : float

        Examples
        --------
        >>> [term.name for term in model.summary().terms][1:]
        ['x0', 'x1']
        """
        estimates, (loss, ridge, kind, kernel) = self._inference(), self._fitted_with
        negative, positive = self.classes_.tolist()
        notes = (
            covariance_note(kind, kernel, estimates),
            penalty_note(ridge, self.C_),
            "Only the coefficients of logistic loss are log odds ratios.",
            "P-values after elimination, or any other choice of columns by these data, are not exact.",
        )
        heading = title(loss, self.n_observations_, repr(positive), repr(negative))
        return Summary(heading, estimates.terms(alpha), alpha, notes)

    @exclusive
    def backward_eliminate(
        self,
        X: ArrayLike,
        y: ArrayLike,
        alpha: float = 0.05,
        groups: Mapping[str, Sequence[str]] | None = None,
        **fit_arguments: Any,
    ) -> Elimination:
        """Fit copies of this classifier, dropping a column at a time while a p-value is above `alpha`.

        Parameters
        ----------
        X, y, **fit_arguments
            As for `fit`.
        alpha : float
        groups : mapping, optional
            Named sets of columns, such as a factor's indicators, that stay or go together.

        Examples
        --------
        >>> [name for name, test in model.backward_eliminate(X, y).dropped]
        ['x1']
        """
        whole = clone(self).fit(X, y, **fit_arguments)
        names, position = whole._names(), whole._inference().position
        sets = {name: [position(term) - 1 for term in terms] for name, terms in (groups or {}).items()}
        grouped = [j for columns in sets.values() for j in columns]
        alone = {name: [j] for j, name in enumerate(names) if j not in grouped}
        if -1 in grouped or len(set(grouped)) < len(grouped) or alone.keys() & sets.keys():
            raise Refusal(
                "A column may be in one group only, and no group may take the name of a column outside it."
            )
        table: Any = X if hasattr(X, "shape") else np.asarray(X)

        def fit_to(columns: list[int]) -> MarginClassifier:
            if len(columns) == len(names):
                return whole
            part = clone(self).fit(getattr(table, "iloc", table)[:, columns], y, **fit_arguments)
            part._estimates = replace(part._inference(), names=(INTERCEPT, *(names[j] for j in columns)))
            return part

        in_order = dict(sorted((alone | sets).items(), key=lambda group: group[1]))
        return eliminate(fit_to, in_order, checked_alpha(alpha))
