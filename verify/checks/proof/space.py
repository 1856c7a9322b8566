"""The two Gaussian classes of a scope, with symbols for all that it leaves free."""

from functools import cached_property

from derivations.frame import Frame, Gaussian
from numerics.ranges.spans import POSITIVE
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.functions import Functions
from verify.checks.proof.matrices import Matrix, Named, Side, Size, Tail, WithTail, explicit_count
from verify.checks.proof.signs import ABOVE, ANY

MAX_WRITTEN_OUT = 12


class Space:
    """`p` is a whole number or a symbol. The canonical setting keeps x₁ explicit; a general one has none."""

    def __init__(
        self, functions: Functions, delta: Exact, p: Exact, free_means: bool, free_covariance: bool
    ) -> None:
        self.functions, self.field, self.delta = functions, functions.field, delta
        self.is_canonical = not (free_means or free_covariance)
        fixed = p.constant()
        if fixed is not None and fixed > (MAX_WRITTEN_OUT if self.is_canonical else 1):
            raise NoProof("its matrices would be written out entry by entry")
        self.size: Size = WithTail(int(self.is_canonical)) if fixed is None else int(fixed)
        self.tail = Tail(self.field, p - explicit_count(self.size), not free_covariance)
        self.full_size: Size = (
            self.size + 1 if isinstance(self.size, int) else WithTail(self.size.explicit + 1)
        )
        self.covariance = Matrix.identity(self.tail, self.size)
        if isinstance(self.size, WithTail) and not self.is_canonical:
            self.covariance = Matrix(self.tail, (self.size, self.size), powers=[(2, self.field.number(1))])
            # Δ times a direction, so that every product with the gap moves as Δ does.
            self.gap = self._column({Named("gap"): delta})
            self.tail.set_norm("gap", -2, self.field.number(1))
        elif not self.is_canonical:
            # The gap may point either way.
            way = 1 - 2 * functions.cases.decide(self.field.generator("way"), [ABOVE, ANY - ABOVE])
            scale = self.field.generator("scale", values=POSITIVE) * way if free_covariance else way
            self.gap = self._column({0: delta * scale})
            self.covariance *= scale * scale
        else:
            self.gap = self._column({0: delta})
        self.centre = self._column({}) if self.is_canonical else self.free_vector("centre")
        self.intercept = Matrix.column(self.tail, self.full_size, {0: 1})

    def _column(self, entries: dict[Side, Exact | int]) -> Matrix:
        return Matrix.column(self.tail, self.size, entries)

    def free_vector(self, name: str) -> Matrix:
        entries: dict[Side, Exact | int] = {
            i: self.field.generator((name, i)) for i in range(explicit_count(self.size))
        }
        return self._column(entries | ({Named(name): 1} if isinstance(self.size, WithTail) else {}))

    def mean(self, label: int) -> Matrix:
        return self.centre + self.gap * label / 2

    @cached_property
    def e1(self) -> Matrix:
        return self._column({0 if explicit_count(self.size) else Named("e1"): 1})

    @cached_property
    def lift(self) -> Matrix:
        """Takes x to (0, x)."""
        return Matrix.identity(self.tail, self.size).placed((self.full_size, self.size), 1, 0)

    def frame(self, prior: Exact, ratio: Exact) -> Frame:
        covariance = self.lift * self.covariance * self.lift.transpose()
        components = (
            Gaussian(prior, 1, self.intercept + self.lift * self.mean(1), covariance),
            Gaussian(1 - prior, -1, self.intercept + self.lift * self.mean(-1), covariance * ratio),
        )
        identity = Matrix.identity(self.tail, self.full_size)
        return Frame(components, identity, self.intercept, self.functions.root, self.functions.log)
