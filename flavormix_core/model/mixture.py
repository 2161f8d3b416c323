"""The joint density of fractions and curves, in the coordinates that Stan samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.layout import Blocks, Layout
from flavormix_core.model.likelihood import Draws, Likelihood
from flavormix_core.model.priors.base import CurvePrior, softmax


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    covariance: Floats


@dataclass(frozen=True)
class Mixture:
    """A point is (..., size): the balance of the fractions, then the prior's blocks."""

    likelihood: Likelihood
    patterns: Patterns
    prior: CurvePrior

    @cached_property
    def contrasts(self) -> Floats:
        """An orthonormal basis of the vectors that sum to zero."""
        count = len(self.likelihood.classes)
        return np.linalg.qr(np.eye(count) - 1 / count)[0][:, :-1]

    @cached_property
    def layout(self) -> Layout:
        shapes = {name: block.shape for name, block in self.prior.start().items()}
        return Layout({"balance": (self.contrasts.shape[1],), **shapes})

    def start(self, fractions: Floats) -> Floats:
        return self.layout.join(
            {"balance": np.log(fractions) @ self.contrasts, **self.prior.start()}
        )

    def plain(self, point: Floats) -> Blocks:
        """In the prior's own coordinates, where a subclass samples others."""
        return self.layout.split(point)

    def draws(self, point: Floats) -> Draws:
        blocks = self.plain(point)
        return Draws(softmax(blocks["balance"] @ self.contrasts.T), self.prior.curves(blocks))

    def log_prior(self, point: Floats) -> Floats:
        blocks = self.plain(point)
        fractions = softmax(blocks["balance"] @ self.contrasts.T)
        return np.log(fractions).sum(axis=-1) + self.prior.log_density(blocks)

    def log_density(self, point: Floats) -> Floats:
        probabilities = self.likelihood.probabilities(self.draws(point), self.patterns)
        return np.log(probabilities) @ self.patterns.counts + self.log_prior(point)

    def stan_data(self) -> dict[str, Any]:
        return {
            **self.likelihood.stan_data(self.patterns),
            "contrasts": self.contrasts,
            "n_coefficients": self.prior.shape[1],
            "baseline": self.prior.baseline.T,
            "basis": self.prior.basis,
            **self.prior.stan_data(),
        }

    def stan_parameters(self, point: Floats) -> dict[str, Any]:
        """Stan has one column for each flavor."""
        return {name: block.T for name, block in self.layout.split(point).items()}
