"""What goes into a fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised, share_passing
from flavormix_core.data.events import WorkingPoint
from flavormix_core.data.patterns import Grid, Patterns, Preselection
from flavormix_core.data.working_points import usual_points
from flavormix_core.model.labels import Labels
from flavormix_core.model.layout import Blocks
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.priors.base import CurvePrior
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.model.separation import Separation

# Bins that hold less of their curve than this do not count toward convergence.
MIN_BIN_SHARE = 0.01


@dataclass(frozen=True)
class Composition:
    events: Patterns  # the guide's, with their flavors for bins
    error: float  # relative, beside the statistical one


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
    preselection: Preselection | None = None
    pt_guides: Floats | None = None  # (flavors, pT bins, bins), if the guide knows about pT
    composition: Composition | None = None
    jet_correlation: Literal["auto", "fit", "none"] = "auto"

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood.of(self.classes, self.patterns, self.preselection)

    @property
    def grid(self) -> Grid:
        return self.patterns.groups.grid

    @property
    def guides_by_pt(self) -> Floats:
        alike = np.repeat(self.guides[:, None], self.grid.pt_bins, axis=1)
        return alike if self.pt_guides is None else self.pt_guides

    @property
    def labels(self) -> Labels:
        return Labels.of(self.classes, self.prior, self.guides, self.composition is not None)

    @property
    def separation(self) -> Separation | None:
        is_wanted = self.prior.kind.keeps_flavors_apart
        return Separation.of(self.guides, self.grid.pt_bins) if is_wanted else None

    @cached_property
    def plugged_in(self) -> dict[str, float]:
        guides, pooled = self.guides, self.patterns.pooled(self.preselection)
        if self.preselection and self.preselection.jets == self.classes.jets:
            guides, pooled = (each[..., self.preselection.edge :] for each in (guides, pooled))
        return self.prior.kind.plugged_in(normalised(guides), pooled + 1e-9)

    @property
    def curve_prior(self) -> CurvePrior:
        kind = self.prior.changed(**self.plugged_in).kind
        if self.grid.pt_bins == 1:
            return kind.build(self.guides).suited_to(self.patterns.pooled() + 1e-9)
        return kind.build_by_pt(
            self.guides, self.guides_by_pt, self.pt_guides is not None, self.patterns.events
        )

    def quoted_points(self, curve_chains: Floats) -> tuple[WorkingPoint, ...]:
        return self.working_points or usual_points(
            share_passing(curve_chains[..., -1, :].mean(axis=(0, 1)))
        )

    def watched(self, chains: Blocks) -> tuple[Floats, Floats]:
        """What has to converge: all that is quoted with an interval, and the filled bins."""
        curves = chains["curves"][:, :, :, None]
        if "pt_curves" in chains:
            curves = np.concatenate([curves, chains["pt_curves"]], axis=3)
        edges = [point.edge for point in self.quoted_points(chains["curves"])]
        passing = share_passing(curves)[..., edges]
        least = self.prior.kind.thinnest_tail
        quoted = [
            chains["fractions"],
            passing[:, :, np.abs(passing.mean(axis=(0, 1)) - 0.5) < 0.5 - least],
        ]
        if self.grid.strata > 1:
            yields = self.likelihood.yields(chains["group_fractions"])
            quoted.append(yields[:, :, yields[0, 0] > 0])
        if "strength" in chains:
            quoted.append(chains["strength"][..., None])
        return np.dstack(quoted), curves[:, :, curves.mean(axis=(0, 1)) >= MIN_BIN_SHARE]

    def as_fitted(self, posterior: Posterior) -> "Problem":
        """With all that this posterior, or that of the prior's pilot, has settled."""
        peaks = {"modes": sorted(posterior.modes or ()) or None} if self.prior.kind.pilot else {}
        return replace(self, prior=self.prior.changed(**posterior.plugged_in, **peaks))

    def prior_curves(self, count: int) -> Floats:
        """Draws from the prior: (count, flavors, pT bins, bins)."""
        rng = np.random.default_rng([self.seed, 1])
        prior, labels = self.curve_prior, self.labels
        curves = np.empty((0, *self.guides_by_pt.shape))
        while len(curves) < count:
            drawn = prior.draw(rng, 2 * count)
            drawn = drawn.reshape(2 * count, len(self.guides), -1, self.patterns.n_bins)
            kept = labels.in_order(drawn)
            if separation := self.separation:
                kept &= rng.exponential(size=len(drawn)) > -separation.log_density(drawn)
            curves = np.concatenate([curves, drawn[kept]])
        return curves[:count]
