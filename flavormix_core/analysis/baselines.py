"""The methods that flavormix is compared with. Each takes the curves as known."""

import numpy as np

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.arrays import Floats
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.draws import Draws
from flavormix_core.model.likelihood import Likelihood

CUT_EFFICIENCY = 0.77


def template_fit(
    likelihood: Likelihood, patterns: Patterns, templates: Floats, region: int | None = None
) -> list[Estimate]:
    """Maximum-likelihood fractions, with errors from the Hessian: one set for all these events.

    The templates are (flavors, pT bins, bins).
    """
    if region is not None:
        patterns = patterns[patterns.groups.region[patterns.group] == region]
    likelihoods = likelihood.by_class(Draws(np.empty(0), templates), patterns)
    likelihoods /= likelihoods.sum(axis=0)
    counts, size = patterns.counts, len(likelihoods)
    moves = np.eye(size)[:-1] - np.eye(size)[-1]

    def derivatives(fractions: Floats, barrier: float) -> tuple[Floats, Floats]:
        scores = likelihoods / (fractions @ likelihoods)
        curvature = (scores * counts) @ scores.T + np.diag(barrier / fractions**2)
        return moves @ (scores @ counts + barrier / fractions), moves @ curvature @ moves.T

    # Newton steps inside a fading barrier reach a maximum on the simplex's edge as well.
    fractions = np.full(size, 1 / size)
    for barrier in np.repeat(np.geomspace(1, 1e-7, 8), 5):
        gradient, curvature = derivatives(fractions, barrier)
        step = np.linalg.solve(curvature, gradient) @ moves
        fractions = fractions + step / max(1, np.max(-step / fractions) / 0.9)
    # The ridge, no tighter than the simplex itself, keeps an undetermined error finite.
    covariance = np.linalg.inv(derivatives(fractions, 0)[1] + 1e-6 * moves @ moves.T)
    errors = np.minimum(np.sqrt(np.diag(moves.T @ covariance @ moves)), 1)
    return list(map(Estimate.of_fitted_fraction, fractions, errors))


def cut_and_count(likelihood: Likelihood, patterns: Patterns, guides: Floats) -> list[Estimate]:
    """Count the jets of each event that pass the 77% working point, and unfold with the guides."""
    efficiency, bins = 1 - np.cumsum(guides[-1].mean(axis=0))[:-1], np.arange(patterns.n_bins)
    sides = 1 * (bins > np.abs(efficiency - CUT_EFFICIENCY).argmin())
    sides += bins >= likelihood.preselection.edge if likelihood.preselection else 0
    coarse = np.unique(sides, return_inverse=True)[1]
    templates = guides @ np.eye(coarse[-1] + 1)[coarse]
    return template_fit(likelihood.merged(coarse), patterns.merged(coarse), templates)
