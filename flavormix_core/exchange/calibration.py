"""Scale factors as correctionlib's JSON, schema 2, with the inputs of CMS's b-tag files."""

import gzip
import json
from pathlib import Path
from typing import Any

from flavormix_core import __version__
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.errors import FitError, InputError
from flavormix_core.exchange.outputs import Output
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run

FLAVOR_CODES = {"l": 0, "c": 4, "b": 5}
SYSTEMATICS = {"central": 0, "up": 1, "down": -1}  # in standard deviations
MAKER = "Made by flavormix"
INPUTS = (
    ("systematic", "string", "central, up or down"),
    ("working_point", "string", "its name"),
    ("flavor", "int", "hadron flavor: 0, 4 or 5"),
    ("abseta", "real", "not used"),
)


def _is_calibration(path: Path) -> bool:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        return json.loads(file.read(2**24))["description"].startswith(MAKER)


CALIBRATION = Output("a calibration", (".json.gz", ".json"), _is_calibration)


def check_guided(run: Run) -> None:
    if not run.guide_file and (not run.names_its_classes or run.has_generic_guides):
        raise InputError(
            "A calibration holds scale factors, which need your own simulation (--guide)."
        )


def _category(name: str, content: dict[Any, Any]) -> dict[str, Any]:
    """A key without a factor is left out, so that asking for it is an error and never a number."""
    entries = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": name, "content": entries}


def _of_point(
    by_pt: dict[int | None, dict[int, Estimate]], pt_bins: tuple[float, ...], sigmas: int
) -> dict[str, Any]:
    def of_bin(pt_bin: int | None) -> dict[str, Any]:
        own = by_pt.get(pt_bin, {}).items()
        return _category("flavor", {code: max(f.mean + sigmas * f.sd, 0.0) for code, f in own})

    if list(by_pt) == [None]:
        return of_bin(None)
    return {
        "nodetype": "binning",
        "input": "pt",
        "edges": [*pt_bins, 2 * pt_bins[-1]],  # the last bin is open, since pt clamps
        "content": list(map(of_bin, range(len(pt_bins)))),
        "flow": "clamp",
    }


def calibration_bytes(result: FitResult, compressed: bool = True) -> bytes:
    if result.sample.guide is None:
        check_guided(result.run)
    factors: dict[str, dict[int | None, dict[int, Estimate]]] = {}  # by point, pT bin and flavor
    for row in result.efficiencies():
        for flavor in result.sample.flavor_label(row.flavor).split("+"):
            if row.scale_factor:
                by_pt = factors.setdefault(row.working_point, {})
                by_pt.setdefault(row.pt_bin, {})[FLAVOR_CODES[flavor]] = row.scale_factor
    if not factors:
        raise FitError("No working point has a scale factor. Choose looser ones (--threshold).")

    def moved(sigmas: int) -> dict[str, Any]:
        pt_bins = result.run.structure.pt_bins
        values = {point: _of_point(by_pt, pt_bins, sigmas) for point, by_pt in factors.items()}
        return _category("working_point", values)

    scores = ", ".join(
        dict.fromkeys(f"{e.working_point} from {e.score:.9g}" for e in result.efficiencies())
    )
    structure = result.run.structure
    pt = "pt", "real", f"in {structure.pt_unit}" if structure.pt_bins else "not used"
    correction = {
        "name": "scale_factor",
        "description": "Efficiency in the sample over that in the guide. Working points: "
        f"{scores}.",
        "version": 1,
        "inputs": [
            {"name": name, "type": kind, "description": about}
            for name, kind, about in (*INPUTS, pt)
        ],
        "output": {"name": "scale_factor", "type": "real"},
        "data": _category(
            "systematic", {name: moved(sigmas) for name, sigmas in SYSTEMATICS.items()}
        ),
    }
    doubt = " Do not quote these factors as they stand." * (not result.verdict.good)
    description = " ".join([f"{MAKER} {__version__}.{doubt}", *result.warnings])
    text = json.dumps(
        {"schema_version": 2, "description": description, "corrections": [correction]}, indent=1
    )
    return gzip.compress(text.encode(), mtime=0) if compressed else text.encode()
