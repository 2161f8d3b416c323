from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import flavormix_core as fm
from flavormix_core.analysis.classifiers import class_probabilities, cut_scores, roc_curves
from flavormix_core.analysis.roc import roc
from flavormix_core.model.draws import Draws
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.posterior import Posterior
from flavormix_core.pipeline.inputs import prepare
from tests.support.oracles import event_probability, pairwise_auc

RUN, FRACTIONS = fm.Run(), np.array([0.3, 0.6, 0.1])


@given(*[st.lists(st.integers(0, 5), min_size=1)] * 2)
def test_auc_handles_ties_exactly(signal, background):
    is_signal = np.arange(len(signal + background)) < len(signal)
    found = roc(np.array(signal + background), 1.0 * is_signal, 1.0 * ~is_signal)
    assert found.auc == pytest.approx(pairwise_auc(signal, background))


def test_exact_aucs():
    likelihood, draw = (
        Likelihood.ungrouped(RUN.class_list),
        Draws.ungrouped(FRACTIONS, RUN.true_curves),
    )
    patterns = likelihood.possible(24)
    weights = likelihood.joint(draw, patterns) * patterns.counts
    optimal = class_probabilities(likelihood, draw[None], patterns)[2]
    scores = (optimal, patterns.bins.sum(axis=0), cut_scores(RUN.class_list, patterns.bins))
    aucs = [roc(score, weights[2], weights[:2].sum(axis=0)).auc for score in scores]
    assert aucs == pytest.approx([0.922, 0.911, 0.835], abs=0.0006)


def test_with_the_truth_known_estimated_aucs_are_the_exact_ones(result):
    certain = Posterior(FRACTIONS[None, None], RUN.true_curves[None, None], None, 0)
    estimated = roc_curves(replace(result.problem, guides=RUN.true_curves), certain, None).estimated
    assert estimated["Bayesian"].auc == pytest.approx(0.922, abs=0.01)
    assert estimated["Cut"].auc == pytest.approx(0.835, abs=0.0006)


def test_the_cut_for_two_b_jets_is_on_the_second_highest():
    run = fm.Run(source=fm.Simulation(events=3000), classes="llll,blll,bbll", guide_error=0)
    sample, problem = prepare(run)
    certain = Posterior(FRACTIONS[None, None], run.true_curves[None, None], None, 0)
    rocs = roc_curves(problem, certain, sample.truth)
    events = run.simulation.table(run.class_list)
    second = np.digitize(np.sort(events.filter(like="score"), axis=1)[:, -2], sample.edges)
    is_signal = (events.filter(like="flavor") == "b").sum(axis=1) == 2
    expected = pairwise_auc(second[is_signal], second[~is_signal])
    assert rocs.true["Cut"].auc == pytest.approx(expected)
    assert rocs.estimated["Cut"].auc == pytest.approx(expected, abs=0.02)
    assert expected > 0.88


def test_event_probabilities_average_each_draws_own(result):
    # So few draws that none is thinned away, and the two averages must be equal.
    posterior = replace(
        result.posterior,
        fraction_chains=result.posterior.fraction_chains[:, :100],
        curve_chains=result.posterior.curve_chains[:, :100],
    )
    result = replace(result, posterior=posterior)
    bins = result.sample.patterns.bins[:, result.sample.pattern_of_event[7]]
    names = result.run.classes
    each = [
        event_probability(names, "cb", fractions * [0, 0, 1], curves, bins)
        / event_probability(names, "cb", fractions, curves, bins)
        for fractions, curves in zip(posterior.fractions, posterior.curves, strict=True)
    ]
    assert result.event_probabilities().loc[7, "p_bbbb"] == pytest.approx(np.mean(each), rel=1e-6)
