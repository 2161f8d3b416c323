"""From parts of selected jets to the binned sample. Only a few bytes of each event are kept."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.axis import Axis
from flavormix_core.data.classes import Classes
from flavormix_core.data.events import Jets, Sample, Truth, class_indices, fitted_flavors
from flavormix_core.data.patterns import Patterns, pattern_codes
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_PATTERNS

LARGEST_LOOKUP_TABLE = 2**22


@dataclass
class _Part:
    events: Jets  # without its scores and flavors
    codes: Ints
    classes: Ints | None


@dataclass(frozen=True)
class Tallied:
    sample: Sample  # its counts are sums of weights
    squares: Floats | None  # of the weights, by pattern
    flavors: str | None  # those that the truth has


def tally_events(axis: Axis, parts: Iterable[Jets], classes: Classes) -> Tallied:
    kept, folded, seen = [], Counter[str](), set[str]()
    histograms, distinct = np.zeros((len(classes.flavors) + 1) * axis.n_bins), np.empty(0, int)
    is_small = axis.n_bins**classes.jets <= LARGEST_LOOKUP_TABLE
    for part in parts:
        bins, own_folded = axis.assign(part.scores)
        folded.update(own_folded)
        codes, true_classes = pattern_codes(bins, axis.n_bins), None
        distinct = np.union1d(distinct, np.flatnonzero(np.bincount(codes)) if is_small else codes)
        if len(distinct) > MAX_PATTERNS:
            raise InputError(
                f"The events fall in over {MAX_PATTERNS:,} distinct patterns of bins, the limit. "
                f"Use fewer than {axis.n_bins} bins (--bins), or fewer jets."
            )
        if part.flavors is not None:
            seen.update(part.known_flavors or "")
            fitted = fitted_flavors(part.flavors, classes.flavors)
            true_classes = class_indices(fitted, classes).astype(np.uint8)
            for cells in fitted.astype(np.int16) * axis.n_bins + bins:
                histograms += np.bincount(cells, part.weights, len(histograms))
        kept.append(
            _Part(replace(part, scores=np.empty((0, 0)), flavors=None), codes, true_classes)
        )

    size, has_truth = len(distinct), kept[0].classes is not None
    counts, squares, by_class = np.zeros(size), np.zeros(size), np.zeros((len(classes) + 1) * size)
    lookup = np.zeros(distinct[-1] + 1 if is_small else 0, np.int32)
    lookup[distinct[: len(lookup)]] = np.arange(size)[: len(lookup)]
    for each in kept:
        index = (
            lookup[each.codes]
            if is_small
            else np.searchsorted(distinct, each.codes).astype(np.int32)
        )
        weights, each.codes, each.events = (
            each.events.weights,
            index,
            replace(each.events, weights=None),
        )
        counts += np.bincount(index, weights, size)
        squares += 0 if weights is None else np.bincount(index, weights**2, size)
        if each.classes is not None:
            by_class += np.bincount(each.classes.astype(int) * size + index, weights, len(by_class))

    bins = np.array(np.unravel_index(distinct, (axis.n_bins,) * classes.jets))
    if np.ptp(bins) == 0:
        raise InputError(
            f"Every score falls in one bin of the range {axis.edges[0]:g} to "
            f"{axis.edges[-1]:g}. Choose a range that fits the scores (--range)."
        )
    truth, is_weighted = None, weights is not None
    if has_truth and counts.sum() > 0:
        class_counts = by_class.reshape(-1, size)
        shares = class_counts[:-1].sum(axis=1) / counts.sum()
        truth = Truth(
            class_counts.clip(0), histograms.reshape(-1, axis.n_bins)[:-1].clip(0), shares.clip(0)
        )
    whole = Jets.joined([each.events for each in kept])
    sample = Sample(
        Patterns(bins, counts if is_weighted else counts.astype(int), axis.n_bins),
        axis,
        whole.cut_flow,
        whole.rows,
        np.concatenate([each.codes for each in kept]),
        truth,
        dict(folded),
        files=whole.files,
    )
    return Tallied(sample, squares if is_weighted else None, "".join(seen) or None)
