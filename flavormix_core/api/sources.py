"""From what Python users hand over as events or as a guide, to the fields of an `EventFile`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flavormix_core.data.files.formats import table_in_memory
from flavormix_core.data.files.sources import IN_MEMORY
from flavormix_core.errors import InputError
from flavormix_core.pipeline.fitted_guide import FittedGuide
from flavormix_core.pipeline.result import FitResult


def as_source(given: Any, name: str, named_scores: bool) -> tuple[Any, dict[str, Any]]:
    """Its paths, and the other fields."""
    if isinstance(given, FitResult):
        classes, points = given.problem.classes, given.problem.working_points
        held = FittedGuide.of(name + IN_MEMORY, given.sample, classes, points, given.posterior)
        return name + IN_MEMORY, {"held": held}
    by_region = given if _are_regions(given, named_scores) else {None: given}
    parts = [(region, part) for region, sample in by_region.items() for part in _parts(sample)]
    fields: dict[str, Any] = {"regions": [str(region) for region, _ in parts if region is not None]}
    is_path = [isinstance(part, str | Path) for _, part in parts]
    if given is None or all(is_path):
        return given and [part for _, part in parts], fields
    if any(is_path):
        raise InputError(f"The {name} mix paths with tables in memory. Give one kind or the other.")
    names = [str(region or name) for region, _ in parts]
    if len(set(names)) < len(names):
        names = [f"{each} {number}" for number, each in enumerate(names, 1)]
    names = [each + IN_MEMORY for each in names]
    return names, fields | {"held": tuple(map(table_in_memory, (p for _, p in parts), names))}


def _parts(sample: Any) -> list[Any]:
    is_list = isinstance(sample, list | tuple) and all(map(_is_sample, sample))
    return list(sample) if is_list else [sample]


def _is_sample(value: Any) -> bool:
    """As against a column."""
    is_table = hasattr(type(value), "columns") or hasattr(type(value), "num_entries")
    is_records = bool(getattr(getattr(value, "dtype", None), "names", None))
    return is_table or is_records or isinstance(value, str | Path | Mapping)


def _are_regions(given: Any, named_scores: bool) -> bool:
    """A dict may hold columns too, and those may have fields or a value for each jet."""
    if not (isinstance(given, dict) and given):
        return False
    if all(_is_sample(part) for value in given.values() for part in _parts(value) or [None]):
        return True
    fields = {tuple(getattr(value, "fields", ())) for value in given.values()}
    has_scores = named_scores or any(str(name).lower().startswith("score") for name in given)
    are_scores = not has_scores and all(getattr(value, "ndim", 1) == 2 for value in given.values())
    return len(given) > 1 and len(fields) == 1 and (bool(fields.pop()) or are_scores)
