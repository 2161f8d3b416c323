"""Writing output without ever losing what was there."""

import io
import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from flavormix_core.errors import InputError, quoted

if TYPE_CHECKING:
    import pandas as pd


def check_writable(path: Path, *inputs: str | None) -> None:
    """Before the work, so that none is wasted."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(
            f"{quoted(path)} cannot be written. Name a file in a folder that you can write to."
        )
    if any(name and path.resolve() == Path(name).expanduser().resolve() for name in inputs):
        raise InputError(
            f"{quoted(path)} is an input of this run. Name another file for the output."
        )


def write_whole(path: Path, content: bytes) -> None:
    """The file is either the old one or the whole new one."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device must not be replaced
            return
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(
            f"{quoted(path)} cannot be written: {error.strerror}. Choose another place."
        ) from error


def table_bytes(table: "pd.DataFrame", suffix: str) -> bytes:
    """For numbers and our own letters. Arrow writes text ten times as fast as pandas."""
    import pyarrow as pa
    import pyarrow.csv

    if suffix.lower() == ".parquet":
        return table.to_parquet(index=False)
    delimiter = "\t" if suffix.lower() == ".tsv" else ","
    options = pyarrow.csv.WriteOptions(
        delimiter=delimiter, quoting_style="none", quoting_header="none"
    )
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), buffer, options)
    return buffer.getvalue()
