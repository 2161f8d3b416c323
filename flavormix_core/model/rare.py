"""Coordinates for classes that may be absent. stan/coordinates/rare has the same map.

In its logarithm, such a fraction has a wall above and a long tail below, and whatever it trades
events with bends around that corner. So its odds against the commonest class are sampled nearly
linearly, with a tail of unit length.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, Ints


@dataclass(frozen=True)
class RareClasses:
    places: Ints  # in the mixing
    log_unit: Floats
    squeeze: Floats
    growth: Floats  # makes large odds exponential again, since the commonest class may be rare too

    def log_odds(self, linear: Floats) -> Floats:
        softened = np.logaddexp(0, linear)
        return (
            self.log_unit
            + np.log(softened)
            + self.squeeze * (linear - softened)
            + self.growth * softened
        )

    def slopes(self, linear: Floats) -> Floats:
        softened = np.logaddexp(0, linear)
        return np.exp(linear - softened) * (1 / softened + self.growth) + self.squeeze * np.exp(
            -softened
        )

    def plain(self, mixing: Floats) -> Floats:
        mixing = mixing.copy()
        mixing[..., self.places] = self.log_odds(mixing[..., self.places])
        return mixing

    def log_jacobian(self, mixing: Floats) -> Floats:
        return np.log(self.slopes(mixing[..., self.places])).sum(axis=-1)

    def stan_data(self, n_mixing: int) -> dict[str, Any]:
        return {
            "n_rare": len(self.places),
            "rare": self.places + 1,
            "rare_log_unit": self.log_unit,
            "rare_squeeze": self.squeeze,
            "rare_growth": self.growth,
            "rare_places": np.eye(n_mixing)[:, self.places],
        }
