"""Whether a route that found no value contradicts the one that did, or only gave up."""

from contextlib import suppress

from derivations.errors import InfiniteMoment
from derivations.loss import Loss
from derivations.problem import Problem
from numerics.precise.agreement import agree
from numerics.precise.balls import Undefined
from numerics.precise.theory import Theory
from verify.language.numeric import AtPoint

# A fault shows long before this digit, and a route that is merely out of its depth is not held to more.
DIGITS = 10


def contradicts(route: str, found: AtPoint) -> bool:
    """It is asked for the risk and H at the other route's β*, which takes no search."""
    for theory in (theory for theory in found.theories if isinstance(theory.rule, Loss)):
        with suppress(Undefined, InfiniteMoment, ZeroDivisionError):
            theory.get("H")
            posed = Problem(theory.rule, theory.population, theory.ridge)
            other = Theory(posed, route, theory.bits, at=theory.get("beta"))
            if not all(agree(theory.get(name), other.get(name), DIGITS) for name in ("risk", "S", "H")):
                return True
    return False
