"""What a deterministic route supplies to the shared steps."""

from collections.abc import Hashable
from importlib import import_module
from typing import NamedTuple, Protocol

import sympy
from flint import arb, arb_mat

from derivations.envelope import Envelope
from derivations.errors import UnknownName
from derivations.frame import Frame
from derivations.loss import Loss

PRECISE_ROUTES = ("symbolic", "quadrature")


class ConditionalOptimum(NamedTuple):
    """η·ρ(f) + (1 − η)·ρ(−f) is least for f from `lower` to `upper`. `risk` is NaN where it is unknown."""

    lower: arb
    upper: arb
    risk: arb
    is_unique: bool


class Route(Hashable, Protocol):
    """A route is a module with these functions. They work at flint's working precision."""

    def risk(self, loss: Loss, frame: Frame, beta: arb_mat, with_error: bool) -> tuple[arb, arb_mat, arb_mat]:
        """L, S and H. Without `with_error`, only their midpoints mean anything."""

    def score_moment(self, loss: Loss, frame: Frame, beta: arb_mat) -> arb_mat:
        """G."""

    def envelope(self, loss: Loss, with_error: bool) -> Envelope:
        """The moments of the loss's Moreau envelope."""

    def error_rate(self, frame: Frame, beta: arb_mat) -> arb:
        """R, for a rule with a slope."""

    def error_hessian(self, frame: Frame, beta: arb_mat) -> arb_mat:
        """∇²R."""

    def lda_covariance(self, frame: Frame) -> arb_mat:
        """The covariance of LDA's limit law."""

    def bayes_error(self, delta: arb, prior: arb, ratio: arb, p: int) -> arb:
        """For N(0, I) against N(Δe₁, C·I), with C ≠ 1."""

    def stationary_cuts(self, delta: arb, prior: arb, ratio: arb) -> list[arb]:
        """The points of e₁ at which those two classes, projected on it, are equally likely."""

    def conditional_optimum(self, loss: Loss, eta: sympy.Expr, is_positive: bool) -> ConditionalOptimum:
        """Over every f, or over f ≥ 0."""

    def student_bayes_error(self, delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> arb:
        """For t_ν(0, I) against t_ν(Δe₁, C·I), where the Bayes boundary is not flat."""

    def student_endless_error(self, delta: arb, prior: arb, ratio: arb, df: arb) -> arb:
        """The same as p → ∞."""

    def student_cuts(self, delta: arb, prior: arb, ratio: arb, p: int, df: arb) -> list[arb]:
        """The points at which their Bayes boundary meets e₁."""

    def doubt(self, loss: Loss | None) -> str:
        """Why its balls are estimates and not enclosures; empty if they are enclosures."""


def route_named(name: str) -> Route:
    if name not in PRECISE_ROUTES:
        hint = " For the simulation route, use numerics.simulate." if name == "simulation" else ""
        raise UnknownName(f"Unknown deterministic route {name!r}.{hint}", name, PRECISE_ROUTES)
    return import_module(f"numerics.precise.{name}")
