"""Opens a run bundle's zip, within bounds. docs/own-data.md describes the format."""

import contextlib
import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from flavormix_core.errors import InputError
from flavormix_core.paths import users_path

BUNDLE_FORMAT = 3
LARGEST_PART = 2**30


@contextlib.contextmanager
def opened_bundle(file: str | Path | IO[bytes]) -> Iterator[tuple[dict[str, Any], bytes, bytes]]:
    """The manifest, the events and the draws. What fails in reading them is the bundle's fault."""
    try:
        with zipfile.ZipFile(users_path(file) if isinstance(file, str | Path) else file) as archive:
            manifest = json.loads(_part(archive, "manifest.json"))
            if manifest["format"] > BUNDLE_FORMAT:
                raise InputError(
                    "This bundle was written by a newer flavormix. Upgrade to open it."
                )
            yield manifest, _part(archive, "events.npz"), _part(archive, "draws.npz")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(
            f"The bundle cannot be opened: {error.strerror}. Check the path."
        ) from error
    except InputError:
        raise
    except Exception as error:  # zipfile, json and NumPy each have their own
        raise InputError(
            "This is not a flavormix bundle, or it is damaged. Use the zip as it was saved."
        ) from error


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    content = archive.read(name) if archive.getinfo(name).file_size <= LARGEST_PART else None
    # An .npz is a zip of its own, and may swell again.
    if content is not None and name.endswith(".npz"):
        with zipfile.ZipFile(io.BytesIO(content)) as inner:
            content = (
                content if sum(i.file_size for i in inner.infolist()) <= LARGEST_PART else None
            )
    if content is None:
        raise InputError(
            "This bundle unpacks to more than 1 GB, the limit. Save the run again with fewer bins."
        )
    return content
