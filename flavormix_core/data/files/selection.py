"""From a chunk of rows to the leading jets of the events that pass the cuts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flavormix_core.arrays import Bools, Floats, Ints
from flavormix_core.data import screening
from flavormix_core.data.events import Jets
from flavormix_core.data.files.columns import Columns, places_in_family
from flavormix_core.data.files.expressions import Expression, is_true, parse
from flavormix_core.data.files.flavor_codes import FlavorReader
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.files.table import Chunk, Column, Table, plain
from flavormix_core.errors import InputError, quoted

MOMENTUM = re.compile(r"(?<![a-z])(jets?)?(pt|et|met|ht)(?![a-z])")


@dataclass(frozen=True)
class Selection:
    """Of one table."""

    table: Table
    source: EventFile
    columns: Columns
    jets: int
    labels: FlavorReader

    @property
    def cuts(self) -> list[Expression]:
        return list(map(parse, self.source.cuts))

    @property
    def numbers(self) -> list[str]:
        """The columns to read, beside the labels."""
        columns = self.columns
        of_cuts = (self.table.require(name) for cut in self.cuts for name in cut.names)
        return [*columns.scores, *columns.pt, *columns.eta, *columns.weight, *of_cuts]

    def check_units(self, chunk: Chunk) -> None:
        floors = [(name, low, "--cut") for cut in self.cuts for name, low in cut.floors]
        floors = [each for each in floors if MOMENTUM.search(plain(each[0]))]
        if self.source.min_pt:
            floors.append((self.columns.pt[0], self.source.min_pt, "--min-pt"))
        for name, low, option in floors:
            values = chunk.columns[self.table.require(name)].values[:10_000]
            screening.check_units(f"{quoted(name)} of {self.table.title}", values, low, option)

    def of(self, chunk: Chunk) -> Jets:
        columns, events = self.columns, len(chunk.rows)
        lengths = self._jets_per_event(chunk)
        is_flat = lengths is None

        def values(names: list[str]) -> list[NDArray[Any]]:
            return [chunk.columns[name].values for name in names]

        def per_jet(names: list[str]) -> NDArray[Any]:
            return np.stack(values(names), axis=1).ravel() if is_flat else values(names)[0]

        steps = [("in the file", events)]
        if self._keeps_all(chunk, is_flat):
            steps.append((f"with {self.jets} or more jets", events))
            return self._jets(
                chunk, slice(None), values(columns.scores), values(columns.flavors), steps
            )

        lengths = np.full(events, len(columns.scores)) if lengths is None else lengths
        bounds = np.append(0, np.cumsum(lengths))
        alive, passing = np.ones(events, bool), np.ones(bounds[-1], bool)
        before = bounds  # passing jets ahead of each event
        passed = np.zeros(bounds[-1] + 1, np.int32)
        for step, test in self._tests(chunk, lengths, per_jet, is_flat):
            if test.lengths is None:
                alive &= test.values
            elif not test.values.all():
                passing &= test.values
                np.cumsum(passing, out=passed[1:])
                before = passed[bounds]
            alive &= np.diff(before) >= self.jets
            steps.append((step + " again" * (step in dict(steps)), int(np.count_nonzero(alive))))

        kept: Ints = np.flatnonzero(passing)
        if columns.pt:
            kept = _by_falling_pt(kept, per_jet(columns.pt), bounds, before)
        chosen = kept[before[:-1][alive] + np.arange(self.jets)[:, None]]
        flavors = list(per_jet(columns.flavors)[chosen]) if columns.flavors else []
        return self._jets(chunk, alive, list(per_jet(columns.scores)[chosen]), flavors, steps)

    def _keeps_all(self, chunk: Chunk, is_flat: bool) -> bool:
        source, columns = self.source, self.columns
        return (
            is_flat
            and len(columns.scores) == self.jets
            and (source.min_pt, source.max_eta, source.cuts) == (None, None, ())
            and not any(np.isnan(chunk.columns[name].values).any() for name in columns.scores)
            and all((chunk.columns[name].values > 0).all() for name in columns.pt)
        )

    def _tests(
        self, chunk: Chunk, lengths: Ints, per_jet: Any, is_flat: bool
    ) -> Iterator[tuple[str, Column]]:
        """Each step of the cut flow, and the jets or the events that pass it."""
        source, columns = self.source, self.columns
        # A missing jet has a pT of zero or less, or an empty cell. In a branch, NaN is a jet with
        # no score.
        present = per_jet(columns.pt) > 0 if columns.pt else np.ones(lengths.sum(), bool)
        if is_flat or chunk.columns[columns.scores[0]].padded:
            present &= ~np.isnan(per_jet(columns.scores))
        yield f"with {self.jets} or more jets", Column(present, lengths)
        if source.min_pt is not None:
            yield (
                f"after pT > {source.min_pt:g}",
                Column(per_jet(columns.pt) > source.min_pt, lengths),
            )
        if source.max_eta is not None:
            central = np.abs(per_jet(columns.eta)) < source.max_eta
            yield f"after |eta| < {source.max_eta:g}", Column(central, lengths)
        for cut in self.cuts:
            found = cut.of({name: chunk.columns[self.table.require(name)] for name in cut.names})
            passes, own = is_true(found.values), found.lengths
            if is_flat and found.padded and own is not None:
                places = places_in_family(self.table, columns.scores, own[0])
                passes, own = (
                    passes.reshape(len(own), -1)[:, places].ravel(),
                    np.full(len(own), len(places)),
                )
            if own is not None and not np.array_equal(own, lengths):
                raise InputError(
                    f"The cut {quoted(cut.text)} is about other objects than the jets of "
                    f"{self.table.title}. Make it a cut on events, as in any(Muon_pt > 20) (--cut)."
                )
            yield f"after {cut.text}", Column(passes, own)

    def _jets(
        self,
        chunk: Chunk,
        alive: Bools | slice,
        scores: list[Floats],
        flavors: list[NDArray[Any]],
        steps: list[tuple[str, int]],
    ) -> Jets:
        rows, names = chunk.rows[alive], self.columns.scores
        return Jets(
            np.array(scores, np.result_type(np.float32, *scores)),
            np.array([self.labels.indices(self.table, rows, each) for each in flavors])
            if flavors
            else None,
            rows,
            tuple(steps),
            self._weights(chunk, alive) if self.columns.weight else None,
            tuple(names if len(names) == self.jets else [",".join(names)] * self.jets),
        )

    def _weights(self, chunk: Chunk, alive: Bools | slice) -> Floats:
        (name,), option = self.columns.weight, self.columns.option("weight")
        weights, lengths = chunk.columns[name].values, chunk.columns[name].lengths
        if lengths is not None:
            # With one row a jet, each jet repeats its event's.
            weights, repeated = weights[(np.cumsum(lengths) - lengths)[lengths > 0]], weights
            if not (
                lengths.all()
                and np.array_equal(np.repeat(weights, lengths), repeated, equal_nan=True)
            ):
                raise InputError(
                    f"Column {quoted(name)} is not one weight for each event. Choose another, or "
                    f"none ({option})."
                )
        if not (finite := np.isfinite(weights[alive])).all():
            place = self.table.place(int(chunk.rows[alive][finite.argmin()]))
            raise InputError(
                f"{self.table.title}, {place}: the weight is missing or infinite. Correct it, or "
                f"choose none ({option})."
            )
        return weights[alive].astype(float)

    def _jets_per_event(self, chunk: Chunk) -> Ints | None:
        """None for flat columns. Refuses columns that do not describe the same jets."""
        columns = self.columns
        first, lengths = columns.scores[0], chunk.columns[columns.scores[0]].lengths
        for name in (*columns.scores, *columns.flavors, *columns.pt, *columns.eta):
            other = chunk.columns[name].lengths
            if (other is None) != (lengths is None) or not np.array_equal(other, lengths):  # type: ignore[arg-type]
                raise InputError(
                    f"Columns {quoted(first)} and {quoted(name)} of {self.table.title} describe "
                    "different jets. Choose columns of one jet collection."
                )
        if lengths is not None and len(columns.scores) > 1:
            raise InputError(
                f"Branch {quoted(first)} already holds every jet. Name it alone (--scores)."
            )
        return lengths


def _by_falling_pt(kept: Ints, pt: Floats, bounds: Ints, before: Ints) -> Ints:
    """Most files are in that order already."""
    rises = np.zeros(len(pt) + 1, bool)
    np.greater(pt[1:], pt[:-1], out=rises[1:-1])
    rises[bounds] = False
    if not rises.any() and not np.isnan(pt).any():
        return kept
    # The bits of a positive float rise with it, so one sort of whole numbers does both keys.
    events = np.repeat(np.arange(len(before) - 1), np.diff(before))
    return kept[
        np.argsort((events << 32) - pt[kept].astype(np.float32).view(np.int32), kind="stable")
    ]
