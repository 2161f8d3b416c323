"""Picks the reader for a file or for a table in memory. Each is imported only when it is needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from flavormix_core.data.files.table import Table, check_size, reading
from flavormix_core.errors import InputError, quoted

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
ROOT, PARQUET, HDF5 = b"root", b"PAR1", b"\x89HDF"


def _signature(path: Path, title: str) -> bytes:
    try:
        check_size(path, title)
        with path.open("rb") as file:
            return b"" if path.suffix.lower() in TEXT_SUFFIXES else file.read(4)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "no file has such a name")
        raise InputError(f"{title} cannot be opened: {reason}. Check the path.") from error


def open_table(
    path: Path, tree: str | None = None, expected: Sequence[str] = (), name: str = ""
) -> Table:
    """`expected` column names help to find the header of a text table."""
    title = quoted(name or path.name)
    signature = _signature(path, title)
    if tree and signature not in (ROOT, HDF5):
        raise InputError(f"{title} is not a ROOT file, so it has no tree. Name none.")
    with reading(title):
        if signature == PARQUET:
            from flavormix_core.data.files.arrow import ParquetTable

            return ParquetTable(path, title)
        if signature == ROOT:
            from flavormix_core.data.files.root import RootTable, tree_in

            return RootTable(tree_in(path, title, tree), title)
        if signature == HDF5:
            from flavormix_core.data.files.hdf5 import Hdf5Table

            return Hdf5Table(path, title, tree)
        from flavormix_core.data.files.text import TextTable

        return TextTable(path, title, expected)


def table_in_memory(table: Any, name: str) -> Table:
    if hasattr(table, "num_entries"):
        from flavormix_core.data.files.root import RootTable

        return RootTable(table, quoted(name))
    from flavormix_core.data.files.arrow import MemoryTable

    return MemoryTable(table, quoted(name))


def trees_of(path: Path) -> list[str]:
    """The trees of a ROOT file or the arrays of an HDF5 file, the likeliest first."""
    signature = _signature(path, quoted(path.name))
    with reading(quoted(path.name)):
        if signature == HDF5:
            from flavormix_core.data.files.hdf5 import array_names

            return array_names(path)
        if signature == ROOT:
            from flavormix_core.data.files.root import open_file, tree_names

            with open_file(path) as file:
                return tree_names(file)
    return []
