"""The command line that repeats a run."""

import csv
import io
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flavormix_core.data.columns import EventFile
from flavormix_core.model.priors import Prior
from flavormix_core.paths import users_path
from flavormix_core.workflow.run import Run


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


def _file(source: EventFile) -> str:
    """So that it is read neither as an option nor as a home folder."""
    return f"./{source.path}" if source.path.startswith(("-", "~")) else source.path


def _listed(names: Sequence[object]) -> str:
    """A name with a comma is quoted, as in a CSV line."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def fit_command(run: Run) -> str | None:
    """None for what the command line cannot say: simulation, guides drawn by hand, and a guide
    with a selection of its own.
    """
    run = without_folders(run)
    source, guide, binning, prior = run.source, run.guide_file, run.binning, run.prior
    if not isinstance(source, EventFile) or run.guides:
        return None
    if guide and (
        (guide.min_pt, guide.max_eta) != (source.min_pt, source.max_eta) or guide.pt or guide.eta
    ):
        return None
    options = [
        ("classes", run.classes),
        ("jets", None if run.names_its_classes else run.jets),
        *(
            (name.replace("_", "-"), value)
            for name, value in source
            if name not in ("kind", "path")
        ),
        ("guide", guide and _file(guide)),
        *(
            (f"guide-{name}", guide and getattr(guide, name))
            for name in ("scores", "flavors", "weight", "tree")
        ),
        ("bins", binning.bins),
        ("transform", None if binning.transform == "auto" else binning.transform),
        *(("threshold", threshold) for threshold in binning.thresholds),
        ("prior", prior.name),
        ("modes", prior.modes),
        *(
            ("set", f"{name}={getattr(prior, name)}")
            for name in prior.own_settings
            if name != "modes" and getattr(prior, name) != Prior.model_fields[name].default
        ),
        ("seed", run.seed),
    ]
    words = ["flavormix", "fit", _file(source)]
    for name, value in options:
        if (
            text := _listed(value)
            if isinstance(value, tuple)
            else ""
            if value is None
            else str(value)
        ):
            words += [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    for name, numbers in (("range", binning.range), ("edges", binning.edges)):
        # The parser would take -1e-05 for an option.
        spelled = [np.format_float_positional(number, trim="-") for number in numbers or ()]
        words += [f"--{name}", *spelled] if spelled else []
    return shlex.join(words)
