"""A run as bundles and links store it. These names are the format's: none of them may change.

A setting that an earlier format lacks takes its default, which has to mean the old behaviour.
"""

from collections.abc import Mapping
from typing import Any

from flavormix_core.data.binning import Binning, Threshold
from flavormix_core.data.curves import Curve
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.simulation import Simulation
from flavormix_core.data.structure import Pretag, Spectrum, Structure
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.options import OPTIONS
from flavormix_core.pipeline.run import Run
from flavormix_core.settings import Settings


def _options_of(*parts: str) -> list[str]:
    places = (option.field.rpartition(".") for option in OPTIONS)
    return [field for part, _, field in places if part in parts]


STORED: dict[type[Settings], list[str]] = {
    Run: [
        "source",
        "binning",
        "structure",
        "prior",
        "guides",
        "guide_error",
        "guide_file",
        "seed",
        *_options_of(""),
    ],
    Simulation: [
        "kind",
        "events",
        "fractions",
        "curves",
        "correlation",
        "unknown_class",
        "unknown_fraction",
        "pt_dependence",
        "control_events",
        "mass_peak",
        "pretag",
        "seed",
    ],
    Curve: ["shape", "alpha", "beta", "heights", "shift", "widen"],
    EventFile: ["kind", "regions", *_options_of("source", "guide_file")],
    Binning: _options_of("binning"),
    Structure: _options_of("structure"),
    Spectrum: ["column", "edges"],
    Pretag: ["count", "score"],
    Threshold: ["score", "name"],
    Prior: list(Prior.model_fields),  # the names that --set takes
}


def encode(value: Any) -> Any:
    if isinstance(value, Settings):
        return {name: encode(getattr(value, name)) for name in STORED[type(value)]}
    if isinstance(value, Mapping):
        return {name: encode(each) for name, each in value.items()}
    return [encode(each) for each in value] if isinstance(value, tuple) else value


def decode(stored: Mapping[str, Any]) -> Run:
    """Before format 3, jets were always fitted as independent."""
    return Run(**{"structure": {"jet_correlation": "none"}, **stored})
