"""What every benchmark shares: a clock and a Markdown table."""

import time
from collections.abc import Callable, Iterable, Sequence


def best_time(job: Callable[[], object], repeats: int = 3, at_least: float = 0.05) -> float:
    """CPU seconds for one call: the best of `repeats` rounds, each lasting `at_least` seconds."""
    rounds = []
    for _ in range(repeats):
        calls, start = 0, time.process_time()
        while calls == 0 or time.process_time() - start < at_least:
            job()
            calls += 1
        rounds.append((time.process_time() - start) / calls)
    return min(rounds)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(headings) + " |")
    print("|" + " --- |" * len(headings), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
