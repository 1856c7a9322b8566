"""A classifier's arguments, checked and turned into a `Sample`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from derivations.errors import Refusal
from numerics.inference.sample import LISTED, Sample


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
    names: tuple[str, ...],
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
        return Sample(x, y, names, clusters=clusters)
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
    return Sample(x, y, names, weights, counts, clusters)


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
    given = np.full(n, given) if np.isscalar(given) else given
    amounts = check_array(given, ensure_2d=False, dtype=float, input_name=name)
    if amounts.shape != (n,) or amounts.min() < 0:
        raise Refusal(f"{name} must hold one number, 0 or more, for each of the {n} rows.")
    return amounts


def _cluster_numbers(clusters: Any, n: int) -> np.ndarray:
    import pandas

    given = np.asarray(clusters, dtype=None if hasattr(clusters, "dtype") else object)
    if given.shape != (n,) or (numbers := pandas.factorize(given)[0]).min() < 0:
        raise Refusal(f"clusters must name one cluster for each of the {n} rows, with none missing.")
    return numbers
