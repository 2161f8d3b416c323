"""Correlated jets: an event's scores are all high, middling or low, with equal odds.

Two such sides would make four high scores too rare, and leave the rest to the signal.
stan/parts/correlation repeats this.
"""

import functools
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.patterns import Groups, all_patterns

SIDES = 3
MIDDLE_GAIN = 1.25  # keeps about a third of the jets on the middle side
MARGIN = 1e-4  # keeps the logit of a quantile finite
MEAN_SQUARED_STRENGTH = 0.28  # of its exponential prior; a correlation of about a quarter
FIRST_SQUARED_STRENGTH = 0.04
CORRELATIONS = np.linspace(0, 0.95, 20)


def sway_of(curves: Floats, strength: Floats) -> Floats:
    """What each side adds to the curves: (..., sides, flavors, pT bins, bins).

    Every side stays a curve, and their mean is the marginal one.
    """
    quantile = MARGIN + (1 - 2 * MARGIN) * (np.cumsum(curves, axis=-1) - curves / 2)
    strength, curves = strength[..., None, None, None], curves[..., None, :, :, :]
    odds = (quantile / (1 - quantile)) ** strength
    shares = np.stack(np.broadcast_arrays(odds, 1 + MIDDLE_GAIN * strength**2, 1 / odds), axis=-4)
    lean = shares / shares.mean(axis=-4, keepdims=True) - 1
    mean = np.sum(curves * lean, axis=-1, keepdims=True)
    return curves * (lean - mean) / (1 + np.abs(mean).max(axis=-4, keepdims=True))


@functools.cache
def _matching_strengths(jets: int) -> Floats:
    """For each of `CORRELATIONS`, the strength that best fits its Gaussian copula."""
    edges = np.linspace(-2.5, 2.5, 11 if jets < 5 else 6)
    below = np.vectorize(NormalDist().cdf)
    shared, weights = np.polynomial.hermite_e.hermegauss(24)
    own = np.sqrt(1 - CORRELATIONS)[:, None, None]
    given = below((edges - np.sqrt(CORRELATIONS)[:, None, None] * shared[:, None]) / own)
    every = all_patterns(Groups.single(jets), len(edges) + 1)
    copula = weights @ np.diff(given, prepend=0, append=1)[..., every.bins].prod(axis=-2)
    curve, strengths = np.diff(below(edges), prepend=0, append=1), np.linspace(0, 2.4, 301)
    sway = sway_of(curve[None, None], strengths)[:, :, 0, 0]
    fitted = (curve + sway)[..., every.bins].prod(axis=-2).sum(axis=1)
    return strengths[((copula * every.counts) @ np.log(fitted).T).argmax(axis=1)]


def correlation_of(strength: Floats, jets: int) -> Floats:
    """Of the Gaussian copula that would give this strength: that of the jets' normal scores."""
    return np.interp(strength**2, _matching_strengths(jets) ** 2, CORRELATIONS)


@dataclass(frozen=True)
class Correlation:
    """The strength's square is linear in its coordinate where the events pin it."""

    unit: float  # about the error of that square

    @classmethod
    def of(cls, jets: int, events: int) -> "Correlation":
        return cls(min(1 / math.sqrt(math.comb(jets, 2) * (events + 1)), 0.09))

    def start(self) -> Floats:
        return np.array([FIRST_SQUARED_STRENGTH / self.unit])

    def strength(self, x: Floats) -> Floats:
        return np.sqrt(self.unit * np.logaddexp(0, x[..., 0]))

    def log_density(self, x: Floats) -> Floats:
        return -(self.strength(x) ** 2) / MEAN_SQUARED_STRENGTH - np.logaddexp(0, -x[..., 0])

    def stan_data(self) -> dict[str, Any]:
        return {
            "uses_correlation": 1,
            "correlation_settings": [self.unit, MEAN_SQUARED_STRENGTH, MARGIN, MIDDLE_GAIN],
        }
