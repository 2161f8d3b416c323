"""From parts of selected jets to the binned sample. Only a few bytes of each event are kept."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.axis import Axis
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised
from flavormix_core.data.events import Jets, Sample, Truth, class_indices, fitted_flavors
from flavormix_core.data.patterns import Grid, Patterns, Preselection, event_codes
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_GROUP_FRACTIONS, MAX_PATTERNS

LARGEST_LOOKUP_TABLE = 2**22


@dataclass
class _Part:
    events: Jets  # without its jets
    codes: Ints
    classes: Ints | None


@dataclass(frozen=True)
class Tallied:
    sample: Sample  # its counts are sums of weights
    squares: Floats | None  # of the weights, by pattern
    flavors: str | None  # those that the truth has


def _binned(
    axis: Axis, part: Jets, preselection: Preselection | None
) -> tuple[Jets, Ints, dict[str, int]]:
    """The events that stay, their cells, and how many of their jets were folded."""
    if preselection:
        jets, score = preselection.jets, axis.raw_edges[preselection.edge]
        step = f"with {jets} or more jets from {score:g}"
        part = part.kept(preselection.passes(axis.assign(part.scores)[0]), step)
    bins, folded = axis.assign(part.scores)
    cells = bins if part.pt_bins is None else part.pt_bins * np.int16(axis.n_bins) + bins
    return part, cells, folded


def tally_events(
    axis: Axis,
    parts: Iterable[Jets],
    classes: Classes,
    grid: Grid,
    preselection: Preselection | None = None,
) -> Tallied:
    kept, folded, seen = [], Counter[str](), set[str]()
    n_cells = grid.pt_bins * axis.n_bins
    histograms, distinct = np.zeros((len(classes.flavors) + 1) * n_cells), np.empty(0, int)
    if (n_codes := grid.strata * n_cells**classes.jets) >= 2**63:
        raise _too_many_patterns(axis)
    is_small = n_codes <= LARGEST_LOOKUP_TABLE
    for whole_part in parts:
        part, cells, own_folded = _binned(axis, whole_part, preselection)
        folded.update(own_folded)
        codes, true_classes = event_codes(cells, n_cells, part.strata, grid.strata), None
        distinct = np.union1d(distinct, np.flatnonzero(np.bincount(codes)) if is_small else codes)
        if len(distinct) > MAX_PATTERNS:
            raise _too_many_patterns(axis)
        if part.flavors is not None:
            seen.update(part.known_flavors or "")
            fitted = fitted_flavors(part.flavors, classes.flavors)
            true_classes = class_indices(fitted, classes).astype(np.uint8)
            for jet in fitted.astype(np.int16) * n_cells + cells:
                histograms += np.bincount(jet, part.weights, len(histograms))
        bare = replace(part, scores=np.empty((0, 0)), flavors=None, pt_bins=None, strata=None)
        kept.append(_Part(bare, codes, true_classes))
    if not len(distinct):
        raise InputError(
            "No event passes the preselection. Give the one that they were chosen with (--pretag)."
        )

    counts, squares, by_class = _summed(kept, distinct, len(classes), is_small)
    patterns = Patterns.of_codes(distinct, counts, classes.jets, axis.n_bins, grid)
    _check(patterns, axis, len(classes))
    truth = None
    if kept[0].classes is not None and counts.sum() > 0:
        truth = _truth(patterns, by_class, histograms.reshape(-1, grid.pt_bins, axis.n_bins)[:-1])
    whole = Jets.joined([each.events for each in kept])
    sample = Sample(
        patterns,
        axis,
        whole.cut_flow,
        whole.rows,
        np.concatenate([each.codes for each in kept]),
        truth,
        dict(folded),
        files=whole.files,
    )
    return Tallied(sample, squares, "".join(seen) or None)


def _summed(
    parts: list[_Part], distinct: Ints, n_classes: int, is_small: bool
) -> tuple[Floats | Ints, Floats | None, Floats]:
    """By pattern: weights, their squares, and weights by class. Codes become the patterns'."""
    size, is_weighted = len(distinct), parts[0].events.weights is not None
    counts, squares, by_class = np.zeros(size), np.zeros(size), np.zeros((n_classes + 1) * size)
    lookup = np.zeros(distinct[-1] + 1 if is_small else 0, np.int32)
    lookup[distinct[: len(lookup)]] = np.arange(size)[: len(lookup)]
    for each in parts:
        each.codes = index = (
            lookup[each.codes]
            if is_small
            else np.searchsorted(distinct, each.codes).astype(np.int32)
        )
        weights, each.events = each.events.weights, replace(each.events, weights=None)
        counts += np.bincount(index, weights, size)
        squares += 0 if weights is None else np.bincount(index, weights**2, size)
        if each.classes is not None:
            by_class += np.bincount(each.classes.astype(int) * size + index, weights, len(by_class))
    table = by_class.reshape(-1, size)
    return (counts, squares, table) if is_weighted else (counts.astype(int), None, table)


def _truth(patterns: Patterns, class_counts: Floats, histograms: Floats) -> Truth:
    stratum, grid = patterns.groups.stratum[patterns.group], patterns.groups.grid
    by_stratum = [np.bincount(stratum, own, grid.strata) for own in class_counts[:-1]]
    yields = np.transpose(by_stratum) / patterns.counts.sum()
    return Truth(
        class_counts.clip(0),
        histograms.sum(axis=1).clip(0),
        yields.sum(axis=0).clip(0),
        yields=yields.clip(0),
        pt_curves=normalised(histograms.clip(1e-300)),
    )


def _too_many_patterns(axis: Axis) -> InputError:
    return InputError(
        f"The events fall in over {MAX_PATTERNS:,} distinct patterns of bins, the limit. "
        f"Use fewer than {axis.n_bins} bins (--bins), or fewer jets, pT bins or regions."
    )


def _check(patterns: Patterns, axis: Axis, n_classes: int) -> None:
    if np.ptp(patterns.bins) == 0:
        raise InputError(
            f"Every score falls in one bin of the range {axis.edges[0]:g} to "
            f"{axis.edges[-1]:g}. Choose a range that fits the scores (--range)."
        )
    if (fractions := len(patterns.groups) * n_classes) > MAX_GROUP_FRACTIONS:
        raise InputError(
            f"The regions, the spectrum and the jets' pT bins part the events into "
            f"{len(patterns.groups):,} groups, with {fractions:,} fractions; the limit is "
            f"{MAX_GROUP_FRACTIONS:,}. Use fewer pT bins (--pt-bins), or a coarser spectrum."
        )
