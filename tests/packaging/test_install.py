"""A wheel and a git URL, each in a clean environment outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.processes import server
from tests.support.visitors import visitor

pytestmark = pytest.mark.installs
ROOT = Path(__file__).parents[2]
UV = str(Path(sys.executable).with_name("uv"))


def run(*command, cwd):
    return subprocess.run(
        list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it stands, committed in a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "commit",
        "-qm",
        "all",
        cwd=folder,
    )
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_fits_and_serves(source, repository, events_csv, tmp_path):
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, cwd=repository)
        (package,) = tmp_path.glob("*.whl")
        names = zipfile.ZipFile(package).namelist()
        assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {
            "flavormix_core"
        }
        assert all(
            name.endswith((".py", ".stan", ".npz", "py.typed"))
            for name in names
            if ".dist-info" not in name
        )
    run(UV, "venv", "--quiet", "--python", sys.executable, "env", cwd=tmp_path)
    run(
        UV,
        "pip",
        "install",
        "--quiet",
        "--python",
        "env",
        "--constraint",
        ROOT / "constraints.txt",
        package,
        cwd=tmp_path,
    )
    command = tmp_path / "env/bin/flavormix"
    assert json.loads(run(command, "fit", events_csv, "--json", "--no-cache", cwd=tmp_path))[
        "diagnostics"
    ]["converged"]
    with server(command=command, cwd=tmp_path) as running, visitor(running) as guest:
        seen = guest.open()
    assert (seen.errors, seen.charts) == ([], 3)
