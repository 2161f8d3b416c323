"""Finds CmdStan, or fetches it with its compiler from conda-forge."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from flavormix_core.configuration import configuration
from flavormix_core.errors import FitError, quoted
from flavormix_core.paths import models_folder
from flavormix_core.progress import Progress

OLDEST_CMDSTAN = (2, 37)
FETCHED_CMDSTAN = "cmdstan 2.39.*"
# They have to come after conda's own, as this variable of CmdStan's does. AVX2 would save a tenth
# more, but its sums depend on addresses, so a seed would no longer fix the draws.
OPTIMISED = "-DBOOST_DISABLE_ASSERTS -O3 -U_FORTIFY_SOURCE -fno-math-errno"


@dataclass(frozen=True)
class Toolchain:
    cmdstan: Path
    activation: str = ""
    """Shell lines that put its compiler in reach."""
    flags: tuple[str, ...] = ()

    def start_make(self, arguments: list[str], log: Path, scratch: Path) -> subprocess.Popen[bytes]:
        make = shlex.join(["make", "-C", str(self.cmdstan), *self.flags, *arguments])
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
    if named := os.environ.get("CMDSTAN"):
        if problem := _problem_with(Path(named)):
            raise FitError(
                f"CMDSTAN is {quoted(named, 200)}, but {problem}. Mend that, or unset it to fetch "
                "a CmdStan."
            )
        return Toolchain(Path(named))
    installed = sorted(Path.home().glob(".cmdstan/cmdstan-*"), reverse=True)
    return next((Toolchain(folder) for folder in installed if not _problem_with(folder)), None)


def _problem_with(folder: Path) -> str | None:
    if not all(os.access(folder / name, os.R_OK) for name in ("bin/stanc", "makefile")):
        return "that is no built CmdStan: it lacks bin/stanc or its makefile"
    version = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)", (folder / "makefile").read_text())
    if not version or tuple(map(int, version.groups())) < OLDEST_CMDSTAN:
        return f"that is older than {'.'.join(map(str, OLDEST_CMDSTAN))}"
    if not os.access(folder, os.W_OK):
        return "that folder is read-only, and CmdStan's makefile writes inside it"
    tools = (os.environ.get("CXX", "c++").split() or ["c++"])[0], "make"
    return next(
        (f"{quoted(tool)} is not on the PATH" for tool in tools if not shutil.which(tool)), None
    )


def keep_only_libraries(programs: list[Path]) -> None:
    """Of the fetched toolchain, the programs need only a few shared libraries."""
    prefix = models_folder() / "toolchain"
    if not (prefix.is_dir() and shutil.which("ldd")):
        return
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    (libraries := models_folder() / "lib").mkdir(exist_ok=True)
    for name, path in set(re.findall(r"(\S+) => (/.*) \(", linked)):
        if Path(path).resolve().is_relative_to(prefix.resolve()):
            # By rename, since a running sampler may have the old one mapped.
            Path(shutil.copy(path, libraries / "new")).replace(libraries / name)
    if not (configuration().keep_toolchain or prefix.is_symlink()):
        (prefix / "complete").unlink(missing_ok=True)
        shutil.rmtree(prefix, ignore_errors=True)


def _from_conda_forge(progress: Progress) -> Toolchain:
    from rattler import shell

    prefix = models_folder() / "toolchain"
    complete = prefix / "complete"
    # Its scripts hold the folder's own path, so a toolchain that was moved is of no use.
    if not (complete.exists() and complete.read_text() == str(prefix.resolve())):
        progress("Fetching CmdStan and its compiler (210 MB, first run only)", 0.0)
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            # In a thread of its own, since a notebook's kernel already runs an event loop.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, _install(prefix)).result()
        except Exception as error:  # rattler's errors share no narrower base
            # A mirror's address may hold a password or a token.
            cause = re.sub(r"(?<=//)[^/@\s]*@|(?<=/t/)[^/\s]*", "", " ".join(str(error).split()))
            raise FitError(
                f"CmdStan could not be fetched: {cause[:400] or type(error).__name__}. Name a "
                "mirror of conda-forge in FLAVORMIX_CONDA_MIRROR, or set CMDSTAN to a CmdStan "
                "2.37 or newer."
            ) from error
        complete.write_text(str(prefix.resolve()))
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    script = shell.activate(prefix, shell.ActivationVariables(None, path), shell.Shell.bash).script
    return Toolchain(prefix / "bin/cmdstan", script, (f"CPPFLAGS_BOOST={OPTIMISED}",))


async def _install(prefix: Path) -> None:
    import rattler

    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix="building-") as downloads:
        records = await rattler.solve(
            [configuration().conda_mirror],
            [FETCHED_CMDSTAN],
            gateway=rattler.Gateway(cache_dir=Path(downloads)),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=Path(downloads), show_progress=False)
