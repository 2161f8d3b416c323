"""The command line that repeats a run."""

import shlex
from pathlib import Path

from flavormix_core.data.columns import EventFile
from flavormix_core.model.priors import Prior
from flavormix_core.workflow.run import Run


def without_folders(run: Run) -> Run:
    """Files by their names alone: a folder says who ran it, and where."""

    def bare(source: object) -> object:
        return (
            source.changed(path=Path(source.path).name) if isinstance(source, EventFile) else source
        )

    return run.changed(source=bare(run.source), guide_file=bare(run.guide_file))


def fit_command(run: Run) -> str | None:
    """None for what the command line cannot say: simulation, or guides drawn by hand."""
    run = without_folders(run)
    source, guide, binning = run.source, run.guide_file, run.binning
    if not isinstance(source, EventFile) or run.guides:
        return None
    options = {
        "classes": run.classes,
        **{name.replace("_", "-"): value for name, value in source if name not in ("kind", "path")},
        "guide": guide and guide.path,
        **{
            f"guide-{name}": guide and getattr(guide, name)
            for name in ("scores", "flavors", "weight", "tree")
        },
        "bins": binning.bins,
        "transform": None if binning.transform == "auto" else binning.transform,
        "prior": run.prior.name,
        "modes": run.prior.modes,
        "seed": run.seed,
    }
    words = ["flavormix", "fit", f"./{source.path}" if source.path.startswith("-") else source.path]
    for name, value in options.items():
        text = (
            ",".join(map(str, value))
            if isinstance(value, tuple)
            else ""
            if value is None
            else str(value)
        )
        if text:
            words += [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    for name, numbers in (("range", binning.range), ("edges", binning.edges)):
        words += (
            [f"--{name}", *(f"{number:.12f}".rstrip("0").rstrip(".") for number in numbers)]
            if numbers
            else []
        )
    for name, value in run.prior:
        if name not in ("name", "modes") and value != Prior.model_fields[name].default:
            words += ["--set", f"{name}={value}"]
    return shlex.join(words)
