"""Parquet files, with flat or list columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from flavormix_core.data.files.table import Chunk, Column, Table
from flavormix_core.errors import InputError, quoted


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = pq.ParquetFile(path)
        self.names = self._file.schema_arrow.names
        self.events = self._file.metadata.num_rows

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        names, first = list(dict.fromkeys([*numbers, *labels])), 0
        for batch in self._file.iter_batches(size, columns=names):
            columns = {name: self._column(name, batch[name], name in numbers) for name in names}
            yield Chunk(np.arange(first, first + len(batch), dtype=np.int32), columns)
            first += len(batch)

    def _column(self, name: str, array: Any, numeric: bool) -> Column:
        lengths, array = None, _plain(array)
        if hasattr(array, "value_lengths"):
            lengths, array = array.value_lengths().fill_null(0).to_numpy(), _plain(array.flatten())
        if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
            return Column(array.to_numpy(zero_copy_only=False), lengths)
        if numeric or pa.types.is_nested(array.type):
            raise InputError(
                f"Column {quoted(name)} of {self.title} holds {quoted(array.type)}, not numbers. "
                "Choose another, or store it as numbers."
            )
        return Column(array.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False), lengths)


def _plain(array: Any) -> Any:
    """Without the wrapper that Awkward Array, for one, writes around its columns."""
    return array.storage if isinstance(array, pa.ExtensionArray) else array
