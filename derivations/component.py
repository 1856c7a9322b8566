"""One labelled component of a population, and the checks on its mean and covariance."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import sympy

from derivations.errors import BadPopulation
from derivations.exclusion import exclusive
from derivations.interval import in_range, undisguised
from derivations.scalar import decimal_text, exact

Coordinates = tuple[sympy.Expr, ...]
Square = tuple[Coordinates, ...]

MAX_DIMENSION = 1000
# A correlation matrix with a smaller eigenvalue is singular as far as double precision can tell.
SINGULAR_EIGENVALUE = 1e-13


@dataclass(frozen=True, init=False)
class Component:
    """One Gaussian or Student-t law of a mixture, with its label.

    Parameters
    ----------
    weight : number
        The chance of drawing from it.
    label : {1, -1}
    mean, covariance
        Over the informative dimensions. The covariance is a matrix, a diagonal or one variance.
    noise_variance : number
        The variance of each further dimension, whose mean is 0.
    df : number, optional
        ν, for a multivariate t in all dimensions at once. The covariance and the noise variance are then
        those of its scale matrix, as in SciPy's `multivariate_t`. None or "inf" gives a Gaussian.

    Examples
    --------
    >>> Component("1/2", 1, [1, 0]).covariance
    ((1, 0), (0, 1))
    """

    weight: sympy.Expr
    label: int
    mean: Coordinates
    covariance: Square
    noise_variance: sympy.Expr
    df: Any

    @exclusive
    def __init__(
        self, weight: Any, label: int, mean: Any, covariance: Any = 1, noise_variance: Any = 1, df: Any = None
    ) -> None:
        if label not in (1, -1):
            raise BadPopulation(f"A component's label is 1 or -1, not {label!r}.")
        vector = as_vector(mean)
        values = {
            "weight": _positive("A component's weight", weight),
            "label": int(label),
            "mean": vector,
            "covariance": as_covariance(covariance, len(vector)),
            "noise_variance": _positive("The variance of a noise dimension", noise_variance),
            "df": None if df is None or exact(df) == sympy.oo else in_range("df", df),
        }
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        given = ((each.name, getattr(self, each.name)) for each in fields(self))
        return f"Component({', '.join(f'{name}={value!r}' for name, value in given if value is not None)})"

    @property
    def mixing_moments(self) -> tuple[sympy.Expr, ...]:
        """E V and E V², as far as they are finite, for the factor V = ν/χ²_ν on a Gaussian's covariance."""
        if self.df is None:
            return sympy.S.One, sympy.S.One
        factors = [self.df / (self.df - k) for k in (2, 4) if (self.df - k).is_positive is not False]
        return tuple(sympy.Mul(*factors[: i + 1]) for i in range(len(factors)))


def _positive(what: str, value: Any) -> sympy.Expr:
    number = exact(value)
    if number.is_Rational and number.p > 0:
        return number
    if number.is_number and not (number.is_finite and number > 0):
        raise BadPopulation(f"{what} must be positive and finite, not {decimal_text(number)}.")
    return number


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | sympy.MatrixBase) or getattr(value, "ndim", 0) > 0


def as_vector(values: Any) -> Coordinates:
    if _is_sequence(values) and not 0 < len(values) <= MAX_DIMENSION:
        raise BadPopulation(f"A mean has from 1 to {MAX_DIMENSION} entries; add noise dimensions with p.")
    vector = tuple(map(exact, values if _is_sequence(values) else [values]))
    if any(entry.is_infinite for entry in vector):
        raise BadPopulation("Means and covariances must be finite.")
    return vector


def as_covariance(value: Any, size: int) -> Square:
    rows = value.tolist() if hasattr(value, "tolist") else value
    if not _is_sequence(rows) or not any(map(_is_sequence, rows)):
        diagonal = as_vector(rows) * (1 if _is_sequence(rows) else size)
        zeros = (sympy.S.Zero,) * len(diagonal)
        rows = [(*zeros[:i], entry, *zeros[i + 1 :]) for i, entry in enumerate(diagonal)]
    matrix = tuple(map(as_vector, rows))
    if len(matrix) != size or any(len(row) != size for row in matrix):
        raise BadPopulation(f"The covariance must be {size} by {size}, as the mean has {size} entries.")
    if matrix != tuple(zip(*matrix, strict=True)):
        raise BadPopulation("The covariance is not symmetric. Make entry [i, j] equal entry [j, i].")
    if all(entry.is_number for row in matrix for entry in row) and not _positive_definite(matrix):
        raise BadPopulation(
            "The covariance is singular or not positive definite, so no density exists. "
            "Drop a redundant predictor, or check the entries."
        )
    return matrix


def _positive_definite(matrix: Square) -> bool:
    if not all(row[i].is_positive for i, row in enumerate(matrix)):
        return False
    if not any(any(row[:i]) for i, row in enumerate(matrix)):
        return True
    import numpy as np

    numbers = np.array([[float(entry) for entry in row] for row in matrix])
    spread = np.sqrt(numbers.diagonal())
    return bool(np.linalg.eigvalsh(numbers / np.outer(spread, spread))[0] > SINGULAR_EIGENVALUE)


def spelled_alike(components: tuple[Component, ...]) -> tuple[Component, ...]:
    """With one spelling of each number, such as log(4) and 2*log(2), since the theory compares by form."""
    given = [{each.name: getattr(c, each.name) for each in fields(c)} for c in components]
    entries = dict.fromkeys(sympy.flatten(value for each in given for value in each.values()))
    numbers = [x for x in entries if isinstance(x, sympy.Expr) and x.is_number]
    if all(x.is_Rational for x in numbers):
        return components
    known, plain = {x: float(x) for x in numbers if x.is_Rational}, {}
    for number in (x for x in numbers if not x.is_Rational):
        size = float(number)
        near = (side * x for x, y in known.items() for side in (1, -1) if math.isclose(side * y, size))
        plain[number] = next((x for x in near if not undisguised(number - x)), undisguised(number))
        known[plain[number]] = size

    def spelled(value: Any) -> Any:
        return tuple(map(spelled, value)) if isinstance(value, tuple) else plain.get(value, value)

    if all(old == new for old, new in plain.items()):
        return components
    return tuple(Component(**{name: spelled(value) for name, value in each.items()}) for each in given)


def merged(components: tuple[Component, ...]) -> tuple[Component, ...]:
    """With each law of a class listed once, so that a population is known however it was split."""
    laws: dict[tuple[Any, ...], Component] = {}
    for part in components:
        law = (part.label, part.mean, part.covariance, part.noise_variance, part.df)
        laws[law] = replace(part, weight=laws[law].weight + part.weight) if law in laws else part
    return tuple(laws.values())
