"""How a run is carried out."""

from collections.abc import Callable
from dataclasses import dataclass, field

from derivations.errors import Refusal, UnknownName
from verify.model.finding import ROUTES

MIN_DIGITS, MAX_DIGITS = 5, 300

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def route_names(text: str) -> tuple[str, ...]:
    return tuple(name.strip().lower() for name in text.split(",") if name.strip())


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Options:
    """`jobs` is a number of processes, or −1 for every core. `fitter` serves the studies."""

    routes: tuple[str, ...] = ROUTES
    digits: int = 30
    seed: int = 0
    jobs: int = -1
    fitter: str = "engine"
    scheduler: str | None = None
    progress: Progress = field(default=no_progress, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.routes, str):
            object.__setattr__(self, "routes", route_names(self.routes))
        for name in self.routes:
            if name not in ROUTES:
                raise UnknownName(f"Unknown route {name!r}.", name, ROUTES)
        if not self.routes:
            raise Refusal(f"Name at least one route of {', '.join(ROUTES)}.")
        if self.fitter not in ("engine", "cvxpy"):
            raise UnknownName(f"Unknown fitter {self.fitter!r}.", self.fitter, ("engine", "cvxpy"))
        if not MIN_DIGITS <= self.digits <= MAX_DIGITS:
            raise Refusal(f"The digits must be from {MIN_DIGITS} to {MAX_DIGITS}, not {self.digits}.")
        if self.jobs < 1 and self.jobs != -1:
            raise Refusal(f"The jobs must be 1 or more, or -1 for every core, not {self.jobs}.")
        if self.seed < 0:
            raise Refusal(f"The seed must not be negative, but is {self.seed}.")

    @property
    def precise_routes(self) -> tuple[str, ...]:
        return tuple(name for name in ROUTES[:2] if name in self.routes)

    @property
    def theory_routes(self) -> tuple[str, ...]:
        """The same, but never none: simulation alone still needs a theory to test."""
        return self.precise_routes or ROUTES[:1]
