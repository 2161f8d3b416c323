"""Summaries of one quantity."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats

# The 95% interval, the 68% interval and the median, in order; then the one-sided 95% limit.
LEVELS = (0.025, 0.16, 0.5, 0.84, 0.975, 0.95)


@dataclass(frozen=True)
class Estimate:
    mean: float
    sd: float
    median: float
    interval68: tuple[float, float]
    interval95: tuple[float, float]
    upper_limit95: float

    @classmethod
    def _at_levels(cls, mean: float, sd: float, quantiles: Floats) -> "Estimate":
        low95, low68, median, high68, high95, limit = quantiles.tolist()
        return cls(float(mean), float(sd), median, (low68, high68), (low95, high95), limit)

    @classmethod
    def of_draws(cls, draws: Floats) -> "Estimate":
        return cls._at_levels(draws.mean(), draws.std(ddof=1), np.quantile(draws, LEVELS))

    @classmethod
    def of_fitted_fraction(cls, best: float, error: float) -> "Estimate":
        """A maximum-likelihood value with a Gaussian error, kept between 0 and 1."""
        sigmas = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
        return cls._at_levels(best, error, np.clip(best + error * sigmas, 0, 1))

    @classmethod
    def of_json(cls, stored: dict[str, Any]) -> "Estimate":
        (low68, high68), (low95, high95) = stored["interval68"], stored["interval95"]
        quantiles = [low95, low68, stored["median"], high68, high95, stored["upper_limit95"]]
        return cls._at_levels(stored["mean"], stored["sd"], np.array(quantiles, float))

    def times(self, factor: float) -> "Estimate":
        (low95, high95), (low68, high68) = self.interval95, self.interval68
        quantiles = np.array([low95, low68, self.median, high68, high95, self.upper_limit95])
        return self._at_levels(factor * self.mean, factor * self.sd, factor * quantiles)

    @property
    def near_zero(self) -> bool:
        return self.mean < 3 * self.sd

    @property
    def decimals(self) -> int:
        """Enough to show two digits of the error."""
        return int(np.clip(1 - np.floor(np.log10(self.sd or 10)), 0, 6))

    def __str__(self) -> str:
        return f"{self.mean:.{self.decimals}f} ± {self.sd:.{self.decimals}f}"


def mean_and_sd(draws: Floats) -> dict[str, list[float]]:
    return {"mean": draws.mean(axis=0).tolist(), "sd": draws.std(axis=0, ddof=1).tolist()}


def by_name(names: Sequence[str], draws: Floats) -> dict[str, Estimate]:
    """Of each column."""
    return dict(zip(names, map(Estimate.of_draws, draws.T), strict=True))
