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
from flavormix_core.model.draws import Draws
from flavormix_core.model.priors.catalogue import Prior

# Guides closer than this share of the range do not say which flavor scores higher.
DISTINCT_GUIDES = 0.05


@dataclass(frozen=True)
class Labels:
    classes: Classes
    rising_pairs: tuple[tuple[int, int], ...]
    exchangeable: bool

    @classmethod
    def of(cls, classes: Classes, prior: Prior, guides: Floats, has_composition: bool) -> "Labels":
        position = mean_position(guides) if prior.kind.uses_guides else np.arange(len(guides))
        pairs = tuple(
            (low, high)
            for low, high in itertools.permutations(range(len(guides)), 2)
            if position[high] - position[low] > DISTINCT_GUIDES
        )
        tells_apart = prior.kind.uses_guides or prior.kind.peaks or has_composition
        return cls(classes, pairs, not tells_apart)

    def in_order(self, curves: Floats) -> Bools:
        """Of (..., flavors, pT bins, bins)."""
        position = mean_position(curves).mean(axis=-1)
        ordered = np.ones(position.shape[:-1], bool)
        for low, high in self.rising_pairs:
            ordered &= position[..., low] < position[..., high]
        return ordered

    def relabelled(self, draws: Draws) -> tuple[Draws, Ints]:
        """Draws put in order by a symmetry of the model, and the flavor that each curve was."""
        curves, n_flavors = draws.curves, len(self.classes.flavors)
        origin = np.broadcast_to(np.arange(n_flavors), curves.shape[:-2]).copy()
        if not self.exchangeable:
            return draws, origin
        fractions = draws.fractions.copy()
        for order in itertools.permutations(range(n_flavors)):
            if (sources := self.classes.after_swap(order)) is not None:
                mended = self.in_order(curves[..., order, :, :])
                fractions[mended] = fractions[mended][..., sources]
                origin[mended] = order
        return Draws(fractions, np.take_along_axis(curves, origin[..., None, None], -3)), origin
