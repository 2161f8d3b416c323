"""The posterior density of three fractions: credible regions, and its height at the truth."""

import math
from dataclasses import dataclass

import numpy as np

from flavormix_core.basics import Floats

CELLS = 48
KERNEL_DRAWS = 1500


@dataclass(frozen=True)
class Smoother:
    """Kernel density in log-ratio coordinates, so that no mass leaks over an edge."""

    centre: Floats
    root: Floats  # of the covariance
    kernels: Floats  # whitened draws
    width: float

    @classmethod
    def of(cls, fractions: Floats) -> "Smoother":
        ratios = _log_ratios(fractions[:: max(len(fractions) // KERNEL_DRAWS, 1)])
        centre, root = ratios.mean(axis=0), np.linalg.cholesky(np.atleast_2d(np.cov(ratios.T)))
        width = 1.1 * len(ratios) ** (-1 / (ratios.shape[1] + 4))
        # Shrinking the draws keeps the smoothed density as wide as the posterior.
        kernels = np.linalg.solve(root, (ratios - centre).T).T * math.sqrt(1 - width**2)
        return cls(centre, root, kernels, width)

    def on_grid(self, axis: Floats) -> tuple[Floats, Floats]:
        """Fractions at the nodes of a whitened grid, and each node's probability mass."""
        along = np.exp(-0.5 * ((axis[:, None, None] - self.kernels) / self.width) ** 2)
        mass = along[..., 1] @ along[..., 0].T
        return self.fractions(np.stack(np.meshgrid(axis, axis), axis=-1)), mass / mass.sum()

    def fractions(self, whitened: Floats) -> Floats:
        odds = np.exp(self.centre + whitened @ self.root.T)
        odds = np.concatenate([odds, np.ones((*odds.shape[:-1], 1))], axis=-1)
        return odds / odds.sum(axis=-1, keepdims=True)


def _log_ratios(fractions: Floats) -> Floats:
    return np.log(fractions[..., :-1] / fractions[..., -1:])


def credible_regions(fractions: Floats) -> dict[float, list[Floats]]:
    """Outlines (points, 3) of the densest regions that hold 95% and 68% of the posterior."""
    import contourpy

    smoother = Smoother.of(fractions)
    axis = np.linspace(-6, 6, 2 * CELLS)
    nodes, mass = smoother.on_grid(axis)
    density = np.pad(
        (mass / nodes.prod(axis=-1))[1:-1, 1:-1], 1
    )  # the zero rim closes each outline
    densest_first = np.argsort(-density, axis=None)
    held = np.cumsum(mass.ravel()[densest_first])
    contours = contourpy.contour_generator(axis, axis, density)
    regions = {}
    for level in (0.95, 0.68):
        height = density.ravel()[densest_first[np.searchsorted(held, level)]]
        regions[level] = [smoother.fractions(np.asarray(line)) for line in contours.lines(height)]
    return regions


def density_ratio(fractions: Floats, truth: Floats) -> float:
    """Posterior over prior density at the truth, from kernels mirrored at the simplex's edges."""
    free = fractions.shape[1] - 1
    kernel = np.atleast_2d(np.cov(fractions[:, :-1].T)) * len(fractions) ** (-2 / (free + 4))
    precision = np.linalg.inv(kernel)
    # Mirroring the point in the kernel's own metric is the same as mirroring every draw.
    normals = np.vstack([np.eye(free), -np.ones(free)])
    across = normals @ kernel / np.sum(normals @ kernel * normals, axis=1, keepdims=True)
    point = truth / truth.sum()
    images = np.vstack([point[:-1], point[:-1] - 2 * point[:, None] * across])
    offsets = fractions[:, None, :-1] - images
    heights = np.exp(-0.5 * np.sum(offsets @ precision * offsets, axis=-1)).sum(axis=1)
    return float(heights.mean() / np.sqrt(np.linalg.det(2 * np.pi * kernel)) / math.factorial(free))
