"""Reads a sample's or a guide's files, chunk by chunk, into selected jets."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from flavormix_core.data import screening
from flavormix_core.data.events import Jets
from flavormix_core.data.files.columns import find_weight, resolve
from flavormix_core.data.files.expressions import parse
from flavormix_core.data.files.flavor_codes import FlavorReader
from flavormix_core.data.files.listing import Listed
from flavormix_core.data.files.selection import Selection
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.files.table import Chunk, NoEventsError, Table
from flavormix_core.data.stream import JetStream
from flavormix_core.data.structure import Structure
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_JETS, MAX_SELECTED_EVENTS
from flavormix_core.progress import Progress, no_progress

USUAL_JETS = 4
COMPARED_EVENTS = 50  # at the start of each file, to find one that is a copy of another
Item = TypeVar("Item")


class Reader:
    """The first file settles the columns, which every other has to have."""

    def __init__(
        self,
        source: EventFile,
        structure: Structure | None = None,
        is_guide: bool = False,
        progress: Progress = no_progress,
    ) -> None:
        self.source, self.structure, self._progress = source, structure or Structure(), progress
        self.files, self._notes = source.listed()
        self._first, self.table = self._first_with_events()
        self.columns = resolve(source, self.table, is_guide)
        if self.structure.pt_bins and not self.columns.pt:
            if not is_guide:
                raise InputError(
                    f"{self.table.title} has no pT column to bin. Name it (--pt), or drop the pT "
                    "bins (--pt-bins)."
                )
            self.structure = self.structure.changed(pt_bins=())
        others = len(self.files) - 1
        self.title = self.table.title + f" and {others:,} more" * bool(others)

    def _first_with_events(self) -> tuple[Listed, Table]:
        for file in self.files:
            table = self.source.open(file)
            if file == self.files[-1] or not table.is_empty():
                break
        return file, self._viewed(table, file)

    def _viewed(self, table: Table, file: Listed) -> Table:
        derived = bool(self.structure.regions or self.structure.spectrum)
        return self.source.viewed(table, file, len(self.files), derived)

    def sample(self, jets: int | None, usual: int | None = None) -> JetStream:
        """With `jets` None, one for each score column, or the usual number of a per-jet branch."""
        columns, count = self.columns, len(self.columns.scores)
        jets = jets or ((usual or USUAL_JETS) if columns.per_jet or count > MAX_JETS else count)
        # With spare columns, only pT or the user's own list says which jets lead.
        if not columns.per_jet and (
            count < jets or (count > jets and not (self.source.scores or columns.pt))
        ):
            by_id = " With one row a jet, name the event's id (--event-id)." * (count == 1)
            raise InputError(
                f"{self.table.title} has {count} score column{'s' * (count > 1)}, but the classes "
                f"have {jets} jet{'s' * (jets > 1)}. Give classes of {count} "
                f"letter{'s' * (count > 1)} (--classes), such as {'c' * count},{'b' * count}, or "
                f"name the score columns (--scores).{by_id}"
            )
        return self.stream(jets)

    def stream(self, jets: int) -> JetStream:
        stream = JetStream(lambda: self._parts(jets))
        if not len(stream.head.rows):
            flow = ", ".join(f"{events:,} {step}" for step, events in stream.head.cut_flow)
            raise InputError(
                f"No event of {self.title} is left ({flow}). Loosen the cuts, or use fewer jets."
            )
        if not self.columns.pt:
            screening.check_padding(self.title, stream.head.scores)
        screening.check_duplicates(self.title, stream.head.scores)
        return stream

    def notes(self) -> list[str]:
        columns, notes = self.columns, list(self._notes)
        if columns.is_guide and columns.weight and not self.source.weight:
            notes.append(f"The guide is weighted by its column {quoted(columns.weight[0])}.")
        if not (columns.is_guide or self.source.weight) and (unused := find_weight(self.table)):
            notes.append(
                f"Column {quoted(unused)} is not used: every event counts once, unless it is "
                "named as the weight."
            )
        if columns.per_jet and not columns.pt:
            notes.append(
                f"No pT was found or named in {self.title}, so an event's first jets count as its "
                "leading ones."
            )
        in_cuts = [name for cut in self.source.cuts for name in parse(cut).names]
        if not columns.is_guide and self.table.behind(in_cuts) & self.table.behind(columns.scores):
            notes.append(
                "A cut reads the score, so the efficiencies hold only for the jets that it keeps. "
                "For those of all jets, drop it and name a tag preselection (--pretag)."
            )
        return notes

    def _chunks(
        self, jets: int, labels: FlavorReader
    ) -> Iterator[tuple[Listed, Selection, Chunk, float]]:
        """With the share of the work that is done."""
        has_events = False
        for index, file in enumerate(self.files):
            try:
                is_first = file == self._first
                table = self.table if is_first else self._viewed(self.source.open(file), file)
                if table.events == 0 and not is_first:
                    continue
                columns = self.columns.required_of(table)
                selection = Selection(table, self.source, self.structure, columns, jets, labels)
                for chunk in table.chunks(selection.numbers, selection.columns.flavors):
                    within, has_events = chunk.rows[-1] / (table.events or np.inf), True
                    yield file, selection, chunk, (index + within) / len(self.files)
            except NoEventsError:
                # A skim may leave some of many files empty.
                if not has_events and file == self.files[-1]:
                    raise

    def _parts(self, jets: int) -> Iterator[Jets]:
        source, labels = self.source, FlavorReader(self.columns.is_guide)
        selected, openings, last = 0, dict[bytes, str](), None
        for file, selection, chunk, done in _one_ahead(self._chunks(jets, labels)):
            self._progress(
                f"Reading the {'guide' if self.columns.is_guide else 'events'}", float(done)
            )
            if file != last:
                selection.check_units(chunk)
            part = selection.of(chunk)
            if file != last and part.scores[:, :COMPARED_EVENTS].size >= COMPARED_EVENTS:
                twin = openings.setdefault(part.scores[:, :COMPARED_EVENTS].tobytes(), file.name)
                if (
                    twin != file.name
                    and len(np.unique(part.scores[:, :COMPARED_EVENTS])) > screening.DISCRETE
                ):
                    raise InputError(
                        f"{quoted(file.name)} duplicates the events of {quoted(twin)}. Keep one "
                        "of them."
                    )
            if (selected := selected + len(part.rows)) > MAX_SELECTED_EVENTS:
                raise InputError(
                    f"More than {MAX_SELECTED_EVENTS:,} events pass, the limit. Fit a part of them."
                )
            if source.scales:
                weights = np.ones(len(part.rows)) if part.weights is None else part.weights
                part = replace(part, weights=source.scales[file.given] * weights)
            if source.regions:
                region = list(dict.fromkeys(source.regions)).index(source.regions[file.given])
                within = np.zeros(len(part.rows), np.int16) if part.strata is None else part.strata
                part = replace(part, strata=region * self.structure.spectrum_bins + within)
            last = file
            yield replace(part, files=((file.name, len(part.rows)),))
        labels.check_codes(self.title)


def _one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The libraries let go of the interpreter, so the next chunk is read while this one is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
