"""What the events could say if the curves were wholly free: the ground of forecasts and of the
test for correlated jets. The work is done in coarse bins, so it does not grow with the events.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.arrays import Floats, Ints, applied
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import Patterns, possible_patterns
from flavormix_core.model.correlation import sway_of
from flavormix_core.model.draws import Draws
from flavormix_core.model.fractions import FractionPrior
from flavormix_core.model.likelihood import Likelihood

STEP = 1e-5
FEWEST_BINS = 4
TESTED_BINS, TESTED_PATTERNS = 6, 20_000
SLIGHT = 0.01  # a strength that stands for none, where the slope by the strength itself vanishes


def coarse_bins(curves: Floats, count: int, likelihood: Likelihood | None = None) -> Ints:
    """For each bin, one of about `count` with like contents. A preselection keeps its edge."""
    pooled = normalised(curves.reshape(-1, curves.shape[-1]).sum(axis=0))
    if len(pooled) <= count:
        return np.arange(len(pooled))
    chosen = likelihood and likelihood.preselection
    count, side = count - bool(chosen), np.arange(len(pooled)) >= (chosen.edge if chosen else 0)
    middle = np.cumsum(pooled) - pooled / 2
    return np.unique(np.minimum(middle * count, count - 1).astype(int) + side, return_inverse=True)[
        1
    ]


def affordable_bins(
    likelihood: Likelihood, most: int, patterns: int, fewest: int = FEWEST_BINS
) -> int:
    sizes = range(most, fewest, -1)
    return next((n for n in sizes if possible_patterns(likelihood.groups, n) <= patterns), fewest)


def slopes_of(natural: Callable[[Floats], Floats], size: int) -> Floats:
    """Of a function of steps (..., size), at no step."""
    above, below = np.split(natural(STEP * np.vstack([np.eye(size), -np.eye(size)])), 2)
    return (above - below) / (2 * STEP)


@dataclass(frozen=True)
class FreeModel:
    """Steps from a draw: of the fractions' coordinates, of the log curves, of the correlation."""

    likelihood: Likelihood
    mixing: FractionPrior
    draw: Draws

    @property
    def size(self) -> int:
        curves = self.draw.curves
        return self.mixing.size + curves[..., 1:].size + (self.draw.sway is not None)

    def moved(self, steps: Floats) -> Draws:
        draw, first = self.draw, self.mixing.size
        shape, x = draw.curves.shape, steps[:, :first]
        levels, tilts = (
            np.exp(applied(basis, x))
            for basis in (self.mixing.basis[: self.mixing.n_groups], self.mixing.tilt_basis)
        )
        # Each curve's fullest bin stays, so that the others' steps are nearly independent.
        factors = np.ones((len(steps), *shape))
        is_free = np.arange(shape[-1]) != draw.curves.argmax(axis=-1)[..., None]
        factors[:, is_free] = np.exp(steps[:, first : first + is_free.sum()])
        curves, sway = normalised(draw.curves * factors), None
        if draw.sway is not None:
            growth, of_sides = np.exp(steps[:, -1, None, None, None, None] / 2), curves[:, None]
            sway = growth * draw.sway / (draw.curves + 1e-300) * of_sides
            sway -= of_sides * sway.sum(axis=-1, keepdims=True)
        tilts = tilts if draw.tilts is None else tilts * draw.tilts
        return Draws(normalised(draw.fractions * levels), curves, tilts, sway)

    def moments(self, observed: Patterns | None = None) -> tuple[Floats, Floats]:
        """The gradient at the observed events, and the expected information."""
        likelihood, draw = self.likelihood, self.draw
        slopes = slopes_of(lambda steps: likelihood.natural(self.moved(steps)), self.size)
        gradient, information = likelihood.moments(draw, *likelihood.expected(draw), slopes)
        own = slice(self.mixing.size)
        information[own, own] += self.mixing.bonds
        if observed:
            gradient, _ = likelihood.moments(draw, observed, observed.counts, slopes)
        return gradient, information


def correlation_significance(
    likelihood: Likelihood, mixing: FractionPrior, draw: Draws, patterns: Patterns
) -> float:
    """In standard deviations, at a fit of independent jets: the efficient score.

    The part that other fractions and curves could mimic is projected out, since the fit has
    already absorbed it. That also makes it standard normal when the jets are independent.
    """
    count = affordable_bins(likelihood, TESTED_BINS, TESTED_PATTERNS)
    coarse = coarse_bins(draw.curves, count, likelihood)
    slight = replace(draw, sway=sway_of(draw.curves, np.array(SLIGHT))).merged(coarse)
    model = FreeModel(likelihood.merged(coarse), mixing, slight)
    gradient, information = model.moments(patterns.merged(coarse))
    scale = 1 / np.sqrt(np.maximum(np.diag(information), 1e-300))
    gradient, information = scale * gradient, scale * information * scale[:, None]
    mimicked = np.linalg.solve(
        information[:-1, :-1] + 1e-9 * np.eye(model.size - 1), information[-1, :-1]
    )
    left = 1 - mimicked @ information[-1, :-1]
    return float((gradient[-1] - mimicked @ gradient[:-1]) / np.sqrt(np.maximum(left, 1e-6)))
