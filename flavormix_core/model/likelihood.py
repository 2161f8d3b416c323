"""The likelihood in NumPy, for starting the sampler and for all that follows a fit.

It is Eq. 7 of arXiv:2404.01387; docs/method.md writes it down.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from flavormix_core.arrays import Floats, Ints, blocks
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import Patterns, all_patterns, count_patterns
from flavormix_core.model.halves import Multiset, half_tables, parts_of

# Numbers in one block of work: small enough to stay in the processor's cache.
BLOCK_SIZE = 2**15


class Draws(NamedTuple):
    """One draw, or any array of them."""

    fractions: Floats  # (..., classes)
    curves: Floats  # (..., flavors, bins)

    def mean(self) -> "Draws":
        return Draws(self.fractions.mean(axis=0), self.curves.mean(axis=0))


def _plus(multiset: Multiset, flavor: int, jets: int = 1) -> Multiset:
    return (*multiset[:flavor], multiset[flavor] + jets, *multiset[flavor + 1 :])


@dataclass(frozen=True)
class Likelihood:
    """All that checks, classifiers, forecasts and baselines know of the model.

    Probabilities are for one ordering of a pattern's jets.
    """

    classes: Classes

    def by_class(self, curves: Floats, patterns: Patterns) -> Floats:
        """p(pattern | class): (..., classes, patterns)."""
        classes, by_flavor = self.classes, np.ascontiguousarray(np.moveaxis(curves, -2, 0))
        likelihoods = np.empty((*curves.shape[:-2], len(classes), len(patterns)))
        for block in blocks(len(patterns), BLOCK_SIZE // by_flavor[0, ..., 0].size):
            sums = self._sums([by_flavor.take(jet[block], axis=-1) for jet in patterns.bins])
            for index, multiset in enumerate(classes.multisets):
                likelihoods[..., index, block] = sums[multiset] / classes.assignments[index]
        return likelihoods

    def probabilities(self, draws: Draws, patterns: Patterns) -> Floats:
        """(..., patterns)."""
        return (draws.fractions[..., None, :] @ self.by_class(draws.curves, patterns))[..., 0, :]

    def expected(self, draws: Draws) -> tuple[Patterns, Floats]:
        """Every possible pattern, and the share of the events in each: (..., patterns)."""
        every = all_patterns(self.classes.jets, draws.curves.shape[-1])
        return every, every.counts * self.probabilities(draws, every)

    def scores(self, draw: Draws, patterns: Patterns) -> Floats:
        """d log p(pattern) / d (fractions, then curves flattened): (parameters, patterns)."""
        classes, (fractions, curves) = self.classes, draw
        heights = [curves[:, jet] for jet in patterns.bins]
        by_curve = np.zeros((*curves.shape, len(patterns)))
        for position, jet in enumerate(patterns.bins):
            others = self._sums(heights[:position] + heights[position + 1 :])
            slopes = np.zeros((len(curves), len(patterns)))
            for weight, multiset in zip(
                fractions / classes.assignments, classes.multisets, strict=True
            ):
                for flavor in itertools.compress(range(len(curves)), multiset):
                    slopes[flavor] += weight * others[_plus(multiset, flavor, -1)]
            by_curve[:, jet, np.arange(len(patterns))] += slopes
        by_fraction = self.by_class(curves, patterns)
        scores = np.concatenate([by_fraction, by_curve.reshape(-1, len(patterns))])
        scores /= fractions @ by_fraction
        return scores

    def moments(
        self, draw: Draws, patterns: Patterns, weights: Floats | Ints
    ) -> tuple[Floats, Floats]:
        """Weighted sums of the scores and of their outer products: gradient and information."""
        size = draw.fractions.size + draw.curves.size
        gradient, information = np.zeros(size), np.zeros((size, size))
        for block in blocks(len(patterns), 4096):
            root = np.sqrt(weights[block])
            scores = self.scores(draw, patterns[block]) * root
            gradient += scores @ root
            information += scores @ scores.T
        return gradient, information

    def replicate_jets(
        self, draws: Draws, events: int, rng: np.random.Generator
    ) -> tuple[Floats, Ints]:
        """The expected jets (..., flavors, bins), and those of a new sample from each draw."""
        content = self.classes.content
        expected = events * (draws.fractions @ content)[..., None] * draws.curves
        return expected, rng.multinomial(
            rng.multinomial(events, draws.fractions) @ content, draws.curves
        )

    def replicate_labelled(self, draws: Draws, events: int, rng: np.random.Generator) -> Floats:
        """One new labelled sample, weighted to follow each draw: (draws, classes, patterns).

        Each class gets as many events, so a rare signal is as smooth as a common one.
        """
        typical, content = draws.curves.mean(axis=0), self.classes.content
        flavors = np.array([np.repeat(np.arange(len(typical)), row) for row in content]).T
        flavors = np.tile(flavors, events // len(content))
        bins = np.empty(flavors.shape, np.uint8)
        for index, curve in enumerate(typical):
            bins[flavors == index] = rng.choice(len(curve), np.sum(flavors == index), p=curve)
        patterns, _ = count_patterns(bins, typical.shape[1])
        weights = patterns.counts / self.by_class(typical, patterns).sum(axis=0)
        return draws.fractions[..., None] * normalised(
            self.by_class(draws.curves, patterns) * weights
        )

    def stan_data(self, patterns: Patterns) -> dict[str, Any]:
        return half_tables(self.classes, patterns)

    def _sums(self, jets: Sequence[Floats]) -> dict[Multiset, Floats]:
        """For each multiset, the sum over its assignments of the product of the jets' heights."""
        needed = parts_of(self.classes.multisets)
        sums: dict[Multiset, Floats] = {(0,) * len(self.classes.flavors): np.ones(1)}
        for heights in jets:
            grown: dict[Multiset, Floats] = {}
            for (multiset, total), flavor in itertools.product(sums.items(), range(len(heights))):
                if (larger := _plus(multiset, flavor)) in needed:
                    term = total * heights[flavor]
                    grown[larger] = grown[larger] + term if larger in grown else term
            sums = grown
        return sums
