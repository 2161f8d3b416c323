"""The joint density of fractions and curves, in the coordinates that Stan samples."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.correlation import SIDES, Correlation, sway_of
from flavormix_core.model.draws import Draws
from flavormix_core.model.fractions import FractionPrior
from flavormix_core.model.layout import Blocks, Layout
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.priors.base import CurvePrior
from flavormix_core.model.rare import RareClasses
from flavormix_core.model.ridge import Ridge
from flavormix_core.model.separation import Separation


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    covariance: Floats


@dataclass(frozen=True)
class Mixture:
    """A point is (..., size): the classes' mixing, any correlation, and the prior's blocks."""

    likelihood: Likelihood
    patterns: Patterns
    mixing: FractionPrior
    prior: CurvePrior
    correlation: Correlation | None
    separation: Separation | None = field(default=None, kw_only=True)
    rare: RareClasses | None = field(default=None, kw_only=True)
    ridge: Ridge | None = field(default=None, kw_only=True)

    @cached_property
    def layout(self) -> Layout:
        return Layout({name: block.shape for name, block in self._start(None).items()})

    def _start(self, fractions: Floats | None) -> Blocks:
        level = np.ones(len(self.likelihood.classes))
        return {
            "mixing": self.mixing.start(level if fractions is None else fractions),
            "correlation": self.correlation.start() if self.correlation else np.empty(0),
            **self.prior.start(),
        }

    def start(self, fractions: Floats | None = None) -> Floats:
        return self.layout.join(self._start(fractions))

    def as_sampled(self, point: Floats) -> tuple[Blocks, Floats | float]:
        """A subclass may sample other coordinates."""
        return self.layout.split(point), 0.0

    def plain(self, point: Floats) -> tuple[Blocks, Floats | float]:
        """In the priors' own coordinates, with the log Jacobian of the way there."""
        blocks, log_jacobian = self.as_sampled(point)
        x = blocks["mixing"]
        if self.ridge:
            blocks["shape"] = self.ridge.plain(x, self.fractions_of(x), blocks["shape"])
        if not self.rare:
            return blocks, log_jacobian
        return blocks | {"mixing": self.rare.plain(x)}, log_jacobian + self.rare.log_jacobian(x)

    def fractions_of(self, mixing: Floats) -> Floats:
        """Of each group, from the mixing as it is sampled."""
        return self.mixing.fractions(self.rare.plain(mixing) if self.rare else mixing)

    def strength(self, point: Floats) -> Floats | None:
        if not self.correlation:
            return None
        return self.correlation.strength(self.layout.split(point)["correlation"])

    def draws(self, point: Floats) -> Draws:
        return self._draws(self.plain(point)[0])

    def _draws(self, blocks: Blocks) -> Draws:
        curves, x, sway = self.prior.curves_by_pt(blocks), blocks["mixing"], None
        if self.correlation:
            sway = sway_of(curves, self.correlation.strength(blocks["correlation"]))
        return Draws(self.mixing.fractions(x), curves, self.mixing.tilts(x), sway)

    def fractions(self, point: Floats) -> Floats:
        """Over all events: (..., classes)."""
        return self.likelihood.overall(self.fractions_of(self.as_sampled(point)[0]["mixing"]))

    def draws_and_log_prior(self, point: Floats) -> tuple[Draws, Floats]:
        blocks, log_jacobian = self.plain(point)
        draws = self._draws(blocks)
        total = self.mixing.log_density(blocks["mixing"]) + self.prior.log_density(blocks)
        if self.correlation:
            total = total + self.correlation.log_density(blocks["correlation"])
        if self.separation:
            total = total + self.separation.log_density(draws.curves)
        return draws, total + log_jacobian

    def log_density(self, point: Floats) -> Floats:
        draws, log_prior = self.draws_and_log_prior(point)
        probabilities = self.likelihood.probabilities(draws, self.patterns)
        return np.log(probabilities) @ self.patterns.counts + log_prior

    def stan_data(self) -> dict[str, Any]:
        return {
            **self.likelihood.stan_data(self.patterns, SIDES if self.correlation else 1),
            **self.mixing.stan_data(),
            **(self.correlation.stan_data() if self.correlation else {}),
            **(self.rare.stan_data(self.mixing.size) if self.rare else {}),
            **(self.ridge.stan_data() if self.ridge else {}),
            **(self.separation.stan_data() if self.separation else {}),
            "n_coordinates": self.layout.size,
            "n_coefficients": self.prior.shape[1],
            "baseline": self.prior.baseline.T,
            "basis": self.prior.basis,
            **self.prior.stan_data(),
        }
