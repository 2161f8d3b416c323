"""Patterns: events reduced to sorted tuples of cells, with equal ones merged.

A cell is a pT bin and a score bin. A stratum is a region and a bin of the spectrum. The events of
a group share their stratum and their jets' pT bins, and so their class fractions.
"""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flavormix_core.arrays import Bools, Floats, Ints

LARGEST_LOOKUP_TABLE = 2**24


class Grid(NamedTuple):
    """How many there are of each thing that parts the events."""

    pt_bins: int = 1
    regions: int = 1
    spectrum_bins: int = 1

    @property
    def strata(self) -> int:
        return self.regions * self.spectrum_bins


class Preselection(NamedTuple):
    jets: int
    edge: int  # jets count from this bin on

    def passes(self, bins: Ints) -> Bools:
        return (bins >= self.edge).sum(axis=0) >= self.jets


@dataclass(frozen=True, eq=False)
class Groups:
    pt: Ints  # (jets, groups), each column ascending
    stratum: Ints
    grid: Grid

    @classmethod
    def single(cls, jets: int) -> "Groups":
        return cls(np.zeros((jets, 1), int), np.zeros(1, int), Grid())

    def __len__(self) -> int:
        return len(self.stratum)

    @property
    def region(self) -> Ints:
        return self.stratum // self.grid.spectrum_bins

    @cached_property
    def by_pt_alone(self) -> tuple["Groups", Ints]:
        """With the strata merged, and where each group went."""
        pt, index = np.unique(self.pt, axis=1, return_inverse=True)
        return Groups(pt, np.zeros(pt.shape[1], int), Grid(self.grid.pt_bins)), index


@dataclass(frozen=True)
class Patterns:
    bins: Ints  # (jets, patterns), by rising pT bin and then ascending
    counts: Ints | Floats
    n_bins: int
    group: Ints
    groups: Groups

    @classmethod
    def ungrouped(cls, bins: Ints, counts: Ints | Floats, n_bins: int) -> "Patterns":
        return cls(bins, counts, n_bins, np.zeros(len(counts), int), Groups.single(len(bins)))

    @classmethod
    def of_codes(
        cls, codes: Ints, counts: Ints | Floats, jets: int, n_bins: int, grid: Grid
    ) -> "Patterns":
        """From the distinct values of `event_codes`."""
        stratum, *cells = np.unravel_index(codes, (grid.strata, *[grid.pt_bins * n_bins] * jets))
        pt, bins = np.divmod(cells, n_bins)
        shape = (grid.strata, *[grid.pt_bins] * jets)
        distinct, group = np.unique(
            np.ravel_multi_index((stratum, *pt), shape), return_inverse=True
        )
        strata, *pts = np.unravel_index(distinct, shape)
        return cls(bins, counts, n_bins, group, Groups(np.array(pts), strata, grid))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, chosen: slice | Bools | Ints) -> "Patterns":
        return replace(
            self, bins=self.bins[:, chosen], counts=self.counts[chosen], group=self.group[chosen]
        )

    @cached_property
    def cells(self) -> Ints:
        return self.groups.pt[:, self.group] * self.n_bins + self.bins

    @property
    def events(self) -> int:
        return round(self.counts.sum())

    @property
    def group_events(self) -> Floats:
        return np.bincount(self.group, self.counts, len(self.groups)).astype(float)

    def pooled(self, preselection: Preselection | None = None) -> Floats:
        """Jets in each bin; under a preselection, those whose event passes without them."""
        counted = np.broadcast_to(self.counts, self.bins.shape)
        if preselection and preselection.jets < len(self.bins):
            counted = counted * probes(self.bins >= preselection.edge, preselection.jets)
        return np.bincount(self.bins.ravel(), counted.ravel(), self.n_bins).astype(float)

    def merged(self, coarse_bin: Ints) -> "Patterns":
        """The same events in coarser bins."""
        n_bins = int(coarse_bin.max()) + 1
        coarse, index = count_patterns(coarse_bin[self.bins], n_bins, self.group, self.groups)
        return replace(coarse, counts=np.bincount(index, self.counts))


def probes(tagged: Bools, needed: int) -> Bools:
    """Of (jets, events): a preselection does not bias the jets that it did not need."""
    return tagged.sum(axis=0) - tagged >= needed


def _sorted_jets(cells: Ints) -> list[Ints]:
    jets = list(cells)
    # A sorting network on whole columns is far faster than sorting each short row.
    for last in range(1, len(jets)):
        for i in range(last, 0, -1):
            jets[i - 1], jets[i] = (
                np.minimum(jets[i - 1], jets[i]),
                np.maximum(jets[i - 1], jets[i]),
            )
    return jets


def _codes(digits: list[Ints], base: int, leading: Ints | None, n_leading: int) -> Ints:
    kind = np.int32 if n_leading * base ** len(digits) < 2**31 else np.int64
    first, *others = digits if leading is None else (leading, *digits)
    codes: Ints = first.astype(kind)
    for digit in others:
        codes *= base
        codes += digit
    return codes


def event_codes(cells: Ints, n_cells: int, strata: Ints | None = None, n_strata: int = 1) -> Ints:
    """One integer for each event, equal where events match up to the order of their jets."""
    return _codes(_sorted_jets(cells), n_cells, strata, n_strata)


def count_patterns(
    bins: Ints, n_bins: int, group: Ints | None = None, groups: Groups | None = None
) -> tuple[Patterns, Ints]:
    """The patterns of events given as (jets, events), and the pattern of each event.

    With groups, an event's jets are in the order of its group's pT bins.
    """
    groups = groups or Groups.single(len(bins))
    if groups.grid.pt_bins > 1:
        jets = [jet % n_bins for jet in _sorted_jets(groups.pt[:, group] * n_bins + bins)]
    else:
        jets = _sorted_jets(bins)
    codes, shape = _codes(jets, n_bins, group, len(groups)), (len(groups), *[n_bins] * len(bins))
    if math.prod(shape) <= min(LARGEST_LOOKUP_TABLE, 10 * len(codes)):
        tally = np.bincount(codes)
        distinct = np.flatnonzero(tally)
        index, counts = (np.cumsum(tally > 0, dtype=np.int32) - 1)[codes], tally[distinct]
    else:
        distinct, inverse, counts = np.unique(codes, return_inverse=True, return_counts=True)
        index = inverse.astype(np.int32)
    own_group, *own_bins = np.unravel_index(distinct, shape)
    return Patterns(np.array(own_bins), counts, n_bins, own_group, groups), index


def _sharing_a_pt_bin(groups: Groups) -> list[tuple[int, ...]]:
    return [
        tuple(len(list(run)) for _, run in itertools.groupby(pt)) for pt in groups.pt.T.tolist()
    ]


def possible_patterns(groups: Groups, n_bins: int) -> int:
    return sum(
        math.prod(math.comb(n_bins + jets - 1, jets) for jets in runs)
        for runs in _sharing_a_pt_bin(groups)
    )


@functools.lru_cache(maxsize=64)
def _every_tuple(runs: tuple[int, ...], n_bins: int) -> tuple[Ints, Ints]:
    each = (itertools.combinations_with_replacement(range(n_bins), jets) for jets in runs)
    bins = np.array([sum(parts, ()) for parts in itertools.product(*each)]).T
    cells = bins + n_bins * np.repeat(np.arange(len(runs)), runs)[:, None]
    orderings = np.full(bins.shape[1], math.prod(map(math.factorial, runs)))
    for last in range(1, len(bins)):
        orderings //= (cells[: last + 1] == cells[last]).sum(axis=0)
    return bins, orderings


def all_patterns(groups: Groups, n_bins: int) -> Patterns:
    """Every possible pattern, with the number of its orderings as its count."""
    bins, orderings = zip(
        *(_every_tuple(runs, n_bins) for runs in _sharing_a_pt_bin(groups)), strict=True
    )
    group = np.repeat(np.arange(len(groups)), list(map(len, orderings)))
    return Patterns(np.hstack(bins), np.concatenate(orderings), n_bins, group, groups)
