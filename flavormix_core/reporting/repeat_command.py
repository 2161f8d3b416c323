"""The command line that repeats a run."""

import csv
import io
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flavormix_core.data.files.columns import EventFile
from flavormix_core.options import BY_NAME, OPTIONS
from flavormix_core.paths import users_path
from flavormix_core.pipeline.file_run import file_run, value_in
from flavormix_core.pipeline.run import Run


def without_folders(run: Run) -> Run:
    """Files by as little of their paths as tells them apart: a folder says who ran it."""
    files = {
        role: source
        for role in ("source", "guide_file")
        if isinstance(source := getattr(run, role), EventFile)
    }
    parts = {role: users_path(file.path).absolute().parts for role, file in files.items()}
    kept = 1
    while len({each[-kept:] for each in parts.values()}) < len(set(parts.values())):
        kept += 1
    return run.changed(
        **{role: file.changed(path=Path(*parts[role][-kept:])) for role, file in files.items()}
    )


def _listed(names: Sequence[object]) -> str:
    """A name with a comma is quoted, as in a CSV line."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def _words(flag: str, kind: str, value: Any) -> list[str]:
    if kind == "repeated":
        return [word for each in value for word in _words(flag, "text", each)]
    if kind in ("pair", "numbers"):  # the parser would take -1e-05 for an option
        return [flag, *(np.format_float_positional(number, trim="-") for number in value)]
    text = _listed(value) if isinstance(value, tuple) else str(value)
    if kind == "file" and text.startswith(("-", "~")):  # neither an option nor a home folder
        text = f"./{text}"
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def fit_command(run: Run) -> str | None:
    """None for what the options cannot say: simulation, or a guide that is drawn or cut apart."""
    run, prior = without_folders(run), run.prior.kind
    if not isinstance(run.source, EventFile):
        return None
    given = {o.name: value for o in OPTIONS if (value := value_in(run, o)) is not None}
    if file_run(run.source.path, **given).changed(prior=run.prior, seed=run.seed) != run:
        return None
    words = ["flavormix", "fit", *_words("", "file", run.source.path)[1:]]
    for name, value in given.items():
        words += _words(BY_NAME[name].flag, BY_NAME[name].kind, value)
    words += ["--prior", prior.name]
    for name, value in prior.model_dump(exclude_defaults=True).items():
        words += ["--modes", _listed(value)] if name == "modes" else ["--set", f"{name}={value}"]
    return shlex.join([*words, "--seed", str(run.seed)])
