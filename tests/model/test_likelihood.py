import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Grid, Groups, Preselection
from flavormix_core.model.correlation import sway_of
from flavormix_core.model.draws import Draws
from flavormix_core.model.information import slopes_of
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.replicas import replicate
from tests.support.oracles import all_classes, conditional_probability, event_probability


@st.composite
def models(draw):
    jets = draw(st.integers(1, 4))
    names = all_classes(draw(st.sampled_from(["cb", "lcb"])), jets)
    classes = Classes(tuple(draw(st.lists(st.sampled_from(names), min_size=2, unique=True))))
    rng, n_pt = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(1, 2))
    groups = Groups(
        np.sort(rng.integers(n_pt, size=(jets, 2)), axis=0), np.arange(2), Grid(n_pt, 2)
    )
    chosen = draw(st.sampled_from([None, Preselection(1, 2), Preselection(jets, 1)]))
    curves = rng.dirichlet(np.full(3, 3), (len(classes.flavors), n_pt))
    return Likelihood(classes, groups, np.array([3000.0, 5000.0]), chosen), Draws(
        rng.dirichlet(np.full(len(classes), 3), 2),
        curves,
        rng.lognormal(size=curves.shape[:2]) if n_pt > 1 else None,
        sway_of(curves, np.array(0.5)) if draw(st.booleans()) else None,
    )


@given(models())
def test_probabilities_match_enumeration_and_sum_to_one(model):
    likelihood, draw = model
    patterns, events = likelihood.expected(draw)
    assert np.bincount(patterns.group, events) == pytest.approx(likelihood.events)
    found, some = (
        likelihood.probabilities(draw, patterns),
        slice(None, None, len(patterns) // 3 + 1),
    )
    for bins, group, probability in zip(
        patterns.bins.T[some], patterns.group[some], found[some], strict=True
    ):
        pt, chosen = likelihood.groups.pt[:, group], likelihood.preselection
        assert probability == pytest.approx(
            conditional_probability(likelihood.classes, draw, group, pt, bins, chosen)
        )


def test_the_plain_case_is_the_papers():
    classes, rng = Classes(("cccc", "ccbb", "bbbb")), np.random.default_rng(0)
    fractions, curves = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(4), 2)
    likelihood = Likelihood.ungrouped(classes)
    patterns = likelihood.possible(4)
    expected = [
        event_probability(classes.names, "cb", fractions, curves, b) for b in patterns.bins.T
    ]
    assert likelihood.probabilities(Draws.ungrouped(fractions, curves), patterns) == pytest.approx(
        expected
    )


@given(models())
def test_moments_match_finite_differences(model):
    likelihood, draw = model
    patterns, rng = likelihood.possible(3), np.random.default_rng(0)
    moves = draw.each(lambda part: part * rng.normal(size=part.shape))

    def moved(steps):
        parts = zip(vars(draw).values(), vars(moves).values(), strict=True)
        return Draws(
            *(None if p is None else p + np.multiply.outer(steps[:, 0], m) for p, m in parts)
        )

    (scores,) = slopes_of(lambda steps: np.log(likelihood.probabilities(moved(steps), patterns)), 1)
    slopes = slopes_of(lambda steps: likelihood.natural(moved(steps)), 1)
    gradient, information = likelihood.moments(draw, patterns, patterns.counts, slopes)
    expected = patterns.counts @ scores, patterns.counts @ scores**2
    assert (gradient[0], information[0, 0]) == pytest.approx(expected, rel=1e-4, abs=1e-6)


@given(models())
def test_replicas_and_expected_jets_follow_the_probabilities(model):
    likelihood, draw = model
    every, expected = likelihood.expected(draw)
    jets = np.sum(
        [np.bincount(cells, expected, draw.curves[0].size) for cells in every.cells], axis=0
    )
    assert likelihood.expected_jets(draw).sum(axis=(0, 1)).ravel() == pytest.approx(jets)

    replica = replicate(likelihood, draw, likelihood.events.astype(int), np.random.default_rng(0))
    drawn = dict(zip(zip(replica.group, *replica.bins, strict=True), replica.counts, strict=True))
    observed = np.array([drawn.get(key, 0) for key in zip(every.group, *every.bins, strict=True)])
    assert observed.sum() == replica.events
    assert stats.chi2.sf(np.sum((observed - expected) ** 2 / (expected + 1)), len(every)) > 1e-5


@given(st.floats(0, 1.5), st.integers(0, 99))
def test_all_sides_of_a_correlated_event_are_curves(strength, seed):
    curves = np.random.default_rng(seed).dirichlet(np.full(6, 0.2), (2, 1))
    sway = sway_of(curves, np.array(strength))
    assert (curves + sway >= 0).all()
    assert sway.sum(axis=0) == pytest.approx(0, abs=1e-12)
    assert sway.sum(axis=-1) == pytest.approx(0, abs=1e-12)
