import itertools

import numpy as np
import pytest
from scipy import stats

import flavormix_core as fm
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import mean_position
from flavormix_core.model.draws import Draws
from flavormix_core.model.labels import Labels

GUIDES = fm.Run().drawn_guides(fm.Run().simulation_axis)[:, 0]


def draws(count=4000, **settings):
    return fm.Prior(**settings).kind.build(GUIDES).draw(np.random.default_rng(0), count)


def relabelled(labels, fractions, curves):
    found, _ = labels.relabelled(Draws.ungrouped(fractions, curves))
    return found.fractions[:, 0], found.curves[:, :, 0]


def test_each_flavor_has_its_own_gp():
    logs = np.log(draws(name="gp", gp_variances=(0.04, 1), gp_lengths=(1, 6)) / GUIDES)
    expected = 2 * np.array([0.04, 1]) * (1 - np.exp(-4 / np.array([1, 36])))
    assert np.var(logs[..., 10] - logs[..., 12], axis=0) == pytest.approx(expected, rel=0.06)
    with pytest.raises(fm.InputError, match="one for each flavor"):
        fm.Run(prior=fm.Prior(name="gp", gp_lengths=(1, 2, 3)))


def test_a_dirichlet_bin_is_a_beta():
    alpha = 50 * GUIDES[0, 15]
    assert (
        stats.kstest(draws(name="dirichlet")[:, 0, 15], stats.beta(alpha, 50 - alpha).cdf).pvalue
        > 0.01
    )


def test_the_gp_has_its_kernel():
    logs = np.log(draws(name="gp")[:, 1] / GUIDES[1])
    assert np.var(logs[:, 10] - logs[:, 12]) == pytest.approx(0.5 * (1 - np.exp(-4 / 9)), rel=0.06)


def test_point_curves_fall_on_both_sides_of_their_mode():
    steps = np.diff(np.log(draws(name="point", modes=(8, 21))[:, 0]))
    assert (steps[:, :7] > 0).all()
    assert (steps[:, 7:] < 0).all()
    assert stats.kstest(steps[:, 3], stats.halfnorm(scale=0.5).cdf).pvalue > 0.01


def test_the_average_over_modes_matches_building_each_curve():
    prior = fm.Prior(name="unimodal").kind.build(GUIDES)
    rng = np.random.default_rng(0)
    point = {name: rng.normal(block) for name, block in prior.start().items()}
    steps, expected = 0.5 * prior.coefficients(point)[0], np.zeros(24)
    for mode, weight in enumerate(prior.peak_weights(point)[0]):
        heights = np.exp([-steps[min(m, mode) : max(m, mode)].sum() for m in range(24)])
        expected += weight * heights / heights.sum()
    assert prior.curves(point)[0] == pytest.approx(expected)


def test_relabelling_swaps_curves_and_fractions_together():
    labels = Labels.of(Classes(("cccc", "ccbb", "bbbb")), fm.Prior(name="unimodal"), GUIDES, False)
    fractions, curves = relabelled(
        labels, np.array([[0.1, 0.6, 0.3]] * 2), np.array([GUIDES, GUIDES[::-1]])
    )
    assert fractions.tolist() == [[0.1, 0.6, 0.3], [0.3, 0.6, 0.1]]
    assert (np.diff(mean_position(curves)) > 0).all()


def test_an_asymmetric_list_is_never_relabelled():
    labels = Labels.of(Classes(("llll", "blll", "bbll")), fm.Prior(name="unimodal"), GUIDES, False)
    _, curves = relabelled(labels, np.array([[0.1, 0.6, 0.3]]), GUIDES[None, ::-1])
    assert not labels.in_order(curves[:, :, None]).any()


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_three_flavors_are_relabelled_from_any_order(order):
    classes = Classes(("ll", "cl", "cc", "bl", "bc", "bb"))
    curves = fm.Simulation().true_curves(classes, np.linspace(-7, 12, 9), ())[:, 0]
    fractions = np.array([0.05, 0.1, 0.15, 0.2, 0.23, 0.27])
    renamed = str.maketrans("lcb", "".join("lcb"[order.index(i)] for i in range(3)))
    by_name = {
        "".join(sorted(n.translate(renamed))): f
        for n, f in zip(classes.names, fractions, strict=True)
    }
    switched = np.array([by_name["".join(sorted(name))] for name in classes.names])
    labels = Labels.of(classes, fm.Prior(name="unimodal"), curves, False)
    found = relabelled(labels, switched[None], curves[None, order])
    assert (found[0][0].tolist(), found[1][0].tolist()) == (fractions.tolist(), curves.tolist())
