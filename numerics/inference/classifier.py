"""A scikit-learn classifier for any convex loss, with standard errors."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from derivations.errors import Refusal, UnknownName
from derivations.exclusion import exclusive
from derivations.loss import Loss, as_loss
from numerics.fitting import Status, fit
from numerics.fitting.floats import orientation
from numerics.inference.curvature import is_irregular
from numerics.inference.elimination import Elimination, column_groups, eliminate
from numerics.inference.estimates import COVARIANCES, checked_alpha, estimate
from numerics.inference.existence import CONSTANT_RULE, is_constant_rule
from numerics.inference.inputs import (
    as_table,
    class_weights,
    dense,
    make_sample,
    predictors,
    training_data,
    two_classes,
)
from numerics.inference.link import has_link, probabilities
from numerics.inference.methods import InferenceMethods
from numerics.inference.sample import INTERCEPT, NoInference

LEAST_RESAMPLES, MOST_RESAMPLES = 20, 100_000
SKIPPED = "This classifier was fitted with cov=None, which skips inference. Fit it again with cov='auto'."


class ConstantRuleWarning(UserWarning):
    """The fit has no slope, and so always predicts one class."""


class MarginClassifier(InferenceMethods, ClassifierMixin, BaseEstimator):
    """Minimises the mean of ρ(y(β₀ + β′x)) plus (ridge/2)‖β‖², where y is +1 for `classes_[1]`.

    Parameters
    ----------
    loss : a name, an expression in the margin s, or a `Loss`.
    ridge : the penalty on the slopes. It equals scikit-learn's C = 1/(ridge·n).
    cov : "auto", whose intervals cover; or "hc0" to "hc3" or "bootstrap", as in R's sandwich package;
        or None, which skips inference, as a grid search should.
    class_weight : None, "balanced", or a weight for each label. These are sampling weights.
    resamples, random_state : a bootstrap's size and seed. "auto" takes 199, and "bootstrap" 999.
    reference : the reference level of some factors, by column. Otherwise it is the first.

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
        cov: str | None = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
        resamples: int | None = None,
        random_state: Any = 0,
        reference: Mapping[str, Any] | None = None,
    ) -> None:
        self.loss = loss
        self.ridge = ridge
        self.cov = cov
        self.class_weight = class_weight
        self.resamples = resamples
        self.random_state = random_state
        self.reference = reference

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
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
        X : array, sparse matrix or data frame of shape (n, p)
            A data frame's columns of text or categories become indicator terms.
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
        return self._fit(X, y, None, sample_weight, counts, clusters)

    def _fit(
        self,
        X: Any,
        y: Any,
        names: tuple[str, ...] | None,
        sample_weight: Any = None,
        counts: Any = None,
        clusters: Any = None,
    ) -> Self:
        loss, ridge, kind = self._settings()
        x, labels, self._encoding = training_data(self, X, y, names, self.reference or {})
        self.classes_, signs = two_classes(labels)
        class_weight = class_weights(self.class_weight, self.classes_)
        sample = make_sample(x, signs, self._encoding, class_weight, sample_weight, counts, clusters)
        found = fit(loss, sample.x, sample.y, ridge, sample.row_weights)
        if found.status in (Status.FAILED, Status.UNBOUNDED):
            raise Refusal(found.status.explanation)
        self.intercept_, self.coef_ = found.beta[:1].copy(), found.beta[None, 1:].copy()
        self.objective_, self.n_observations_ = found.objective, sample.n
        self.C_ = 1 / (ridge * sample.total_weight) if ridge else np.inf
        self.terms_, self.reference_levels_ = (INTERCEPT, *self._encoding.terms), self._encoding.references
        self._fitted_with, self._estimates, self._eliminated = (loss, ridge), SKIPPED, False
        # Done now, so that the classifier keeps no copy of the data.
        if kind is not None:
            try:
                self._estimates = estimate(
                    loss, sample, found, ridge, kind, self.resamples, self.random_state
                )
            except NoInference as refusal:
                self._estimates = str(refusal)
        if is_irregular(loss) and is_constant_rule(sample.x, found.beta):
            warnings.warn(CONSTANT_RULE, ConstantRuleWarning, stacklevel=4)
        return self

    def _settings(self) -> tuple[Loss, float, str | None]:
        loss = as_loss(self.loss).require_values()
        if orientation(loss) < 0:
            raise Refusal(f"{loss} rises at s = 0, so it rewards wrong predictions. Write -s for s.")
        if not (isinstance(self.ridge, Real) and 0 <= float(self.ridge) < np.inf):
            raise Refusal(f"The ridge must be a finite number, 0 or more, not {self.ridge!r}.")
        kind = None if self.cov is None else str(self.cov).lower()
        if kind is not None and kind not in COVARIANCES:
            raise UnknownName(f"Unknown covariance {self.cov!r}.", kind, COVARIANCES)
        count = LEAST_RESAMPLES if self.resamples is None else self.resamples
        if not (isinstance(count, Integral) and LEAST_RESAMPLES <= count <= MOST_RESAMPLES):
            raise Refusal(f"The resamples must number from {LEAST_RESAMPLES} to {MOST_RESAMPLES:,}.")
        if isinstance(seed := self.random_state, Real | str) and not (
            isinstance(seed, Integral) and seed >= 0
        ):
            raise Refusal(f"The seed must be a whole number, and not negative, but is {seed!r}.")
        if not isinstance(self.reference, Mapping | None):
            raise Refusal(
                f"reference maps columns to levels, as {{'site': 'west'}} does; not {self.reference!r}."
            )
        return loss, float(self.ridge), kind

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """β₀ + β′x, which is positive for `classes_[1]`."""
        check_is_fitted(self)
        return predictors(self, X, self._encoding) @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    @exclusive
    def _has_link(self) -> bool:
        loss = self._fitted_with[0] if "_fitted_with" in vars(self) else as_loss(self.loss)
        if not has_link(loss):
            raise AttributeError(f"{loss} has no link: its decision values do not determine probabilities.")
        return True

    @available_if(_has_link)
    @exclusive
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each of `classes_`, by the loss's link. The hinge and DWD have none.

        Parameters
        ----------
        X : array of shape (m, p)

        Examples
        --------
        >>> model.predict_proba([[0, 0]]).shape
        (1, 2)
        """
        decision = self.decision_function(X)
        return probabilities(self._fitted_with[0], decision)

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
            Named sets of columns that stay or go together, as a factor's indicators always do.

        Examples
        --------
        >>> [name for name, test in model.backward_eliminate(X, y).dropped]
        ['x1']
        """
        with warnings.catch_warnings(action="ignore", category=ConstantRuleWarning):
            whole = clone(self).fit(X := as_table(X), y, **fit_arguments)
            encoding = whole._encoding
            table: Any = X if hasattr(X, "iloc") else np.asarray(dense(X))

            def fit_to(columns: list[int]) -> MarginClassifier:
                if len(columns) == len(encoding.columns):
                    return whole
                names = tuple(encoding.columns[j] for j in columns)
                kept = {name: level for name, level in (self.reference or {}).items() if name in names}
                part = clone(self).set_params(reference=kept or None)
                return part._fit(getattr(table, "iloc", table)[:, columns], y, names, **fit_arguments)

            result = eliminate(
                fit_to, encoding.columns, column_groups(encoding, groups or {}), checked_alpha(alpha)
            )
        result.classifier._eliminated = True
        return result
