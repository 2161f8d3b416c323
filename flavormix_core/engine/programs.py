"""Compiles the Stan programs once, into the cache."""

import contextlib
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
from pathlib import Path
from typing import Literal

from flavormix_core.engine.processes import kill_descendants
from flavormix_core.engine.resources import usable_cores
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
    # A variable that CmdStan leaves empty. With it a program finds its libraries wherever it is
    # moved.
    "LDFLAGS_BOOST=-Wl,-rpath,'$$ORIGIN/lib'",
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
    return dict.fromkeys(re.findall(r"int<lower=0.*> (\w+);", source(program)), 0)


def executable(program: Program) -> Path:
    recipe = repr((source(program), MAKE_FLAGS, platform.system(), platform.machine()))
    return models_folder() / f"{program}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"


_seen_to_start: set[Path] = set()


def _starts(path: Path) -> bool:
    """A program may exist, and yet have lost its libraries."""
    if path not in _seen_to_start:
        with contextlib.suppress(OSError):
            if subprocess.run([path, "help"], capture_output=True, check=False).returncode == 0:
                _seen_to_start.add(path)
    return path in _seen_to_start and path.exists()


def doubt_programs() -> None:
    """After a failure, look again whether they start."""
    _seen_to_start.clear()


def are_built() -> bool:
    return all(_starts(executable(program)) for program in PROGRAMS)


def build(progress: Progress = no_progress) -> None:
    """Compile those that cannot start. The lock is the system's, so it dies with its holder."""
    if are_built():
        return
    from filelock import FileLock

    folder = models_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        progress("Setting up the Stan models (first run only)", 0.0)
        with FileLock(folder / "build.lock"):
            for interrupted in folder.glob("building-*"):
                shutil.rmtree(interrupted, ignore_errors=True)
            if missing := [program for program in PROGRAMS if not _starts(executable(program))]:
                _compile(missing, progress)
    except OSError as error:
        raise FitError(
            f"The models cannot be built in the cache ({error.strerror}). "
            "Set FLAVORMIX_CACHE to a writable folder with 2 GB free."
        ) from error


def _compile(programs: list[Program], progress: Progress) -> None:
    from flavormix_core.engine.toolchain import find_or_fetch, keep_only_libraries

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
            words = log.read_text(errors="replace")
            logging.getLogger(__name__).error(words[-3000:])
            raise FitError(
                f"The Stan models did not compile: {last_words(words)}. The rest is on standard "
                "error. Check for 2 GB of free disk and memory, then run `flavormix setup` again."
            )
        for program in programs:
            (scratch / program).replace(executable(program))
    keep_only_libraries(list(map(executable, PROGRAMS)))


def last_words(output: str) -> str:
    """The line of a program's output that is likeliest to give the cause, without its folders."""
    lines = [line.strip() for line in output.splitlines() if line.strip()] or ["no message"]
    telling = (
        line
        for line in lines
        if re.search(r"error:|Exception|error while|No space|signal|failed", line)
    )
    return re.sub(r"/[^\s:'\"]*/", "", next(telling, lines[-1]))[:300].rstrip(".")


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(timeout=1)
    except subprocess.TimeoutExpired:
        return False
    return True
