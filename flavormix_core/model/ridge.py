"""Straightens the ridge along which flavors trade jets, while the events hold their pooled curve.

That ridge is curved in the log heights, and narrows with the events. Its bend depends only on the
flavors' shares and on the ratios between their curves, so taking it from all of them alike has a
Jacobian of 1. stan/coordinates/ridge has the same map.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, applied


@dataclass(frozen=True)
class Ridge:
    pooled: Floats  # (bins), at the mode
    to_shares: Floats  # (flavors, classes x groups)
    log_ratios: Floats  # (flavors, bins), where the coefficients and the log shares are 0
    to_log_ratios: Floats  # (flavors, bins, all coefficients)
    relaxation: Floats  # (flavors, flavors): from a miss in the log shares to a step in the weights
    sweeps: int
    tangent: Floats  # (bins, mixing)
    unbend: Floats  # (all coefficients, bins)

    def bend(self, mixing: Floats, fractions: Floats, shape: Floats) -> Floats:
        """Of the log pooled curve. `shape` is (..., all coefficients)."""
        log_shares = np.log(fractions.mT.reshape(*mixing.shape[:-1], -1) @ self.to_shares.T)
        ratios = np.exp(self.log_ratios + applied(self.to_log_ratios, shape))

        def total(log_weights: Floats) -> Floats:
            return (np.exp(log_weights)[..., None, :] @ ratios)[..., 0, :]

        # Sinkhorn's sweeps find the weights at which the flavors have these shares of the pooled
        # curve. Their error costs steps, but leaves the Jacobian as it is.
        log_weights = log_shares @ self.relaxation.T
        for _ in range(self.sweeps):
            spread = (ratios @ (self.pooled / total(log_weights))[..., None])[..., 0]
            log_weights = (
                log_weights + (log_shares - log_weights - np.log(spread)) @ self.relaxation.T
            )
        return np.log(total(log_weights)) - mixing @ self.tangent.T

    def plain(self, mixing: Floats, fractions: Floats, shape: Floats) -> Floats:
        bend = self.bend(mixing, fractions, shape.reshape(*mixing.shape[:-1], -1))
        return shape - (bend @ self.unbend.T).reshape(shape.shape)

    def stan_data(self) -> dict[str, Any]:
        return {
            "uses_ridge": 1,
            "n_sweeps": self.sweeps,
            "pooled": self.pooled,
            "to_shares": self.to_shares,
            "log_ratios": self.log_ratios.T,
            "to_log_ratios": self.to_log_ratios,
            "relaxation": self.relaxation,
            "tangent": self.tangent,
            "unbend": self.unbend,
        }
