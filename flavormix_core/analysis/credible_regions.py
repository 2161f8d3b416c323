"""The posterior density of the fractions: credible regions, and its height at the truth."""

import math
from dataclasses import dataclass

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import normalised

GRID = np.linspace(-6, 6, 97)  # in standard deviations
MOST_KERNELS = 2000


@dataclass(frozen=True)
class Smoother:
    """A kernel density of whitened draws, mirrored at each edge so that no mass leaks out."""

    centre: Floats  # of all the fractions
    axes: Floats  # (free fractions, fractions): a whitened step, in fractions
    kernels: Floats  # (mirrors, draws, free fractions)
    width: float

    @classmethod
    def of(cls, fractions: Floats, broadening: float = 1.0) -> "Smoother":
        centre, free = fractions.mean(axis=0), fractions.shape[1] - 1
        root = np.linalg.cholesky(np.atleast_2d(np.cov(fractions[:, :-1].T)))
        axes = np.c_[root.T, -root.sum(axis=0)]
        width = broadening * len(fractions) ** (-1 / (free + 4))
        # Shrinking the draws keeps the smoothed density as wide as the posterior.
        whitened = np.linalg.solve(root, (fractions - centre)[:, :-1].T).T * math.sqrt(1 - width**2)
        heights = centre + whitened @ axes
        mirrored = whitened - 2 * heights.T[..., None] * (axes / np.sum(axes**2, axis=0)).T[:, None]
        return cls(centre, axes, np.concatenate([whitened[None], mirrored]), width)

    def fractions(self, whitened: Floats) -> Floats:
        return self.centre + whitened @ self.axes

    def density(self, fractions: Floats) -> float:
        point = np.linalg.solve(self.axes[:, :-1].T, (fractions - self.centre)[:-1])
        heights = np.exp(-0.5 * np.sum(((self.kernels - point) / self.width) ** 2, axis=-1))
        volume = np.linalg.det(self.axes[:, :-1]) * (2 * np.pi * self.width**2) ** (len(point) / 2)
        return float(heights.sum(axis=0).mean() / volume)

    def on_grid(self) -> Floats:
        """For three fractions: unnormalised, at the nodes (second axis, first axis)."""
        kernels = self.kernels[np.abs(self.kernels).max(axis=-1) < GRID[-1] + 1]
        along = np.exp(-0.5 * ((GRID[:, None, None] - kernels) / self.width) ** 2)
        return along[..., 1] @ along[..., 0].T


def credible_regions(fractions: Floats) -> dict[float, list[Floats]]:
    """Outlines (points, 3) of the densest regions that hold 95% and 68% of the posterior."""
    import contourpy

    smoother = Smoother.of(fractions[:: len(fractions) // MOST_KERNELS + 1], broadening=1.15)
    nodes = smoother.fractions(np.stack(np.meshgrid(GRID, GRID), axis=-1))
    cells_inside = (nodes / np.linalg.norm(smoother.axes, axis=0)).min(axis=-1) / (
        GRID[1] - GRID[0]
    )
    density = smoother.on_grid()
    # Outlines close just beyond an edge, and are then pressed onto it.
    closed = np.pad((density * (cells_inside > -1.5))[1:-1, 1:-1], 1)
    contours = contourpy.contour_generator(GRID, GRID, closed)
    densest_first = -np.sort(-density[cells_inside > 0])
    held = np.cumsum(densest_first) / densest_first.sum()
    return {
        level: [
            normalised(smoother.fractions(np.asarray(line)).clip(0))
            for line in contours.lines(densest_first[np.searchsorted(held, level)])
        ]
        for level in (0.95, 0.68)
    }


def density_ratio(fractions: Floats, truth: Floats) -> float:
    """Posterior over prior density at the truth. The flat prior's is (classes - 1)!."""
    return Smoother.of(fractions).density(normalised(truth)) / math.factorial(len(truth) - 1)
