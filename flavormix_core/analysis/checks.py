"""Posterior predictive checks, which need no truth. Their cost does not grow with the events."""

import itertools
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import (
    Groups,
    Patterns,
    Preselection,
    all_patterns,
    event_codes,
    possible_patterns,
)
from flavormix_core.model.approximation.composition import fraction_prior
from flavormix_core.model.draws import Draws
from flavormix_core.model.information import (
    TESTED_BINS,
    TESTED_PATTERNS,
    affordable_bins,
    coarse_bins,
    correlation_significance,
)
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem

REPLICAS = 400
DRAWN_PATTERNS = 500_000  # draws x patterns; past this, replicas share their draws
TAGGING_EFFICIENCY = 0.7
# A check fails below its threshold. Together they are set to flag under 10% of correct samples.
THRESHOLDS = {"scores": 0.01, "tags": 0.01, "correlation": 0.02}
SCORES = "The model does not describe the pooled scores"
TAGS = "The model does not describe the number of tagged jets per event"
PAIRS = "The model does not describe how the scores of an event go together"
CORRELATED = "Scores within an event are more correlated than the classes explain"
EDGE_EVENTS, STEEPEST_EDGE = 15, 2.5  # of a distribution that was cut, and has not just ended


@dataclass(frozen=True)
class Check:
    name: str
    p_value: float
    failure: str  # what it means if it fails
    observed: Floats
    expected: Floats
    spread: Floats  # standard deviation of the replicas

    @property
    def failed(self) -> bool:
        return self.p_value < THRESHOLDS[self.name]


@dataclass(frozen=True)
class Checks:
    all: tuple[Check, ...]
    jets_by_flavor: Floats  # expected, (flavors, bins)
    tagged_from_bin: int
    group_of_bin: Ints
    cut_off: Preselection | None  # one that the events show, and that the fit was not told of

    def __getitem__(self, name: str) -> Check:
        return next(check for check in self.all if check.name == name)


def run_checks(problem: Problem, posterior: Posterior) -> Checks:
    rng = np.random.default_rng([problem.seed, 4])
    likelihood, jets = problem.likelihood, problem.classes.jets
    count = affordable_bins(likelihood, TESTED_BINS, TESTED_PATTERNS)
    affordable = DRAWN_PATTERNS // possible_patterns(likelihood.groups, count)
    draws = posterior.thinned(int(np.clip(affordable, 10, REPLICAS)))
    of_replica = np.arange(REPLICAS) % len(draws.fractions)
    expected_jets = likelihood.expected_jets(draws)
    scores = _scores_check(problem.patterns, expected_jets.sum(axis=2)[of_replica], rng)

    # In a few wide bins, a region's replica is one multinomial draw over all patterns.
    coarse = coarse_bins(draws.curves, count, likelihood)
    every = all_patterns(Groups.single(jets), int(coarse[-1]) + 1)
    observed = _by_region(every, merged := problem.patterns.merged(coarse), merged.counts[None])[0]
    expected = _by_region(every, *likelihood.merged(coarse).expected(draws.merged(coarse)))[
        of_replica
    ]
    replicas = rng.multinomial(observed.sum(axis=-1).round().astype(int), normalised(expected))
    counts = observed, replicas, expected

    efficiency = 1 - np.cumsum(np.bincount(coarse, posterior.curves[:, -1].mean(axis=0)))[:-1]
    first_tagged = 1 + int(np.abs(efficiency - TAGGING_EFFICIENCY).argmin()) if coarse[-1] else 0
    tagged = np.eye(jets + 1)[(every.bins >= first_tagged).sum(axis=0)]
    tags = _histogram_check("tags", TAGS, *(each @ tagged for each in counts))
    if cut_off := _cut_off(problem, draws.mean()):
        tags = replace(tags, p_value=1 / (1 + REPLICAS))
    checks = [scores, tags]
    if jets > 1:
        checks.append(_correlation_check(problem, draws.mean(), every, counts))
    by_flavor = expected_jets.mean(axis=0).sum(axis=(0, 2))
    return Checks(tuple(checks), by_flavor, int(np.argmax(coarse >= first_tagged)), coarse, cut_off)


def _by_region(every: Patterns, patterns: Patterns, counts: Floats | Ints) -> Floats:
    """From (draws, patterns) to (draws, regions, every pattern of scores), whatever the pT."""
    groups, n_bins = patterns.groups, every.n_bins
    place = np.searchsorted(event_codes(every.bins, n_bins), event_codes(patterns.bins, n_bins))
    place += groups.region[patterns.group] * len(every)
    sums = [np.bincount(place, own, groups.grid.regions * len(every)) for own in counts]
    return np.reshape(sums, (len(counts), -1, len(every)))


def _scores_check(patterns: Patterns, expected: Floats, rng: np.random.Generator) -> Check:
    """In each region and pT bin. `expected` is (replicas, regions, pT bins, bins)."""
    places = patterns.groups.region[patterns.group] * expected[0, 0].size + patterns.cells
    observed = np.sum(
        [np.bincount(jet, patterns.counts, expected[0].size) for jet in places], axis=0
    )
    observed, expected = (
        observed.reshape(-1, patterns.n_bins),
        expected.reshape(REPLICAS, -1, patterns.n_bins),
    )
    replicas = rng.multinomial(
        observed.sum(axis=-1).round().astype(int), normalised(expected + 1e-300)
    )
    return _histogram_check("scores", SCORES, observed, replicas, expected)


def _histogram_check(
    name: str, failure: str, observed: Floats, replicas: Floats | Ints, expected: Floats
) -> Check:
    """Of (parts, bins). Each part is tested, and their sum is kept to be shown."""

    def distance(counts: Floats | Ints) -> Floats:
        # Freeman-Tukey: unlike chi-squared, it is steady in bins that are nearly empty.
        return np.sum((np.sqrt(counts + 0.375) - np.sqrt(expected + 0.375)) ** 2, axis=(-2, -1))

    # Never zero: a finite number of replicas cannot show that.
    p_value = float((1 + np.sum(distance(replicas) >= distance(observed))) / (1 + REPLICAS))
    shown = (
        observed.sum(axis=0),
        expected.sum(axis=1).mean(axis=0),
        replicas.sum(axis=1).std(axis=0),
    )
    return Check(name, p_value, failure, *shown)


def _correlation_check(
    problem: Problem, draw: Draws, every: Patterns, counts: tuple[Floats, Ints, Floats]
) -> Check:
    """The table of pairs of jets; and if they were fitted as independent, the test of that."""
    one_hot = np.eye(every.n_bins)[every.bins]
    pairs = sum(a[:, :, None] * b[:, None, :] for a, b in itertools.permutations(one_hot, 2))
    tables = [np.tensordot(each, pairs, 1) for each in counts]
    table = _histogram_check("correlation", PAIRS, *(t.reshape(*t.shape[:-2], -1) for t in tables))
    p_value, failure = table.p_value, PAIRS
    if draw.sway is None:
        z = correlation_significance(
            problem.likelihood, fraction_prior(problem), draw, problem.patterns
        )
        of_copula = max(NormalDist().cdf(-z), 1 / (1 + REPLICAS))
        p_value, failure = min((of_copula, CORRELATED), (2 * p_value, PAIRS))
    observed, replicas = (_over_margins(each.sum(axis=-3)) for each in tables[:2])
    return Check(
        "correlation", p_value, failure, observed, replicas.mean(axis=0), replicas.std(axis=0)
    )


def _over_margins(table: Floats) -> Floats:
    """1 where two jets of an event are independent."""
    margin = table.sum(axis=-1)
    independent = margin[..., :, None] * margin[..., None, :] / margin.sum(axis=-1)[..., None, None]
    return table / np.maximum(independent, 1e-12)


def _cut_off(problem: Problem, draw: Draws) -> Preselection | None:
    """Where an event's k-th highest score ends abruptly, though both the guides and a shuffle of
    the jets expect it to go on.

    The fitted curves cannot tell, since they bend to mimic a preselection.
    """
    patterns, named, likelihood = problem.patterns, problem.preselection, problem.likelihood
    bins = np.arange(patterns.n_bins)
    for jets, scores in list(enumerate(np.sort(patterns.bins, axis=0)[:0:-1], 1))[::-1]:
        found = Preselection(jets, int(scores.min()))
        # The threshold lies inside the first bin, so the next two show the slope.
        second, third = np.bincount(scores, patterns.counts, len(bins) + 2)[found.edge + 1 :][:2]
        if not (found.edge and second >= EDGE_EVENTS and third < STEEPEST_EDGE * second):
            continue
        sides = 1 * (bins >= found.edge) + (bins >= (named.edge if named else 0))
        coarse = np.unique(sides, return_inverse=True)[1]
        shuffled = np.broadcast_to(normalised(patterns.pooled()), draw.curves.shape)
        both = Draws(draw.fractions, np.array([problem.guides_by_pt, shuffled])).merged(coarse)
        every, events = likelihood.merged(coarse).expected(both)
        failing = events @ ~Preselection(jets, coarse[found.edge]).passes(every.bins)
        if failing.min() > EDGE_EVENTS:
            return found
    return None
