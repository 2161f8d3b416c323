"""Tables that Arrow holds: Parquet files, flat or nested, and Python's own arrays and frames."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from flavormix_core.data.files.table import Chunk, Column, Table
from flavormix_core.errors import InputError, quoted


def _column(array: Any, numeric: bool, described: str) -> Column:
    """Through the lists, one-field records and wrappers that a writer has put around the values."""
    lengths = None
    while True:
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        elif pa.types.is_struct(array.type) and array.type.num_fields == 1:
            (array,) = array.flatten()
        elif hasattr(array, "value_lengths") and lengths is None:
            lengths, array = array.value_lengths().fill_null(0).to_numpy(), array.flatten()
        else:
            break
    if pa.types.is_boolean(array.type) and numeric:
        array = array.cast(pa.int8())
    if pa.types.is_float16(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.float32())
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        # In a list, None is a jet that is not there, as after ak.pad_none or ak.mask.
        padded = lengths is not None and array.null_count > 0
        return Column(array.to_numpy(zero_copy_only=False), lengths, padded)
    if numeric or pa.types.is_nested(array.type):
        raise InputError(
            f"Column {described} holds {quoted(array.type)}, not numbers. Choose another, or "
            "store it as numbers."
        )
    return Column(array.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False), lengths)


class ParquetTable(Table):
    def __init__(self, path: Path, title: str) -> None:
        import pyarrow.parquet as pq

        super().__init__(title)
        self._file = pq.ParquetFile(path)
        schema = self._file.schema
        leaves = [schema.column(index).path for index in range(len(schema))]
        self.names = [
            leaf.replace(".list.item", "").replace(".list.element", "") for leaf in leaves
        ]
        self._leaves = dict(zip(self.names, leaves, strict=True))
        self.events = self._file.metadata.num_rows

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        names, first = list(dict.fromkeys([*numbers, *labels])), 0
        # One by one, since the fields of a record would come back joined.
        readers = [self._file.iter_batches(size, columns=[self._leaves[name]]) for name in names]
        for batches in zip(*readers, strict=True):
            columns = {
                name: _column(batch[0], name in numbers, f"{quoted(name)} of {self.title}")
                for name, batch in zip(names, batches, strict=True)
            }
            yield Chunk(np.arange(first, first := first + len(batches[0]), dtype=np.int32), columns)


class MemoryTable(Table):
    """Only the columns in use are converted, so the others may hold anything."""

    def __init__(self, table: Any, title: str) -> None:
        super().__init__(title)
        try:
            self._columns = _named_columns(table)
            lengths = {len(values) for _, values in self._columns}
        except (TypeError, ValueError, pa.ArrowException):
            lengths = set()
        if len(lengths) != 1:
            raise InputError(
                f"{title}, a {type(table).__name__}, is no table of events. Give paths, or one "
                "dataframe, uproot tree, Awkward or NumPy array, or dict of equal columns."
            )
        self.names, (self.events,) = [name for name, _ in self._columns], lengths

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        arrays = {name: self._as_arrow(name) for name in (*numbers, *labels)}
        for first in range(0, self.events or 0, size):
            rows = np.arange(first, min(first + size, self.events or 0), dtype=np.int32)
            columns = {
                name: _column(array[first : first + size], name in numbers, quoted(name))
                for name, array in arrays.items()
            }
            yield Chunk(rows, columns)

    def _as_arrow(self, name: str) -> Any:
        values = dict(self._columns)[name]
        try:
            if ak := _awkward_of(values):
                return ak.to_arrow(values, extensionarray=False)
            if isinstance(values, np.ndarray) and values.ndim == 2:
                return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            return (
                values.combine_chunks() if isinstance(values, pa.ChunkedArray) else pa.array(values)
            )
        except (TypeError, ValueError, pa.ArrowException) as error:
            raise InputError(
                f"Column {quoted(name)} of {self.title} mixes kinds of value. Give it one type."
            ) from error


def _awkward_of(value: Any) -> Any:
    """The module, if this is its array. It is slow to import, and then already imported."""
    ak = sys.modules.get("awkward")
    return ak if ak and isinstance(value, ak.Array) else None


def _named_columns(table: Any, prefix: str = "") -> list[tuple[str, Any]]:
    if _awkward_of(table):
        fields = (_named_columns(table[f], f"{prefix}{f}.") for f in table.fields)
        return [column for each in fields for column in each] or [(prefix[:-1] or "score", table)]
    if isinstance(table, np.ndarray):
        if table.dtype.names:
            return [(name, np.ascontiguousarray(table[name])) for name in table.dtype.names]
        jets = np.ascontiguousarray(table.reshape(len(table), -1).T)
        return [(f"score_{number}", scores) for number, scores in enumerate(jets, 1)]
    if hasattr(table, "iloc") and all(table.index.names):  # such as entry and subentry
        table = table.reset_index(drop=bool({*table.index.names} & {*table}))
    if isinstance(table, Mapping) or hasattr(table, "iloc"):
        return [
            column
            for name, values in table.items()
            for column in (
                _named_columns(values, f"{name}.") if _awkward_of(values) else [(str(name), values)]
            )
        ]
    arrow = pa.table(table)
    return list(zip(arrow.column_names, arrow.columns, strict=True))
