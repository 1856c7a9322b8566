"""One seed gives the same numbers on any number of cores, on Dask, and after an interruption."""

import os
from functools import partial

import pytest

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.population import Population
from numerics import simulate
from numerics.simulation import checkpoint, streaming, workers

STUDY = {
    "loss": ["hinge", "lda"],
    "population": [Population.canonical(delta, p=3) for delta in (1, 2)],
    "n": [100, 200],
    "replicates": 8000,
    "jobs": 1,
}


def numbers(study):
    return [
        (r.replicates, r.tally, r.mean_error, r.mean_beta.tolist(), r.covariance_se.tolist()) for r in study
    ] + [pair.se for pair in study.differences]


@pytest.fixture(scope="module")
def plain():
    return numbers(simulate(**STUDY))


@pytest.fixture(autouse=True)
def saved(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint, "cache_folder", lambda: tmp_path)
    return lambda: list(tmp_path.glob("studies/*"))


def interrupted(study, after=9000):
    def stop(done, total):
        if done > after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(**study, progress=stop)


def first_report(study):
    """The replicates that a run starts from."""
    reports = []
    result = simulate(**study, progress=lambda done, total: reports.append(done))
    return reports[0], result


def test_two_cores_give_the_numbers_of_one(monkeypatch, plain):
    monkeypatch.setattr(workers, "WORTH_A_POOL_SECONDS", 0)
    interrupted(STUDY | {"jobs": 2})
    assert numbers(simulate(**STUDY | {"jobs": 2})) == plain


def test_a_killed_worker_loses_nothing(monkeypatch, tmp_path):
    def work(parent, block):
        if block == 7 and os.getpid() != parent and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    monkeypatch.setattr(workers, "WORTH_A_POOL_SECONDS", 0)
    assert list(workers.in_order(partial(work, os.getpid()), range(20), 20, 2, None)) == list(range(20))
    assert (tmp_path / "died").exists()


def test_a_cluster_gives_the_same_numbers_though_it_loses_a_worker(plain):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster:
        victims = [cluster.workers[0].process.process]

        def kill(done, total):
            if done and victims:
                victims.pop().kill()

        assert numbers(simulate(**STUDY, scheduler=cluster.scheduler_address, progress=kill)) == plain


def test_an_interrupted_study_resumes_and_then_leaves_nothing(plain, saved):
    interrupted(STUDY)
    start, study = first_report(STUDY)
    assert 9000 < start < 16000
    assert numbers(study) == plain
    assert not saved()


def test_a_damaged_checkpoint_costs_only_time(plain, saved):
    interrupted(STUDY)
    (path,) = saved()
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 400] = bytes(400)
    path.write_bytes(content)
    start, study = first_report(STUDY)
    assert (start, numbers(study)) == (0, plain)


SMALL = {
    "loss": Loss("Max(0, 1 - s)^2", name="mine"),
    "population": Population.canonical(2),
    "n": 30,
    "replicates": 9,
}


@pytest.mark.parametrize(
    "changes",
    [
        {"loss": Loss("Max(0, 1 - s)^3", name="mine")},
        {"population": Population.canonical(2).with_label_noise("0.1")},
        {"n": 31},
        {"replicates": 10},
        {"ridge": 1},
        {"seed": 1},
        {"fitter": "cvxpy"},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_another_study_never_reads_the_checkpoint(changes):
    interrupted(SMALL, after=0)
    assert first_report(SMALL | changes)[0] == 0
    assert first_report(SMALL)[0] == 9


def test_other_code_never_reads_the_checkpoint(monkeypatch):
    interrupted(SMALL, after=0)
    monkeypatch.setattr(checkpoint, "code_version", lambda: "edited")
    assert first_report(SMALL)[0] == 0


def test_a_running_study_saves_as_it_goes(monkeypatch, saved):
    monkeypatch.setattr(streaming, "SAVE_EVERY_SECONDS", 0)
    seen = []
    simulate(**STUDY | {"loss": "lda"}, progress=lambda done, total: seen.append(len(saved())))
    assert seen[0] == 0 and seen[-1] == 1


def test_a_cluster_that_loses_every_worker_says_so_and_keeps_the_work(monkeypatch, caplog, saved):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "WORKER_SECONDS", 1)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:

        def leave(done, total):
            if done:
                cluster.scale(0)

        study = STUDY | {"loss": "lda", "replicates": 200_000}
        with pytest.raises(Refusal, match="no workers"):
            simulate(**study, scheduler=cluster.scheduler_address, progress=leave)
    assert "has no workers" in caplog.text and saved()
