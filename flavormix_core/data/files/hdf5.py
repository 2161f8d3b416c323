"""HDF5 files with compound arrays, as ATLAS's flavor tagging writes them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from flavormix_core.data.files.table import Chunk, Column, Table
from flavormix_core.errors import InputError, quoted


def array_names(path: Path) -> list[str]:
    """The likeliest first. Links and external storage could read any file, so they are left."""
    found = []

    def collect(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.ndim == 1 and item.dtype.names:
            found.extend([name] * (not item.external and not item.is_virtual))

    with h5py.File(path, "r") as file:
        file.visititems(collect)
    return sorted(found, key=lambda name: name != "jets")


class Hdf5Table(Table):
    def __init__(self, path: Path, title: str, array: str | None) -> None:
        super().__init__(title)
        arrays = array_names(path)
        self._path, self._array = path, array or (arrays[0] if len(arrays) == 1 else "jets")
        if self._array not in arrays:
            others = f"Name one of its arrays (--tree): {', '.join(map(quoted, arrays[:8]))}."
            remedy = others if arrays else "Give a file with one row a jet, and named fields."
            raise InputError(f"{title} has no compound array {quoted(self._array)}. {remedy}")
        with h5py.File(path, "r") as file:
            self.names, self.events = list(file[self._array].dtype.names), len(file[self._array])

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        names = list(dict.fromkeys([*numbers, *labels]))
        with h5py.File(self._path, "r") as file:
            for first in range(0, self.events or 0, size):
                rows = file[self._array].fields(names)[first : first + size]
                columns = {name: self._column(name, rows[name]) for name in names}
                yield Chunk(np.arange(first, first + len(rows), dtype=np.int32), columns)

    def _column(self, name: str, values: np.ndarray) -> Column:
        if values.ndim > 1 or values.dtype.kind not in "fiub":
            raise InputError(
                f"Field {quoted(name)} of {self.title} is not one number a row. Choose another."
            )
        # Half precision would overflow in an expression.
        return Column(values.astype(np.float32 if values.dtype == np.float16 else values.dtype))
