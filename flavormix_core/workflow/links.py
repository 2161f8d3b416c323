"""Share links. They hold every setting, so a changed default never changes an old link."""

import base64
import binascii
import json
import zlib
from collections.abc import Mapping

from flavormix_core.data.simulation import Simulation
from flavormix_core.errors import InputError
from flavormix_core.workflow.run import Run

LINK_FORMAT = "1"
LONGEST_SETUP = 100_000


def to_query(run: Run) -> dict[str, str]:
    packed = zlib.compress(run.model_dump_json().encode(), 9)
    return {"v": LINK_FORMAT, "setup": base64.urlsafe_b64encode(packed).decode().rstrip("=")}


def from_query(query: Mapping[str, str]) -> Run:
    if query.get("v") != LINK_FORMAT:
        raise InputError(
            "This link is cut short, or from a newer flavormix. Ask for the whole link, or upgrade."
        )
    try:
        packed = base64.urlsafe_b64decode(query["setup"] + "==")
        run = Run(**json.loads(zlib.decompressobj().decompress(packed, LONGEST_SETUP)))
    except (binascii.Error, zlib.error, ValueError, TypeError, KeyError, RecursionError):
        raise InputError("This link is damaged or cut short. Ask for the whole link.") from None
    # A link must never make the server read one of its own files.
    if not isinstance(run.source, Simulation) or run.guide_file:
        raise InputError(
            "A link can describe simulated events only. Upload files on the Your data page."
        )
    return run
