"""The first fit on a fresh machine, and caches that were moved or damaged."""

import shutil

import pytest

from flavormix_core.engine import programs
from tests.support.notebooks import run_cells
from tests.support.processes import flavormix, free_port


@pytest.mark.installs
def test_the_first_fit_works_in_a_notebook_and_leaves_a_small_cache_that_can_move(
    events_csv, tmp_path
):
    fresh = {"HOME": tmp_path, "CMDSTAN": "", "FLAVORMIX_KEEP_TOOLCHAIN": 0}
    (shown,) = run_cells(
        tmp_path,
        "import asyncio, flavormix_core as fm\n"
        "assert asyncio.get_running_loop()\n"
        f"fm.fit({str(events_csv)!r}, use_cache=False).converged",
        FLAVORMIX_MODELS=tmp_path / "first",
        **fresh,
    )
    assert shown["text/plain"] == "True"
    assert sum(file.stat().st_size for file in (tmp_path / "first").rglob("*")) < 60e6
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    done = flavormix("fit", events_csv, "--no-cache", FLAVORMIX_MODELS=moved, **fresh)
    assert (done.returncode, "first run" in done.stderr) == (0, False)


@pytest.fixture
def damaged(tmp_path):
    """A cache whose programs are there, and do not start. Its mirror does not answer."""
    for program in programs.PROGRAMS:
        copy = shutil.copy(programs.executable(program), tmp_path)
        with open(copy, "r+b") as file:  # noqa: PTH123
            file.truncate(4096)
    mirror = f"http://user:secret@127.0.0.1:{free_port()}/conda-forge"
    return {"FLAVORMIX_MODELS": tmp_path, "HOME": tmp_path, "FLAVORMIX_CONDA_MIRROR": mirror}


def test_programs_that_cannot_start_are_rebuilt_and_a_failed_fetch_gives_its_cause(damaged):
    done = flavormix("setup", CMDSTAN="", **damaged)
    assert done.returncode == 1
    assert "could not be fetched" in done.stderr
    assert "127.0.0.1" in done.stderr
    assert "secret" not in done.stderr


def test_an_unusable_cmdstan_is_reported(damaged, tmp_path):
    done = flavormix("setup", CMDSTAN=tmp_path, **damaged)
    assert (done.returncode, "no built CmdStan" in done.stderr) == (1, True)
