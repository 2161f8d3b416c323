"""The last change of coordinates, from nearly standard normal ones. It knows nothing of the model.

Where the events leave a few directions soft, the posterior is a thin, curved sheet. All other
coordinates are then sampled as offsets from a polynomial in the soft ones, which has a Jacobian
of 1. stan/coordinates/transport has the same map.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, Ints

LINEAR = 30.0  # a softplus is linear around here
SATURATION = 10.0  # standard deviations; a bounded factor cannot run away beyond the pilot's draws
CUBIC_FACTORS = 6
PENALTY = 0.3  # on the polynomial's coefficients, in draws
BOLDNESS = 0.57  # 0.5 is the plain geometric mean; more favours the long, slow directions
REGULARITY = 0.01  # of the old metric in a new one


@dataclass(frozen=True)
class Soft:
    """What the sheet depends on: softplus(offset + functionals @ point)."""

    functionals: Floats  # (soft, size)
    offset: Floats
    curved: Floats  # (draws, factors): at a pilot's draws, what has to enter as a polynomial


@dataclass(frozen=True)
class Features:
    to_soft: Floats
    soft_offset: Floats
    to_factors: Floats
    factor_offset: Floats
    products: Ints  # (3, features) of the factors, of which the first is 1

    @classmethod
    def of(cls, soft: Soft, points: Floats) -> "Features":
        values = np.logaddexp(0, soft.offset + points @ soft.functionals.T)
        centred, n_soft, n_curved = (
            values - values.mean(axis=0),
            len(soft.offset),
            soft.curved.shape[1],
        )
        mixed = np.hstack([np.linalg.lstsq(centred, soft.curved)[0], np.eye(n_soft)])
        mixed /= SATURATION * (centred @ mixed).std(axis=0)
        curved, own = range(1, n_curved + 1), range(n_curved + 1, n_curved + n_soft + 1)
        products = [
            *((0, 0, factor) for factor in own),
            *((0, *pair) for pair in itertools.combinations_with_replacement(curved, 2)),
            *itertools.combinations_with_replacement(curved[:CUBIC_FACTORS], 3),
        ]
        to_factors = np.vstack([np.zeros(n_soft), mixed.T])
        offset = np.append(LINEAR, -values.mean(axis=0) @ mixed)
        return cls(soft.functionals, soft.offset, to_factors, offset, np.array(products).T)

    def _layers(self, points: Floats) -> tuple[Floats, Floats]:
        soft = self.soft_offset + points @ self.to_soft.T
        return soft, np.tanh(self.factor_offset + np.logaddexp(0, soft) @ self.to_factors.T)

    def __call__(self, points: Floats) -> Floats:
        return self._layers(points)[1][..., self.products].prod(axis=-2)

    def pulled_back(self, points: Floats, by_feature: Floats) -> Floats:
        """From a gradient by the features to one by the point."""
        soft, factors = self._layers(points)
        by_factor = np.zeros_like(factors)
        for place, own in enumerate(self.products):
            others = factors[:, np.delete(self.products, place, axis=0)].prod(axis=1)
            by_factor += (by_feature * others) @ np.eye(factors.shape[1])[own]
        by_soft = (by_factor * (1 - factors**2)) @ self.to_factors * np.exp(-np.logaddexp(0, -soft))
        return by_soft @ self.to_soft


@dataclass(frozen=True)
class Transport:
    centre: Floats
    root: Floats  # of the covariance: a matrix, or only its diagonal
    features: Features | None = None
    bend: Floats | None = None  # (size, features); it leaves the soft coordinates as they are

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

    def _bent_by(self, points: Floats) -> Floats | float:
        return (
            0.0
            if self.features is None or self.bend is None
            else self.features(points) @ self.bend.T
        )

    def points(self, free: Floats) -> Floats:
        straight = free if self.is_diagonal else self.centre + free @ self.root.T
        return straight + self._bent_by(straight)

    def free(self, points: Floats) -> Floats:
        straight = points - self._bent_by(points)
        return (
            points if self.is_diagonal else np.linalg.solve(self.root, (straight - self.centre).T).T
        )

    def gradients(self, points: Floats, by_free: Floats) -> Floats:
        """By the points (draws, size)."""
        by_straight = by_free if self.is_diagonal else np.linalg.solve(self.root.T, by_free.T).T
        if self.features is None or self.bend is None:
            return by_straight
        return by_straight - self.features.pulled_back(points, by_straight @ self.bend)

    def stan_data(self) -> dict[str, Any]:
        if self.is_diagonal:
            return {}
        data = {"uses_root": 1, "centre": self.centre, "root": self.root}
        if not (features := self.features):
            return data
        return data | {
            "n_soft": len(features.soft_offset),
            "n_factors": len(features.factor_offset),
            "n_features": features.products.shape[1],
            "to_soft": features.to_soft,
            "soft_offset": features.soft_offset,
            "to_factors": features.to_factors,
            "factor_offset": features.factor_offset,
            "feature_factors": features.products + 1,
            "sheet": self.bend,
        }

    def refitted(
        self, points: Floats, gradients: Floats, soft: Soft | None, diagonal: bool = False
    ) -> "Transport":
        """To draws (draws, size) and the log density's gradients at them."""
        if diagonal:
            spread = np.sqrt(points.var(axis=0) + REGULARITY * np.sum(self.matrix**2, axis=1))
            root = spread**BOLDNESS / (gradients.std(axis=0) + REGULARITY / spread) ** (
                1 - BOLDNESS
            )
            return Transport(points.mean(axis=0), root)
        features = bend = None
        if soft:
            features = Features.of(soft, points)
            bend = _fitted_bend(self.matrix, points, gradients, features)
            gradients = gradients + features.pulled_back(points, gradients @ bend)
            points = points - features(points) @ bend.T
        return Transport(
            points.mean(axis=0), _matched_root(self.matrix, points, gradients), features, bend
        )


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values.clip(1e-12) ** exponent) @ vectors.T


def _regular_covariance(whitened: Floats) -> Floats:
    return np.atleast_2d(np.cov(whitened.T)) + REGULARITY * np.eye(whitened.shape[1])


def _matched_root(old: Floats, points: Floats, gradients: Floats) -> Floats:
    """The geometric mean of the draws' covariance and the inverse of the gradients'.

    For a Gaussian it is exact from few draws, however slowly they move.
    """
    spread = _regular_covariance(np.linalg.solve(old, points.T).T)
    stiffness = _power(_regular_covariance(gradients @ old), 0.5)
    return old @ np.linalg.solve(stiffness, _power(stiffness @ spread @ stiffness, BOLDNESS / 2))


def _fitted_bend(root: Floats, points: Floats, gradients: Floats, features: Features) -> Floats:
    """A regression of the conditional mode, which is one Newton step from each draw."""
    n_soft = len(features.to_soft)
    rest = np.linalg.svd(features.to_soft @ root)[2][n_soft:].T
    own, slopes = np.linalg.solve(root, points.T).T @ rest, gradients @ root @ rest
    trust = len(points) / (len(points) + rest.shape[1])
    curvature = trust * _regular_covariance(slopes) + (1 - trust) * np.eye(rest.shape[1])
    modes = own + np.linalg.solve(curvature, slopes.T).T
    terms = np.hstack([points @ features.to_soft.T, features(points)])
    scale = terms.std(axis=0)
    terms = (terms - terms.mean(axis=0)) / scale
    penalty = np.diag(np.where(np.arange(terms.shape[1]) < n_soft, 1e-6, PENALTY))
    coefficients = np.linalg.solve(terms.T @ terms + penalty, terms.T @ modes) / scale[:, None]
    return root @ rest @ coefficients[n_soft:].T
