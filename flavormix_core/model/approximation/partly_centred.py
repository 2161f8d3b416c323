"""Coordinates in which the adaptive prior's posterior is nearly Gaussian.

They change the sampler's pace, never the posterior. stan/coordinates has the same map.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.layout import Blocks
from flavormix_core.model.mixture import Gaussian, Mixture
from flavormix_core.model.priors.adaptive import LearnedScale

# Free directions have to follow one scale alone. One that mixes two scales, or a learned variance
# with a fixed one, becomes a funnel when a scale gets small, as it does for a right guide.
SCALES_APART = 6.0


@dataclass(frozen=True)
class PartlyCentred(Mixture):
    """Each step along the posterior's own axes is a standard normal, given the scales.

    Its precision is the prior's at those scales plus the events', and its mean is the events' pull
    over that precision.
    """

    prior: LearnedScale
    directions: Floats  # (all coefficients, steps), orthonormal
    stiffness: Floats  # the events' part of each step's precision
    pull: Floats
    drift: Floats  # (mixing, steps): the fractions follow the curves

    def as_sampled(self, point: Floats) -> tuple[Blocks, Floats]:
        blocks = self.layout.split(point)
        variance = self.prior.variance(blocks["log_scale"]).reshape(*point.shape[:-1], -1)
        width = 1 / np.sqrt((1 / variance) @ self.directions**2 + self.stiffness)
        steps = width * (width * self.pull + blocks["shape"].reshape(width.shape))
        blocks["shape"] = (steps @ self.directions.T).reshape(blocks["shape"].shape)
        blocks["mixing"] = blocks["mixing"] + steps @ self.drift.T
        return blocks, np.log(width).sum(axis=-1)

    def stan_data(self) -> dict[str, Any]:
        return {
            **super().stan_data(),
            "directions": self.directions,
            "stiffness": self.stiffness,
            "pull": self.pull,
            "mixing_drift": self.drift,
        }


def partly_centred(
    mixture: Mixture, gaussian: Gaussian, powers: Floats
) -> tuple[PartlyCentred, Gaussian]:
    """At the mode, the log scales are 0 and the prior's variances 1.

    `powers` (all coefficients, scales) says how each coefficient's prior widens with each scale.
    """
    mixing, shape, scales = (mixture.layout.spans[n] for n in ("mixing", "shape", "log_scale"))
    joint = gaussian.covariance
    at_fixed_scales = joint - joint[:, scales] @ np.linalg.solve(
        joint[scales, scales], joint[scales]
    )
    of_shape = at_fixed_scales[shape, shape]
    by_scale = SCALES_APART * np.diag(of_shape) * (powers @ np.arange(1, powers.shape[1] + 1))
    _, directions = np.linalg.eigh(of_shape + np.diag(by_scale))
    drift = np.linalg.solve(of_shape, at_fixed_scales[shape, mixing]).T @ directions
    precision = np.diag(directions.T @ np.linalg.solve(of_shape, directions)).clip(1)
    steps = directions.T @ gaussian.mean[shape]

    linear = np.eye(len(joint))
    linear[mixing, shape] = -drift @ directions.T
    mean = linear @ gaussian.mean
    mean[shape], linear[shape, shape] = 0, np.sqrt(precision)[:, None] * directions.T
    linear[shape, scales] = -2 * (steps / np.sqrt(precision))[:, None] * (directions.T**2 @ powers)
    parts = {field.name: getattr(mixture, field.name) for field in fields(Mixture)}
    own = {"stiffness": precision - 1, "pull": precision * steps, "drift": drift}
    return (
        PartlyCentred(**parts, directions=directions, **own),
        Gaussian(mean, linear @ joint @ linear.T),
    )
