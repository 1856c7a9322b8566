"""The precisions of FLINT and mpmath belong to the process, yet each thread gets the serial answer."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from derivations import Loss, Population
from derivations.deadline import OutOfTime, deadline
from derivations.exclusion import exclusive
from numerics import simulate

# In a process of its own, since threads that hang cannot be stopped.
CALLS_IN_THREADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import flint, mpmath
from derivations import Loss, Population, derive
from numerics import asymptotics

def call(i):
    loss = Loss(["logistic", "hinge", "exponential"][i % 3])
    route, digits = ["symbolic", "quadrature"][i % 2], 10 + 5 * (i % 5)
    result = asymptotics(loss, Population.canonical(1 + i // 3), route, digits)
    return result.text("are"), result.are, result.basis, str(derive(loss).formulas)

sys.setswitchinterval(1e-4)
before = flint.ctx.prec, mpmath.mp.prec
with ThreadPoolExecutor(4) as pool:
    together = list(pool.map(call, range(12)))
assert (flint.ctx.prec, mpmath.mp.prec) == before
assert together == list(map(call, range(12)))
"""


def test_threads_get_the_serial_answers_and_leave_the_precisions():
    root = Path(__file__).parent.parent
    subprocess.run([sys.executable, "-c", CALLS_IN_THREADS], cwd=root, check=True, timeout=120)


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()), daemon=True)
    thread.start()
    thread.join(60)
    return results


def test_the_deadline_guards_any_thread_and_needs_no_signal(monkeypatch):
    def endless():
        try:
            with deadline(0.01):
                for _ in range(10**9):
                    pass
        except OutOfTime:
            return "stopped"

    assert in_thread(endless) == ["stopped"]
    monkeypatch.delattr("signal.setitimer", raising=False)
    monkeypatch.delattr("time.pthread_getcpuclockid", raising=False)
    assert endless() == "stopped"


def test_an_outer_deadline_outlasts_an_inner_one_that_takes_its_error():
    with pytest.raises(OutOfTime), deadline(0.01):
        with pytest.raises(OutOfTime), deadline(60):
            while True:
                pass
        for _ in range(10**9):
            pass


def test_a_cluster_of_threads_can_work_while_its_caller_waits():
    distributed = pytest.importorskip("distributed")
    study = {"loss": Loss("squared"), "population": Population.canonical(2), "n": 30, "replicates": 20}
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        run = exclusive(lambda: simulate(**study, scheduler=cluster.scheduler_address).mean_error)
        assert in_thread(run) == [simulate(**study, jobs=1).mean_error]
