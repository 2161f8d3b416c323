"""CSV and TSV tables, as spreadsheets and people save them."""

import contextlib
import io
import itertools
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from flavormix_core.arrays import Floats
from flavormix_core.data.files.table import Chunk, Column, Table, check_size, plain
from flavormix_core.data.files.text_stream import (
    BLOCK,
    NUMBER,
    OPENERS,
    Blocks,
    find_header,
    open_bytes,
)
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_TEXT_BYTES

HEAD_LINES = 60
NO_VALUE = r"(?i)^(|#?n/?a|null|none)$"
THOUSANDS = r"^-?[1-9]\d{0,2}([.,]\d{3})+$"
USUAL_NAMES = ("score_1", "score", "n_sd", "low")


class TextTable(Table):
    def __init__(self, path: Path, title: str, expected: Sequence[str]) -> None:
        super().__init__(title)
        check_size(path, title, MAX_TEXT_BYTES)
        self._path = path
        try:
            with io.TextIOWrapper(open_bytes(path), "utf-8-sig") as file:
                head = list(itertools.islice(iter(lambda: file.readline(BLOCK), ""), HEAD_LINES))
        except UnicodeDecodeError:
            raise InputError(
                f"{title} is not UTF-8 text, Parquet, ROOT or HDF5. Save it as CSV UTF-8."
            ) from None
        if not any(line.strip(" \t\n,;") for line in head):
            raise InputError(
                f"{title} is empty. Give a table with a header and one event in each row."
            )
        if not (found := find_header(head, {*map(plain, expected), *USUAL_NAMES})):
            raise InputError(
                f"{title} has no header. Put the column names, such as score_1,score_2, on its "
                "first line."
            )
        self._delimiter, self._header, self.names = found

    def first_lengths(self, name: str) -> None:
        return None

    def place(self, row: int) -> str:
        with io.TextIOWrapper(open_bytes(self._path), "utf-8-sig", "replace") as file:
            lines = itertools.islice(enumerate(file, 1), self._header + 1, None)
            filled = (number for number, line in lines if line.strip("\n"))
            return (
                f"line {next(itertools.islice(filled, row, None), '?')} (row {row + 1} of the data)"
            )

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        position = {name: str(self.names.index(name)) for name in (*numbers, *labels)}
        # The first column tells an event without jets from an empty row.
        wanted = list(dict.fromkeys([*position.values(), "0"]))

        def chunk(batch: Any, first: int) -> Chunk:
            cells = {key: pc.utf8_trim_whitespace(batch[key]) for key in wanted}
            filled = np.zeros(len(batch), bool)
            for column in cells.values():
                if not filled.all():
                    filled |= _as_numpy(pc.binary_length(column)) > 0
            columns: dict[str, NDArray[Any]]
            columns = {name: _labels(cells[position[name]]) for name in labels}
            columns |= {name: self._numbers(name, cells[position[name]], first) for name in numbers}
            rows = np.arange(first, first + len(batch), dtype=np.int32)
            kept = slice(None) if filled.all() else filled
            return Chunk(rows[kept], {name: Column(each[kept]) for name, each in columns.items()})

        # Arrow lets go of the interpreter, so one batch is converted while the next is parsed.
        with ThreadPoolExecutor(2) as pool, self._opened() as file:
            converting, first = deque[Future[Chunk]](), 0
            for batch in self._batches(file, wanted):
                converting.append(pool.submit(chunk, batch, first))
                first += len(batch)
                if len(converting) > 2:
                    yield converting.popleft().result()
            yield from (each.result() for each in converting)

    def _opened(self) -> Any:
        if self._path.suffix.lower() not in OPENERS and self._delimiter != " ":
            return pa.OSFile(str(self._path))  # read without the interpreter
        return io.BufferedReader(Blocks(open_bytes(self._path), self.title, self._delimiter == " "))

    def _batches(self, file: Any, wanted: list[str]) -> Iterator[Any]:
        ragged = []

        def skip_if_blank(row: Any) -> str:
            if not row.text.strip(" \t,;"):
                return "skip"
            ragged.append(row)
            return "error"

        names = [str(index) for index in range(len(self.names))]
        try:
            yield from pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    skip_rows=self._header + 1,
                    column_names=names,
                    block_size=2**21,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter, invalid_row_handler=skip_if_blank
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
                ),
            )
        except pa.ArrowInvalid as error:
            if ragged:
                raise InputError(
                    f"{self.title}, {self.place(ragged[0].number - self._header - 2)}, has "
                    f"{ragged[0].actual_columns} values under {len(names)} column names: "
                    f"{quoted(ragged[0].text)}. Mend or remove that line; with decimal commas, "
                    "separate the values by semicolons."
                ) from None
            if "UTF8" in str(error):
                raise InputError(f"{self.title} is not UTF-8 text. Save it as CSV UTF-8.") from None
            if not re.search("Empty CSV|Could not skip", str(error)):
                raise

    def _numbers(self, name: str, cells: Any, first: int) -> Floats:
        def refuse(suspects: Any, problem: str) -> None:
            if (row := pc.index(suspects, True).as_py()) >= 0:
                raise InputError(
                    f"{self.title}, {self.place(first + row)}, column {quoted(name)}: "
                    f"{quoted(cells[row])} {problem}"
                )

        ambiguous = "is ambiguous. Use one decimal mark, and no thousands separator."
        # Between commas a point is always a decimal mark, and these searches would double the time.
        if self._delimiter in ";\t" and _has_thousands(cells):
            refuse(pc.match_substring_regex(cells, THOUSANDS), ambiguous)
        with contextlib.suppress(pa.ArrowInvalid):
            return _as_numpy(cells.cast(pa.float64()))
        spelled = pc.replace_substring(pc.replace_substring(cells, ",", "."), "\N{MINUS SIGN}", "-")
        spelled = pc.replace_substring_regex(spelled, NO_VALUE, "nan")
        unreadable = pc.invert(pc.match_substring_regex(spelled, NUMBER))
        refuse(unreadable, "is not a number. Correct it, or remove that line.")
        commas, points = (pc.match_substring(cells, mark) for mark in ",.")
        if self._delimiter != ";" and _all_match(cells.filter(commas), THOUSANDS):
            refuse(commas, ambiguous)
        refuse(min(commas, points, key=lambda marked: marked.true_count), ambiguous)
        return _as_numpy(spelled.cast(pa.float64()))


def _all_match(cells: Any, pattern: str) -> bool:
    return pc.match_substring_regex(cells, pattern).false_count == 0


def _has_thousands(cells: Any) -> bool:
    """Whole numbers beside such as 1.068 or 1,068, and no number that is surely a fraction."""
    whole_or_grouped = rf"^-?\d*$|{THOUSANDS}"
    return (
        _all_match(cells[:100], whole_or_grouped)
        and _all_match(cells, whole_or_grouped)
        and pc.match_substring_regex(cells, r"^-?[1-9]\d*$").true_count > 0
    )


def _labels(cells: Any) -> NDArray[np.str_]:
    """Few are distinct, so only those become Python strings. No real label is long."""
    encoded = cells.dictionary_encode()
    distinct = [label[:30] for label in encoded.dictionary.to_pylist()]
    return np.array(distinct, str).take(np.asarray(np.from_dlpack(encoded.indices), np.intp))


def _as_numpy(array: Any) -> Floats:
    # Array.to_numpy would import pandas, which takes longer than reading most tables.
    return np.asarray(np.from_dlpack(array), float)
