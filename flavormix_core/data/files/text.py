"""CSV and TSV tables, as spreadsheets and people save them."""

import contextlib
import csv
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
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_TEXT_BYTES

HEAD_LINES = 60
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
NO_VALUE = r"(?i)^(|#?n/?a|null|none)$"
THOUSANDS = r"^-?[1-9]\d{0,2}([.,]\d{3})+$"
USUAL_NAMES = ("score_1", "score", "n_sd", "low")


class TextTable(Table):
    def __init__(self, path: Path, expected: Sequence[str]) -> None:
        super().__init__(path)
        check_size(path, MAX_TEXT_BYTES)
        try:
            with path.open(encoding="utf-8-sig") as file:
                head = list(itertools.islice(file, HEAD_LINES))
        except UnicodeDecodeError:
            raise InputError(
                f"{self.title} is not UTF-8 text, Parquet or ROOT. Save it as CSV UTF-8."
            ) from None
        filled = [line for line in head if line.strip(" \t\n,;")]
        if not filled:
            raise InputError(
                f"{self.title} is empty. Give a table with a header and one event in each row."
            )
        self._delimiter = next(
            (d for d in "\t;" if d in filled[-1] or 2 * sum(d in f for f in filled) > len(filled)),
            ",",
        )
        rows = [
            [cell.strip() for cell in next(csv.reader([line], delimiter=self._delimiter), [])]
            for line in head
        ]
        self._header = self._find_header(rows, {*map(plain, expected), *USUAL_NAMES})
        self.names = rows[self._header]
        self.names[0] = self.names[0].removeprefix("#").strip()
        if len(self.names) == 1:
            self._delimiter = ";"  # in a lone column, a comma can only be a decimal one

    def _find_header(self, rows: list[list[str]], expected: set[str]) -> int:
        """The first line with an expected name, or else the fullest one above the numbers."""
        named = [bool(expected & {plain(cell.removeprefix("#")) for cell in row}) for row in rows]
        if any(named):
            # A comment just above the header may use the same words.
            return [*named, False].index(False, named.index(True)) - 1
        numeric = [any(re.match(NUMBER, cell.replace(",", ".")) for cell in row) for row in rows]
        body = next((i for i in range(len(rows)) if all(numeric[i : i + 2])), len(rows))
        above = [index for index in range(body) if any(rows[index]) and not numeric[index]]
        if not above:
            raise InputError(
                f"{self.title} has no header. Put the column names, such as score_1,score_2, "
                "on its first line."
            )
        return max(reversed(above), key=lambda index: sum(map(bool, rows[index])))

    def first_lengths(self, name: str) -> None:
        return None

    def place(self, row: int) -> str:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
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
        with ThreadPoolExecutor(2) as pool:
            converting, first = deque[Future[Chunk]](), 0
            for batch in self._batches(wanted):
                converting.append(pool.submit(chunk, batch, first))
                first += len(batch)
                if len(converting) > 2:
                    yield converting.popleft().result()
            yield from (each.result() for each in converting)

    def _batches(self, wanted: list[str]) -> Iterator[Any]:
        ragged = []

        def skip_if_blank(row: Any) -> str:
            if not row.text.strip(" \t,;"):
                return "skip"
            ragged.append(row)
            return "error"

        names = [str(index) for index in range(len(self.names))]
        try:
            yield from pyarrow.csv.open_csv(
                self.path,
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
        if self._delimiter != "," and _has_thousands(cells):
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
