"""Straightens the posterior of one jet, whose events fix the pooled curve and nothing else.

That leaves a ridge, which is curved in the log heights and narrows with the events. The bend of
the pooled curve depends only on ratios between flavors, so taking it from all of them alike has a
Jacobian of 1. stan/coordinates/ridge has the same map.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.layout import Blocks
from flavormix_core.model.mixture import Mixture

# Among directions that are equally free, this picks those that move one flavor alone.
TIE_BREAK = 1e-3


@dataclass(frozen=True)
class Ridge:
    """From the balance beyond what the curves imply, and steps along and across the ridge."""

    mixture: Mixture
    directions: Floats  # (all coefficients, steps), orthonormal
    balance_drift: Floats  # (balance, steps)
    responsibility: Floats  # (flavors, bins): each flavor's share of a bin, at the mode
    bend_filter: Floats  # (bins, bins): keeps what the events resist more than the prior does
    unbend: Floats  # (flavors, coefficients, bins): from log heights to coefficients

    @classmethod
    def at(cls, mixture: Mixture, mode: Floats, covariance: Floats) -> "Ridge":
        """The covariance is that of the balance and the coefficients, at fixed scales."""
        prior, (fractions, curves) = mixture.prior, mixture.draws(mode)
        balance, shape = mixture.layout.spans["balance"], mixture.layout.spans["shape"]
        of_shape = covariance[shape, shape]
        flavor_of = np.repeat(np.arange(len(curves)), prior.shape[1])
        _, directions = np.linalg.eigh(of_shape + TIE_BREAK * np.diag(flavor_of))
        # Constants that the softmax ignores, set to make log heights log curves to first order.
        basis = prior.basis - curves[:, None] @ prior.basis
        baseline = np.log(curves) - (basis @ mixture.layout.split(mode)["shape"][..., None])[..., 0]
        joint = (fractions @ mixture.likelihood.classes.content)[:, None] * curves
        unbend = np.linalg.pinv(basis - basis.mean(axis=1, keepdims=True))
        of_events = np.diag(mixture.patterns.pooled() + 1)
        of_prior = np.sum(unbend.mT @ unbend, axis=0)
        return cls(
            replace(mixture, prior=replace(prior, baseline=baseline, basis=basis)),
            directions,
            np.linalg.solve(of_shape, covariance[shape, balance]).T @ directions,
            joint / joint.sum(axis=0),
            np.linalg.solve(of_events + of_prior, of_events),
            unbend,
        )

    @property
    def bend_at_mode(self) -> Floats:
        return -np.sum(self.responsibility * np.log(self.responsibility), axis=0)

    def plain(self, blocks: Blocks) -> Blocks:
        prior, balance, shape = self.mixture.prior, blocks["balance"], blocks["shape"].shape
        steps = blocks["shape"].reshape(*shape[:-2], -1)
        to_flavors = self.mixture.contrasts.T @ self.mixture.likelihood.classes.content
        levels = (balance + steps @ self.balance_drift.T) @ to_flavors
        coefficients = steps @ self.directions.T
        log_joint = prior.log_heights(coefficients.reshape(shape)) + levels[..., None]
        tangent = np.sum(self.responsibility * log_joint, axis=-2) + self.bend_at_mode
        bend = (np.logaddexp.reduce(log_joint, axis=-2) - tangent) @ self.bend_filter.T
        return blocks | {
            "balance": np.logaddexp.reduce(log_joint - bend[..., None, :], axis=-1) @ to_flavors.T,
            "shape": (coefficients - bend @ np.concatenate(self.unbend).T).reshape(shape),
        }

    def stan_data(self) -> dict[str, Any]:
        return {
            "uses_ridge": 1,
            "content": self.mixture.likelihood.classes.content,
            "directions": self.directions.reshape(*self.mixture.prior.shape, -1),
            "balance_drift": self.balance_drift,
            "responsibility": self.responsibility.T,
            "bend_at_mode": self.bend_at_mode,
            "bend_filter": self.bend_filter,
            "unbend": self.unbend,
        }
