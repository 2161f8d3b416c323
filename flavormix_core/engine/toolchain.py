"""Finds CmdStan, or fetches it with its compiler from conda-forge."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from flavormix_core.errors import FitError
from flavormix_core.paths import models_folder
from flavormix_core.progress import Progress

OLDEST_CMDSTAN = (2, 37)
FETCHED_CMDSTAN = "cmdstan 2.39.*"


@dataclass(frozen=True)
class Toolchain:
    cmdstan: Path
    activation: str = ""
    """Shell lines that put its compiler in reach."""

    def start_make(self, arguments: list[str], log: Path, scratch: Path) -> subprocess.Popen[bytes]:
        make = shlex.join(["make", "-C", str(self.cmdstan), *arguments])
        # An outer `make run` must not pass its own flags down.
        environment = {**os.environ, "MAKEFLAGS": "", "TMPDIR": str(scratch)}
        with log.open("wb") as output:
            return subprocess.Popen(
                ["bash", "-c", f"{self.activation}\nexec {make}"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=environment,
            )


def find_or_fetch(progress: Progress) -> Toolchain:
    """The caller holds the build lock."""
    return _users_own() or _from_conda_forge(progress)


def _users_own() -> Toolchain | None:
    named = [Path(os.environ["CMDSTAN"])] if os.environ.get("CMDSTAN") else []
    has_compiler = shutil.which(os.environ.get("CXX", "c++")) and shutil.which("make")
    for folder in named + sorted(Path.home().glob(".cmdstan/cmdstan-*"), reverse=True):
        # CmdStan's makefile writes inside its own folder.
        if has_compiler and (folder / "bin/stanc").exists() and os.access(folder, os.W_OK):
            version = re.search(
                r"CMDSTAN_VERSION := (\d+)\.(\d+)", (folder / "makefile").read_text()
            )
            if version and tuple(map(int, version.groups())) >= OLDEST_CMDSTAN:
                return Toolchain(folder)
    return None


def _from_conda_forge(progress: Progress) -> Toolchain:
    from rattler import shell

    prefix = models_folder() / "toolchain"
    complete = prefix / "complete"
    if not complete.exists():
        progress("Fetching CmdStan and its compiler (210 MB, first run only)", 0.0)
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            asyncio.run(_install(prefix))
        except Exception as error:  # rattler's errors share no narrower base
            raise FitError(
                "CmdStan could not be fetched from conda-forge. Check the network and the free "
                "disk space, or set CMDSTAN to a CmdStan 2.37 or newer."
            ) from error
        complete.touch()
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    script = shell.activate(prefix, shell.ActivationVariables(None, path), shell.Shell.bash).script
    return Toolchain(prefix / "bin/cmdstan", script)


async def _install(prefix: Path) -> None:
    import rattler

    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix="building-") as downloads:
        records = await rattler.solve(
            ["conda-forge"],
            [FETCHED_CMDSTAN],
            gateway=rattler.Gateway(cache_dir=Path(downloads)),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=Path(downloads), show_progress=False)
