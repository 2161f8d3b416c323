"""Coordinates in which the adaptive prior's posterior is nearly Gaussian.

They change the sampler's pace, never the posterior. stan/coordinates has the same map.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.approximation.ridge import Ridge
from flavormix_core.model.layout import Blocks
from flavormix_core.model.mixture import Gaussian, Mixture

MOST_SHARED = 10  # times its variance with all others held, for a coordinate's freedom


@dataclass(frozen=True)
class PartlyCentred(Mixture):
    """Each coordinate of the shape grows with the scales as far as the events leave it free."""

    uncentring: Floats  # (all coefficients, flavors): the power of each scale
    ridge: Ridge | None

    def plain(self, point: Floats) -> Blocks:
        blocks = self.layout.split(point)
        growth = np.exp(blocks["log_scale"] @ self.uncentring.T)
        blocks["shape"] = blocks["shape"] * growth.reshape(blocks["shape"].shape)
        return self.ridge.plain(blocks) if self.ridge else blocks

    def log_prior(self, point: Floats) -> Floats:
        log_jacobian = self.layout.split(point)["log_scale"] @ self.uncentring.sum(axis=0)
        return super().log_prior(point) + log_jacobian

    def stan_data(self) -> dict[str, Any]:
        return {
            **super().stan_data(),
            "uncentring": self.uncentring.reshape(*self.prior.shape, -1),
            "jacobian_power": self.uncentring.sum(axis=0),
            **(self.ridge.stan_data() if self.ridge else {}),
        }


def partly_centred(
    mixture: Mixture, gaussian: Gaussian, at_fixed_scales: Floats, powers: Floats
) -> tuple[PartlyCentred, Gaussian]:
    """The mode's log scales are zero. `at_fixed_scales` is the covariance of all before them.

    `powers` (all coefficients, flavors) says how each coefficient's prior widens with each scale.
    """
    balance, shape, scales = (mixture.layout.spans[n] for n in ("balance", "shape", "log_scale"))
    linear, ridge = np.eye(len(gaussian.mean)), None
    if mixture.likelihood.classes.jets == 1:
        ridge = Ridge.at(mixture, gaussian.mean, at_fixed_scales)
        mixture = ridge.mixture
        linear[balance, shape] = -ridge.balance_drift @ ridge.directions.T
        linear[shape, shape] = ridge.directions.T

    mean, steps = linear @ gaussian.mean, linear[shape, shape]
    covariance = steps @ at_fixed_scales[shape, shape] @ steps.T
    # One that is free only together with others would leave a narrow ridge as it grows.
    alone = 1 / np.diag(np.linalg.inv(covariance))
    free = np.minimum(np.diag(covariance), MOST_SHARED * alone).clip(0, 1)
    uncentring = free[:, None] * (steps**2 @ powers)
    linear[shape, scales] = -mean[shape, None] * uncentring
    return (
        PartlyCentred(mixture.likelihood, mixture.patterns, mixture.prior, uncentring, ridge),
        Gaussian(mean, linear @ gaussian.covariance @ linear.T),
    )
