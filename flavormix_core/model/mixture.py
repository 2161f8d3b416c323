"""The joint density of fractions and curves, in the coordinates that Stan samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.curve_priors import CurvePrior, softmax
from flavormix_core.model.halves import half_tables
from flavormix_core.model.likelihood import pattern_probabilities


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    covariance: Floats


@dataclass(frozen=True)
class Mixture:
    """A point is (..., size): the balance of the fractions, then the prior's coordinates."""

    classes: Classes
    patterns: Patterns
    prior: CurvePrior

    @property
    def n_balance(self) -> int:
        return len(self.classes) - 1

    @cached_property
    def contrasts(self) -> Floats:
        """An orthonormal basis of the vectors that sum to zero."""
        return np.linalg.qr(np.eye(len(self.classes)) - 1 / len(self.classes))[0][:, :-1]

    def start(self, fractions: Floats) -> Floats:
        return np.concatenate([np.log(fractions) @ self.contrasts, self.prior.start()])

    def plain(self, point: Floats) -> Floats:
        """In the prior's own coordinates, where a subclass samples others."""
        return point

    def fractions(self, point: Floats) -> Floats:
        return softmax(self.plain(point)[..., : self.n_balance] @ self.contrasts.T)

    def curves(self, point: Floats) -> Floats:
        return self.prior.curves(self.plain(point)[..., self.n_balance :])

    def log_prior(self, point: Floats) -> Floats:
        of_curves = self.prior.log_density(self.plain(point)[..., self.n_balance :])
        return np.log(self.fractions(point)).sum(axis=-1) + of_curves

    def log_density(self, point: Floats) -> Floats:
        probabilities = pattern_probabilities(
            self.classes, self.fractions(point), self.curves(point), self.patterns.bins
        )
        return np.log(probabilities) @ self.patterns.counts + self.log_prior(point)

    def stan_data(self) -> dict[str, Any]:
        tables = half_tables(self.classes, self.patterns)
        return {**tables, "contrasts": self.contrasts, **self.prior.stan_data()}

    def stan_parameters(self, point: Floats) -> dict[str, Any]:
        of_curves = self.prior.stan_parameters(point[self.n_balance :])
        return {"balance": point[: self.n_balance], **of_curves}
