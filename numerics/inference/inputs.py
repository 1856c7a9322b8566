"""A classifier's arguments, checked and turned into a `Sample`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from derivations.errors import Refusal
from numerics.inference.encoding import Encoding, require_room, text_columns
from numerics.inference.sample import LISTED, Sample

SPARSE = ("csr", "csc")


def training_data(
    model: Any, X: Any, y: Any, names: tuple[str, ...] | None, reference: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray, Encoding]:
    """The terms and the labels. `model` records the columns, as scikit-learn asks."""
    X, y = as_table(X), unmasked(y, "y")
    if isinstance(y, list | tuple) and any(np.isnan(label) for label in y if isinstance(label, float)):
        raise Refusal("y has a missing value. Drop such rows.")  # among text, NumPy would spell it "nan"
    has_text, table = bool(text_columns(X)), X
    if _is_ready(X, y):
        model.n_features_in_ = X.shape[1]
        vars(model).pop("feature_names_in_", None)
    else:
        X, y = validate_data(model, X, y, skip_check_array=has_text, dtype=float, accept_sparse=SPARSE)
    own = getattr(model, "feature_names_in_", None)
    names = names or tuple((f"x{j}" for j in range(model.n_features_in_)) if own is None else own)
    encoding = Encoding.of(table, names, reference)
    if has_text:
        X, y = check_X_y(encoding.matrix(table), y)
    return dense(X), y, encoding


def as_table(X: Any) -> Any:
    """As an array, an Arrow or Polars table would lose its categories, so it becomes a data frame."""
    return X.to_pandas() if hasattr(X, "to_pandas") else unmasked(X, "X")


def unmasked(given: Any, name: str) -> Any:
    """NumPy's conversions drop a mask, and expose whatever lies under it."""
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        row = np.argwhere(np.atleast_1d(given.mask))[0, 0]
        raise Refusal(f"{name} has a masked value at index {row}. Drop such rows, or fill them in.")
    return given


def _is_ready(X: Any, y: Any) -> bool:
    """scikit-learn's checks take longer than a fit to a thousand rows, and these arrays need none."""
    plain = type(X) is type(y) is np.ndarray and X.dtype == float and y.dtype.kind in "biuf"
    shaped = plain and X.ndim == 2 and X.size and y.shape == X.shape[:1]
    return bool(shaped and np.isfinite(X).all() and np.isfinite(y).all())


def predictors(model: Any, X: Any, encoding: Encoding) -> Any:
    """The terms of new rows. A sparse matrix stays sparse."""
    X = as_table(X)
    if not encoding.levels:
        return validate_data(model, X, dtype=float, accept_sparse=SPARSE, reset=False)
    if np.ndim(X) != 2:
        raise Refusal("X must be a table, with the columns that were fitted.")
    return check_array(encoding.matrix(validate_data(model, X, skip_check_array=True, reset=False)))


def dense(x: Any) -> np.ndarray:
    if not issparse(x):
        return x
    require_room(*x.shape)
    return x.toarray()


def two_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two labels in order, and y = +1 for the second."""
    if labels.dtype.kind in "biuf" and (low := labels.min()) != (high := labels.max()):
        positive = labels == high
        if (positive | (labels == low)).all():
            return np.array([low, high]), 2.0 * positive - 1
    check_classification_targets(labels)
    classes = np.unique(labels)
    if len(classes) == 1:
        raise Refusal(f"The labels have only one class, {classes.tolist()[0]!r}; a classifier needs two.")
    if len(classes) > 2:
        raise Refusal(
            f"Only binary classification is supported. The labels have {len(classes)} classes, such as "
            f"{classes[:LISTED].tolist()}: merge some, or wrap the classifier in OneVsRestClassifier."
        )
    return classes, 2.0 * (labels == classes[1]) - 1


def make_sample(
    x: np.ndarray,
    y: np.ndarray,
    encoding: Encoding,
    class_weight: str | Mapping[int, float] | None,
    sample_weight: Any,
    counts: Any,
    clusters: Any,
) -> Sample:
    """Rows of weight or count 0 are left out. A mapping `class_weight` is keyed by y."""
    weights, counts = _amounts("sample_weight", sample_weight, len(y)), _amounts("counts", counts, len(y))
    if counts is not None and (counts != counts.round()).any():
        raise Refusal("Counts are whole numbers of repeated rows. Give other weights as sampling weights.")
    clusters = None if clusters is None else _cluster_numbers(clusters, len(y))
    if weights is None and counts is None and class_weight is None:
        return Sample(x, y, encoding, clusters=clusters)
    mass = np.ones(len(y)) * (1 if weights is None else weights) * (1 if counts is None else counts)
    totals = {label: mass[y == label].sum() for label in (1, -1)}
    if not min(totals.values()) > 0:
        raise Refusal("Every weight of one class is zero, which leaves one class; a classifier needs two.")
    if isinstance(class_weight, str):
        class_weight = {label: mass.sum() / 2 / total for label, total in totals.items()}
    if class_weight is not None:
        weights = np.where(y > 0, class_weight[1], class_weight[-1]) * (1.0 if weights is None else weights)
    if not (kept := mass > 0).all():
        x, y = x[kept], y[kept]
        weights, counts = (None if array is None else array[kept] for array in (weights, counts))
        clusters = None if clusters is None else _cluster_numbers(clusters[kept], len(y))
    return Sample(x, y, encoding, weights, counts, clusters)


def class_weights(given: Any, classes: np.ndarray) -> str | dict[int, float] | None:
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    labels = classes.tolist()
    if isinstance(given, Mapping) and set(given) <= set(labels):
        weights = {y: float(given.get(label, 1)) for y, label in zip((-1, 1), labels, strict=True)}
        if all(0 < weight < np.inf for weight in weights.values()):
            return weights
    raise Refusal(
        f"class_weight is 'balanced', or maps the labels {labels} to positive numbers; not {given!r}."
    )


def _amounts(name: str, given: Any, n: int) -> np.ndarray | None:
    if given is None:
        return None
    given = np.full(n, given) if np.isscalar(given) else unmasked(given, name)
    amounts = check_array(given, ensure_2d=False, dtype=float, input_name=name)
    if amounts.shape != (n,) or amounts.min() < 0:
        raise Refusal(f"{name} must hold one number, 0 or more, for each of the {n} rows.")
    return amounts


def _cluster_numbers(clusters: Any, n: int) -> np.ndarray:
    import pandas

    given = np.asarray(unmasked(clusters, "clusters"), dtype=None if hasattr(clusters, "dtype") else object)
    if given.shape != (n,) or (numbers := pandas.factorize(given)[0]).min() < 0:
        raise Refusal(f"clusters must name one cluster for each of the {n} rows, with none missing.")
    return numbers
