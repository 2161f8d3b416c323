"""Writing output without ever losing what was there."""

import io
import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from flavormix_core.data.curves import SCORE_RANGE
from flavormix_core.data.files.formats import open_table
from flavormix_core.errors import InputError, quoted
from flavormix_core.paths import users_path

if TYPE_CHECKING:
    import pandas as pd

SIMULATED_DECIMALS = 6


@dataclass(frozen=True)
class Output:
    description: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Path], bool]  # an earlier output of this kind; it may also raise


def _is_bundle(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive, archive.open("manifest.json") as manifest:
        return "flavormix" in json.loads(manifest.read(2**24))["versions"]


def _is_simulated(path: Path) -> bool:
    """Users' own tables may have the same columns, but hardly this range and precision too."""
    table = open_table(path)
    jets = range(1, len(table.names) // 2 + 1)
    names = [f"{stem}_{jet}" for stem in ("score", "flavor") for jet in jets]
    scores = next(table.chunks(names[:1], size=1000)).columns["score_1"].values
    return (
        table.names == names
        and np.array_equal(scores, scores.clip(*SCORE_RANGE).round(SIMULATED_DECIMALS))
        and not np.array_equal(scores, scores.round(SIMULATED_DECIMALS - 1))
    )


BUNDLE = Output("a run bundle", (".zip",), _is_bundle)
SIMULATED = Output(
    "a table of simulated events", (".csv", ".tsv", ".txt", ".parquet"), _is_simulated
)


def checked_output(name: str | Path, kind: Output, *inputs: str | None) -> Path:
    """Also to be called before the work, so that none is wasted."""
    if not isinstance(name, str | Path) or "\0" in str(name):
        raise InputError(f"{quoted(name)} is not a path. Name a file ending in {kind.suffixes[0]}.")
    path = users_path(name)
    try:
        if path.is_char_device() or path.is_fifo():
            return path
        folder = path.resolve().parent
        writable = not path.is_dir() and folder.is_dir() and os.access(folder, os.W_OK)
    except (OSError, RuntimeError):  # a name that is too long, or a loop of links
        writable = False
    if not writable:
        raise InputError(
            f"{quoted(path.name)} cannot be written. Name a file in a folder that you can write to."
        )
    if any(each and path.resolve() == users_path(each).resolve() for each in inputs):
        raise InputError(
            f"{quoted(path.name)} is an input of this run. Name another file for the output."
        )
    if not path.name.lower().endswith(kind.suffixes):
        raise InputError(
            f"{quoted(path.name)} would hold {kind.description}, which its name would hide. End "
            f"it in {' or '.join(kind.suffixes)}."
        )
    if path.exists() and path.stat().st_size and not _is_earlier_output(path, kind):
        raise InputError(
            f"{quoted(path.name)} exists, and is not {kind.description} from flavormix. Name "
            "another file, or remove that one first."
        )
    return path


def _is_earlier_output(path: Path, kind: Output) -> bool:
    try:
        return kind.recognises(path)
    except Exception:  # whatever it is, it is somebody else's
        return False


def write_whole(path: Path, content: bytes) -> None:
    """The file is either the old one or the whole new one. A link stays a link."""
    target = path.resolve()
    partial = target.with_name(f".flavormix-{secrets.token_hex(4)}")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device must not be replaced
            return
        partial.write_bytes(content)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(
            f"{quoted(path.name)} cannot be written: {error.strerror}. Choose another place."
        ) from error


def table_bytes(table: "pd.DataFrame", suffix: str, quote_text: bool = False) -> bytes:
    """Arrow writes text ten times as fast as pandas."""
    import pyarrow as pa
    import pyarrow.csv

    if suffix.lower() == ".parquet":
        return table.to_parquet(index=False)
    delimiter = "\t" if suffix.lower() == ".tsv" else ","
    options = pyarrow.csv.WriteOptions(
        delimiter=delimiter, quoting_style="needed" if quote_text else "none", quoting_header="none"
    )
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), buffer, options)
    return buffer.getvalue()
