"""Values as bytes, with no pickle: the cache and run bundles share these forms."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.axis import Axis
from flavormix_core.data.events import GuideTally, Sample, Truth, Weights, WorkingPoint
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.convergence import Diagnostics
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem

# These names, like all keys here, are the stored format's, and must outlive any change of the code.
DIAGNOSTICS = ("rhat_max", "ess_bulk_min", "divergences", "draws", "rounds", "ess_tail_min")
TRUTH = ("class_counts", "histograms", "fractions", "curves")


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
        {"fractions": posterior.fraction_chains, "curves": posterior.curve_chains},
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
    )


def pack_sample(sample: Sample, problem: Problem) -> bytes:
    truth, guide = sample.truth, sample.guide
    return _pack(
        {
            "pattern_bins": sample.patterns.bins,
            "pattern_counts": sample.patterns.counts,
            "edges": sample.edges,
            "rows": sample.rows,
            "pattern_of_event": sample.pattern_of_event,
            "guides": problem.guides,
            "guide_passing": guide and guide.passing,
            "guide_errors": guide and guide.errors,
            "guide_jets": guide and guide.jets,
            **{f"true_{name}": truth and getattr(truth, name) for name in TRUTH},
        },
        {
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


def unpack_sample(packed: bytes) -> tuple[Sample, Floats, tuple[WorkingPoint, ...]]:
    """With the guides and the working points."""
    arrays, details = _unpack(packed)
    truth = [arrays[f"true_{name}"] for name in TRUTH if f"true_{name}" in arrays]
    guide = None
    if "guide_passing" in arrays:
        unlisted = details["guide_unlisted"]
        guide = GuideTally(
            arrays["guide_passing"],
            arrays["guide_errors"],
            arrays.get("guide_jets"),
            None if unlisted is None else float(unlisted),
        )
    sample = Sample(
        Patterns(arrays["pattern_bins"], arrays["pattern_counts"], len(arrays["edges"]) - 1),
        Axis(arrays["edges"], bool(details["in_logit"])),
        tuple((str(step), int(events)) for step, events in details["cut_flow"]),
        arrays["rows"],
        arrays["pattern_of_event"],
        Truth(*truth) if truth else None,
        {name: int(details["folded"][name]) for name in ("no_score", "underflow", "overflow")},
        tuple(map(str, details["notes"])),
        guide,
        str(details.get("merged_flavors", "")),
        tuple((str(name), int(events)) for name, events in details.get("files", ())),
        Weights(*map(float, details["weights"])) if details.get("weights") else None,
    )
    points = details.get("working_points", {}).items()
    return sample, arrays["guides"], tuple(WorkingPoint(str(n), int(edge)) for n, edge in points)
