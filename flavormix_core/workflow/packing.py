"""Values as bytes, with no pickle: the cache and run bundles share these forms."""

import dataclasses
import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from flavormix_core.data.events import Sample, Truth
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.posterior import Diagnostics, Posterior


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
            "diagnostics": dataclasses.asdict(posterior.diagnostics),
            "seconds": posterior.seconds,
            "modes": posterior.modes,
        },
    )


def unpack_posterior(packed: bytes) -> Posterior:
    arrays, details = _unpack(packed)
    diagnostics = Diagnostics(**details["diagnostics"])
    modes = details["modes"] and tuple(details["modes"])
    return Posterior(arrays["fractions"], arrays["curves"], diagnostics, details["seconds"], modes)


def pack_sample(sample: Sample, guides: Any) -> bytes:
    truth = vars(sample.truth) if sample.truth else {}
    return _pack(
        {
            "pattern_bins": sample.patterns.bins,
            "pattern_counts": sample.patterns.counts,
            "edges": sample.edges,
            "rows": sample.rows,
            "pattern_of_event": sample.pattern_of_event,
            "guides": guides,
            **{f"true_{name}": array for name, array in truth.items()},
        },
        {name: getattr(sample, name) for name in ("in_logit", "cut_flow", "folded", "notes")},
    )


def unpack_sample(packed: bytes) -> tuple[Sample, Any]:
    arrays, details = _unpack(packed)
    truth = {
        name.removeprefix("true_"): a for name, a in arrays.items() if name.startswith("true_")
    }
    sample = Sample(
        Patterns(arrays["pattern_bins"], arrays["pattern_counts"], len(arrays["edges"]) - 1),
        arrays["edges"],
        bool(details["in_logit"]),
        tuple((str(step), int(events)) for step, events in details["cut_flow"]),
        arrays["rows"],
        arrays["pattern_of_event"],
        Truth(**truth) if truth else None,
        {str(name): int(jets) for name, jets in details["folded"].items()},
        tuple(map(str, details["notes"])),
    )
    return sample, arrays["guides"]
