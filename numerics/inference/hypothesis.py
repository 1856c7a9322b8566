"""A linear hypothesis, contrasts·β = values, from the ways in which people write one."""

from collections.abc import Iterator, Mapping, Set
from numbers import Integral, Real
from typing import Any

import numpy as np

from derivations.errors import Refusal
from numerics.inference.encoding import Encoding
from numerics.inference.estimates import Estimates
from numerics.inference.inputs import dense, unmasked


def contrast_matrix(terms: Any, value: Any, estimates: Estimates, encoding: Encoding) -> np.ndarray:
    terms, factors = unmasked(terms, "A contrast"), encoding.terms_of

    def rows(names: Any) -> np.ndarray:
        return np.eye(len(estimates.names))[[estimates.position(name) for name in names]]

    if hasattr(terms, "columns"):
        return terms.fillna(0).to_numpy(dtype=float) @ rows(terms.columns)
    # A series of numbers with names is a mapping, and any other is a list.
    if isinstance(terms, Mapping) or (
        hasattr(terms, "iloc") and terms.index.dtype.kind == "O" != terms.dtype.kind
    ):
        return np.array([list(dict(terms).values())], dtype=float) @ rows(dict(terms))
    given = np.array(
        list(terms) if isinstance(terms, Set | Iterator) else dense(terms), dtype=object, ndmin=1
    )
    if given.ndim == 1 and _names_terms(chosen := given.tolist(), len(estimates.names)):
        # A range or a set is no contrast, and one contrast has one value.
        if not isinstance(terms, range | Set) and np.size(value) == 1 and not isinstance(value, Mapping):
            _require_one_reading(chosen, len(estimates.names))
        whole = {each for term in chosen if term in encoding.references for each in factors[term]}
        return rows(each for term in chosen if term not in whole for each in factors.get(term, [term]))
    if given.ndim > 2 or not all(
        isinstance(entry, Real) and not isinstance(entry, bool) for entry in given.flat
    ):
        raise Refusal("Give names, indices, or a matrix with a row for each contrast, as in [[0, 1, -1]].")
    return np.atleast_2d(given.astype(float))


def null_values(value: Any, terms: Any, contrasts: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """A mapping or a series is matched by its labels: with those of the rows of `terms`, or with terms."""
    if not (isinstance(value, Mapping) or (hasattr(value, "iloc") and value.ndim == 1)):
        return np.asarray(unmasked(value, "value"), dtype=float)
    given, positions = dict(value.items()), np.abs(contrasts).argmax(axis=1).tolist()
    are_terms = np.array_equal(contrasts, np.eye(len(names))[positions])
    choices: list[list[Any]] = [[names[j] for j in positions]] if are_terms else []
    if hasattr(terms, "iloc") and len(terms) == len(contrasts):
        choices.append(list(terms.index))
    # A series that was given no labels is a list.
    if hasattr(value, "iloc") and list(given) == [*range(len(contrasts))]:
        choices.append(list(given))
    if are_terms:
        choices.append(positions)
    for labels in choices:
        if len(given) == len(value) and set(labels) <= given.keys():
            return np.array([given[label] for label in labels], dtype=float)
    wanted = f"Label one value for each of {choices[0]}, or give" if choices else "Give"
    raise Refusal(f"The labels of the values do not match what is tested. {wanted} them as a list, in order.")


def _require_one_reading(chosen: list[Any], count: int) -> None:
    if len(chosen) == count and not any(isinstance(term, str) for term in chosen):
        numbers = list(map(int, chosen))
        raise Refusal(
            f"{numbers} could be the indices of all {count} terms, or one contrast. Write range({count}) for "
            f"the terms, or {[numbers]} for the contrast."
        )


def _names_terms(chosen: list[Any], count: int) -> bool:
    """Whether these are names and indices. A number for each term that cannot be an index is a contrast."""
    if not all(isinstance(term, str | Integral) and not isinstance(term, bool) for term in chosen):
        return False
    return (
        len(chosen) != count
        or any(isinstance(term, str) for term in chosen)
        or sorted(chosen) == [*range(count)]
    )
