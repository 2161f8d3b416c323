"""Share links. They hold every setting, so a changed default never changes an old link."""

import base64
import binascii
import json
import zlib
from collections.abc import Mapping

from flavormix_core.data.binning import DEFAULT_BINS
from flavormix_core.data.classes import FLAVORS
from flavormix_core.data.curves import PAPER_GUIDES, SCORE_RANGE, Curve
from flavormix_core.data.simulation import Simulation
from flavormix_core.errors import InputError
from flavormix_core.exchange import run_codec
from flavormix_core.pipeline.run import Run

# The first left out the bins, guides and curves that were the defaults; the third adds the
# structure.
LINK_FORMATS = ("1", "2", "3")
LONGEST_SETUP = 100_000


def _spelled_out(run: Run) -> Run:
    binning = run.binning
    if not binning.edges:
        binning = binning.changed(
            bins=binning.bins or DEFAULT_BINS, range=binning.range or SCORE_RANGE
        )
    run = run.changed(binning=binning, guides={flavor: run.guide(flavor) for flavor in FLAVORS})
    if isinstance(run.source, Simulation):
        return run.simulating(curves={flavor: run.source.curve(flavor) for flavor in FLAVORS})
    return run


def _without_defaults(run: Run) -> Run:
    """The same run as one would write it today, so that it equals a preset or finds the cache."""
    binning = run.binning
    return run.simulating(
        curves={f: curve for f, curve in run.simulation.curves.items() if curve != Curve()}
    ).changed(
        binning=binning.changed(
            bins=None if binning.bins == DEFAULT_BINS else binning.bins,
            range=None if binning.range == SCORE_RANGE else binning.range,
        ),
        guides={f: curve for f, curve in run.guides.items() if curve != PAPER_GUIDES[f]},
    )


def to_query(run: Run) -> dict[str, str]:
    packed = zlib.compress(
        json.dumps(run_codec.encode(_spelled_out(run)), separators=(",", ":")).encode(), 9
    )
    return {"v": LINK_FORMATS[-1], "setup": base64.urlsafe_b64encode(packed).decode().rstrip("=")}


def from_query(query: Mapping[str, str]) -> Run:
    if query.get("v") not in LINK_FORMATS:
        raise InputError(
            "This link is cut short, or from a newer flavormix. Ask for the whole link, or upgrade."
        )
    try:
        packed = base64.urlsafe_b64decode(query["setup"] + "==")
        run = run_codec.decode(json.loads(zlib.decompressobj().decompress(packed, LONGEST_SETUP)))
    except (binascii.Error, zlib.error, ValueError, TypeError, KeyError, RecursionError):
        raise InputError("This link is damaged or cut short. Ask for the whole link.") from None
    # A link must never make the server read one of its own files.
    if not isinstance(run.source, Simulation) or run.guide_file:
        raise InputError(
            "A link can describe simulated events only. Upload files on the Your data page."
        )
    return _without_defaults(run)
