"""The command line that repeats a run."""

import csv
import io
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flavormix_core.data.files.listing import is_glob, shortest_names, split_tree
from flavormix_core.data.files.sources import IN_MEMORY, EventFile
from flavormix_core.errors import InputError
from flavormix_core.options import BY_NAME, OPTIONS
from flavormix_core.pipeline.file_run import file_run, value_in
from flavormix_core.pipeline.run import Run


def without_folders(run: Run) -> Run:
    """Files by as little of their paths as tells them apart: a folder says who ran it.

    The paths may come from a visitor's bundle, so they are never resolved on this machine.
    """
    files = {
        role: f
        for role in ("source", "guide_file")
        if isinstance(f := getattr(run, role), EventFile)
    }
    given = [*(path for file in files.values() for path in file.paths), *run.other_guides]
    paths, trees = zip(*map(split_tree, given), strict=True) if given else ((), ())
    # A glob keeps its folder, or it would match whatever lies beside the other files.
    folders = [_folder_of_glob(Path(path)) for path in paths]
    names = [
        "" if str(folder) in (".", "~") else name
        for folder, name in zip(folders, shortest_names(folders), strict=True)
    ]
    short = {
        typed: str(Path(name, Path(path).relative_to(folder))) + f":{tree}" * bool(tree)
        for typed, path, tree, folder, name in zip(given, paths, trees, folders, names, strict=True)
    }
    bare = {
        role: file.changed(path=[short[path] for path in file.paths])
        for role, file in files.items()
    }
    return run.changed(**bare, other_guides=[short[path] for path in run.other_guides])


def _folder_of_glob(path: Path) -> Path:
    while is_glob(str(path)):
        path = path.parent
    return path


def _listed(names: Sequence[object]) -> str:
    """A name with a comma is quoted, as in a CSV line."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def _words(flag: str, kind: str, value: Any) -> list[str]:
    if kind in ("repeated", "lines"):
        return [word for each in value for word in _words(flag, "text", each)]
    if kind in ("pair", "numbers", "words"):  # the parser would take -1e-05 for an option
        words = value.words() if kind == "words" else value
        return [
            flag,
            *(w if isinstance(w, str) else np.format_float_positional(w, trim="-") for w in words),
        ]
    if kind == "files":  # neither an option nor a home folder
        return [
            flag,
            *(
                "./" * path.startswith(("-", "~")) + path
                for path in ([value] if isinstance(value, str) else value)
            ),
        ]
    text = _listed(value) if isinstance(value, tuple) else str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def fit_command(run: Run) -> str | None:
    """None for what the options cannot say: simulation, a table in memory, a drawn guide."""
    run, prior = without_folders(run), run.prior.kind
    if not isinstance(run.source, EventFile):
        return None
    given = {o.name: value for o in OPTIONS if (value := value_in(run, o)) is not None}
    try:
        repeated = file_run(run.source.path, **given).changed(prior=run.prior, seed=run.seed)
    except InputError:
        return None
    if repeated != run or IN_MEMORY in f"{run.source.path}{given.get('guide')}":
        return None
    words = ["flavormix", "fit", *_words("", "files", run.source.path)[1:]]
    for name, value in given.items():
        words += _words(BY_NAME[name].flag, BY_NAME[name].kind, value)
    words += ["--prior", prior.name]
    for name, value in prior.model_dump(exclude_defaults=True).items():
        text = _listed(value) if isinstance(value, tuple) else value
        words += ["--modes", text] if name == "modes" else ["--set", f"{name}={text}"]
    return shlex.join([*words, "--seed", str(run.seed)])
