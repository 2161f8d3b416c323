"""Index tables for the split of patterns into halves in stan/functions/likelihood.stan."""

import functools
import itertools
from typing import Any

import numpy as np

from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Patterns, count_patterns

Multiset = tuple[int, ...]


@functools.cache
def parts_of(multisets: tuple[Multiset, ...]) -> frozenset[Multiset]:
    return frozenset(
        part for whole in multisets for part in itertools.product(*(range(n + 1) for n in whole))
    )


def half_tables(classes: Classes, patterns: Patterns) -> dict[str, Any]:
    """Stan's data, with indices counted from 1."""
    bins, content = patterns.bins, classes.content.copy()
    if classes.jets % 2:
        bins = np.vstack([bins, np.full(len(patterns), patterns.n_bins)])
        content[:, 0] += 1
    half_size = len(bins) // 2
    halves, index = count_patterns(np.hstack(np.split(bins, 2)), patterns.n_bins + 1)

    wholes = tuple(map(tuple, content.tolist()))
    multisets = sorted(part for part in parts_of(wholes) if sum(part) == half_size)
    flavors = range(len(classes.flavors))
    spelled = {
        assignment: multiset
        for assignment in itertools.product(flavors, repeat=half_size)
        if (multiset := tuple(map(assignment.count, flavors))) in multisets
    }
    joined = np.array(multisets)[:, None] + np.array(multisets)
    makes_class = (joined[:, :, None] == content).all(axis=-1)
    return {
        "n_bins": patterns.n_bins,
        "n_flavors": len(flavors),
        "n_classes": len(classes),
        "n_patterns": len(patterns),
        "n_halves": len(halves),
        "half_size": half_size,
        "n_assignments": len(spelled),
        "n_multisets": len(multisets),
        "counts": patterns.counts,
        "half_bins": halves.bins + 1,
        "assignments": np.array(list(spelled)).T + 1,
        "to_multiset": np.eye(len(multisets))[[multisets.index(m) for m in spelled.values()]],
        "left": index[: len(patterns)] + 1,
        "right": index[len(patterns) :] + 1,
        "coupled_class": makes_class.argmax(axis=-1) + 1,
        "coupling_weight": makes_class @ (1 / classes.assignments),
    }
