"""Coordinates in which the adaptive prior's posterior is nearly Gaussian.

They change the sampler's pace, never the posterior. stan/mixture.stan has the same map.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.model.mixture import Gaussian, Mixture
from flavormix_core.model.ridge import Ridge


@dataclass(frozen=True)
class PartlyCentred(Mixture):
    """Each coordinate of the shape grows with the scales as far as the events leave it free."""

    uncentring: Floats  # (all coefficients, flavors): the power of each scale
    ridge: Ridge | None

    def plain(self, point: Floats) -> Floats:
        balance, shape, log_scale = np.split(point, [self.n_balance, -self.prior.shape[0]], axis=-1)
        shape = shape * np.exp(log_scale @ self.uncentring.T)
        if self.ridge:
            balance, shape = self.ridge.plain(balance, shape)
        return np.concatenate([balance, shape, log_scale], axis=-1)

    def log_prior(self, point: Floats) -> Floats:
        log_jacobian = point[..., -self.prior.shape[0] :] @ self.uncentring.sum(axis=0)
        return super().log_prior(point) + log_jacobian

    def stan_data(self) -> dict[str, Any]:
        return {
            **super().stan_data(),
            "uncentring": self.uncentring.reshape(*self.prior.shape, -1),
            **(self.ridge.stan_data() if self.ridge else {}),
        }


def partly_centred(
    mixture: Mixture, gaussian: Gaussian, at_fixed_scales: Floats, powers: Floats
) -> tuple[PartlyCentred, Gaussian]:
    """The mode's log scales are zero. `at_fixed_scales` is the covariance of all before them.

    `powers` (all coefficients, flavors) says how each coefficient's prior widens with each scale.
    """
    first, n_flavors = mixture.n_balance, mixture.prior.shape[0]
    shape = slice(first, -n_flavors)
    linear, ridge = np.eye(len(gaussian.mean)), None
    if mixture.classes.jets == 1:
        ridge = Ridge.at(mixture, gaussian.mean, at_fixed_scales)
        mixture = ridge.mixture
        linear[:first, shape] = -ridge.balance_drift @ ridge.directions.T
        linear[shape, shape] = ridge.directions.T

    mean, steps = linear @ gaussian.mean, linear[shape, shape]
    free = np.clip(np.diag(steps @ at_fixed_scales[first:, first:] @ steps.T), 0, 1)
    uncentring = free[:, None] * (steps**2 @ powers)
    linear[shape, -n_flavors:] = -mean[shape, None] * uncentring
    return (
        PartlyCentred(mixture.classes, mixture.patterns, mixture.prior, uncentring, ridge),
        Gaussian(mean, linear @ gaussian.covariance @ linear.T),
    )
