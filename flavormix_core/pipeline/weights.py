"""Weighted events as the unweighted ones that would be as precise."""

from dataclasses import replace

import numpy as np

from flavormix_core.analysis.baselines import template_fit
from flavormix_core.arrays import Floats
from flavormix_core.data.events import Sample, Weights
from flavormix_core.data.patterns import Patterns
from flavormix_core.errors import InputError
from flavormix_core.model.draws import Draws
from flavormix_core.model.problem import Problem

FEWEST_EVENTS = 10  # effective ones
MOST_NEGATIVE = 0.25  # of the summed size of the patterns' weights
TELLING_EVENTS = 20  # of a class, for its own weights to count
NEIGHBOURS = 16


def as_effective(sample: Sample, squares: Floats, problem: Problem) -> Sample:
    """Of a sample whose counts are sums of weights. `squares` are the sums of their squares."""
    sums = sample.patterns.counts
    total, negative = float(sums.sum()), -sums[sums < 0].sum() / (np.abs(sums).sum() or 1)
    if not total > np.sqrt(FEWEST_EVENTS * squares.sum()) or negative > MOST_NEGATIVE:
        raise InputError(
            f"The weights are worth {max(total, 0) ** 2 / (squares.sum() or 1):.0f} events, and "
            f"{negative:.0%} of them is negative. A fit needs {FEWEST_EVENTS} events, and at most "
            f"{MOST_NEGATIVE:.0%}. Use more events, or another weight (--weight)."
        )
    patterns = _without_negatives(sample.patterns)
    scale = 1 / _typical_weight(patterns, squares, problem)
    truth = sample.truth and replace(
        sample.truth,
        class_counts=scale * sample.truth.class_counts,
        histograms=scale * sample.truth.histograms,
    )
    effective = replace(patterns, counts=scale * patterns.counts)
    return replace(sample, patterns=effective, truth=truth, weights=Weights(total, scale * total))


def _without_negatives(patterns: Patterns) -> Patterns:
    """A negative count would reward a curve for vanishing, so its neighbours pay it off."""
    counts = patterns.counts.astype(float)
    places = np.vstack([patterns.bins, patterns.n_bins * patterns.group]).T
    while (debtors := np.flatnonzero(counts < 0)).size:
        from scipy.spatial import KDTree

        payers = np.flatnonzero(counts > 0)
        ranks = list(range(1, min(NEIGHBOURS, len(payers)) + 1))
        nearest = KDTree(places[payers]).query(places[debtors], ranks)[1]
        for debtor, near in zip(debtors, payers[nearest], strict=True):
            paid = np.minimum(np.cumsum(counts[near]), -counts[debtor])
            counts[near] = (counts[near] - np.diff(paid, prepend=0)).clip(0)
            counts[debtor] += paid[-1]
    return replace(patterns, counts=counts)


def _typical_weight(patterns: Patterns, squares: Floats, problem: Problem) -> float:
    """Sum of squares over sum: of all events, or of the class in a region that has the heaviest."""
    overall, guides = squares.sum() / patterns.counts.sum(), problem.guides_by_pt
    likelihood, groups = problem.likelihood, patterns.groups
    fitted = template_fit(likelihood, replace(patterns, counts=patterns.counts / overall), guides)
    fractions = np.tile([each.mean for each in fitted], (len(groups), 1))
    joint = likelihood.joint(Draws(fractions, guides), patterns)
    in_region = groups.region[patterns.group] == np.arange(groups.grid.regions)[:, None, None]
    shares = in_region * joint / joint.sum(axis=0)
    sums, own_squares = shares @ patterns.counts, shares @ squares
    telling = sums**2 > TELLING_EVENTS * own_squares
    return float(np.max(own_squares[telling] / sums[telling], initial=overall))
