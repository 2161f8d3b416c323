"""The last change of coordinates, from nearly standard normal ones. It knows nothing of the model.

It is linear, and may then follow a sheet. stan/coordinates/transport has the same map.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.approximation.matching import matched_root, matched_widths
from flavormix_core.model.approximation.sheet import Sheet


@dataclass(frozen=True)
class Transport:
    centre: Floats
    root: Floats  # of the covariance: a matrix, or only its diagonal
    sheet: Sheet | None = None

    @classmethod
    def of(cls, centre: Floats, covariance: Floats, diagonal: bool = False) -> "Transport":
        return cls(
            centre, np.sqrt(np.diag(covariance)) if diagonal else np.linalg.cholesky(covariance)
        )

    @property
    def is_diagonal(self) -> bool:
        """Stan's own metric then does the work, and the sampler's coordinates are the points."""
        return self.root.ndim == 1

    @property
    def matrix(self) -> Floats:
        return np.diag(self.root) if self.is_diagonal else self.root

    def points(self, free: Floats) -> Floats:
        if self.is_diagonal:
            return free
        straight = self.centre + free @ self.root.T
        return straight + self.sheet(straight) if self.sheet else straight

    def free(self, points: Floats) -> Floats:
        if self.is_diagonal:
            return points
        straight = points - self.sheet(points) if self.sheet else points
        return np.linalg.solve(self.root, (straight - self.centre).T).T

    def gradients(self, points: Floats, by_free: Floats) -> Floats:
        """By the points (draws, size)."""
        if self.is_diagonal:
            return by_free
        by_straight = np.linalg.solve(self.root.T, by_free.T).T
        if not self.sheet:
            return by_straight
        return by_straight - self.sheet.pulled_back(points, by_straight)

    def stan_data(self) -> dict[str, Any]:
        if self.is_diagonal:
            return {}
        return {
            "uses_root": 1,
            "centre": self.centre,
            "root": self.root,
            **(self.sheet.stan_data() if self.sheet else {}),
        }

    def refitted(
        self, points: Floats, gradients: Floats, soft: Floats | None, diagonal: bool = False
    ) -> "Transport":
        """To draws (draws, size) and the log density's gradients at them."""
        if diagonal:
            return Transport(points.mean(axis=0), matched_widths(self.matrix, points, gradients))
        sheet = None
        if soft is not None:
            sheet = Sheet.fitted(self.matrix, points, gradients, soft)
            gradients = gradients + sheet.pulled_back(points, gradients)
            points = points - sheet(points)
        return Transport(points.mean(axis=0), matched_root(self.matrix, points, gradients), sheet)
