"""Cramer-Rao errors on the fractions: what the events could say with no prior at all."""

import itertools
from dataclasses import dataclass

import numpy as np

from flavormix_core.analysis.estimates import merged_bins
from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import possible_patterns
from flavormix_core.model.likelihood import Draws, Likelihood

FULL_PATTERNS = 20_000  # four jets in 24 bins fit in this
MAP_PATTERNS = 350
FLAT = 1e-11  # an eigenvalue of the information, scaled to a unit diagonal


@dataclass(frozen=True)
class Forecast:
    """Standard deviations of each fraction; infinite along a flat direction."""

    curves_free: Floats
    curves_known: Floats
    flat_directions: int


def _coarse_enough(classes: Classes, curves: Floats, max_patterns: int) -> Floats:
    """Merging bins loses a little information, so the errors err on the large side."""
    sizes = range(curves.shape[-1], 3, -1)
    n_bins = next((n for n in sizes if possible_patterns(classes.jets, n) <= max_patterns), 4)
    return merged_bins(curves, n_bins)[0]


def _tangents(simplex: Floats) -> Floats:
    """Moves that keep the sum at 1, paid for by the largest entry: (entries - 1, entries)."""
    identity = np.eye(len(simplex))
    return np.delete(identity - identity[simplex.argmax()], simplex.argmax(), axis=0)


def _errors(information: Floats, of_fractions: Floats) -> tuple[Floats, int]:
    scale = 1 / np.sqrt(np.maximum(np.diag(information), 1e-300))
    strengths, directions = np.linalg.eigh(information * scale * scale[:, None])
    flat = strengths < FLAT
    loadings = of_fractions.T @ (scale[:, None] * directions)[: len(of_fractions)]
    variances = (loadings[:, ~flat] ** 2 / strengths[~flat]).sum(axis=1)
    moved = (loadings[:, flat] ** 2).sum(axis=1) > 1e-8 * (loadings**2).sum(axis=1)
    return np.where(moved, np.inf, np.sqrt(variances)), int(flat.sum())


def forecast(
    likelihood: Likelihood, draw: Draws, events: int, max_patterns: int = FULL_PATTERNS
) -> Forecast:
    curves = _coarse_enough(likelihood.classes, draw.curves, max_patterns)
    # At a fraction of exactly zero the bound does not exist; take the nearby one.
    fractions = normalised(np.maximum(draw.fractions, 1e-4))
    patterns, shares = likelihood.expected(Draws(fractions, curves))
    _, natural = likelihood.moments(Draws(fractions, curves), patterns, events * shares)

    moves = [_tangents(simplex) for simplex in (fractions, *curves)]
    starts = np.cumsum([0, *(move.shape[1] for move in moves)])
    tangents = np.vstack(
        [
            np.pad(m, ((0, 0), (at, starts[-1] - at - m.shape[1])))
            for m, at in zip(moves, starts[:-1], strict=True)
        ]
    )
    information = tangents @ natural @ tangents.T
    free, flat = _errors(information, moves[0])
    known, _ = _errors(information[: len(moves[0]), : len(moves[0])], moves[0])
    return Forecast(free, known, flat)


def of_class_list(likelihood: Likelihood, curves: Floats) -> Forecast:
    """Away from any blind line, so that its flat directions are those of the list itself."""
    generic = normalised(np.sqrt(np.arange(len(likelihood.classes)) + 2.0) ** 3 % 1 + 0.3)
    # Distinct, well-filled curves: near-empty bins or equal guides would pass for flat directions.
    distinct = normalised(np.random.default_rng(0).uniform(0.05, 1, curves.shape) ** 2)
    return forecast(likelihood, Draws(generic, distinct), 1, MAP_PATTERNS)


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
    coarse = _coarse_enough(classes, curves, MAP_PATTERNS)
    found = [forecast(Likelihood(classes), Draws(point, coarse), 1) for point in points]
    errors = np.array([(each.curves_free, each.curves_known) for each in found])[
        ..., classes.signal
    ]
    return ForecastMap(points, errors[:, 0], errors[:, 1])
