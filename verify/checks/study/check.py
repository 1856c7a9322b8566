"""Claims with a `study`: judged by simulating the protocol that it describes."""

from collections.abc import Iterable, Sequence

from verify.checks.figure import draw
from verify.checks.study.design import SampledPopulation, StudyDesign
from verify.checks.study.finding import finding
from verify.checks.study.plotted import PlottedStudy
from verify.checks.study.quantities import Quantities
from verify.checks.study.store import Need, Store
from verify.checks.study.trial import StudyTrial
from verify.claims.figure_schema import FigurePlan
from verify.claims.study_schema import read_protocol
from verify.model.claim import Claim
from verify.model.figure import Figure
from verify.model.finding import Finding
from verify.model.options import Options
from verify.model.place import located

Drawing = tuple[FigurePlan, StudyTrial]


def check_simulated(claims: Sequence[Claim], options: Options) -> tuple[list[Finding], list[Figure]]:
    """A finding for each claim, in order, and the figures of their studies.

    A claim reads only its own number of replicates, so its finding is the same in any company.
    """
    store, sites = Store(options), dict[str, SampledPopulation]()
    trials, drawings = [], dict[str, Drawing]()
    for claim in claims:
        with located(claim.source):
            protocol = read_protocol(claim.study or {}, claim.source)
            trials.append(StudyTrial(claim, StudyDesign(protocol, claim.definitions, sites), store))
        for plan in protocol.figure:
            drawings.setdefault(plan.id, (plan, trials[-1]))
    for_figures = [pair for drawing in drawings.values() for pair in _figure_needs(*drawing)]
    _fill(store, trials, for_figures, "Studies")
    while pending := [trial for trial in trials if trial.verdict is None]:
        _fill(store, pending, [], "Enlarging close calls")
        for trial in pending:
            trial.judge()
    return list(map(finding, trials)), [_draw(*drawing) for drawing in drawings.values()]


def rehearse_study(claim: Claim, options: Options) -> None:
    """Raises the `Refusal` that checking it would."""
    protocol = read_protocol(claim.study or {}, claim.source)
    StudyTrial(claim, StudyDesign(protocol, claim.definitions, {}), Store(options))


def _fill(store: Store, trials: list[StudyTrial], others: Iterable[tuple[Need, int]], stage: str) -> None:
    wanted: dict[Need, int] = {}
    for need, count in [*((need, trial.replicates) for trial in trials for need in trial.needs), *others]:
        wanted[need] = max(count, wanted.get(need, 0))
    store.fill(wanted, stage)


def _figure_needs(plan: FigurePlan, trial: StudyTrial) -> list[tuple[Need, int]]:
    rehearsal = Quantities(trial.design, trial.store)
    with located(trial.claim.source):
        draw(plan, PlottedStudy(rehearsal, trial.claim.define))
    return [(need, trial.design.protocol.replicates) for need in rehearsal.needs]


def _draw(plan: FigurePlan, trial: StudyTrial) -> Figure:
    rows = slice(trial.design.protocol.replicates)
    plotted = PlottedStudy(Quantities(trial.design, trial.store, rows), trial.claim.define)
    return draw(plan, plotted, trial.design.protocol.assumed)
