"""Event classifiers, and their true and estimated ROC curves."""

from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.analysis.roc import Roc, binomial_band, roc
from flavormix_core.arrays import Floats, Ints, blocks
from flavormix_core.data.classes import Classes
from flavormix_core.data.events import Truth
from flavormix_core.data.patterns import Patterns
from flavormix_core.model.draws import Draws
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem
from flavormix_core.model.replicas import replicate_labelled

SIMULATED_EVENTS = 6000
ROC_DRAWS = 30
# Draws x patterns. Many patterns mean many events, a narrow posterior and little to average.
AVERAGING_BUDGET = 1_000_000


@dataclass(frozen=True)
class Rocs:
    """By method for the signal class, and by class for the Bayesian method."""

    true: dict[str, Roc]
    estimated: dict[str, Roc]
    true_by_class: dict[str, Roc]
    estimated_by_class: dict[str, Roc]


def class_probabilities(likelihood: Likelihood, draws: Draws, patterns: Patterns) -> Floats:
    """The average over draws of each draw's own Pr(class | pattern): (classes, patterns)."""
    averages = []
    for block in blocks(len(patterns), AVERAGING_BUDGET // draws.fractions[:, 0].size):
        joint = likelihood.joint(draws, patterns[block])
        averages.append((joint / joint.sum(axis=1, keepdims=True)).mean(axis=0))
    return np.hstack(averages)


def posterior_class_probabilities(problem: Problem, posterior: Posterior) -> Floats:
    draws = posterior.thinned(max(AVERAGING_BUDGET // len(problem.patterns), 30))
    return class_probabilities(problem.likelihood, draws, problem.patterns)


def tags_needed(classes: Classes) -> int:
    """The cut asks for as many tags as the signal has jets of the heaviest flavor."""
    return int(classes.content[classes.signal, -1])


def cut_scores(classes: Classes, bins: Ints) -> Ints:
    """k jets pass a threshold when the k-th highest one does."""
    return np.sort(bins, axis=0)[-tags_needed(classes)]


def _one_against_rest(scores: Floats | Ints, weights: Floats, index: int) -> Roc | None:
    """Weights are (..., classes, patterns)."""
    return roc(scores, weights[..., index, :], np.delete(weights, index, axis=-2).sum(axis=-2))


def _present(curves: dict[str, Roc | None]) -> dict[str, Roc]:
    return {name: curve for name, curve in curves.items() if curve}


def _true_rocs(
    problem: Problem, posterior: Posterior, truth: Truth
) -> tuple[dict[str, Roc], dict[str, Roc]]:
    classes, bins, signal = problem.classes, problem.patterns.bins, problem.classes.signal

    def scored(scores: Floats | Ints, index: int) -> Roc | None:
        curve = _one_against_rest(scores, truth.class_counts, index)
        return curve and binomial_band(
            curve, problem.patterns.events - truth.class_counts[index].sum()
        )

    draws = posterior.thinned(max(min(100, AVERAGING_BUDGET // 4 // bins.shape[1]), 10))
    bayesian = class_probabilities(problem.likelihood, draws, problem.patterns)
    by_class = {name: scored(bayesian[i], i) for i, name in enumerate(classes.names)}
    by_method = {
        "Bayesian": by_class[classes.names[signal]],
        "Cut": scored(cut_scores(classes, bins), signal),
        "Sum of scores": scored(bins.sum(axis=0), signal),
    }
    if truth.curves is not None:
        known = Draws.of_truth(truth, problem.patterns.groups)[None]
        oracle = class_probabilities(problem.likelihood, known, problem.patterns)
        by_method["Oracle"] = scored(oracle[signal], signal)
    return _present(by_method), _present(by_class)


def _cut_roc_of_guides(problem: Problem, fractions: Floats) -> Roc | None:
    classes, guides = problem.classes, problem.guides
    # At each threshold, a jet's bin says if it passes the preselection (2) and the threshold (1).
    bins, chosen = np.arange(guides.shape[1]), problem.preselection
    sides = 2 * (bins >= (chosen.edge if chosen else 0)) + (bins >= bins[:, None])
    likelihood = replace(
        Likelihood.ungrouped(classes), preselection=chosen and chosen._replace(edge=2)
    )
    tags = likelihood.possible(4)
    by_tags = likelihood.by_class(Draws.ungrouped(fractions, guides @ np.eye(4)[sides]), tags)
    event_passes = (
        by_tags @ (tags.counts * ((tags.bins % 2).sum(axis=0) >= tags_needed(classes)))
    ).T
    decided_here = -np.diff(event_passes, axis=1, append=0).clip(max=0)
    return _one_against_rest(
        np.arange(guides.shape[1]), fractions[:, None] * decided_here, classes.signal
    )


def roc_curves(problem: Problem, posterior: Posterior, truth: Truth | None) -> Rocs:
    """Estimated curves use no truth: new events from the posterior, or the guides for the cut."""
    classes = problem.classes
    rng = np.random.default_rng([problem.seed, 5])
    weights = replicate_labelled(
        problem.likelihood, posterior.thinned(ROC_DRAWS), SIMULATED_EVENTS, rng
    )
    bayesian = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
    by_class = {
        name: _one_against_rest(bayesian[i], weights, i) for i, name in enumerate(classes.names)
    }
    estimated = {
        "Bayesian": by_class[classes.names[classes.signal]],
        "Cut": _cut_roc_of_guides(problem, posterior.fractions.mean(axis=0)),
    }
    true, true_by_class = _true_rocs(problem, posterior, truth) if truth else ({}, {})
    return Rocs(true, _present(estimated), true_by_class, _present(by_class))
