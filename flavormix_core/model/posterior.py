"""What goes into a fit, and what comes out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import share_passing
from flavormix_core.data.events import WorkingPoint
from flavormix_core.data.patterns import Patterns
from flavormix_core.data.working_points import usual_points
from flavormix_core.model.convergence import Diagnostics
from flavormix_core.model.curve_priors import CurvePrior
from flavormix_core.model.labels import Labels
from flavormix_core.model.priors import Prior

# Bins that hold less of their curve than this do not count toward convergence.
MIN_BIN_SHARE = 0.01
# A Dirichlet tail below this may never mix; such an efficiency is withheld, and not waited for.
MIN_DIRICHLET_TAIL = 0.01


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
    def labels(self) -> Labels:
        return Labels.of(self.classes, self.prior, self.guides)

    @cached_property
    def plugged_in(self) -> dict[str, float]:
        return self.prior.plugged_in(self.guides, self.patterns.pooled())

    @property
    def curve_prior(self) -> CurvePrior:
        return self.prior.changed(**self.plugged_in).build(self.guides)

    def quoted_points(self, curve_chains: Floats) -> tuple[WorkingPoint, ...]:
        return self.working_points or usual_points(
            share_passing(curve_chains[..., -1, :].mean(axis=(0, 1)))
        )

    def watched(self, fraction_chains: Floats, curve_chains: Floats) -> tuple[Floats, Floats]:
        """What has to converge: fractions and efficiencies, and beside them the filled bins."""
        edges = [point.edge for point in self.quoted_points(curve_chains)]
        passing = share_passing(curve_chains)[..., edges]
        least = MIN_DIRICHLET_TAIL if self.prior.name == "dirichlet" else 1e-12
        efficiencies = passing[:, :, np.abs(passing.mean(axis=(0, 1)) - 0.5) < 0.5 - least]
        filled = curve_chains[:, :, curve_chains.mean(axis=(0, 1)) >= MIN_BIN_SHARE]
        return np.concatenate([fraction_chains, efficiencies], axis=-1), filled

    def as_fitted(self, posterior: "Posterior") -> "Problem":
        """With all that was settled on the way to this posterior."""
        settled = replace(self, prior=self.prior.changed(**posterior.plugged_in))
        return settled.with_modes(posterior.modes)

    def with_modes(self, modes: tuple[int, ...] | None) -> "Problem":
        """A `point` problem with its modes filled in; any other is unchanged."""
        if self.prior.name != "point" or modes is None:
            return self
        return replace(self, prior=self.prior.changed(modes=sorted(modes)))

    def prior_curves(self, count: int) -> Floats:
        """Draws from the prior: (count, flavors, bins)."""
        rng = np.random.default_rng([self.seed, 1])
        prior, labels = self.curve_prior, self.labels
        curves = np.empty((0, *self.guides.shape))
        while len(curves) < count:
            drawn = prior.draw(rng, 2 * count)
            curves = np.concatenate([curves, drawn[labels.in_order(drawn)]])
        return curves[:count]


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

    def thinned(self, count: int) -> tuple[Floats, Floats]:
        """Fractions and curves of at most `count` evenly spread draws."""
        total = len(self.fractions)
        chosen = np.linspace(0, total - 1, min(count, total)).astype(int)
        return self.fractions[chosen], self.curves[chosen]
