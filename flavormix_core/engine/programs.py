"""Compiles the Stan programs once, into the cache."""

import functools
import hashlib
import logging
import platform
import re
import shutil
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from flavormix_core.errors import FitError
from flavormix_core.paths import STAN, models_folder
from flavormix_core.progress import Progress, no_progress

Program = Literal["mixture", "poisson"]
PROGRAMS: tuple[Program, ...] = ("mixture", "poisson")
# Setting the range-check flag this way keeps CmdStan's prebuilt main object in use.
MAKE_FLAGS = (
    "STAN_THREADS=true",
    "STANCFLAGS=--O1",
    "CXXFLAGS_NO_RANGE_CHECKS=-DSTAN_NO_RANGE_CHECKS",
    "PRECOMPILED_HEADERS=false",
)
TYPICAL_BUILD_SECONDS = 60


@functools.cache
def source(program: Program) -> str:
    """The program with its includes written out."""
    return re.sub(
        r"( *)#include (\S+)\n",
        lambda include: textwrap.indent((STAN / include[2]).read_text(), include[1]),
        (STAN / f"{program}.stan").read_text(),
    )


def unused_parts(program: Program) -> dict[str, int]:
    """The data that leave out every optional part. Stan takes their missing arrays as empty."""
    return dict.fromkeys(re.findall(r"> (uses_\w+);", source(program)), 0)


def executable(program: Program) -> Path:
    recipe = repr((source(program), MAKE_FLAGS, platform.system(), platform.machine()))
    return models_folder() / f"{program}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"


def are_built(programs: Sequence[Program] = PROGRAMS) -> bool:
    return all(executable(program).exists() for program in programs)


def build(programs: Sequence[Program] = PROGRAMS, progress: Progress = no_progress) -> None:
    """Compile those that are missing. The lock is the system's, so it dies with its holder."""
    if are_built(programs):
        return
    from filelock import FileLock

    folder = models_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        progress("Setting up the Stan models (first run only)", 0.0)
        with FileLock(folder / "build.lock"):
            for interrupted in folder.glob("building-*"):
                shutil.rmtree(interrupted, ignore_errors=True)
            if missing := [program for program in programs if not executable(program).exists()]:
                _compile(missing, progress)
    except OSError as error:
        raise FitError(
            f"The models cannot be built in the cache ({error.strerror}). "
            "Set FLAVORMIX_CACHE to a writable folder with 2 GB free."
        ) from error


def _compile(programs: list[Program], progress: Progress) -> None:
    from flavormix_core.engine.processes import kill_descendants, usable_cores
    from flavormix_core.engine.toolchain import find_or_fetch

    if re.search(r"\s", str(models_folder())):
        raise FitError(
            "CmdStan cannot build in a folder with a space in its path. "
            "Set FLAVORMIX_MODELS to a folder without one."
        )
    toolchain = find_or_fetch(progress)
    with tempfile.TemporaryDirectory(dir=models_folder(), prefix="building-") as name:
        scratch = Path(name)
        for program in programs:
            (scratch / f"{program}.stan").write_text(source(program))
        targets = [str(scratch / program) for program in programs]
        log, started = scratch / "make.log", time.monotonic()
        make = toolchain.start_make([f"-j{usable_cores()}", *MAKE_FLAGS, *targets], log, scratch)
        try:
            while not _has_ended(make):
                share = min((time.monotonic() - started) / TYPICAL_BUILD_SECONDS, 0.95)
                progress("Compiling the Stan models (about a minute, first run only)", share)
        finally:
            if make.poll() is None:
                kill_descendants(make.pid)
                make.kill()
                make.wait()
        if make.returncode:
            logging.getLogger(__name__).error(log.read_text(errors="replace")[-3000:])
            raise FitError(
                "The Stan models did not compile; the compiler's words are on standard error. "
                "Check for 2 GB of free disk and memory, then run `flavormix setup` again."
            )
        for program in programs:
            (scratch / program).replace(executable(program))


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(timeout=1)
    except subprocess.TimeoutExpired:
        return False
    return True
