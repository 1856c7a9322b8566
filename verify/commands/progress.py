"""A progress bar on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from verify.model.options import Progress, no_progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar for each stage. It is drawn only on a terminal, so that logs stay clean."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as display:
        stages: dict[str, bars.TaskID] = {}

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = display.add_task(stage)
            display.update(stages[stage], completed=done, total=total, visible=done < total)

        yield advance
