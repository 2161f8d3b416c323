"""Posterior predictive checks, which need no truth. Their cost does not grow with the events."""

import itertools
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from flavormix_core.analysis.estimates import merged_bins
from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import Patterns, pattern_codes
from flavormix_core.model.likelihood import Draws, Likelihood
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem

REPLICAS = 400
GROUPS = 6
TAGGING_EFFICIENCY = 0.7
# A check fails below its threshold. Together they are set to flag under 10% of correct samples.
THRESHOLDS = {"scores": 0.01, "tags": 0.01, "correlation": 0.02}
FAILURES = {
    "scores": "The model does not describe the pooled scores",
    "tags": "The model does not describe the number of tagged jets per event",
    "correlation": "Scores within an event are more correlated than the classes explain",
}


@dataclass(frozen=True)
class Check:
    name: str
    p_value: float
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

    def __getitem__(self, name: str) -> Check:
        return next(check for check in self.all if check.name == name)


def run_checks(problem: Problem, posterior: Posterior) -> Checks:
    rng = np.random.default_rng([problem.seed, 4])
    likelihood, classes, events = problem.likelihood, problem.classes, problem.patterns.events
    draws = posterior.thinned(REPLICAS)
    expected_jets, replica_jets = likelihood.replicate_jets(draws, events, rng)
    scores = _histogram_check(
        "scores", problem.patterns.pooled(), replica_jets.sum(axis=1), expected_jets.sum(axis=1)
    )

    # In a few wide bins, a whole replica sample is one multinomial draw over all patterns.
    coarse, groups = merged_bins(draws.curves, GROUPS)
    n_groups, draws = coarse.shape[-1], draws._replace(curves=coarse)
    grid, shares = likelihood.expected(draws)
    probabilities = normalised(shares)
    expected, replicas = events * probabilities, rng.multinomial(events, probabilities)
    place = np.searchsorted(
        pattern_codes(grid.bins, n_groups), pattern_codes(groups[problem.patterns.bins], n_groups)
    )
    observed = np.bincount(place, problem.patterns.counts, len(grid))

    efficiency = 1 - np.cumsum(coarse[:, -1].mean(axis=0))[:-1]
    first_tagged = 1 + int(np.abs(efficiency - TAGGING_EFFICIENCY).argmin()) if n_groups > 1 else 0
    tagged = np.eye(classes.jets + 1)[(grid.bins >= first_tagged).sum(axis=0)]
    checks = [
        scores,
        _histogram_check("tags", observed @ tagged, replicas @ tagged, expected @ tagged),
    ]

    if classes.jets > 1:
        one_hot = np.eye(n_groups)[grid.bins]
        pairs = sum(a[:, :, None] * b[:, None, :] for a, b in itertools.permutations(one_hot, 2))
        tables = [np.tensordot(counts, pairs, 1) for counts in (observed, replicas)]
        table, replica_tables = map(_over_margins, tables)
        signs = _correlation_signs(likelihood, draws.mean(), grid, expected.mean(axis=0))
        p_value = _tail_share(replicas @ signs, observed @ signs)
        checks.append(
            Check(
                "correlation",
                p_value,
                table,
                replica_tables.mean(axis=0),
                replica_tables.std(axis=0),
            )
        )
    return Checks(
        tuple(checks), expected_jets.mean(axis=0), int(np.argmax(groups >= first_tagged)), groups
    )


def _tail_share(replicated: Floats, observed: Floats) -> float:
    """Never zero: a finite number of replicas cannot show that."""
    return float((1 + np.sum(replicated >= observed)) / (1 + len(replicated)))


def _histogram_check(name: str, observed: Floats, replicas: Floats, expected: Floats) -> Check:
    def distance(counts: Floats) -> Floats:
        # Freeman-Tukey: unlike chi-squared, it is steady in bins that are nearly empty.
        return np.sum((np.sqrt(counts + 0.375) - np.sqrt(expected + 0.375)) ** 2, axis=-1)

    p_value = _tail_share(distance(replicas), distance(observed))
    return Check(name, p_value, observed, expected.mean(axis=0), replicas.std(axis=0))


def _over_margins(table: Floats) -> Floats:
    """1 where two jets of an event are independent."""
    margin = table.sum(axis=-1)
    independent = margin[..., :, None] * margin[..., None, :] / margin.sum(axis=-1)[..., None, None]
    return table / np.maximum(independent, 1e-12)


def _correlation_signs(
    likelihood: Likelihood, draw: Draws, patterns: Patterns, expected: Floats
) -> Floats:
    """How strongly each pattern speaks for a Gaussian copula within events: its efficient score.

    The part that other fractions and curves could mimic is projected out, since the fit has
    already absorbed it. That also makes the p-value close to uniform when the model is right.
    """
    normal, curves = NormalDist(), draw.curves
    inner = np.clip(np.cumsum(curves, axis=1)[:, :-1], 1e-12, 1 - 1e-12)
    density = np.vectorize(lambda share: normal.pdf(normal.inv_cdf(share)), otypes=[float])(inner)
    normal_moment = -np.diff(density, axis=1, prepend=0, append=0)
    # The probability is multilinear in the jets, so its second difference sums over pairs.
    step = 0.01
    moved = curves + step * np.array([-1, 0, 1])[:, None, None] * normal_moment
    below, here, above = likelihood.probabilities(draw._replace(curves=moved), patterns)
    score = (below + above - 2 * here) / (2 * step**2 * here)

    weight = np.sqrt(expected)
    mimics = likelihood.scores(draw, patterns).T
    mimics /= np.maximum(np.linalg.norm(mimics * weight[:, None], axis=0), 1e-300)
    return score - mimics @ np.linalg.lstsq(mimics * weight[:, None], score * weight, rcond=1e-6)[0]
