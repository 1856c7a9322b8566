"""Runs blocks in this process, on this machine's cores or on a Dask cluster. Results come in order."""

import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from functools import cache
from itertools import chain, islice
from statistics import median
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from derivations.errors import Refusal
from numerics.processes import awaited, has_workers, in_parallel
from numerics.simulation.checkpoint import code_version
from numerics.simulation.experiment import Block

Answer = TypeVar("Answer")

# Processes take seconds to import and load the engine, so they start only with more than this left to do.
WORTH_A_POOL_SECONDS = 5.0
# The time left is judged from the latest blocks, since the first ones pay for imports and compiling.
TIMED_BLOCKS = 5
# With this many blocks, workers that are already running take them all.
FEWEST_FOR_WAITING_WORKERS = 100
MAX_RESTARTS = 2
QUEUED_PER_THREAD = 4
CONNECT_SECONDS = 10
WORKER_SECONDS = 60
POLL_SECONDS = 2


def in_order(
    work: Callable[[Block], Answer], blocks: Iterable[Block], count: int, jobs: int, scheduler: str | None
) -> Generator[Answer, None, None]:
    """`work(block)` for each of `count` blocks. Only a few are in hand at any time."""
    waiting = iter(blocks)
    if scheduler is not None:
        yield from awaited(_on_cluster(work, waiting, scheduler))
        return
    if jobs != 1 and count >= FEWEST_FOR_WAITING_WORKERS and has_workers():
        yield from _on_cores(work, waiting, jobs)
        return
    times: deque[float] = deque(maxlen=TIMED_BLOCKS)
    for done, block in enumerate(waiting):
        if jobs != 1 and len(times) > 2 and median(times) * (count - done) > WORTH_A_POOL_SECONDS:
            yield from _on_cores(work, chain([block], waiting), jobs)
            return
        start = time.perf_counter()
        result = _on_one_thread(work, block)
        times.append(time.perf_counter() - start)
        yield result


_thread_pools = cache(ThreadpoolController)


def _on_one_thread(work: Callable[[Block], Answer], block: Block) -> Answer:
    # BLAS sums in another order on several threads, which would make the last bits depend on the machine.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return work(block)


def _in_worker(parent: int, work: Callable[[Block], Answer], block: Block) -> Answer:
    # Ctrl-C reaches every process. The parent alone answers it, and then stops its workers.
    if os.getpid() != parent and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return _on_one_thread(work, block)


def _on_cores(work: Callable[[Block], Answer], blocks: Iterator[Block], jobs: int) -> Iterator[Answer]:
    unanswered: deque[Block] = deque()

    def calls(again: list[Block]) -> Iterator[Any]:
        yield from ((os.getpid(), work, block) for block in again)
        for block in blocks:
            unanswered.append(block)
            yield (os.getpid(), work, block)

    for _ in range(MAX_RESTARTS + 1):
        results = in_parallel(_in_worker, calls(list(unanswered)), jobs)
        try:
            for result in results:
                unanswered.popleft()
                yield result
            return
        except BrokenExecutor:
            continue
        finally:
            results.close()
    raise Refusal(
        f"A worker process was killed {MAX_RESTARTS + 1} times, perhaps for lack of memory. Use fewer --jobs."
    )


def _on_cluster(
    work: Callable[[Block], Answer], blocks: Iterator[Block], address: str
) -> Generator[Answer, None, None]:
    with _connect(address) as client:
        _await_workers(client, address)
        version, futures = code_version(), deque[Any]()
        while True:
            room = QUEUED_PER_THREAD * max(1, sum(client.nthreads().values())) - len(futures)
            for block in islice(blocks, max(room, 0)):
                futures.append(client.submit(_with_same_code, version, work, block, pure=False))
            if not futures:
                return
            yield _answer(futures.popleft(), client, address)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise Refusal('--scheduler needs Dask: pip install "margin-verify[cluster]".') from None
    try:
        get_address_host_port(address, strict=False)
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, NotImplementedError) as error:
        raise Refusal(
            f"No Dask scheduler answers at {address!r}: {error}. Give its address as tcp://host:port."
        ) from None


def _await_workers(client: Any, address: str) -> None:
    if client.nthreads():
        return
    logging.getLogger(__name__).warning(
        "The scheduler at %s has no workers. Waiting up to %s s for one.", address, WORKER_SECONDS
    )
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise Refusal(
            "The scheduler has no workers. The same command resumes once you start some: "
            f"dask worker {address} --nworkers auto --nthreads 1"
        ) from None


def _answer(future: Any, client: Any, address: str) -> Any:
    from distributed import KilledWorker

    try:
        while not future.done():
            try:
                return future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                _await_workers(client, address)
        return future.result()
    except (CancelledError, KilledWorker, ModuleNotFoundError, OSError) as error:
        raise Refusal(
            f"The cluster at {address} did not finish a block ({error}). Check that it is running, "
            "and that its workers have margin-verify and enough memory; then run the command again."
        ) from None


def _with_same_code(version: str, work: Callable[[Block], Answer], block: Block) -> Answer:
    if code_version() != version:
        raise Refusal(
            "A Dask worker has another version of margin-verify or of its libraries, so its numbers could "
            "differ. Install the same versions on every worker, and restart them."
        )
    return _on_one_thread(work, block)
