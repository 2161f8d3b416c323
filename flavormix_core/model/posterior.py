"""What comes out of a fit."""

from dataclasses import dataclass, field

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.convergence import Diagnostics
from flavormix_core.model.likelihood import Draws


@dataclass(frozen=True)
class Posterior:
    fraction_chains: Floats  # (chains, draws, classes)
    curve_chains: Floats  # (chains, draws, flavors, bins)
    diagnostics: Diagnostics
    seconds: float
    modes: tuple[int, ...] | None = None
    """Of `point`, those it used; of `unimodal`, the most probable ones. Counted from 1."""
    plugged_in: dict[str, float] = field(default_factory=dict)
    """The settings of the prior that were taken from the events."""

    @property
    def fractions(self) -> Floats:
        """(draws, classes), over all chains."""
        return self.fraction_chains.reshape(-1, self.fraction_chains.shape[-1])

    @property
    def curves(self) -> Floats:
        """(draws, flavors, bins), over all chains."""
        return self.curve_chains.reshape(-1, *self.curve_chains.shape[-2:])

    @property
    def mean(self) -> Draws:
        return Draws(self.fractions, self.curves).mean()

    def thinned(self, count: int) -> Draws:
        """At most `count` evenly spread draws."""
        total = len(self.fractions)
        chosen = np.linspace(0, total - 1, min(count, total)).astype(int)
        return Draws(self.fractions[chosen], self.curves[chosen])
