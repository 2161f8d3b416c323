"""Coordinates for Dirichlet variables whose tiny concentrations defeat Stan's simplex."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats


@dataclass(frozen=True)
class LogGammas:
    """See log_gammas_lp in stan/functions/log_gammas.stan."""

    concentration: Floats  # (flavors, bins)
    slope: float

    @property
    def squeeze(self) -> Floats:
        return np.exp(-self.concentration) / (2 * self.concentration)

    def logs(self, x: Floats) -> Floats:
        return self.slope * x - self.squeeze * np.exp(-x)

    def log_density(self, x: Floats) -> Floats:
        jacobian = np.log(self.slope + self.squeeze * np.exp(-x))
        return np.sum(self.concentration * self.logs(x) + jacobian, axis=(-2, -1))

    def coordinates(self, logs: Floats) -> Floats:
        """The inverse of `logs`, by bisection."""
        x = np.zeros_like(logs)
        for step in 128 / 2.0 ** np.arange(24):
            x -= step * np.sign(self.logs(x) - logs)
        return x

    def draw_logs(self, rng: np.random.Generator, count: int) -> Floats:
        # Gamma(a) is Gamma(a + 1) U^(1 / a), whose logarithm does not underflow.
        size = (count, *self.concentration.shape)
        boosted = np.log(rng.gamma(self.concentration + 1, size=size))
        return boosted - rng.exponential(size=size) / self.concentration

    def stan_data(self, prefix: str) -> dict[str, Any]:
        data = {
            "concentration": self.concentration.T,
            "squeeze": self.squeeze.T,
            "slope": [self.slope],
        }
        return {f"{prefix}_{name}": value for name, value in data.items()}
