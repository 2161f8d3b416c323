"""What every file format offers."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from flavormix_core.arrays import Ints
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_FILE_BYTES, MAX_FILE_EVENTS

CHUNK_EVENTS = 250_000
PROBED_EVENTS = 100


class NoEventsError(InputError):
    pass


@dataclass(frozen=True)
class Column:
    values: NDArray[Any]  # numbers, with NaN for an empty cell; or text, if asked for as labels
    lengths: Ints | None = None  # jets in each event, if it is a per-jet branch
    padded: bool = False  # an empty cell is a missing jet, as in flat columns


@dataclass(frozen=True)
class Chunk:
    rows: Ints  # counted from 0, without blank lines
    columns: dict[str, Column]


class Table(ABC):
    names: list[str]
    events: int | None = None  # if it is known before reading
    if_empty = "Give a table with one event in each row."

    def __init__(self, title: str) -> None:
        self.title = title

    @abstractmethod
    def _read(
        self, numbers: Sequence[str], labels: Sequence[str], size: int
    ) -> Iterator[Chunk]: ...

    def place(self, row: int) -> str:
        return f"row {row} (counted from 0)"

    def chunks(
        self, numbers: Sequence[str], labels: Sequence[str] = (), size: int = CHUNK_EVENTS
    ) -> Iterator[Chunk]:
        """Only the named columns are read. Labels may be text."""
        events = 0
        self._check_events(self.events or 0)
        with reading(self.title):
            for chunk in self._read(
                list(dict.fromkeys(numbers)), list(dict.fromkeys(labels)), size
            ):
                events += len(chunk.rows)
                self._check_events(events)
                if len(chunk.rows):
                    yield chunk
        if not events:
            raise self.no_events()

    def is_empty(self) -> bool:
        if self.events is None:
            with contextlib.suppress(NoEventsError):
                return not next(self.chunks([], self.names[:1]))
        return not self.events

    def no_events(self) -> NoEventsError:
        return NoEventsError(f"{self.title} has no events. {self.if_empty}")

    def behind(self, names: Sequence[str]) -> set[str]:
        """The stored columns that these names are read or worked out from."""
        return set(map(self.require, names))

    def first_lengths(self, name: str) -> Ints | None:
        """The jets in the first events, if this is a per-jet branch of numbers."""
        with contextlib.suppress(InputError):
            return next(self.chunks([name], size=PROBED_EVENTS)).columns[name].lengths
        return None

    def _check_events(self, events: int) -> None:
        if events > MAX_FILE_EVENTS:
            raise InputError(
                f"{self.title} has more than {MAX_FILE_EVENTS:,} events, the limit. Fit a part of "
                "it."
            )

    @functools.cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(plain(name), []).append(name)
        return names

    def find(self, wanted: str) -> str | None:
        """The column of that name, whatever its letter case."""
        alike = self._by_plain_name.get(plain(wanted), [])
        matches = [name for name in alike if name == wanted] or alike
        if len(matches) > 1:
            raise InputError(f"{self.title} has two columns named {quoted(wanted)}. Rename one.")
        return matches[0] if matches else None

    def _ending_in(self, wanted: str) -> list[str]:
        return [name for name in self.names if name.endswith(f".{wanted}")]

    def has(self, wanted: str) -> bool:
        return bool(self.find(wanted) or len(self._ending_in(wanted)) == 1)

    def require(self, wanted: str) -> str:
        """A dotted name may also go by its end, if no other ends alike."""
        if (name := self.find(wanted)) is None:
            import difflib

            if len(ending := self._ending_in(wanted)) == 1:
                return ending[0]
            close = ending[:8] or difflib.get_close_matches(wanted, self.names, 4) or self.names[:8]
            raise InputError(
                f"{self.title} has no column {quoted(wanted)}. "
                f"Its columns include {', '.join(map(quoted, close))}. "
                + (
                    "To work one out, give it a name (--define)."
                    if set(wanted) & set("*/+")
                    else "Rename the right one in the file, or correct the name if you gave it."
                )
            )
        return name


def plain(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").replace("flavour", "flavor").split())


@contextlib.contextmanager
def reading(title: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the libraries raise many kinds on a damaged file
        raise InputError(
            f"{title} cannot be read: it is damaged or cut short. Copy or write it again."
        ) from error


def check_size(path: Path, title: str, limit: int = MAX_FILE_BYTES) -> None:
    if path.stat().st_size > limit:
        raise InputError(
            f"{title} is larger than {limit // 2**30} GB, the limit for its format. "
            "Keep fewer events or columns, and store them as Parquet."
        )
