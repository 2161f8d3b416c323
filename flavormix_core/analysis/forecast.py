"""Cramer-Rao errors on the fractions: what the events could say with no prior at all."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.analysis.strata import region_fractions
from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised
from flavormix_core.model.draws import Draws
from flavormix_core.model.fractions import FractionPrior
from flavormix_core.model.information import FreeModel, affordable_bins, coarse_bins, slopes_of
from flavormix_core.model.likelihood import Likelihood

FULL_PATTERNS = 20_000  # four jets in 24 bins fit in this
MAP_PATTERNS = 350
FLAT = 1e-11  # an eigenvalue of the information, scaled to a unit diagonal


@dataclass(frozen=True)
class Forecast:
    """Standard deviations of each fraction; infinite along a flat direction."""

    curves_free: Floats
    curves_known: Floats
    flat_directions: int
    regions: tuple["Forecast", ...] = ()


def _errors(information: Floats, slopes: Floats) -> tuple[Floats, int]:
    """`slopes` (the first parameters, quantities) says how each quantity moves."""
    scale = 1 / np.sqrt(np.maximum(np.diag(information), 1e-300))
    strengths, directions = np.linalg.eigh(information * scale * scale[:, None])
    flat = strengths < FLAT
    loadings = slopes.T @ (scale[:, None] * directions)[: len(slopes)]
    variances = (loadings[:, ~flat] ** 2 / strengths[~flat]).sum(axis=1)
    moved = (loadings[:, flat] ** 2).sum(axis=1) > 1e-8 * (loadings**2).sum(axis=1)
    return np.where(moved, np.inf, np.sqrt(variances)), int(flat.sum())


def forecast(
    likelihood: Likelihood,
    draw: Draws,
    max_patterns: int = FULL_PATTERNS,
    mixing: FractionPrior | None = None,
) -> Forecast:
    """Of the `mixing`, only a composition and the bonds between pT bins count.

    Merging bins loses a little information, so the errors err on the large side.
    """
    count = affordable_bins(likelihood, draw.curves.shape[-1], max_patterns)
    coarse, grid = coarse_bins(draw.curves, count, likelihood), likelihood.groups.grid
    # At a fraction of exactly zero the bound does not exist; take the nearby one.
    draw = replace(draw, fractions=normalised(np.maximum(draw.fractions, 1e-4)))
    mixing = mixing or FractionPrior.of(likelihood)
    model, size = FreeModel(likelihood.merged(coarse), mixing, draw.merged(coarse)), mixing.size

    def fractions(steps: Floats) -> Floats:
        yields = likelihood.yields(model.moved(steps @ np.eye(size, model.size)).fractions)
        return np.hstack([yields.sum(axis=1), *region_fractions(yields, grid).swapaxes(0, 1)])

    slopes, (_, information) = slopes_of(fractions, size), model.moments()
    (free, flat), (known, _) = (
        _errors(information, slopes),
        _errors(information[:size, :size], slopes),
    )
    overall, *regions = (
        Forecast(*each, flat)
        for each in zip(
            np.split(free, 1 + grid.regions), np.split(known, 1 + grid.regions), strict=True
        )
    )
    return replace(overall, regions=tuple(regions) * (grid.regions > 1))


def of_class_list(classes: Classes, n_bins: int) -> Forecast:
    """Away from any blind line, so that its flat directions are those of the list itself."""
    generic = normalised(np.sqrt(np.arange(len(classes)) + 2.0) ** 3 % 1 + 0.3)
    # Distinct, well-filled curves: near-empty bins or equal guides would pass for flat directions.
    heights = np.random.default_rng(0).uniform(0.05, 1, (len(classes.flavors), n_bins))
    draw = Draws.ungrouped(generic, normalised(heights**2))
    return forecast(Likelihood.ungrouped(classes), draw, MAP_PATTERNS)


def simplex_grid(divisions: int) -> Floats:
    """Every triple of multiples of 1 / divisions that sums to 1."""
    pairs = itertools.product(range(divisions + 1), repeat=2)
    return np.array([(a, b, divisions - a - b) for a, b in pairs if a + b <= divisions]) / divisions


@dataclass(frozen=True)
class ForecastMap:
    """The error on the signal fraction for one event; it falls like 1 / sqrt(events)."""

    points: Floats  # (points, 3)
    curves_free: Floats
    curves_known: Floats


def forecast_map(classes: Classes, curves: Floats, divisions: int = 36) -> ForecastMap:
    points = simplex_grid(divisions)
    points = points[points.min(axis=1) > 0]
    likelihood = Likelihood.ungrouped(classes)
    mixing = FractionPrior.of(likelihood)
    found = [forecast(likelihood, Draws.ungrouped(p, curves), MAP_PATTERNS, mixing) for p in points]
    errors = np.array([(each.curves_free, each.curves_known) for each in found])[
        ..., classes.signal
    ]
    return ForecastMap(points, errors[:, 0], errors[:, 1])
