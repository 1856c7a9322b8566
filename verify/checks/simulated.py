"""Claims with a `study`: judged by simulating the protocol that it describes."""

from collections.abc import Iterable, Sequence

from verify.claims.claim import Claim
from verify.claims.entry import located
from verify.figures import Figure
from verify.findings import Finding
from verify.options import Options
from verify.studies.design import Design, Site
from verify.studies.drawing import figure
from verify.studies.finding import finding
from verify.studies.protocol import FigurePlan, read_protocol
from verify.studies.quantities import Quantities
from verify.studies.store import Need, Store
from verify.studies.trial import Trial

Drawing = tuple[FigurePlan, Trial]


def check_simulated(claims: Sequence[Claim], options: Options) -> tuple[list[Finding], list[Figure]]:
    """A finding for each claim, in order, and the figures of their studies.

    A claim reads only its own number of replicates, so its finding is the same in any company.
    """
    store, sites = Store(options), dict[str, Site]()
    trials, drawings = [], dict[str, Drawing]()
    for claim in claims:
        with located(claim.source):
            protocol = read_protocol(claim.study or {})
            trials.append(Trial(claim, Design(protocol, claim.definitions, sites), store))
        for plan in protocol.figure:
            drawings.setdefault(plan.id, (plan, trials[-1]))
    for_figures = [pair for drawing in drawings.values() for pair in _figure_needs(*drawing)]
    _fill(store, trials, for_figures, "Studies")
    while pending := [trial for trial in trials if trial.verdict is None]:
        _fill(store, pending, [], "Enlarging close calls")
        for trial in pending:
            trial.judge()
    return list(map(finding, trials)), [_draw(*drawing) for drawing in drawings.values()]


def _fill(store: Store, trials: list[Trial], others: Iterable[tuple[Need, int]], stage: str) -> None:
    wanted: dict[Need, int] = {}
    for need, count in [*((need, trial.replicates) for trial in trials for need in trial.needs), *others]:
        wanted[need] = max(count, wanted.get(need, 0))
    store.fill(wanted, stage)


def _figure_needs(plan: FigurePlan, trial: Trial) -> list[tuple[Need, int]]:
    rehearsal = Quantities(trial.design, trial.store)
    with located(trial.claim.source):
        figure(plan, rehearsal, trial.claim.define)
    return [(need, trial.design.protocol.replicates) for need in rehearsal.needs]


def _draw(plan: FigurePlan, trial: Trial) -> Figure:
    rows = slice(trial.design.protocol.replicates)
    return figure(plan, Quantities(trial.design, trial.store, rows), trial.claim.define)
