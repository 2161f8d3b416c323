import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import all_patterns
from flavormix_core.model.likelihood import Draws, Likelihood
from tests.support.oracles import all_classes, event_probability


@st.composite
def models(draw):
    names = all_classes(draw(st.sampled_from(["cb", "lcb"])), draw(st.integers(1, 5)))
    classes = Classes(tuple(draw(st.lists(st.sampled_from(names), min_size=2, unique=True))))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    return (
        classes,
        rng.dirichlet(np.full(len(classes), 3)),
        rng.dirichlet(np.full(4, 3), len(classes.flavors)),
    )


@given(models())
def test_probabilities_match_enumeration_and_sum_to_one(model):
    classes, fractions, curves = model
    patterns = all_patterns(classes.jets, 4)
    found = Likelihood(classes).probabilities(Draws(fractions, curves), patterns)
    assert found @ patterns.counts == pytest.approx(1)
    for bins, probability in list(zip(patterns.bins.T, found, strict=True))[::7]:
        assert probability == pytest.approx(
            event_probability(classes.names, classes.flavors, fractions, curves, bins)
        )


@given(models())
def test_scores_match_finite_differences(model):
    classes, fractions, curves = model
    likelihood, patterns = Likelihood(classes), all_patterns(classes.jets, 4)
    step = 1e-7 * np.random.default_rng(0).normal(size=len(fractions) + curves.size)
    moved = (
        fractions + step[: len(fractions)],
        curves + step[len(fractions) :].reshape(curves.shape),
    )
    change = np.log(
        likelihood.probabilities(Draws(*moved), patterns)
        / likelihood.probabilities(Draws(fractions, curves), patterns)
    )
    assert step @ likelihood.scores(Draws(fractions, curves), patterns) == pytest.approx(
        change, abs=1e-9
    )
