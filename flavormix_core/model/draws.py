"""The quantities of the model, in one draw or in any array of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.curves import normalised
from flavormix_core.data.events import Truth
from flavormix_core.data.patterns import Groups


@dataclass(frozen=True)
class Draws:
    fractions: Floats  # (..., groups, classes)
    curves: Floats  # (..., flavors, pT bins, bins)
    tilts: Floats | None = None
    """(..., flavors, pT bins): which of an event's jets is likelier to be which flavor."""
    sway: Floats | None = None
    """(..., sides, flavors, pT bins, bins): what all of an event's curves gain on its side."""

    @classmethod
    def ungrouped(cls, fractions: Floats, curves: Floats) -> "Draws":
        return cls(fractions[..., None, :], curves[..., None, :])

    @classmethod
    def of_truth(cls, truth: Truth, groups: Groups) -> "Draws":
        """Of simulation, but for its correlation and the way in which its classes vary with pT."""
        assert truth.curves is not None
        yields = truth.fractions[None] if truth.yields is None else truth.yields
        curves = truth.curves[:, None] if truth.pt_curves is None else truth.pt_curves
        return cls(normalised(yields[groups.stratum] + 1e-12), curves)

    def each(self, change: Callable[[Floats], Floats]) -> "Draws":
        tilts, sway = (None if part is None else change(part) for part in (self.tilts, self.sway))
        return Draws(change(self.fractions), change(self.curves), tilts, sway)

    def __getitem__(self, index: int | slice | Ints | None) -> "Draws":
        return self.each(lambda part: part[index])

    def mean(self) -> "Draws":
        return self.each(lambda part: part.mean(axis=0))

    def merged(self, coarse_bin: Ints) -> "Draws":
        merging = np.eye(coarse_bin.max() + 1)[coarse_bin]
        sway = None if self.sway is None else self.sway @ merging
        return Draws(self.fractions, self.curves @ merging, self.tilts, sway)

    @property
    def heights(self) -> Floats:
        """What the kernel multiplies: (..., sides, flavors, pT bins, bins)."""
        sides = self.curves[..., None, :, :, :]
        sides = sides if self.sway is None else sides + self.sway
        return sides if self.tilts is None else sides * self.tilts[..., None, :, :, None]
