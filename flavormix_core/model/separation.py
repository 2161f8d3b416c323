"""A soft wall that keeps the flavors' curves apart. stan/priors/separation repeats it.

Where two curves merge, their fractions can be anything. That region is large, so it would take
much of the posterior although no tagger is like that, and chains would stick in it.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import mean_position
from flavormix_core.model.labels import DISTINCT_GUIDES

LEAST_GAP, SOFTNESS = 0.42, 0.045  # as shares of the gap between two guides' mean scores
# In softnesses. Deeper in, the wall grows no steeper, or it would fling trajectories away.
STEEPEST = 3.0


@dataclass(frozen=True)
class Separation:
    weights: Floats  # (gaps, all cells of all flavors): give each gap, in units of the softness

    @classmethod
    def of(cls, guides: Floats, n_pt: int) -> "Separation | None":
        position, (n_flavors, n_bins) = mean_position(guides), guides.shape
        places = mean_position(np.tile(np.eye(n_bins), (n_pt, 1, 1))) / n_pt
        weights = [
            np.multiply.outer(np.eye(n_flavors)[high] - np.eye(n_flavors)[low], places) / gap
            for low, high in itertools.pairwise(np.argsort(position))
            if (gap := position[high] - position[low]) > DISTINCT_GUIDES
        ]
        return cls(np.reshape(weights, (len(weights), -1)) / SOFTNESS) if weights else None

    def log_density(self, curves: Floats) -> Floats:
        """At most 0, of (..., flavors, pT bins, bins)."""
        gaps = curves.reshape(*curves.shape[:-3], -1) @ self.weights.T
        depth = LEAST_GAP / SOFTNESS - gaps
        return 0.5 * np.sum(
            np.logaddexp(0, depth - STEEPEST) ** 2 - np.logaddexp(0, depth) ** 2, axis=-1
        )

    def stan_data(self) -> dict[str, Any]:
        count = len(self.weights)
        return {
            "n_gaps": count,
            "gap_weights": self.weights,
            "least_gaps": np.full(count, LEAST_GAP / SOFTNESS),
            "steepest": np.full(count, STEEPEST),
        }
