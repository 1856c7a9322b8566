"""A loss: one convex expression ρ(s) in the margin s."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise

import sympy

from derivations.catalogue import Definition, named_loss
from derivations.convexity import Convexity, convexity
from derivations.deadline import OutOfTime, deadline
from derivations.errors import BadExpression, BadLoss, UnknownName
from derivations.exclusion import exclusive, exclusive_property
from derivations.family import convex_throughout, of_member
from derivations.interval import Interval
from derivations.lost_domain import require_defined
from derivations.named_losses import LossReader, check_parameter, parameter_ranges, parameter_symbol
from derivations.pieces import (
    Jump,
    Piece,
    Signs,
    inner_point,
    one_sided,
    require_plain_coefficients,
    split,
    without_holes,
)
from derivations.scalar import decimal_text, exact
from derivations.size import check_size
from derivations.special import s
from derivations.syntax import Node, canonical_name, parse

# Sizes are limited so that analysis takes a fraction of this; it only guards against a hang.
ANALYSIS_SECONDS = 8


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        with deadline(ANALYSIS_SECONDS):
            yield
    except (OverflowError, MemoryError):
        raise BadExpression("The loss grows too fast to be evaluated. Use a slower one.") from None
    except (OutOfTime, RecursionError):
        raise BadExpression(
            f"The loss is too intricate to analyse within the limit of {ANALYSIS_SECONDS} s. "
            "Write it more simply, with its break points in a Piecewise."
        ) from None


class Loss:
    """A convex loss ρ(s) in the margin s = y(β₀ + β′x).

    A loss with no free parameter is checked at once: it must be convex, and able to have a minimiser other
    than 0.

    Parameters
    ----------
    expression : str or sympy.Expr
        A name such as "hinge" or "huberized_hinge(k=-1)", or an expression in s.
    parameters : mapping, optional
        The interval of each free parameter, such as {"q": "[1, inf)"}.
    name : str, optional
    definitions : mapping, optional
        Named losses of your own that the text may use.

    Examples
    --------
    >>> Loss("Max(0, 1 - s)^2").breaks
    (1,)
    """

    @exclusive
    def __init__(
        self,
        expression: str | sympy.Expr,
        parameters: Mapping[str, str | Interval] | None = None,
        *,
        name: str | None = None,
        definitions: Mapping[str, Definition] | None = None,
    ) -> None:
        if not isinstance(expression, str | sympy.Expr):
            raise BadLoss(f"A loss is a name or an expression in s, not {expression!r}.")
        self._tree = parse(str(expression))
        self._declared = parameter_ranges(parameters or {})
        self._definitions = dict(definitions or {})
        self._title = name
        self.family: Loss = self
        self._read({})

    @_within_limits()
    def _read(self, values: dict[str, sympy.Expr]) -> None:
        free = {name: interval for name, interval in self._declared.items() if name not in values}
        reader = LossReader(self._definitions, {name: parameter_symbol(name) for name in free} | values)
        self.expression: sympy.Expr = reader.read(self._tree)
        self.parameters: dict[str, Interval] = free | reader.free
        self.values, self._passed = values, reader.passed
        self.name = self._name()
        check_size(self.expression)
        for lost in reader.lost:
            require_defined(lost, self.sign)
        self._analysis = None if self.parameters else self._inherited()
        if not (self.parameters or self._analysis):
            self.expression = without_holes(self.expression, _checked(self.expression)[0], Signs({}))

    def _inherited(self) -> tuple[tuple[Piece, ...], Convexity] | None:
        """What is known of the whole family, for a member that is inside its range."""
        ranges = self.family.parameters
        is_inside = all(
            (value := self.values[name]).is_Rational and value not in (interval.lower, interval.upper)
            for name, interval in ranges.items()
        )
        if ranges and is_inside and (pieces := self.family._convex_pieces):
            return of_member(pieces, {parameter_symbol(name): self.values[name] for name in ranges}), "proved"
        return None

    @exclusive_property
    def _convex_pieces(self) -> tuple[Piece, ...] | None:
        return convex_throughout(self.expression, self.sign)

    def _name(self) -> str:
        tree, values = self._tree, {name: decimal_text(value) for name, value in self.values.items()}
        found = named_loss(tree.label, self._definitions) if tree.kind in ("name", "call") else None
        if self._title is None and found:
            keys = list(found[1].parameters)
            given = {
                child.label if child.kind == "keyword" else keys[i]: str(_argument(child))
                for i, child in enumerate(tree.children)
            }
            shown = {key: values.get(given.get(key, key), given.get(key, key)) for key in keys}
            arguments = ", ".join(key if key == value else f"{key}={value}" for key, value in shown.items())
            return f"{found[0]}({arguments})" if arguments else found[0]
        if self._title is None:
            return str(tree.substitute({name: parse(value) for name, value in values.items()}))
        arguments = ", ".join(f"{name}={value}" for name, value in values.items())
        return f"{self._title}({arguments})" if arguments else self._title

    @exclusive
    def bind(self, **values: object) -> "Loss":
        """This loss with values for some of its parameters.

        Parameters
        ----------
        **values : numbers or their text

        Examples
        --------
        >>> Loss("huberized_hinge").bind(k=-1)
        Loss('huberized_hinge(k=-1)')
        """
        if not values:
            return self
        numbers = {canonical_name(name): exact(value) for name, value in values.items()}
        for name, value in numbers.items():
            if name not in self.parameters:
                raise UnknownName(f"{self.name} has no free parameter {name!r}.", name, self.parameters)
            check_parameter(self.name, name, value, self.parameters[name])
        bound = object.__new__(Loss)
        bound._tree, bound._declared = self._tree, self._declared
        bound._definitions, bound._title = self._definitions, self._title
        bound.family = self.family
        bound._read(self.values | numbers)
        return bound

    __call__ = bind

    @exclusive
    def require_values(self) -> "Loss":
        """This loss, or a refusal if a parameter has no value yet."""
        for name, interval in self.parameters.items():
            example = decimal_text(inner_point(interval.lower, interval.upper))
            raise BadLoss(f"{self.name} needs a value of {name} in {interval}, such as {name}={example}.")
        return self

    @exclusive_property
    def sign(self) -> Signs:
        """The sign of an expression in the free parameters, throughout their intervals."""
        return Signs(
            {parameter_symbol(name): range_.interior(name) for name, range_ in self.parameters.items()}
        )

    @exclusive_property
    def keeps_inner_ranges(self) -> bool:
        """Whether what it passes to the losses that it names is shown to be allowed throughout."""
        ends = ((x, end, side) for x, r in self._passed for end, side in ((r.lower, 1), (r.upper, -1)))
        try:
            return all(self.sign((x - end) * side) > 0 for x, end, side in ends if end.is_finite)
        except BadLoss:
            return False

    @exclusive_property
    def pieces(self) -> tuple[Piece, ...]:
        """The intervals of the margin on which ρ is analytic, from left to right."""
        return (
            split(self.expression, self.sign)
            if self.parameters
            else (self._analysis or _checked(self.expression))[0]
        )

    @property
    def breaks(self) -> tuple[sympy.Expr, ...]:
        return tuple(piece.upper for piece in self.pieces[:-1])

    @exclusive_property
    def jumps(self) -> tuple[Jump, ...]:
        """The kinks. Each puts a Dirac term of its size into ρ″."""
        sizes = []
        for left, right in pairwise(self.pieces):
            before, after = self.slopes_at(left.upper)
            sizes.append(Jump(right.lower, sympy.cancel(after - before)))
        return tuple(jump for jump in sizes if self.sign(jump.size))

    @exclusive
    def value_at(self, margin: sympy.Expr) -> sympy.Expr:
        """From the pieces: SymPy cannot evaluate a Max whose arguments tie at an irrational break."""
        piece = next(piece for piece in self.pieces if self.sign(piece.upper - margin) >= 0)
        return one_sided(piece.expression, margin, "-")

    @exclusive
    def slopes_at(self, margin: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """ρ′ just left and just right of a margin."""
        return _slopes_at(self.pieces, margin, self.sign)

    @property
    @exclusive
    def convexity(self) -> Convexity:
        """How convexity is known: `proved`, or `numeric` when it was only tested on points."""
        return (self._analysis or _checked(self.require_values().expression))[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and (self.expression, self.parameters) == (
            other.expression,
            other.parameters,
        )

    def __hash__(self) -> int:
        return hash(self.expression)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Loss({self.name!r})"

    @exclusive
    def _repr_latex_(self) -> str:
        return rf"$\displaystyle \rho(s) = {sympy.latex(self.expression, order='rev-lex')}$"


def as_loss(loss: Loss | str | sympy.Expr) -> Loss:
    if isinstance(loss, Loss):
        return loss
    return _from_text(loss) if isinstance(loss, str) else Loss(loss)


_from_text = lru_cache(maxsize=256)(Loss)


def _argument(node: Node) -> Node:
    return node.children[0] if node.kind == "keyword" else node


def _slopes_at(pieces: tuple[Piece, ...], margin: sympy.Expr, sign: Signs) -> tuple[sympy.Expr, sympy.Expr]:
    left = next(piece for piece in pieces if sign(piece.upper - margin) >= 0)
    right = next(piece for piece in pieces if sign(piece.upper - margin) > 0)
    before = one_sided(sympy.diff(left.expression, s), margin, "-")
    return before, one_sided(sympy.diff(right.expression, s), margin, "+")


@lru_cache(maxsize=1024)
def _checked(expression: sympy.Expr) -> tuple[tuple[Piece, ...], Convexity]:
    sign = Signs({})
    pieces = split(expression, sign)
    for piece in pieces:
        require_plain_coefficients(piece.expression, sign)
    known = convexity(expression, pieces, sign)
    _require_useful_minimiser(pieces, sign)
    return pieces, known


def _require_useful_minimiser(pieces: tuple[Piece, ...], sign: Signs) -> None:
    if not pieces[0].expression.has(s) and len(pieces) == 1:
        raise BadLoss(
            "The loss does not depend on the margin. Write it in terms of s, such as Max(0, 1 - s)."
        )
    if len(pieces) == 1 and pieces[0].is_linear:
        raise BadLoss(
            "A linear loss has no minimiser, or no single one. Without a ridge its risk falls without "
            "bound; with one, every intercept is as good at equal priors, and none is best at others. "
            "Use one that levels off or turns up, such as Max(0, 1 - s)."
        )
    before, after = _slopes_at(pieces, sympy.S.Zero, sign)
    if sign(before) <= 0 <= sign(after):
        raise BadLoss(
            "The loss is least at s = 0, so β = 0 minimises its risk in every setting and it classifies "
            "nothing. Shift it so that it still falls at 0, such as Max(0, 1 - s) for Max(0, -s)."
        )
