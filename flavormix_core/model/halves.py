"""Index tables for the split of patterns into halves in stan/functions/likelihood.stan."""

import functools
import itertools
from typing import Any

import numpy as np

from flavormix_core.arrays import Bools, Floats, Ints
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Patterns, count_patterns

Multiset = tuple[int, ...]


@functools.cache
def parts_of(multisets: tuple[Multiset, ...]) -> frozenset[Multiset]:
    return frozenset(
        part for whole in multisets for part in itertools.product(*(range(n + 1) for n in whole))
    )


def half_tables(
    classes: Classes, patterns: Patterns, sides: int, conditions: Patterns | None, side_of_bin: Ints
) -> dict[str, Any]:
    """Stan's data, with indices counted from 1.

    Each side of a correlated event has flavors of its own. The cells of the `conditions`, which
    merge the bins on each side of a preselection, come after the patterns' cells.
    """
    n_pt, n_flavors = patterns.groups.grid.pt_bins, len(classes.flavors)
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

    assignments, to_multiset, makes_class = _multisets(content, len(halves.bins))
    assignments = np.hstack([assignments + side * n_flavors for side in range(sides)])
    weights = np.array([np.kron(np.eye(sides), each) for each in makes_class])
    weights /= sides * classes.assignments[:, None, None]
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
        "n_assignments": assignments.shape[1],
        "n_multisets": weights.shape[1],
        "counts": patterns.counts,
        "half_cells": halves.bins + 1,
        "assignments": assignments + 1,
        "to_multiset": np.kron(np.eye(sides), to_multiset),
        "left_halves": lefts % len(halves) + 1,
        "first_left": np.searchsorted(lefts, groups * len(halves)) + 1,
        "left": left + 1,
        "right": right + 1,
        "coupled_class": weights.argmax(axis=0) + 1,
        "coupling_weight": weights.sum(axis=0),
    }
    if len(merging) > n_cells:
        data |= {"n_extended": len(merging), "merging": merging, "ghost": np.tile(ghost, sides)}
    if conditions:
        first, second = np.nonzero(weights.sum(axis=0))
        data |= {
            "n_conditions": len(conditions),
            "n_pt_patterns": len(conditions.groups),
            "n_pairs": len(first),
            "condition_halves": np.array([of_conditions, their_right]) + 1,
            "pair_multisets": np.array([first, second]) + 1,
            "pair_to_class": weights[:, first, second].T,
            "orderings": np.eye(len(conditions.groups))[:, conditions.group] * conditions.counts,
            "pt_pattern": patterns.groups.by_pt_alone[1] + 1,
        }
    return data


def _multisets(content: Ints, half_size: int) -> tuple[Ints, Floats, Bools]:
    """A half's assignments (jets, assignments), the multiset that each spells, and for each class
    the pairs of multisets that make it.
    """
    wholes = tuple(map(tuple, content.tolist()))
    multisets = sorted(part for part in parts_of(wholes) if sum(part) == half_size)
    flavors = range(content.shape[1])
    spelled = {
        assignment: multisets.index(multiset)
        for assignment in itertools.product(flavors, repeat=half_size)
        if (multiset := tuple(map(assignment.count, flavors))) in multisets
    }
    joined = np.array(multisets)[:, None] + np.array(multisets)
    makes_class = (joined == content[:, None, None]).all(axis=-1)
    return np.array(list(spelled)).T, np.eye(len(multisets))[list(spelled.values())], makes_class
