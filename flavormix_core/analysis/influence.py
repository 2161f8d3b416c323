"""How much of each fraction's uncertainty comes from the events, and how much from the prior."""

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.model.likelihood import pattern_probabilities
from flavormix_core.model.posterior import Posterior, Problem

DRAWS = 800
EVENTS = 500


def data_shares(problem: Problem, posterior: Posterior) -> Floats:
    """The scatter of the posterior mean over resampled events, over the posterior variance.

    That part shrinks with more events. The rest is what the events leave open, and the prior sets.
    An event's pull on the mean is its covariance with that event's log likelihood: the
    infinitesimal jackknife.
    """
    patterns = problem.patterns
    fractions, curves = posterior.thinned(DRAWS)
    # Evenly spaced events stand for all of them.
    ranks = np.linspace(0, patterns.events - 1, min(EVENTS, patterns.events))
    bins = patterns.bins[:, np.searchsorted(np.cumsum(patterns.counts), ranks, side="right")]
    logs = np.log(pattern_probabilities(problem.classes, fractions, curves, bins))
    halves = zip(np.array_split(fractions, 2), np.array_split(logs, 2), strict=True)
    pulls = np.array([(f - f.mean(axis=0)).T @ log / len(f) for f, log in halves])
    first, second = pulls - pulls.mean(axis=-1, keepdims=True)
    # A product across separate chains keeps Monte Carlo noise out of the square.
    scatter = patterns.events * (first * second).mean(axis=-1)
    return np.clip(scatter / fractions.var(axis=0), 0, 1)
