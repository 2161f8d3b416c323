import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import flavormix_core as fm
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import Binning
from flavormix_core.data.classes import Classes
from flavormix_core.data.events import Jets
from flavormix_core.data.patterns import Grid
from flavormix_core.data.tallying import tally_events

RNG = np.random.default_rng(0)
GAUSSIAN, PROBABILITIES = RNG.normal(0, 1, 2000), RNG.beta(0.3, 0.3, 2000)


def as_jets(*parts):
    scores = np.concatenate(parts)[None].astype(float)
    return Jets(scores, None, np.arange(scores.size), (("all", scores.size),), names=("tag",))


@given(st.lists(st.floats(-3, 3) | st.sampled_from([-2.0, 0.5, 2.0]), min_size=1))
def test_bins_match_numpy_with_the_outside_folded_in(scores):
    edges, scores = np.array([-2, -0.3, 0.5, 2]), np.array(scores)
    bins, folded = Axis(edges).assign(scores)
    assert np.array_equal(
        np.bincount(bins, minlength=3), np.histogram(scores.clip(-2, 2), edges)[0]
    )
    assert (folded["underflow"], folded["overflow"]) == ((scores < -2).sum(), (scores > 2).sum())


@pytest.mark.parametrize("marker", [-1, -2, -10, -3000, np.nan])
@pytest.mark.parametrize("scores", [GAUSSIAN, PROBABILITIES])
def test_markers_join_the_lowest_bin_and_leave_the_range_alone(scores, marker):
    marked = as_jets(scores, np.full(300, marker))
    axis = Binning().axis_for(marked)
    bins, folded = axis.assign(marked.scores)
    assert np.array_equal(axis.edges, Binning().axis_for(as_jets(scores)).edges)
    assert folded["no_score"] == 300
    assert not bins[0, -300:].any()


@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_rounded_negative_scores_are_not_markers(decimals):
    assert Binning().axis_for(as_jets((2 * GAUSSIAN).round(decimals))).markers == ()


def test_an_outlier_does_not_stretch_the_range():
    assert Binning().axis_for(as_jets(GAUSSIAN[:40], [1e6])).edges[-1] < 4


def test_probabilities_are_binned_in_their_logit_with_0_and_1():
    jets = as_jets(PROBABILITIES, [0, 1])
    axis = Binning().axis_for(jets)
    assert axis.in_logit
    assert np.isfinite(axis.edges).all()
    assert axis.assign(jets.scores)[0][0, -2:].tolist() == [0, 23]


def test_working_points_inside_0_and_1_are_read_as_probabilities():
    axis = Binning(edges=(0, 0.05, 0.3, 0.7, 1)).axis_for(as_jets(PROBABILITIES))
    assert axis.assign(np.array([0.04, 0.3, 0.7, 1], np.float32))[0].tolist() == [0, 2, 3, 3]


def test_few_distinct_values_get_a_bin_each():
    assert Binning().axis_for(as_jets(np.arange(500) % 5)).edges.tolist() == [
        -0.5,
        0.5,
        1.5,
        2.5,
        3.5,
        4.5,
    ]


def test_too_many_patterns_are_refused():
    scores = np.random.default_rng(1).random((6, 600_000))
    jets = Jets(scores, None, np.arange(600_000), (("all", 600_000),))
    with pytest.raises(fm.InputError, match="fewer than 100 bins"):
        tally_events(Axis(np.linspace(0, 1, 101)), [jets], Classes(("cccccc", "bbbbbb")), Grid())


@pytest.mark.parametrize("marker", [-99.9, -9.99, -1.5, 999])
def test_other_taggers_markers_do_not_switch_the_logit_off(marker):
    axis = Binning().axis_for(as_jets(PROBABILITIES, np.full(60, marker)))
    assert (axis.in_logit, axis.markers) == (True, (marker,))


@pytest.mark.parametrize(
    ("edges", "in_logit"),
    [((-1, 0, 0.05, 0.7, 1.01), False), ((-8, 0, 8), True), ((-5, -1, 0.5, 5), True)],
)
def test_the_inner_edges_tell_the_scale(edges, in_logit):
    assert Binning(edges=edges).axis_for(as_jets(PROBABILITIES)).in_logit == in_logit
