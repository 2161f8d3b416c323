import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import flavormix_core as fm
from flavormix_core.data.curves import GN1_LIKE, PAPER_GUIDES, Curve
from flavormix_core.pipeline.inputs import prepare


@pytest.mark.parametrize("flavor", "lcb")
def test_curves_follow_the_digitised_ones(shared, flavor):
    table = pd.read_csv(shared / "paper/gn1_curves.csv")
    ours, theirs = Curve().density(flavor, table["score"].to_numpy()), table[flavor]
    assert np.abs(ours / ours.sum() - theirs / theirs.sum()).sum() / 2 < 0.02


def test_scores_follow_their_flavors_curve():
    events = fm.simulate(20_000, (0.2, 0.5, 0.3), seed=2)

    def cdf(x):
        return sum(w * stats.norm.cdf(x, mean, width) for w, mean, width in GN1_LIKE["b"])

    scores = events["score_2"][events["flavor_2"] == "b"]
    assert stats.kstest(scores, lambda x: (cdf(x) - cdf(-7)) / (cdf(12) - cdf(-7))).pvalue > 0.01
    b_jets = (events.filter(like="flavor") == "b").sum(axis=1).value_counts().sort_index()
    assert list(b_jets.index) == [0, 2, 4]
    assert stats.chisquare(b_jets, [4000, 10_000, 6000]).pvalue > 0.01


def test_the_copula_has_the_correlation_asked_for():
    events = fm.simulate(20_000, (1, 0, 0), correlation=0.3)
    rank = stats.spearmanr(events["score_1"], events["score_3"]).statistic
    assert 2 * np.sin(np.pi * rank / 6) == pytest.approx(0.3, abs=0.02)


def test_the_papers_guide_is_a_beta_density_at_the_bin_centres():
    density = stats.beta.pdf((np.arange(24) + 0.5) / 24, 4.5, 2.25)
    assert PAPER_GUIDES["b"].as_guide("b", np.linspace(-7, 12, 25)) == pytest.approx(
        density / density.sum()
    )


def test_shift_and_width_move_the_mean_and_the_spread():
    narrow = Curve(shape="beta", alpha=30, beta=30)
    plain, moved = (
        fm.simulate(20_000, (1, 0), "c,b", curves={"c": curve})["score_1"]
        for curve in (narrow, narrow.changed(shift=1, widen=1.5))
    )
    assert moved.mean() - plain.mean() == pytest.approx(1, abs=0.02)
    assert moved.std() / plain.std() == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize(
    ("classes", "unknown"), [("cccc,ccbb,bbbb", "bbcc"), ("llll,blll,bbll", "cbll")]
)
def test_an_unknown_class_that_counts_as_a_listed_one_adds_to_its_truth(classes, unknown):
    source = fm.Simulation(events=20_000, unknown_class=unknown, unknown_fraction=0.5)
    sample, _ = prepare(fm.Run(source=source, classes=classes))
    assert sample.truth.fractions == pytest.approx([0.15, 0.8, 0.05])
    assert sample.truth.class_counts.sum(axis=1) / 20_000 == pytest.approx(
        [0.15, 0.8, 0.05, 0], abs=0.01
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"events": 5}, "The setting events is '5'. Give 10 or more."),
        ({"events": "many"}, "The setting events is 'many'. Give a whole number."),
        ({"fractions": (-1, 2)}, "The setting fractions is '-1'. Give 0 or more."),
        ({"correlation": float("nan")}, "Give a finite number."),
        ({"event": 5}, "There is no setting 'event'."),
    ],
)
def test_a_refused_setting_is_explained_in_plain_words(settings, message):
    with pytest.raises(fm.InputError, match=re.escape(message)):
        fm.Simulation(**settings)
