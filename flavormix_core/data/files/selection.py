"""From a chunk of rows to the leading jets of the events that pass the cuts."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
from flavormix_core.data.structure import Structure
from flavormix_core.errors import InputError, quoted

MOMENTUM = re.compile(r"(?<![a-z])(jets?)?(pt|et|met|ht)(?![a-z])")


@dataclass(frozen=True)
class Selection:
    """Of one table."""

    table: Table
    source: EventFile
    structure: Structure
    columns: Columns
    jets: int
    labels: FlavorReader

    @property
    def cuts(self) -> list[Expression]:
        return list(map(parse, self.source.cuts))

    @property
    def regions(self) -> dict[str, Expression]:
        return {name: parse(cut) for name, cut in self.structure.region_cuts.items()}

    @property
    def numbers(self) -> list[str]:
        """The columns to read, beside the labels."""
        columns = self.columns
        named = [name for cut in (*self.cuts, *self.regions.values()) for name in cut.names]
        named += [self.structure.spectrum.column] if self.structure.spectrum else []
        others = map(self.table.require, named)
        return [*columns.scores, *columns.pt, *columns.eta, *columns.weight, *others]

    def check_units(self, chunk: Chunk) -> None:
        cuts = {"--cut": self.cuts, "--region": list(self.regions.values())}
        named = [(n, [low], o) for o, own in cuts.items() for cut in own for n, low in cut.floors]
        if spectrum := self.structure.spectrum:
            named.append((spectrum.column, list(spectrum.edges), "--spectrum"))
        named = [each for each in named if MOMENTUM.search(plain(each[0]))]
        if self.source.min_pt:
            named.append((self.columns.pt[0], [self.source.min_pt], "--min-pt"))
        if self.structure.pt_bins:
            named.append((self.columns.pt[0], list(self.structure.pt_bins), "--pt-bins"))
        for name, edges, option in named:
            values = chunk.columns[self.table.require(name)].values[:10_000]
            screening.check_units(f"{quoted(name)} of {self.table.title}", values, edges, option)

    def of(self, chunk: Chunk) -> Jets:
        jets, alive = self._leading(chunk)
        regions, spectrum = self.regions, self.structure.spectrum
        if not (regions or spectrum):
            return jets
        inside = np.ones(len(jets.rows), bool)
        strata: Ints = np.zeros(len(inside), int)
        if regions:
            region = self._region_of(chunk, alive)
            strata, inside = region * self.structure.spectrum_bins, region >= 0
            jets = jets.kept(inside, "in a region")
        if spectrum:
            column = chunk.columns[self.table.require(spectrum.column)]
            what = f"Column {quoted(spectrum.column)}"
            bins = spectrum.bin_of(_of_events(column, what, "--spectrum")[alive])
            step = f"with {spectrum.column} from {spectrum.edges[0]:g} to {spectrum.edges[-1]:g}"
            jets = jets.kept(bins[inside] >= 0, step)
            strata, inside = strata + bins, inside & (bins >= 0)
        return replace(jets, strata=strata[inside].astype(np.int16))

    def _value_of(self, expression: Expression, chunk: Chunk) -> Column:
        return expression.of({n: chunk.columns[self.table.require(n)] for n in expression.names})

    def _region_of(self, chunk: Chunk, alive: Bools | slice) -> Ints:
        """Outside them all, -1."""
        tests = {name: self._value_of(cut, chunk) for name, cut in self.regions.items()}
        inside = np.array(
            [
                is_true(_of_events(test, f"The region {quoted(name)}", "--region"))[alive]
                for name, test in tests.items()
            ]
        )
        if (twice := inside.sum(axis=0) > 1).any():
            first, second, *_ = itertools.compress(tests, inside[:, twice.argmax()])
            place = self.table.place(int(chunk.rows[alive][twice.argmax()]))
            raise InputError(
                f"{self.table.title}, {place}: the event lies in both {quoted(first)} and "
                f"{quoted(second)}, and would count twice. Make the regions disjoint (--region)."
            )
        return np.where(inside.any(axis=0), inside.argmax(axis=0), -1)

    def _leading(self, chunk: Chunk) -> tuple[Jets, Bools | slice]:
        """With the chunk's events that they come from."""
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
            every = slice(None)
            scores, flavors = values(columns.scores), values(columns.flavors)
            return self._jets(chunk, every, scores, flavors, steps), every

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
        jets = self._jets(chunk, alive, list(per_jet(columns.scores)[chosen]), flavors, steps)
        if self.structure.pt_bins:
            jets = replace(jets, pt_bins=self.structure.pt_bin_of(per_jet(columns.pt)[chosen]))
        return jets, alive

    def _keeps_all(self, chunk: Chunk, is_flat: bool) -> bool:
        source, columns = self.source, self.columns
        return (
            is_flat
            and len(columns.scores) == self.jets
            and (source.min_pt, source.max_eta, source.cuts) == (None, None, ())
            and not self.structure.pt_bins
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
        for lowest in self.structure.pt_bins[:1]:
            yield f"after pT from {lowest:g}", Column(per_jet(columns.pt) >= lowest, lengths)
        if source.max_eta is not None:
            central = np.abs(per_jet(columns.eta)) < source.max_eta
            yield f"after |eta| < {source.max_eta:g}", Column(central, lengths)
        for cut in self.cuts:
            found = self._value_of(cut, chunk)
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
        weights = _of_events(chunk.columns[name], f"Column {quoted(name)}", option)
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


def _of_events(column: Column, what: str, option: str) -> NDArray[Any]:
    values, lengths = column.values, column.lengths
    if lengths is None:
        return values
    # With one row a jet, each jet repeats its event's.
    firsts = values[(np.cumsum(lengths) - lengths)[lengths > 0]]
    if not (lengths.all() and np.array_equal(np.repeat(firsts, lengths), values, equal_nan=True)):
        raise InputError(f"{what} has a value for each jet. Give one for each event ({option}).")
    return firsts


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
