"""Index tables for the split of patterns into halves in stan/functions/likelihood.stan."""

import itertools
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Patterns, count_patterns

# Coupling the blends themselves saves a product, but rounds at 1e-16 of an event's likeliest
# spelling. An event that is this many jets from every class stays well above that.
SAFE_GAP = 2


def half_tables(
    classes: Classes, patterns: Patterns, sides: int, conditions: Patterns | None, side_of_bin: Ints
) -> dict[str, Any]:
    """Stan's data, with indices counted from 1.

    Each side of a correlated event has flavors of its own. The cells of the `conditions`, which
    merge the bins on each side of a preselection, come after the patterns' cells.
    """
    n_pt, n_flavors = patterns.groups.grid.pt_bins, len(classes.flavors)
    fours, others = _in_fours(patterns.counts)
    order = np.append(fours.T, others)
    cells, n_cells = patterns.cells, n_pt * patterns.n_bins
    merging = np.eye(n_cells)
    if conditions:
        cells = np.hstack([cells, n_cells + conditions.cells])
        merged = np.kron(np.eye(n_pt), np.eye(conditions.n_bins)[:, side_of_bin])
        merging = np.vstack([merging, merged])
    content, ghost = classes.content.copy(), np.zeros((len(merging), n_flavors))
    if classes.jets % 2:
        # An odd event gains a ghost jet, in a cell that only the first flavor reaches.
        cells = np.vstack([cells, np.full(cells.shape[1], len(merging))])
        merging, ghost = np.pad(merging, ((0, 1), (0, 0))), np.vstack([ghost, np.eye(n_flavors)[0]])
        content[:, 0] += 1
    halves, index = count_patterns(np.hstack(np.split(cells, 2)), len(merging))
    (left, of_conditions), (right, their_right) = (
        np.split(each, [len(patterns)]) for each in np.split(index, 2)
    )
    # A left half is coupled once for each group that has it.
    lefts, left = np.unique(patterns.group * len(halves) + left, return_inverse=True)
    groups = np.arange(len(patterns.groups) + 1)

    blends, to_sums, weights = _blends(content, len(halves.bins))
    if not (unblends := _deepest_gap(content) > SAFE_GAP):
        weights = to_sums @ weights @ to_sums.T
        used = weights.any(axis=(0, 1))
        blends, weights = blends[:, used], weights[:, used][:, :, used]
    blends, weights = np.kron(np.eye(sides), blends), np.kron(np.eye(sides), weights)
    weights /= sides * classes.assignments[:, None, None]
    entries, entry = np.unique(weights.reshape(len(classes), -1), axis=1, return_inverse=True)
    places = entry.reshape(len(weights[0]), 1, -1) * len(groups[1:]) + groups[1:, None]
    data = {
        "n_bins": patterns.n_bins,
        "n_pt": n_pt,
        "n_flavors": n_flavors,
        "n_classes": len(classes),
        "n_groups": len(patterns.groups),
        "n_patterns": len(patterns),
        "n_halves": len(halves),
        "n_lefts": len(lefts),
        "half_size": len(halves.bins),
        "n_blends": len(places),
        "n_entries": entries.shape[1],
        "n_fours": len(fours),
        "counts_of_fours": patterns.counts[fours[:, 0]],
        "other_counts": patterns.counts[others],
        "half_cells": halves.bins + 1,
        "blends": blends,
        "left_halves": lefts % len(halves) + 1,
        "first_left": np.searchsorted(lefts, groups * len(halves)) + 1,
        "left": left[order] + 1,
        "right": right[order] + 1,
        "to_entries": entries,
        "coupling_index": places.reshape(len(places), -1),
    }
    if unblends:
        data |= {"unblends": 1, "to_sums": np.kron(np.eye(sides), to_sums)}
    if len(merging) > n_cells:
        data |= {
            "n_extended": len(merging),
            "merging": merging,
            "ghost": np.tile(ghost, sides) @ blends,
        }
    if conditions:
        first, second = np.nonzero(weights.any(axis=0))
        data |= {
            "n_conditions": len(conditions),
            "n_pt_patterns": len(conditions.groups),
            "n_pairs": len(first),
            "condition_halves": np.array([of_conditions, their_right]) + 1,
            "pair_blends": np.array([first, second]) + 1,
            "pair_to_class": weights[:, first, second].T,
            "orderings": np.eye(len(conditions.groups))[:, conditions.group] * conditions.counts,
            "pt_pattern": patterns.groups.by_pt_alone[1] + 1,
        }
    return data


def _in_fours(counts: Floats | Ints) -> tuple[Ints, Ints]:
    """The places of equal counts (fours, 4), and of those that are left over."""
    order = np.argsort(counts, kind="stable")
    first, end = (np.searchsorted(counts[order], counts[order], side) for side in ("left", "right"))
    is_shared = np.arange(len(counts)) < end - (end - first) % 4
    return order[is_shared].reshape(-1, 4), order[~is_shared]


def _multisets(jets: int, n_flavors: int) -> Ints:
    counts = itertools.product(range(jets + 1), repeat=n_flavors)
    return np.array([each for each in counts if sum(each) == jets])


def _deepest_gap(content: Ints) -> int:
    """The most jets by which any event can differ from its nearest class."""
    every = _multisets(content[0].sum(), content.shape[1])
    return int(np.abs(every[:, None] - content).sum(axis=-1).min(axis=1).max()) // 2


def _blends(content: Ints, half_size: int) -> tuple[Floats, Floats, Floats]:
    """Blends (flavors, blends), the map from their products to the sums over the assignments of
    each multiset, and for each class the pairs of multisets that make it.

    A half's product of blended heights is a polynomial in the blend, with those sums as its
    coefficients. Blends of 0 and ±1 make the map exact in binary.
    """
    multisets = _multisets(half_size, content.shape[1])
    is_before_two = (multisets == 1) & (np.cumsum(multisets[:, ::-1] == 2, axis=1)[:, ::-1] > 0)
    blends = np.sign(multisets) - 2.0 * is_before_two
    to_sums = np.linalg.inv(np.prod(blends ** multisets[:, None], axis=-1)).round(9)
    makes_class = (multisets[:, None] + multisets == content[:, None, None]).all(axis=-1)
    return blends.T, to_sums, 1.0 * makes_class
