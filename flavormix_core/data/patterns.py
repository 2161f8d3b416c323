"""Patterns: events reduced to sorted tuples of bins, with equal ones merged."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from flavormix_core.arrays import Floats, Ints

LARGEST_LOOKUP_TABLE = 2**24


@dataclass(frozen=True)
class Patterns:
    bins: Ints  # (jets, patterns), each column ascending
    counts: Ints | Floats
    n_bins: int

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, chosen: slice) -> "Patterns":
        return Patterns(self.bins[:, chosen], self.counts[chosen], self.n_bins)

    @property
    def events(self) -> int:
        return round(self.counts.sum())

    def pooled(self) -> Floats:
        """Jets in each bin."""
        return np.sum([np.bincount(jet, self.counts, self.n_bins) for jet in self.bins], axis=0)

    def merged(self, group_of_bin: Ints) -> "Patterns":
        """The same events in coarser bins."""
        coarse, index = count_patterns(group_of_bin[self.bins], int(group_of_bin.max()) + 1)
        return Patterns(coarse.bins, np.bincount(index, self.counts), coarse.n_bins)


def pattern_codes(bins: Ints, n_bins: int) -> Ints:
    """One integer for each event, equal where events match up to the order of their jets."""
    jets = list(bins)
    # A sorting network on whole columns is far faster than sorting each short row.
    for last in range(1, len(jets)):
        for i in range(last, 0, -1):
            jets[i - 1], jets[i] = (
                np.minimum(jets[i - 1], jets[i]),
                np.maximum(jets[i - 1], jets[i]),
            )
    codes = jets[0].astype(np.int32 if n_bins ** len(jets) < 2**31 else np.int64)
    for jet in jets[1:]:
        codes *= n_bins
        codes += jet
    return codes


def count_patterns(bins: Ints, n_bins: int) -> tuple[Patterns, Ints]:
    """The patterns of events given as (jets, events), and the pattern of each event."""
    codes = pattern_codes(bins, n_bins)
    shape = (n_bins,) * len(bins)
    if math.prod(shape) <= min(LARGEST_LOOKUP_TABLE, 10 * len(codes)):
        tally = np.bincount(codes)
        distinct = np.flatnonzero(tally)
        index, counts = (np.cumsum(tally > 0, dtype=np.int32) - 1)[codes], tally[distinct]
    else:
        distinct, inverse, counts = np.unique(codes, return_inverse=True, return_counts=True)
        index = inverse.astype(np.int32)
    return Patterns(np.array(np.unravel_index(distinct, shape)), counts, n_bins), index


def possible_patterns(jets: int, n_bins: int) -> int:
    return math.comb(n_bins + jets - 1, jets)


@functools.lru_cache(maxsize=8)
def all_patterns(jets: int, n_bins: int) -> Patterns:
    """Every possible pattern, with the number of its orderings as its count."""
    bins = np.array(list(itertools.combinations_with_replacement(range(n_bins), jets))).T
    orderings = np.full(bins.shape[1], math.factorial(jets))
    for last in range(1, jets):
        orderings //= (bins[: last + 1] == bins[last]).sum(axis=0)
    return Patterns(bins, orderings, n_bins)
