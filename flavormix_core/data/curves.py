"""Score curves that users describe: true ones for simulation, and guides."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from flavormix_core.arrays import Floats
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_BINS
from flavormix_core.settings import Settings

SCORE_RANGE = (-7.0, 12.0)
GRID = np.linspace(*SCORE_RANGE, 1901)

# (weight, mean, width) of Gaussians fitted to the GN1 curves that arXiv:2404.01387 uses.
GN1_LIKE = {
    "b": ((0.109, -1.12, 1.55), (0.433, 4.08, 2.37), (0.189, 7.83, 1.32), (0.269, 9.67, 0.87)),
    "c": ((0.003, -5.87, 0.47), (0.386, -2.23, 1.12), (0.599, 1.27, 1.90), (0.012, 8.74, 1.81)),
    "l": ((0.186, -2.69, 0.74), (0.670, -2.40, 1.33), (0.129, -0.88, 1.64), (0.016, 5.32, 2.86)),
}
# Keeps logarithms and Dirichlet concentrations finite in bins that a curve leaves empty.
SMALLEST_PROBABILITY = 1e-14


class Curve(Settings):
    """A density on the score range, then shifted, and widened about its mean."""

    shape: Literal["gn1", "beta", "edited", "binned"] = "gn1"
    alpha: float = Field(default=2.0, ge=0.5, le=100)
    beta: float = Field(default=2.0, ge=0.5, le=100)
    heights: tuple[Annotated[float, Field(ge=0, le=1e12)], ...] = Field(
        default=(), max_length=MAX_BINS
    )
    """For `edited`: heights at evenly spaced scores, joined by straight lines. For `binned`: one
    for each of so many equal bins.
    """
    shift: float = Field(default=0.0, ge=-5, le=5)
    widen: float = Field(default=1.0, ge=0.25, le=4)

    @model_validator(mode="after")
    def _check_heights(self) -> Self:
        if self.shape in ("edited", "binned") and (len(self.heights) < 2 or not any(self.heights)):
            raise InputError("An edited curve needs two or more heights, at least one above zero.")
        return self

    def density(self, flavor: str, scores: Floats) -> Floats:
        """Unnormalised."""
        centres = bin_centres(GRID)
        mean = np.average(centres, weights=self._unmoved(flavor, centres))
        return self._unmoved(flavor, mean + (scores - self.shift - mean) / self.widen)

    def _unmoved(self, flavor: str, scores: Floats) -> Floats:
        position = (scores - SCORE_RANGE[0]) / (SCORE_RANGE[1] - SCORE_RANGE[0])
        if self.shape == "edited":
            return np.interp(position, np.linspace(0, 1, len(self.heights)), self.heights, 0, 0)
        if self.shape == "binned":
            padded = np.pad(self.heights, 1)
            return padded[
                (np.floor(position * len(self.heights)) + 1).clip(0, len(padded) - 1).astype(int)
            ]
        if self.shape == "beta":
            inside = (position > 0) & (position < 1)
            x = np.where(inside, position, 0.5)
            return inside * x ** (self.alpha - 1) * (1 - x) ** (self.beta - 1)
        weight, mean, width = np.array(GN1_LIKE[flavor]).T[:, :, None]
        return np.sum(weight / width * np.exp(-0.5 * ((scores - mean) / width) ** 2), axis=0)

    def cumulative(self, flavor: str) -> Floats:
        """The distribution function on `GRID`."""
        mass = np.cumsum(self._require_mass(flavor, self.density(flavor, bin_centres(GRID))))
        return np.concatenate([[0], mass / mass[-1]])

    def in_bins(self, flavor: str, edges: Floats) -> Floats:
        """The probability of each bin; the outer bins take what lies beyond them."""
        below = np.interp(edges[..., 1:-1], GRID, self.cumulative(flavor))
        return as_curves(np.diff(below, prepend=0, append=1))

    def as_guide(self, flavor: str, edges: Floats) -> Floats:
        """In even bins the paper's own guides keep its convention: the density at the centres."""
        if self != PAPER_GUIDES[flavor] or not np.allclose(edges, even_edges(len(edges) - 1)):
            return self.in_bins(flavor, edges)
        return as_curves(self.density(flavor, bin_centres(edges)))

    @staticmethod
    def _require_mass(flavor: str, density: Floats) -> Floats:
        if not density.any():
            raise InputError(f"The {flavor} curve is zero in every bin. Widen it or shift it less.")
        return density


# The paper's guides for c and b. It has no light jets; ours is about as wrong as its two.
PAPER_GUIDES = {
    "l": Curve(shape="beta", alpha=4.0, beta=16.0),
    "c": Curve(shape="beta", alpha=4.5, beta=10.2),
    "b": Curve(shape="beta", alpha=4.5, beta=2.25),
}


def even_edges(n_bins: int) -> Floats:
    return np.linspace(*SCORE_RANGE, n_bins + 1)


def bin_centres(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def normalised(heights: Floats) -> Floats:
    return heights / heights.sum(axis=-1, keepdims=True)


def as_curves(heights: Floats) -> Floats:
    return normalised(np.maximum(normalised(heights), SMALLEST_PROBABILITY))


def share_passing(heights: Floats) -> Floats:
    """The share in each bin and those above it."""
    above = np.cumsum(heights[..., ::-1], axis=-1)[..., ::-1]
    return above / above[..., :1]


def mean_position(curves: Floats) -> Floats:
    """The mean score of each curve, on a scale from 0 at the first bin to 1 at the last."""
    return curves @ np.linspace(0, 1, curves.shape[-1])
