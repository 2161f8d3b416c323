"""Faults, against real processes."""

import os
import resource
import shutil
import signal
import subprocess

import pytest

import flavormix_core as fm
from flavormix_core.engine import programs
from flavormix_core.paths import models_folder
from flavormix_core.teaching.presets import PRESETS
from tests.support.processes import (
    FLAVORMIX,
    descendants,
    environment,
    eventually,
    flavormix,
    flavormix_json,
    is_alive,
    server,
)
from tests.support.visitors import visitor

QUICK = ("--prior", "gp", "--bins", "10")
LONG = fm.Run(source=fm.Simulation(events=200_000), prior=fm.Prior(name="unimodal"))


@pytest.fixture(scope="module")
def expected(events_csv):
    return fm.fit(events_csv, prior="gp", bins=10).fractions["bbbb"].mean


def signal_of(summary):
    return summary["fractions"]["bbbb"]["mean"]


@pytest.mark.parametrize("place", [0, 0.5], ids=["the database", "an entry"])
def test_a_corrupt_cache_gives_the_right_result(events_csv, tmp_path, expected, place):
    flavormix_json("fit", events_csv, *QUICK, FLAVORMIX_CACHE=tmp_path)
    file = tmp_path / "results/cache.db"
    with file.open("r+b") as stored:
        stored.seek(int(place * file.stat().st_size) + 10)
        stored.write(b"damage" * 50)
    again = flavormix_json("fit", events_csv, *QUICK, FLAVORMIX_CACHE=tmp_path)
    assert (signal_of(again), again["cached"]) == (expected, False)


def test_a_read_only_cache_gives_the_right_result(events_csv, tmp_path, expected):
    tmp_path.chmod(0o500)
    # Root ignores permissions unless it gives up that power.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*as_user, FLAVORMIX, "fit", events_csv, *QUICK]
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment(FLAVORMIX_CACHE=tmp_path)
    )
    assert f"{expected:.3f}" in done.stdout
    assert "could not be cached" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_full_cache_gives_the_right_result(events_csv, tmp_path, expected):
    """A limit on file size acts as a full disk: the sampler's files fit, the result does not."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

    command = [FLAVORMIX, "fit", events_csv, *QUICK]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=environment(FLAVORMIX_CACHE=tmp_path),
        preexec_fn=limit,
    )
    assert f"{expected:.3f}" in done.stdout
    assert "could not be cached" in done.stderr
    assert sum(file.stat().st_size for file in tmp_path.glob("results/*")) < 100_000


def test_models_that_cannot_be_built_give_one_message(events_csv):
    done = flavormix("fit", events_csv, "--no-cache", FLAVORMIX_MODELS=events_csv / "below a file")
    assert done.returncode == 1
    assert "FLAVORMIX_CACHE" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.installs
def test_an_interrupted_compile_is_mended_by_the_next(tmp_path):
    shutil.copy(programs.executable("mixture"), tmp_path)
    if (models_folder() / "toolchain").exists():
        (tmp_path / "toolchain").symlink_to(models_folder() / "toolchain")
    for number in (signal.SIGTERM, signal.SIGKILL):
        with subprocess.Popen(
            [FLAVORMIX, "setup"], env=environment(FLAVORMIX_MODELS=tmp_path), process_group=0
        ) as setup:
            compilers = eventually(
                lambda: descendants(setup.pid, "cc1plus") or descendants(setup.pid, "clang"), 60
            )
            (os.kill if number == signal.SIGTERM else os.killpg)(setup.pid, number)
        eventually(lambda compilers=compilers: not any(map(is_alive, compilers)))
        assert not list(tmp_path.glob("poisson-*"))
    assert flavormix_json("quark-gluon", FLAVORMIX_MODELS=tmp_path)["accuracy"] > 0.65
    assert not list(tmp_path.glob("building-*"))


def test_sigterm_during_a_command_leaves_nothing(events_csv, tmp_path):
    command = [FLAVORMIX, "fit", events_csv, "--prior", "unimodal", "--no-cache"]
    with subprocess.Popen(command, env=environment(TMPDIR=tmp_path)) as fit:
        eventually(lambda: list(tmp_path.rglob("*.csv")))
        family = descendants(fit.pid)
        fit.terminate()
    assert fit.returncode == 128 + signal.SIGTERM
    assert not any(map(is_alive, family))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_server_stopped_during_a_fit_leaves_nothing(tmp_path, number):
    with server(TMPDIR=tmp_path) as running, visitor(running) as guest:
        guest.ask(run=LONG)
        eventually(lambda: list(tmp_path.rglob("*.csv")), 60)
        family = descendants(running.process.pid)
        running.process.send_signal(number)
        running.process.wait(20)
    eventually(lambda: not any(map(is_alive, family)))
    if number == signal.SIGKILL:  # the next server sweeps what this one could not
        with server(TMPDIR=tmp_path):
            pass
    assert not list(tmp_path.iterdir())


def test_two_servers_share_one_cache(tmp_path):
    run = fm.Run(binning=fm.Binning(bins=10)).with_prior("gp").with_seed(21)
    with (
        server(FLAVORMIX_CACHE=tmp_path) as one,
        server(FLAVORMIX_CACHE=tmp_path) as two,
        visitor(one) as a,
        visitor(two) as b,
    ):
        a.ask(run=run)
        b.ask(run=run)
        right = str(fm.execute(run).fractions["bbbb"])
        assert right in a.read().text
        assert right in b.read().text
        assert "from the cache" not in a.open(run=run.with_seed(22)).text
        assert "from the cache" in b.open(run=run.with_seed(22)).text


@pytest.mark.installs
def test_presets_are_fitted_ahead_and_found_with_an_empty_cache(tmp_path, monkeypatch):
    for program in programs.PROGRAMS:
        shutil.copy(programs.executable(program), tmp_path)
    assert flavormix("setup", "--presets", FLAVORMIX_MODELS=tmp_path).returncode == 0
    monkeypatch.setenv("FLAVORMIX_MODELS", str(tmp_path))
    monkeypatch.setenv("FLAVORMIX_CACHE", str(tmp_path / "empty"))
    assert all(fm.execute(run).cached for run in PRESETS.values())
    assert not fm.execute(fm.Run(prior=fm.Prior(name="gp")).with_seed(77)).cached
