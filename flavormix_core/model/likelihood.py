"""The likelihood of Eq. 7 in NumPy, for starting the sampler and for all that follows a fit.

Shapes: curves (..., flavors, bins); fractions (..., classes); bins (jets, patterns).
Probabilities are for one ordering of a pattern's jets.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from flavormix_core.basics import Floats, Ints
from flavormix_core.data.classes import Classes

Multiset = tuple[int, ...]
# Numbers in one block of work: small enough to stay in the processor's cache.
BLOCK_SIZE = 2**15


@functools.cache
def parts_of(multisets: tuple[Multiset, ...]) -> frozenset[Multiset]:
    return frozenset(
        part for whole in multisets for part in itertools.product(*(range(n + 1) for n in whole))
    )


def _plus(multiset: Multiset, flavor: int, jets: int = 1) -> Multiset:
    return (*multiset[:flavor], multiset[flavor] + jets, *multiset[flavor + 1 :])


def _assignment_sums(classes: Classes, jets: Sequence[Floats]) -> dict[Multiset, Floats]:
    """For each multiset, the sum over its assignments of the product of the jets' heights."""
    needed = parts_of(classes.multisets)
    sums: dict[Multiset, Floats] = {(0,) * len(classes.flavors): np.ones(1)}
    for heights in jets:
        grown: dict[Multiset, Floats] = {}
        for (multiset, total), flavor in itertools.product(sums.items(), range(len(heights))):
            if (larger := _plus(multiset, flavor)) in needed:
                term = total * heights[flavor]
                grown[larger] = grown[larger] + term if larger in grown else term
        sums = grown
    return sums


def class_likelihoods(classes: Classes, curves: Floats, bins: Ints) -> Floats:
    """p(pattern | class): (..., classes, patterns)."""
    by_flavor = np.ascontiguousarray(np.moveaxis(curves, -2, 0))
    likelihoods = np.empty((*curves.shape[:-2], len(classes), bins.shape[1]))
    for block in blocks(bins.shape[1], BLOCK_SIZE // by_flavor[0, ..., 0].size):
        sums = _assignment_sums(classes, [by_flavor.take(jet[block], axis=-1) for jet in bins])
        for index, multiset in enumerate(classes.multisets):
            likelihoods[..., index, block] = sums[multiset] / classes.assignments[index]
    return likelihoods


def pattern_probabilities(
    classes: Classes, fractions: Floats, curves: Floats, bins: Ints
) -> Floats:
    """(..., patterns)."""
    return (fractions[..., None, :] @ class_likelihoods(classes, curves, bins))[..., 0, :]


def pattern_scores(classes: Classes, fractions: Floats, curves: Floats, bins: Ints) -> Floats:
    """d log p(pattern) / d (fractions, then curves flattened), at one point: (..., patterns)."""
    n_patterns = bins.shape[1]
    heights = [curves[:, jet] for jet in bins]
    by_curve = np.zeros((*curves.shape, n_patterns))
    for position, jet in enumerate(bins):
        others = _assignment_sums(classes, heights[:position] + heights[position + 1 :])
        slopes = np.zeros((len(curves), n_patterns))
        for weight, multiset in zip(
            fractions / classes.assignments, classes.multisets, strict=True
        ):
            for flavor in itertools.compress(range(len(curves)), multiset):
                slopes[flavor] += weight * others[_plus(multiset, flavor, -1)]
        by_curve[:, jet, np.arange(n_patterns)] += slopes
    by_fraction = class_likelihoods(classes, curves, bins)
    scores = np.concatenate([by_fraction, by_curve.reshape(-1, n_patterns)])
    scores /= fractions @ by_fraction
    return scores


def score_moments(
    classes: Classes, fractions: Floats, curves: Floats, bins: Ints, weights: Floats | Ints
) -> tuple[Floats, Floats]:
    """Weighted sums of the scores and of their outer products: gradient and information."""
    size = len(classes) + curves.size
    gradient, information = np.zeros(size), np.zeros((size, size))
    for block in blocks(bins.shape[1], 4096):
        root = np.sqrt(weights[block])
        scores = pattern_scores(classes, fractions, curves, bins[:, block]) * root
        gradient += scores @ root
        information += scores @ scores.T
    return gradient, information


def blocks(total: int, size: int) -> Iterator[slice]:
    return (slice(start, start + max(size, 1)) for start in range(0, total, max(size, 1)))
