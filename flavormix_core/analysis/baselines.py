"""The methods that flavormix is compared with. Each takes the curves as known."""

import numpy as np

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.arrays import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.likelihood import Likelihood

CUT_EFFICIENCY = 0.77


def template_fit(likelihood: Likelihood, patterns: Patterns, templates: Floats) -> list[Estimate]:
    """Maximum-likelihood fractions, with errors from the Hessian."""
    likelihoods = likelihood.by_class(templates, patterns)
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
    efficiency = 1 - np.cumsum(guides[-1])[:-1]
    tagged = (np.arange(patterns.n_bins) > np.abs(efficiency - CUT_EFFICIENCY).argmin()).astype(int)
    return template_fit(likelihood, patterns.merged(tagged), normalised(guides @ np.eye(2)[tagged]))
