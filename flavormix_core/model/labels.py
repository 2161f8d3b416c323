"""Keeps flavor labels from switching.

The order of the flavors' mean scores is part of the prior. Sampling ignores it, since a wall in
the density makes trajectories diverge; draws are then relabelled where that is exact, and
otherwise left out, which is exact too: a chain seen only inside a region samples that region.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from flavormix_core.arrays import Bools, Floats, Ints
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import mean_position
from flavormix_core.model.priors.catalogue import Prior

# Guides closer than this share of the range do not say which flavor scores higher.
DISTINCT_GUIDES = 0.05


@dataclass(frozen=True)
class Labels:
    classes: Classes
    rising_pairs: tuple[tuple[int, int], ...]
    exchangeable: bool

    @classmethod
    def of(cls, classes: Classes, prior: Prior, guides: Floats) -> "Labels":
        position = mean_position(guides) if prior.kind.uses_guides else np.arange(len(guides))
        pairs = tuple(
            (low, high)
            for low, high in itertools.permutations(range(len(guides)), 2)
            if position[high] - position[low] > DISTINCT_GUIDES
        )
        return cls(classes, pairs, not prior.kind.uses_guides and prior.kind.peaks is None)

    def in_order(self, curves: Floats) -> Bools:
        position = mean_position(curves)
        ordered = np.ones(position.shape[:-1], bool)
        for low, high in self.rising_pairs:
            ordered &= position[..., low] < position[..., high]
        return ordered

    def relabelled(self, fractions: Floats, curves: Floats) -> tuple[Floats, Floats, Ints]:
        """Draws put in order by a symmetry of the model, and the flavor that each curve was."""
        origin = np.broadcast_to(np.arange(curves.shape[-2]), curves.shape[:-1]).copy()
        fractions = fractions.copy()
        for order in itertools.permutations(range(curves.shape[-2])) if self.exchangeable else ():
            if (sources := self.classes.after_swap(order)) is not None:
                mended = self.in_order(curves[..., order, :])
                fractions[mended] = fractions[mended][:, sources]
                origin[mended] = order
        return fractions, np.take_along_axis(curves, origin[..., None], axis=-2), origin
