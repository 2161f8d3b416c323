"""A text file's bytes, whether or not it is compressed, and how its cells are parted."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from flavormix_core.data.files.table import plain
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_TEXT_BYTES

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
DELIMITERS = "\t;, "
BLOCK = 2**20


def open_bytes(path: Path) -> IO[bytes]:
    return OPENERS.get(path.suffix.lower(), open)(path, "rb")


class Blocks(io.RawIOBase):
    """Up to the limit for text. Where spaces part the cells, each run of them becomes one."""

    def __init__(self, file: IO[bytes], title: str, squeeze: bool) -> None:
        self._file, self._title, self._squeeze, self._waiting = (
            file,
            title,
            squeeze,
            memoryview(b""),
        )

    def close(self) -> None:
        self._file.close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._waiting and (block := self._file.read(BLOCK) + self._file.readline(BLOCK)):
            if self._file.tell() > MAX_TEXT_BYTES:
                raise InputError(
                    f"{self._title} unpacks to over {MAX_TEXT_BYTES // 2**30} GB, the limit for "
                    "text. Store it as Parquet."
                )
            if self._squeeze:
                block = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
            self._waiting = memoryview(block)
        size = min(len(buffer), len(self._waiting))
        buffer[:size], self._waiting = self._waiting[:size], self._waiting[size:]
        return size


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.lstrip(" ").removeprefix("#")
    line = " ".join(line.split()) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]


def _is_number(cell: str) -> bool:
    return bool(re.match(NUMBER, cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")))


def _header(rows: list[list[str]], expected: set[str]) -> int | None:
    """The first line with an expected name, or else the fullest one above the numbers."""
    named = [bool(expected & set(map(plain, row))) for row in rows]
    if any(named):
        # A comment just above the header may use the same words.
        return [*named, False].index(False, named.index(True)) - 1
    numeric = [any(map(_is_number, row)) for row in rows]
    body = next((i for i in range(len(rows)) if all(numeric[i : i + 2])), len(rows))
    above = [index for index in range(body) if any(rows[index]) and not numeric[index]]
    return max(reversed(above), key=lambda index: sum(map(bool, rows[index])), default=None)


def find_header(lines: list[str], expected: set[str]) -> tuple[str, int, list[str]] | None:
    """The delimiter, the header's line and its names: those under which most cells are numbers."""
    found = []
    for delimiter in DELIMITERS:
        rows = [_cells(line, delimiter) for line in lines]
        if (header := _header(rows, expected)) is None:
            continue
        names, body = rows[header], [row for row in rows[header + 1 :] if any(row)]
        # In a lone column, a comma can only be a decimal one.
        is_lone = delimiter == ";" and any(map(str.isalpha, names[0]))
        is_aligned = delimiter != " " or len([*body, names][0]) == len(names)
        if (len(names) > 1 or is_lone) and is_aligned:
            merit = (
                bool(expected & set(map(plain, names))),
                sum(_is_number(c) for row in body for c in row),
                len(names) > 1,
            )
            found.append((merit, (delimiter, header, names)))
    return max(found, key=lambda each: each[0])[1] if found else None
