"""Real fits in real workers."""

import time

import pytest

import flavormix_core as fm
from flavormix_core.jobs.job import Task
from flavormix_core.jobs.queue import JobQueue
from flavormix_core.pipeline.execute import execute_for_display
from tests.support.processes import descendants, eventually

LONG = fm.Run(source=fm.Simulation(events=200_000), prior=fm.Prior(name="unimodal"))


def quick(seed, slow=False):
    run = fm.Run(source=fm.Simulation(events=50), prior=fm.Prior(name="gp")).with_seed(seed)
    return Task(f"quick {seed}", execute_for_display, (run, False), slow)


def long(seed=1):
    return Task(f"long {seed}", execute_for_display, (LONG.with_seed(seed), False), slow=True)


def samplers():
    return descendants(named="mixture")


@pytest.fixture(autouse=True)
def _one_core_and_no_leftovers(monkeypatch, tmp_path):
    monkeypatch.setenv("FLAVORMIX_CORES", "1")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = set(descendants(named="python"))
    yield
    assert not samplers()
    assert set(descendants(named="python")) <= before
    assert not list(tmp_path.iterdir())


def test_identical_requests_share_a_job_that_outlives_one_of_them():
    with JobQueue() as queue:
        (first,), (second,) = (queue.claim(visitor, "fit", [quick(1)]) for visitor in "ab")
        queue.release("a", "fit")
        assert first is second
        assert second.result(60).converged
        assert queue.claim("c", "fit", [quick(1)]) == [first]


def test_a_superseded_job_is_cancelled_after_showing_progress():
    with JobQueue() as queue:
        (old,) = queue.claim("a", "fit", [long()])
        eventually(lambda: old.share > 0, 60)
        (new,) = queue.claim("a", "fit", [quick(2, slow=True)])
        assert new.result(30).converged
        assert old.error
        assert not samplers()


def test_an_abandoned_job_is_cancelled():
    present = {"a"}
    with JobQueue(present.__contains__, grace=0.3) as queue:
        (job,) = queue.claim("a", "fit", [long()])
        eventually(samplers)
        assert not job.ended.wait(1)
        present.clear()
        assert job.ended.wait(10)


def test_after_a_reload_a_cancel_ends_the_job_at_once():
    with JobQueue({"after"}.__contains__, grace=1000) as queue:
        (job,) = queue.claim("before", "fit", [long()])
        assert queue.claim("after", "fit", [long()]) == [job]
        assert not job.cancelled
        queue.release("after", "fit")
        assert job.cancelled


def test_visitors_take_turns_and_quick_jobs_pass_slow_ones():
    with JobQueue() as queue:
        queue.claim("hog", "fit", [long()])
        many = queue.claim("a", "fits", [quick(seed) for seed in range(4)])
        (second,), (third,) = (
            queue.claim("b", "fit", [quick(8)]),
            queue.claim("c", "fit", [quick(9)]),
        )
        assert queue.place_in_line(third) == queue.place_in_line(second) + 1
        many[-1].result(90)
        assert second.started < third.started < many[2].started


def test_a_full_queue_says_so(monkeypatch):
    monkeypatch.setenv("FLAVORMIX_QUEUE_LENGTH", "1")
    with JobQueue() as queue:
        queue.claim("a", "fit", [long(1)])
        queue.claim("b", "fit", [long(2)])
        with pytest.raises(fm.FitError, match="queue is full"):
            queue.claim("c", "fit", [long(3)])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("TIME_LIMIT", "2", "time limit"), ("JOB_MEMORY_MB", "20", "memory limit")],
)
def test_limits_end_a_job(monkeypatch, name, value, message):
    monkeypatch.setenv(f"FLAVORMIX_{name}", value)
    with JobQueue() as queue, pytest.raises(fm.FitError, match=message):
        queue.claim("a", "fit", [long()])[0].result(30)


@pytest.mark.parametrize("victim", ["sampler", "worker"])
def test_a_killed_process_gives_a_message_and_the_next_job_runs(victim):
    with JobQueue() as queue:
        (job,) = queue.claim("a", "fit", [long()])
        eventually(lambda: job.share > 0, 60)
        (sampler,) = samplers()
        (sampler if victim == "sampler" else sampler.parent()).kill()
        with pytest.raises(fm.FitError, match="killed"):
            job.result(30)
        time.sleep(0.2)
        assert not sampler.is_running() or sampler.status() == "zombie"
        assert queue.claim("a", "fit", [quick(3)])[0].result(60).converged


def test_memory_bounds_the_workers_and_idle_ones_end(monkeypatch):
    for name, value in {"CORES": "40", "MEMORY_MB": "1800", "IDLE_SECONDS": "1"}.items():
        monkeypatch.setenv(f"FLAVORMIX_{name}", value)
    others = set(descendants(named="python"))
    with JobQueue() as queue:
        queue.warm_up()
        jobs = queue.claim("a", "fits", [quick(seed) for seed in range(20, 26)])
        assert 2 <= len(set(descendants(named="python")) - others) <= 4
        assert all(job.result(60).converged for job in jobs)
        eventually(lambda: len(set(descendants(named="python")) - others) == 1)
