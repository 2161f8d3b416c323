"""Picks the reader for a file. Each is imported only when it is needed."""

from collections.abc import Sequence
from pathlib import Path

from flavormix_core.data.files.table import Table, check_size, reading
from flavormix_core.errors import InputError, quoted

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


def _signature(path: Path) -> bytes:
    try:
        check_size(path)
        with path.open("rb") as file:
            return b"" if path.suffix.lower() in TEXT_SUFFIXES else file.read(4)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "no file has such a name")
        raise InputError(
            f"{quoted(path.name)} cannot be opened: {reason}. Check the path."
        ) from error


def open_table(path: Path, tree: str | None = None, expected: Sequence[str] = ()) -> Table:
    """`expected` column names help to find the header of a text table."""
    signature = _signature(path)
    if tree and signature != b"root":
        raise InputError(f"{quoted(path.name)} is not a ROOT file, so it has no tree. Name none.")
    with reading(path):
        if signature == b"PAR1":
            from flavormix_core.data.files.parquet import ParquetTable

            return ParquetTable(path)
        if signature == b"root":
            from flavormix_core.data.files.root import RootTable

            return RootTable(path, tree)
        from flavormix_core.data.files.text import TextTable

        return TextTable(path, expected)


def trees_of(path: Path) -> list[str]:
    """Empty for any but a ROOT file."""
    if _signature(path) != b"root":
        return []
    from flavormix_core.data.files.root import open_file, tree_names

    with reading(path), open_file(path) as file:
        return tree_names(file)
