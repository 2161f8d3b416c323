"""Where the events leave a few directions soft, the posterior is a thin, curved sheet.

All other coordinates are then sampled as offsets from a polynomial in the soft ones, which has a
Jacobian of 1. stan/coordinates/transport has the same map.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.model.approximation.matching import regular_covariance

SATURATION = 10.0  # standard deviations; a bounded factor cannot run away beyond the pilot's draws
PENALTY = 0.3  # on the polynomial's coefficients, in draws


@dataclass(frozen=True)
class Sheet:
    to_factors: Floats  # (factors, size); the first factor is 1
    factor_offset: Floats
    products: Ints  # (3, features) of the factors
    bend: Floats  # (size, features); it leaves the soft coordinates as they are

    @classmethod
    def fitted(cls, root: Floats, points: Floats, gradients: Floats, soft: Floats) -> "Sheet":
        """A regression of the conditional mode, which is one Newton step from each draw.

        `soft` (directions, size) takes a point to its soft coordinates, the softest first.
        """
        to_factors = soft / (SATURATION * (points @ soft.T).std(axis=0)[:, None])
        own = range(1, len(soft) + 1)
        products = [
            *((0, *pair) for pair in itertools.combinations_with_replacement(own, 2)),
            *itertools.combinations_with_replacement(own, 3),
            *((0, 0, factor) for factor in own),
        ]
        flat = cls(
            np.pad(to_factors, ((1, 0), (0, 0))),
            np.append(30.0, -to_factors @ points.mean(axis=0)),
            np.array(products).T,
            np.eye(len(products)),
        )
        rest = np.linalg.svd(soft @ root)[2][len(soft) :].T
        across, slopes = np.linalg.solve(root, points.T).T @ rest, gradients @ root @ rest
        trust = len(points) / (len(points) + rest.shape[1])
        curvature = trust * regular_covariance(slopes) + (1 - trust) * np.eye(rest.shape[1])
        modes = across + np.linalg.solve(curvature, slopes.T).T
        terms = np.hstack([points @ soft.T, flat(points)])
        scale = terms.std(axis=0)
        terms = (terms - terms.mean(axis=0)) / scale
        penalty = np.diag(np.where(np.arange(terms.shape[1]) < len(soft), 1e-6, PENALTY))
        coefficients = np.linalg.solve(terms.T @ terms + penalty, terms.T @ modes) / scale[:, None]
        return replace(flat, bend=root @ rest @ coefficients[len(soft) :].T)

    def _factors(self, points: Floats) -> Floats:
        return np.tanh(self.factor_offset + points @ self.to_factors.T)

    def __call__(self, points: Floats) -> Floats:
        """The sheet's height at the points' soft coordinates."""
        return self._factors(points)[..., self.products].prod(axis=-2) @ self.bend.T

    def pulled_back(self, points: Floats, gradients: Floats) -> Floats:
        """From a gradient by that height to one by the point."""
        factors, by_feature = self._factors(points), gradients @ self.bend
        by_factor = np.zeros_like(factors)
        for place, own in enumerate(self.products):
            others = factors[:, np.delete(self.products, place, axis=0)].prod(axis=1)
            by_factor += (by_feature * others) @ np.eye(factors.shape[1])[own]
        return (by_factor * (1 - factors**2)) @ self.to_factors

    def stan_data(self) -> dict[str, Any]:
        return {
            "n_factors": len(self.factor_offset),
            "n_features": self.products.shape[1],
            "to_factors": self.to_factors,
            "factor_offset": self.factor_offset,
            "feature_factors": self.products + 1,
            "sheet": self.bend,
        }
