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


@dataclass(frozen=True)
class Ridge:
    mixture: Mixture
    responsibility: Floats  # (flavors, bins): each flavor's share of a bin, at the mode
    bend_filter: Floats  # (bins, bins): keeps what the events resist more than the prior does
    unbend: Floats  # (flavors, coefficients, bins): from log heights to coefficients

    @staticmethod
    def suits(mixture: Mixture) -> bool:
        likelihood = mixture.likelihood
        is_plain = len(likelihood.groups) == 1 == mixture.prior.n_pt and not likelihood.preselection
        return likelihood.classes.jets == 1 and is_plain and mixture.mixing.n_balance > 0

    @property
    def to_flavors(self) -> Floats:
        return self.mixture.mixing.basis[0].T @ self.mixture.likelihood.classes.content

    @classmethod
    def at(cls, mixture: Mixture, mode: Floats) -> "Ridge":
        prior, fractions = mixture.prior, mixture.fractions(mode)
        curves = mixture.draws(mode).curves[:, 0]
        # Constants that the softmax ignores, set to make log heights log curves to first order.
        basis = prior.basis - curves[:, None] @ prior.basis
        baseline = np.log(curves) - (basis @ mixture.layout.split(mode)["shape"][..., None])[..., 0]
        joint = (fractions @ mixture.likelihood.classes.content)[:, None] * curves
        unbend = np.linalg.pinv(basis - basis.mean(axis=1, keepdims=True))
        of_events = np.diag(mixture.patterns.pooled() + 1)
        of_prior = np.sum(unbend.mT @ unbend, axis=0)
        return cls(
            replace(mixture, prior=replace(prior, baseline=baseline, basis=basis)),
            joint / joint.sum(axis=0),
            np.linalg.solve(of_events + of_prior, of_events),
            unbend,
        )

    @property
    def bend_at_mode(self) -> Floats:
        return -np.sum(self.responsibility * np.log(self.responsibility), axis=0)

    def plain(self, blocks: Blocks) -> Blocks:
        prior, shape, to_flavors = self.mixture.prior, blocks["shape"], self.to_flavors
        log_joint = prior.log_heights(shape) + (blocks["mixing"] @ to_flavors)[..., None]
        tangent = np.sum(self.responsibility * log_joint, axis=-2) + self.bend_at_mode
        bend = (np.logaddexp.reduce(log_joint, axis=-2) - tangent) @ self.bend_filter.T
        return blocks | {
            "mixing": np.logaddexp.reduce(log_joint - bend[..., None, :], axis=-1) @ to_flavors.T,
            "shape": shape - (bend @ np.concatenate(self.unbend).T).reshape(shape.shape),
        }

    def stan_data(self) -> dict[str, Any]:
        return {
            "uses_ridge": 1,
            "to_flavors": self.to_flavors,
            "responsibility": self.responsibility.T,
            "bend_at_mode": self.bend_at_mode,
            "bend_filter": self.bend_filter,
            "unbend": np.concatenate(self.unbend),
        }
