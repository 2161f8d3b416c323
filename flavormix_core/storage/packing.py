"""Values as bytes, with no pickle: the cache and run bundles share these forms."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from flavormix_core.data.axis import Axis
from flavormix_core.data.events import GuideTally, Sample, Truth, Weights, WorkingPoint
from flavormix_core.data.patterns import Grid, Groups, Patterns, Preselection
from flavormix_core.model.convergence import Diagnostics
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Composition, Problem

# These names, like all keys here, are the stored format's, and must outlive any change of the code.
DIAGNOSTICS = ("rhat_max", "ess_bulk_min", "divergences", "draws", "rounds", "ess_tail_min")
TRUTH = ("class_counts", "histograms", "fractions", "curves", "yields", "pt_curves")
TALLY = ("passing", "errors", "jets")
EXTRAS = ("group_fractions", "yields", "pt_curves", "tilts", "strength")


def _pack(arrays: Mapping[str, Any], details: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    present = {name: array for name, array in arrays.items() if array is not None}
    np.savez(buffer, allow_pickle=False, details=json.dumps(details), **present)
    return buffer.getvalue()


def _unpack(packed: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as stored:
        arrays = dict(stored)
    return arrays, json.loads(arrays.pop("details").item())


def pack_posterior(posterior: Posterior) -> bytes:
    return _pack(
        {
            "fractions": posterior.fraction_chains,
            "curves": posterior.curve_chains,
            **posterior.extras,
        },
        {
            "diagnostics": {name: getattr(posterior.diagnostics, name) for name in DIAGNOSTICS},
            "seconds": posterior.seconds,
            "modes": posterior.modes,
            "plugged_in": posterior.plugged_in,
        },
    )


def unpack_posterior(packed: bytes) -> Posterior:
    arrays, details = _unpack(packed)
    found = details["diagnostics"]
    diagnostics = Diagnostics(
        float(found["rhat_max"]),
        float(found["ess_bulk_min"]),
        int(found["divergences"]),
        int(found["draws"]),
        int(found["rounds"]),
        None if found.get("ess_tail_min") is None else float(found["ess_tail_min"]),
    )
    return Posterior(
        arrays["fractions"],
        arrays["curves"],
        diagnostics,
        float(details["seconds"]),
        tuple(map(int, details["modes"])) if details["modes"] else None,
        {str(name): float(value) for name, value in details.get("plugged_in", {}).items()},
        {name: arrays[name] for name in EXTRAS if name in arrays},
    )


def _problems_parts(problem: Problem) -> tuple[dict[str, Any], dict[str, Any]]:
    patterns, composition = problem.patterns, problem.composition
    arrays = {
        "pattern_bins": patterns.bins,
        "pattern_counts": patterns.counts,
        "pattern_group": patterns.group,
        "group_pt": patterns.groups.pt,
        "group_stratum": patterns.groups.stratum,
        "guides": problem.guides,
        "pt_guides": problem.pt_guides,
        "composition_flavors": composition and composition.events.bins,
        "composition_counts": composition and composition.events.counts,
        "composition_group": composition and composition.events.group,
    }
    return arrays, {
        "grid": problem.grid,
        "preselection": problem.preselection,
        "composition_error": composition and composition.error,
    }


def fingerprint(problem: Problem) -> list[str | bytes]:
    """Of its events and guides."""
    arrays, details = _problems_parts(problem)
    return [json.dumps(details), *(b"" if a is None else a.tobytes() for a in arrays.values())]


def pack_sample(sample: Sample, problem: Problem) -> bytes:
    truth, guide, (arrays, details) = sample.truth, sample.guide, _problems_parts(problem)
    for name in TALLY if guide else ():
        arrays[f"guide_{name}"] = getattr(guide, name)
        if guide and guide.by_pt and getattr(guide, name) is not None:
            arrays[f"pt_guide_{name}"] = [getattr(each, name) for each in guide.by_pt]
    return _pack(
        {
            **arrays,
            "edges": sample.edges,
            "rows": sample.rows,
            "pattern_of_event": sample.pattern_of_event,
            **{f"true_{name}": truth and getattr(truth, name) for name in TRUTH},
        },
        {
            **details,
            "in_logit": sample.in_logit,
            "cut_flow": sample.cut_flow,
            "folded": sample.folded,
            "notes": sample.notes,
            "guide_unlisted": guide and guide.unlisted,
            "files": sample.files,
            "weights": sample.weights and [sample.weights.total, sample.weights.effective_events],
            "merged_flavors": sample.merged_flavors,
            "working_points": {point.name: point.edge for point in problem.working_points},
        },
    )


def _unpack_patterns(arrays: Mapping[str, Any], details: Mapping[str, Any]) -> Patterns:
    stored = arrays["pattern_bins"], arrays["pattern_counts"], len(arrays["edges"]) - 1
    if "grid" not in details:  # before format 3
        return Patterns.ungrouped(*stored)
    groups = Groups(arrays["group_pt"], arrays["group_stratum"], Grid(*map(int, details["grid"])))
    return Patterns(*stored, arrays["pattern_group"], groups)


def _unpack_guide(arrays: Mapping[str, Any], unlisted: float | None) -> GuideTally:
    by_pt = [arrays[f"pt_guide_{name}"] for name in TALLY if f"pt_guide_{name}" in arrays]
    return GuideTally(
        arrays["guide_passing"],
        arrays["guide_errors"],
        arrays.get("guide_jets"),
        None if unlisted is None else float(unlisted),
        tuple(GuideTally(*each) for each in zip(*by_pt, strict=True)),
    )


def unpack_sample(packed: bytes) -> tuple[Sample, dict[str, Any]]:
    """With those fields of its problem that the run does not hold."""
    arrays, details = _unpack(packed)
    truth = {name: arrays[f"true_{name}"] for name in TRUTH if f"true_{name}" in arrays}
    guide = _unpack_guide(arrays, details["guide_unlisted"]) if "guide_passing" in arrays else None
    sample = Sample(
        patterns := _unpack_patterns(arrays, details),
        Axis(arrays["edges"], bool(details["in_logit"])),
        tuple((str(step), int(events)) for step, events in details["cut_flow"]),
        arrays["rows"],
        arrays["pattern_of_event"],
        Truth(**truth) if truth else None,
        {name: int(details["folded"][name]) for name in ("no_score", "underflow", "overflow")},
        tuple(map(str, details["notes"])),
        guide,
        str(details.get("merged_flavors", "")),
        tuple((str(name), int(events)) for name, events in details.get("files", ())),
        Weights(*map(float, details["weights"])) if details.get("weights") else None,
    )
    points, chosen = details.get("working_points", {}).items(), details.get("preselection")
    composition = None
    if error := details.get("composition_error"):
        flavors, counts, group = (
            arrays[f"composition_{n}"] for n in ("flavors", "counts", "group")
        )
        labelled = Patterns(flavors, counts, len(arrays["guides"]), group, patterns.groups)
        composition = Composition(labelled, float(error))
    return sample, {
        "patterns": patterns,
        "guides": arrays["guides"],
        "pt_guides": arrays.get("pt_guides"),
        "working_points": tuple(WorkingPoint(str(name), int(edge)) for name, edge in points),
        "preselection": chosen and Preselection(*map(int, chosen)),
        "composition": composition,
    }
