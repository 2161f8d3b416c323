import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

import flavormix_core as fm
from flavormix_core.pipeline.toys import toy_runs
from tests.support.processes import (
    FLAVORMIX,
    descendants,
    environment,
    eventually,
    flavormix_json,
    free_port,
)

STUDY = ("toys", "--events", "100", "--bins", "10", "--prior", "gp", "--seed", "3")
RUN = fm.Run(
    source=fm.Simulation(events=100), binning=fm.Binning(bins=10), prior=fm.Prior(name="gp"), seed=3
)
DASK = str(Path(sys.executable).with_name("dask"))


@pytest.fixture(scope="module")
def local():
    return flavormix_json(*STUDY, "--count", "16")


def test_a_study_grows_from_its_cached_toys_and_each_is_an_ordinary_fit(
    local, monkeypatch, events_csv
):
    with monkeypatch.context() as patch:
        patch.setenv("FLAVORMIX_MODELS", str(events_csv / "none"))  # any fit would now fail
        assert fm.toys(RUN, 16).to_json() == local
    grown = fm.toys(RUN, 17)
    assert grown.toys[:16] == fm.toys(RUN, 16).toys
    assert grown.toys[16].fit == tuple(fm.execute(toy_runs(RUN, 17)[16]).fractions.values())


def test_toys_that_fail_are_counted(monkeypatch):
    monkeypatch.setenv("FLAVORMIX_TIME_LIMIT", "0.001")
    summary = fm.toys(RUN, 2, use_cache=False).to_json()
    assert (summary["count"], summary["failed"]) == (2, 2)
    assert "time limit" in summary["failures"][0]["reason"]


@contextlib.contextmanager
def study_on_a_cluster(folder):
    """The study, the scheduler and the workers, once both are fitting."""
    port = free_port()
    address, settings = (
        f"tcp://127.0.0.1:{port}",
        environment(FLAVORMIX_CACHE=folder, TMPDIR=folder),
    )
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def start(*command, stderr=subprocess.DEVNULL):
            process = stack.enter_context(
                subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, stderr=stderr)
            )
            stack.callback(process.kill)
            return process

        scheduler = start(DASK, "scheduler", "--port", str(port), *quiet)
        workers = [
            start(DASK, "worker", address, "--nthreads", "1", "--no-nanny", *quiet)
            for _ in range(2)
        ]
        study = start(
            FLAVORMIX,
            *STUDY,
            "--count",
            "16",
            "--scheduler",
            address,
            "--json",
            stderr=subprocess.PIPE,
        )
        eventually(
            lambda: (
                (folder / "results").exists()
                and all(descendants(w.pid, "mixture") for w in workers)
            ),
            90,
        )
        yield study, scheduler, workers


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(local, tmp_path):
    with study_on_a_cluster(tmp_path) as (study, _, workers):
        workers[0].kill()
        assert study.poll() is None
        assert json.loads(study.communicate(timeout=120)[0]) == local


def test_a_lost_scheduler_gives_an_error_and_no_table(tmp_path):
    with study_on_a_cluster(tmp_path) as (study, scheduler, _):
        scheduler.kill()
        table, message = study.communicate(timeout=120)
    assert (study.returncode, table) == (1, b"")
    assert b"scheduler was lost" in message
