"""Curves with exactly one peak, whose bin is summed over exactly and is no parameter.

The steps between bins are normal, positive up to the peak and negative after it. Each peak is one
orthant of the steps, and neighbouring orthants share a face. Signed depths below the peak, the
levels, always fall from bin to bin, and map onto all those orthants with a Jacobian of 1. So the
sampler moves a peak by moving the levels through zero.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.model.layout import Blocks
from flavormix_core.model.priors.base import CurvePrior

GAP_SOFTNESS = 0.35


@dataclass(frozen=True)
class SinglePeak(CurvePrior):
    """The coordinates are one level, near the expected peak, and the gaps between the levels."""

    anchors: Ints  # by flavor, the level that is a coordinate

    @cached_property
    def _is_gap(self) -> Floats:
        return 1.0 * (np.arange(self.shape[1]) != self.anchors[:, None])

    @cached_property
    def _to_levels(self) -> Floats:
        level, own = np.indices((self.shape[1],) * 2)
        anchor = self.anchors[:, None, None]
        before, after = (level <= own) & (own < anchor), (anchor < own) & (own <= level)
        return 1.0 * (own == anchor) + before - after

    @cached_property
    def _to_steps(self) -> tuple[Floats, Floats]:
        """From the levels, and from their absolute values."""
        size = self.shape[1]
        rises, falls = np.eye(size) - np.eye(size, k=1), np.eye(size) - np.eye(size, k=-1)
        return (rises + falls) / 2, (rises - falls) / 2

    def coefficients(self, x: Blocks) -> Floats:
        spacings = np.where(self._is_gap, GAP_SOFTNESS * np.logaddexp(0, x["shape"]), x["shape"])
        levels = np.einsum("fab,...fb->...fa", self._to_levels, spacings)
        return levels @ self._to_steps[0].T + np.abs(levels) @ self._to_steps[1].T

    def log_density(self, x: Blocks) -> Floats:
        jacobian = -np.logaddexp(0, -x["shape"]) * self._is_gap
        return np.sum(jacobian - 0.5 * self.coefficients(x) ** 2, axis=(-2, -1))

    def start(self) -> Blocks:
        return {"shape": 0.1 * (self._is_gap - 1)}  # off the kink at 0

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        peaks = rng.integers(self.shape[1] + 1, size=(count, self.shape[0], 1))
        signs = np.where(np.arange(self.shape[1]) < peaks, 1, -1)
        return self.of_coefficients(signs * np.abs(rng.standard_normal(signs.shape)))

    def peak_weights(self, x: Blocks) -> Floats:
        return np.eye(self.shape[1] + 1)[self.curves(x).argmax(axis=-1)]

    def stan_data(self) -> dict[str, Any]:
        return {
            "uses_single_peak": 1,
            "gap_softness": [GAP_SOFTNESS],
            "is_gap": self._is_gap.T,
            "to_levels": self._to_levels,
            "from_levels": self._to_steps[0],
            "from_depths": self._to_steps[1],
        }
