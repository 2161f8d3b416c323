"""What goes into a fit, and what comes out."""

from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.labels import Labels
from flavormix_core.model.priors import Prior

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.005
# Bins that hold less of their curve than this do not count toward convergence.
MIN_BIN_SHARE = 0.01


@dataclass(frozen=True)
class Problem:
    """All that the engine sees. It holds no truth."""

    classes: Classes
    patterns: Patterns
    guides: Floats  # (flavors, bins)
    prior: Prior
    seed: int

    @property
    def labels(self) -> Labels:
        return Labels.of(self.classes, self.prior, self.guides)

    def with_modes(self, modes: tuple[int, ...] | None) -> "Problem":
        """A `point` problem with its modes filled in; any other is unchanged."""
        if self.prior.name != "point" or modes is None:
            return self
        return replace(self, prior=self.prior.changed(modes=sorted(modes)))

    def prior_curves(self, count: int) -> Floats:
        """Draws from the prior: (count, flavors, bins)."""
        rng = np.random.default_rng([self.seed, 1])
        prior, labels = self.prior.build(self.guides), self.labels
        curves = np.empty((0, *self.guides.shape))
        while len(curves) < count:
            drawn = prior.draw(rng, 2 * count)
            curves = np.concatenate([curves, drawn[labels.in_order(drawn)]])
        return curves[:count]


@dataclass(frozen=True)
class Diagnostics:
    rhat_max: float
    ess_bulk_min: float
    divergences: int
    draws: int
    rounds: int = 1

    @property
    def diverged(self) -> bool:
        return self.divergences > MAX_DIVERGENT_SHARE * self.draws

    @property
    def converged(self) -> bool:
        """NaN is not a pass."""
        return self.rhat_max <= MAX_RHAT and self.ess_bulk_min >= MIN_ESS and not self.diverged


@dataclass(frozen=True)
class Posterior:
    fraction_chains: Floats  # (chains, draws, classes)
    curve_chains: Floats  # (chains, draws, flavors, bins)
    diagnostics: Diagnostics
    seconds: float
    modes: tuple[int, ...] | None = None
    """Of `point`, those it used; of `unimodal`, the most probable ones. Counted from 1."""

    @property
    def fractions(self) -> Floats:
        """(draws, classes), over all chains."""
        return self.fraction_chains.reshape(-1, self.fraction_chains.shape[-1])

    @property
    def curves(self) -> Floats:
        """(draws, flavors, bins), over all chains."""
        return self.curve_chains.reshape(-1, *self.curve_chains.shape[-2:])

    def thinned(self, count: int) -> tuple[Floats, Floats]:
        """Fractions and curves of at most `count` evenly spread draws."""
        total = len(self.fractions)
        chosen = np.linspace(0, total - 1, min(count, total)).astype(int)
        return self.fractions[chosen], self.curves[chosen]
