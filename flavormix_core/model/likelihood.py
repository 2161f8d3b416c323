"""The likelihood in NumPy, for starting the sampler and for all that follows a fit.

It is Eq. 7 of arXiv:2404.01387, given an event's group; docs/method.md writes it down.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, Ints, blocks
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import Groups, Patterns, Preselection, all_patterns
from flavormix_core.model.draws import Draws
from flavormix_core.model.halves import half_tables

# Numbers in one block of work: small enough to stay in the processor's cache.
BLOCK_SIZE = 2**15
SCORED_PATTERNS = 4096

Multiset = tuple[int, ...]


@cache
def _parts_of(multisets: tuple[Multiset, ...]) -> frozenset[Multiset]:
    return frozenset(
        part for whole in multisets for part in itertools.product(*(range(n + 1) for n in whole))
    )


def _plus(multiset: Multiset, flavor: int, jets: int = 1) -> Multiset:
    return (*multiset[:flavor], multiset[flavor] + jets, *multiset[flavor + 1 :])


def _by_flavor(heights: Floats) -> Floats:
    """From (..., sides, flavors, pT bins, bins) to (flavors, ..., sides, cells)."""
    return np.ascontiguousarray(np.moveaxis(heights.reshape(*heights.shape[:-2], -1), -2, 0))


@dataclass(frozen=True, eq=False)
class Likelihood:
    """All that checks, classifiers, forecasts and baselines know of the model.

    Probabilities are for one ordering of a pattern's jets, given its group and the preselection.
    """

    classes: Classes
    groups: Groups
    events: Floats  # in each group
    preselection: Preselection | None = None

    @classmethod
    def ungrouped(cls, classes: Classes, events: float = 1) -> "Likelihood":
        return cls(classes, Groups.single(classes.jets), np.array([float(events)]))

    @classmethod
    def of(
        cls, classes: Classes, patterns: Patterns, preselection: Preselection | None = None
    ) -> "Likelihood":
        return cls(classes, patterns.groups, patterns.group_events + 1e-9, preselection)

    def merged(self, coarse_bin: Ints) -> "Likelihood":
        """For coarser bins, which have to keep the preselection's edge."""
        chosen = self.preselection
        return replace(
            self, preselection=chosen and chosen._replace(edge=int(coarse_bin[chosen.edge]))
        )

    def overall(self, fractions: Floats) -> Floats:
        """From (..., groups, classes) to the mean over all events."""
        return normalised(self.events) @ fractions

    def yields(self, fractions: Floats, events: Floats | None = None) -> Floats:
        """(..., strata, classes), as shares of all events; or of other `events` (..., groups)."""
        shares = normalised(self.events if events is None else events)
        summing = np.eye(self.groups.grid.strata)[:, self.groups.stratum]
        return summing @ (shares[..., None] * fractions)

    def by_class(self, draws: Draws, patterns: Patterns) -> Floats:
        """p(pattern | class): (..., classes, patterns)."""
        kernel = self._kernel(draws.heights, patterns)
        return kernel / self._of_patterns(self._acceptance(draws), patterns)

    def joint(self, draws: Draws, patterns: Patterns) -> Floats:
        """p(pattern and class): (..., classes, patterns)."""
        weights = self._of_patterns(draws.fractions / self._acceptance(draws), patterns)
        return weights * self._kernel(draws.heights, patterns)

    def probabilities(self, draws: Draws, patterns: Patterns) -> Floats:
        """(..., patterns)."""
        return self.joint(draws, patterns).sum(axis=-2)

    def possible(self, n_bins: int) -> Patterns:
        """Every pattern that passes, with the number of its orderings as its count."""
        every = all_patterns(self.groups, n_bins)
        return every[self.preselection.passes(every.bins)] if self.preselection else every

    def expected(self, draws: Draws) -> tuple[Patterns, Floats]:
        """Every possible pattern, and the events in each: (..., patterns)."""
        every = self.possible(draws.curves.shape[-1])
        return every, every.counts * self.events[every.group] * self.probabilities(draws, every)

    def expected_jets(self, draws: Draws) -> Floats:
        """Of the selected events: (..., regions, flavors, pT bins, bins)."""
        (merged, index), conditions, heights = (
            self.groups.by_pt_alone,
            self._conditions,
            draws.heights,
        )
        weights = self.events[:, None] * draws.fractions / self._acceptance(draws)
        summing = np.zeros((self.groups.grid.regions, len(merged), len(self.groups)))
        summing[self.groups.region, index, np.arange(len(index))] = 1
        weights = (summing @ weights[..., None, :, :])[..., conditions.group, :].mT
        side = self._side_of_bin(heights.shape[-1])
        coarse = (heights @ np.eye(conditions.n_bins)[side])[..., None, :, :, :, :]
        of_cell = np.eye(merged.grid.pt_bins * conditions.n_bins)
        slopes = self._slopes(coarse, conditions, weights * conditions.counts)
        total = sum(
            own @ of_cell[cells] for own, cells in zip(slopes, conditions.cells, strict=True)
        )
        by_bin = np.reshape(total, (*np.shape(total)[:-1], -1, conditions.n_bins))[..., side]
        return np.sum(by_bin * heights[..., None, :, :, :, :], axis=-4)

    def pt_shares(self, draw: Draws) -> Floats:
        """How each flavor's jets divide among the pT bins: (flavors, pT bins)."""
        if self.groups.grid.pt_bins == 1:
            return np.ones((len(self.classes.flavors), 1))
        return normalised(self.expected_jets(draw).sum(axis=(0, -1)))

    def natural(self, draws: Draws) -> Floats:
        """The numbers in which a probability is multilinear: classes' weights, then heights."""
        weights, leading = draws.fractions / self._acceptance(draws), draws.fractions.shape[:-2]
        return np.concatenate(
            [weights.reshape(*leading, -1), draws.heights.reshape(*leading, -1)], axis=-1
        )

    def moments(
        self, draw: Draws, patterns: Patterns, counts: Floats | Ints, slopes: Floats
    ) -> tuple[Floats, Floats]:
        """Sums over events of the scores and of their outer products: gradient and information.

        `slopes` (parameters, natural numbers) says how each parameter moves `natural`.
        """
        size = slopes.shape[1]
        gradient, information = np.zeros(size), np.zeros((size, size))
        weights, heights = draw.fractions / self._acceptance(draw), draw.heights
        for block in blocks(len(patterns), SCORED_PATTERNS):
            used, scores = self._scores(weights, heights, patterns[block])
            scores *= (root := np.sqrt(counts[block]))
            gradient[used] += scores @ root
            information[np.ix_(used, used)] += scores @ scores.T
        return slopes @ gradient, slopes @ information @ slopes.T

    def stan_data(self, patterns: Patterns, sides: int) -> dict[str, Any]:
        conditions = self._conditions if self._is_conditional else None
        side = self._side_of_bin(patterns.n_bins)
        return half_tables(self.classes, patterns, sides, conditions, side)

    @property
    def _is_conditional(self) -> bool:
        return bool(self.preselection) or self.groups.grid.pt_bins > 1

    def _side_of_bin(self, n_bins: int) -> Ints:
        return 1 * (np.arange(n_bins) >= (self.preselection.edge if self.preselection else n_bins))

    @cached_property
    def _conditions(self) -> Patterns:
        """What is taken as given: the jets' pT bins, and any way to pass the preselection."""
        every = all_patterns(self.groups.by_pt_alone[0], 1 + bool(self.preselection))
        return every[every.bins.sum(axis=0) >= (self.preselection.jets if self.preselection else 0)]

    def _acceptance(self, draws: Draws) -> Floats:
        """The kernel, summed over all that a group's events could be: (..., groups, classes)."""
        if not self._is_conditional:
            return np.ones((len(self.groups), 1))
        conditions, (merged, index) = self._conditions, self.groups.by_pt_alone
        coarse = draws.merged(self._side_of_bin(draws.curves.shape[-1]))
        summing = np.eye(len(merged))[conditions.group] * conditions.counts[:, None]
        return (self._kernel(coarse.heights, conditions) @ summing).mT[..., index, :]

    def _of_patterns(self, by_group: Floats, patterns: Patterns) -> Floats:
        return by_group.mT if len(self.groups) == 1 else by_group.mT.take(patterns.group, axis=-1)

    def _kernel(self, heights: Floats, patterns: Patterns) -> Floats:
        """The mean, over sides and a class's assignments, of the product of the jets' heights."""
        classes, by_flavor, sides = self.classes, _by_flavor(heights), heights.shape[-4]
        kernel = np.empty((*heights.shape[:-4], len(classes), len(patterns)))
        for block in blocks(len(patterns), BLOCK_SIZE // by_flavor[0, ..., 0].size):
            sums = self._sums([by_flavor.take(jet[block], axis=-1) for jet in patterns.cells])
            for index, multiset in enumerate(classes.multisets):
                kernel[..., index, block] = sums[multiset].sum(axis=-2)
        kernel /= sides * classes.assignments[:, None]
        return kernel

    def _slopes(self, heights: Floats, patterns: Patterns, weights: Floats) -> Iterator[Floats]:
        """Of the weighted kernel, by each jet's heights: (..., sides, flavors, patterns)."""
        classes, by_flavor = self.classes, _by_flavor(heights)
        jets = [by_flavor.take(cells, axis=-1) for cells in patterns.cells]
        weights = weights / (heights.shape[-4] * classes.assignments[:, None])
        shape = np.broadcast_shapes(jets[0].shape[1:], weights[..., :1, :].shape)
        for position in range(len(jets)):
            others = self._sums(jets[:position] + jets[position + 1 :])
            slopes = np.zeros((len(by_flavor), *shape))
            for index, multiset in enumerate(classes.multisets):
                for flavor in itertools.compress(range(len(by_flavor)), multiset):
                    slopes[flavor] += (
                        weights[..., index, None, :] * others[_plus(multiset, flavor, -1)]
                    )
            yield np.moveaxis(slopes, 0, -2)

    def _scores(self, weights: Floats, heights: Floats, patterns: Patterns) -> tuple[Ints, Floats]:
        """Which natural numbers these patterns depend on, and d log p(pattern) by each."""
        kernel, own = self._kernel(heights, patterns), self._of_patterns(weights, patterns)
        n_cells = heights[0, 0].size
        first_cells = weights.size + np.arange(0, heights.size, n_cells)[:, None]
        places = [patterns.group * len(kernel) + np.arange(len(kernel))[:, None]]
        places += [first_cells + cells for cells in patterns.cells]
        is_used = np.bincount(np.vstack(places).ravel()) > 0
        row, columns = np.cumsum(is_used) - 1, np.arange(len(patterns))
        scores = np.zeros((row[-1] + 1, len(patterns)))
        # Empty bins of a curve make some patterns impossible. No events are expected in those.
        inverse = 1 / np.maximum(np.sum(own * kernel, axis=0), 1e-150)
        values = [kernel, *self._slopes(heights, patterns, own)]
        for place, value in zip(places, values, strict=True):
            scores[row[place], columns] += value.reshape(place.shape) * inverse
        return np.flatnonzero(is_used), scores

    def _sums(self, jets: Sequence[Floats]) -> dict[Multiset, Floats]:
        """For each multiset, the sum over its assignments of the product of the jets' heights."""
        needed = _parts_of(self.classes.multisets)
        sums: dict[Multiset, Floats] = {(0,) * len(self.classes.flavors): np.ones(1)}
        for heights in jets:
            grown: dict[Multiset, Floats] = {}
            for (multiset, total), flavor in itertools.product(sums.items(), range(len(heights))):
                if (larger := _plus(multiset, flavor)) in needed:
                    term = total * heights[flavor]
                    grown[larger] = grown[larger] + term if larger in grown else term
            sums = grown
        return sums
