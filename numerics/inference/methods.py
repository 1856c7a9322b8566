"""What a fitted `MarginClassifier` says about its coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from derivations.errors import Refusal
from derivations.exclusion import exclusive
from derivations.loss import Loss
from numerics.inference.encoding import Encoding
from numerics.inference.estimates import Estimates, WaldTest
from numerics.inference.hypothesis import contrast_matrix, null_values
from numerics.inference.inputs import dense, predictors
from numerics.inference.link import has_logit_link
from numerics.inference.sample import NoInference
from numerics.inference.summary import OddsRatio, Summary, odds_ratios, penalty_note, summarise, title


class InferenceMethods:
    """`fit` sets these attributes. `_estimates` is the reason, where there are none."""

    classes_: np.ndarray
    n_observations_: int
    C_: float
    _fitted_with: tuple[Loss, float]
    _encoding: Encoding
    _estimates: Estimates | str
    _eliminated = False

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

    @property
    def bias_(self) -> np.ndarray:
        """Intervals and tests are centred on the coefficients less this. It is 0 for a named covariance."""
        return self._inference().bias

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
        """The standard error of `decision_function` at each row, with any `bias_` counted in.

        Parameters
        ----------
        X : array of shape (m, p)

        Examples
        --------
        >>> model.decision_function_se([[0, 0]]).shape
        (1,)
        """
        return self._inference().decision_errors(dense(predictors(self, X, self._encoding)))

    def wald_test(
        self,
        terms: str | int | Sequence[str | int] | Mapping[str, float] | ArrayLike,
        value: ArrayLike | Mapping[str, float] = 0.0,
    ) -> WaldTest:
        """Test that some coefficients, or contrasts of them, all equal a value.

        Parameters
        ----------
        terms : name or index, or a sequence of them; or a matrix of contrasts
            0 is the intercept, and 1 the first slope. A factor's name stands for all its indicators.
            A matrix has a row for each contrast and a column for each of `terms_`; a data frame names them.
            A mapping from names to multipliers is one contrast.
            A flat list that could be either indices or a contrast, as [0, 1] with two terms, is refused.
        value : float, array, or a mapping or series by name

        Examples
        --------
        >>> model.wald_test(["x0", "x1"]).df
        2
        >>> model.wald_test([[0, 1, -1]]).df  # the two slopes are equal
        1
        """
        estimates = self._inference()
        contrasts = contrast_matrix(terms, value, estimates, self._encoding)
        return estimates.wald_test(contrasts, null_values(value, terms, contrasts, estimates.names))

    @exclusive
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
        estimates, (loss, ridge) = self._inference(), self._fitted_with
        negative, positive = self.classes_.tolist()
        heading = title(loss.name, self.n_observations_, repr(positive), repr(negative))
        penalty = penalty_note(ridge, self.C_)
        return summarise(
            estimates, loss, heading, penalty, self._encoding.references, alpha, self._eliminated
        )

    @exclusive
    def odds_ratios(self, alpha: float = 0.05) -> tuple[OddsRatio, ...]:
        """For logistic loss: the exponential of each slope, and of its interval.

        Parameters
        ----------
        alpha : float

        Examples
        --------
        >>> [ratio.name for ratio in model.odds_ratios()]
        ['x0', 'x1']
        """
        terms, loss = self._inference().terms(alpha), self._fitted_with[0]
        if not has_logit_link(loss):
            raise Refusal(f"The coefficients of {loss} are not log odds ratios. Use logistic loss.")
        return odds_ratios(terms)
