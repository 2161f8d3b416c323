"""Between the flat options of a fit and the description of its run."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from flavormix_core.data.binning import Binning
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.structure import Structure
from flavormix_core.errors import InputError, quoted
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.options import BY_NAME, OPTIONS, Option
from flavormix_core.pipeline.run import Run
from flavormix_core.settings import Settings, as_list

PARTS: dict[str, type[Settings]] = {
    "": Run,
    "source": EventFile,
    "guide_file": EventFile,
    "binning": Binning,
    "structure": Structure,
}


def _as_stored(option: Option, given: Any) -> Any:
    if option.kind == "words" and isinstance(given, Settings | str):
        return given.split() if isinstance(given, str) else given
    if option.kind == "columns" and isinstance(given, str):
        # A line of CSV, so a name with a comma is quoted.
        return [name.strip() for name in next(csv.reader([given.replace("\n", " ")]), [])]
    if option.kind in ("repeated", "lines") and isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    if option.kind in ("repeated", "lines", "files") and not isinstance(as_list(given), list):
        return [given]
    return (
        as_list(given)
        if option.kind in ("columns", "repeated", "lines", "files", "pair", "numbers", "words")
        else given
    )


def file_run(
    path: Any,
    of_source: Mapping[str, Any] | None = None,
    of_guide: Mapping[str, Any] | None = None,
    /,
    *,
    prior: Any = "adaptive",
    modes: Any = None,
    seed: int = 1,
    **options: Any,
) -> Run:
    """An option that is None or empty has its default. The mappings hold fields that none sets."""
    if unknown := options.keys() - BY_NAME.keys():
        known = ", ".join(sorted([*BY_NAME, "prior", "modes", "seed"]))
        raise InputError(f"There is no option {quoted(unknown.pop())}. Choose from {known}.")
    parts: dict[str, dict[str, Any]] = defaultdict(dict, source={"path": path})
    shared: dict[str, Any] = {}
    for option in OPTIONS:
        value = _as_stored(option, options.get(option.name))
        if value is not None and not (isinstance(value, list) and not value):
            part, _, field = option.field.rpartition(".")
            parts[part][field] = value
            shared |= {field: value} if option.shared else {}
    if (guide := parts.get("guide_file")) and "path" not in guide:
        raise InputError(
            "The guide's columns are named, but there is no guide. Give its file (--guide)."
        )
    if "eta" in parts["source"] and "max_eta" not in parts["source"]:
        raise InputError("The eta columns are named, but not cut on. Give the cut (--max-eta).")
    prior = prior if isinstance(prior, Prior) else Prior(name=prior)
    return Run(
        source=EventFile(**parts["source"], **of_source or {}),
        guide_file=EventFile(**guide, **shared, **of_guide or {}) if guide else None,
        binning=Binning(**parts["binning"]),
        structure=Structure(**parts["structure"]),
        prior=(prior if modes is None else prior.changed(modes=as_list(modes))).on_its_own(),
        seed=seed,
        **parts[""],
    )


def value_in(run: Run, option: Option) -> Any:
    """None where it has its default."""
    part, _, field = option.field.rpartition(".")
    holder = getattr(run, part) if part else run
    value = None if holder is None else getattr(holder, field)
    return None if value == PARTS[part].model_fields[field].default else value


def bounds_of(option: Option) -> tuple[float | None, float | None]:
    part, _, field = option.field.rpartition(".")
    return PARTS[part].bounds(field)
