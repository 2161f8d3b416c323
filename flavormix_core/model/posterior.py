"""What comes out of a fit."""

from dataclasses import dataclass, field

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.convergence import Diagnostics
from flavormix_core.model.correlation import sway_of
from flavormix_core.model.draws import Draws
from flavormix_core.model.layout import Blocks


def pooled(chains: Floats) -> Floats:
    return chains.reshape(-1, *chains.shape[2:])


@dataclass(frozen=True)
class Posterior:
    fraction_chains: Floats  # (chains, draws, classes), over all events
    curve_chains: Floats  # (chains, draws, flavors, bins), over all pT
    diagnostics: Diagnostics
    seconds: float
    modes: tuple[int, ...] | None = None
    """Of `point`, those it used; of `unimodal`, the most probable ones. Counted from 1."""
    plugged_in: dict[str, float] = field(default_factory=dict)
    """The settings of the prior that were taken from the events."""
    extras: Blocks = field(default_factory=dict)
    """Further chains, where the model has them: `group_fractions` (groups, classes), `yields`
    (strata, classes), `pt_curves` (flavors, pT bins, bins), `tilts` and `strength`.
    """

    @property
    def fractions(self) -> Floats:
        """(draws, classes), over all chains."""
        return pooled(self.fraction_chains)

    @property
    def curves(self) -> Floats:
        """(draws, flavors, bins), over all chains."""
        return pooled(self.curve_chains)

    @property
    def yields(self) -> Floats:
        """(draws, strata, classes), as shares of all events."""
        return pooled(self.extras.get("yields", self.fraction_chains[:, :, None]))

    @property
    def pt_curve_chains(self) -> Floats:
        return self.extras.get("pt_curves", self.curve_chains[:, :, :, None])

    @property
    def mean(self) -> Draws:
        return self.thinned(len(self.fractions)).mean()

    def thinned(self, count: int) -> Draws:
        """At most `count` evenly spread draws."""
        total = len(self.fractions)
        chosen = np.linspace(0, total - 1, min(count, total)).astype(int)
        plain = {
            "group_fractions": self.fraction_chains[:, :, None],
            "pt_curves": self.pt_curve_chains,
        }
        own = {name: pooled(chains)[chosen] for name, chains in (plain | self.extras).items()}
        sway = sway_of(own["pt_curves"], own["strength"]) if "strength" in own else None
        return Draws(own["group_fractions"], own["pt_curves"], own.get("tilts"), sway)
