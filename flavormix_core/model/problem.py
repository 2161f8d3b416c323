"""What goes into a fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import share_passing
from flavormix_core.data.events import WorkingPoint
from flavormix_core.data.patterns import Patterns
from flavormix_core.data.working_points import usual_points
from flavormix_core.model.labels import Labels
from flavormix_core.model.likelihood import Draws, Likelihood
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.priors.base import CurvePrior
from flavormix_core.model.priors.catalogue import Prior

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
    working_points: tuple[WorkingPoint, ...] = ()
    """Left empty, they are the edges nearest to the usual efficiencies of the fitted curve."""

    @property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.classes)

    @property
    def labels(self) -> Labels:
        return Labels.of(self.classes, self.prior, self.guides)

    @cached_property
    def plugged_in(self) -> dict[str, float]:
        return self.prior.kind.plugged_in(self.guides, self.patterns.pooled())

    @property
    def curve_prior(self) -> CurvePrior:
        return self.prior.changed(**self.plugged_in).kind.build(self.guides)

    def quoted_points(self, curve_chains: Floats) -> tuple[WorkingPoint, ...]:
        return self.working_points or usual_points(
            share_passing(curve_chains[..., -1, :].mean(axis=(0, 1)))
        )

    def watched(self, chains: Draws) -> tuple[Floats, Floats]:
        """What has to converge: fractions and efficiencies, and beside them the filled bins."""
        fraction_chains, curve_chains = chains
        edges = [point.edge for point in self.quoted_points(curve_chains)]
        passing = share_passing(curve_chains)[..., edges]
        least = self.prior.kind.thinnest_tail
        efficiencies = passing[:, :, np.abs(passing.mean(axis=(0, 1)) - 0.5) < 0.5 - least]
        filled = curve_chains[:, :, curve_chains.mean(axis=(0, 1)) >= MIN_BIN_SHARE]
        return np.concatenate([fraction_chains, efficiencies], axis=-1), filled

    def as_fitted(self, posterior: Posterior) -> "Problem":
        """With all that this posterior, or that of the prior's pilot, has settled."""
        peaks = {"modes": sorted(posterior.modes or ()) or None} if self.prior.kind.pilot else {}
        return replace(self, prior=self.prior.changed(**posterior.plugged_in, **peaks))

    def prior_curves(self, count: int) -> Floats:
        """Draws from the prior: (count, flavors, bins)."""
        rng = np.random.default_rng([self.seed, 1])
        prior, labels = self.curve_prior, self.labels
        curves = np.empty((0, *self.guides.shape))
        while len(curves) < count:
            drawn = prior.draw(rng, 2 * count)
            curves = np.concatenate([curves, drawn[labels.in_order(drawn)]])
        return curves[:count]
