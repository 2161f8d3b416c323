import numpy as np
import pandas as pd
import pytest

import flavormix_core as fm
from flavormix_core.data.binning import Axis
from flavormix_core.data.classes import Classes
from flavormix_core.data.guides import read_guides, smooth

AXIS, CLASSES = Axis(np.linspace(-7, 12, 25)), Classes(("c", "b"))
TRUE = fm.Simulation().true_curves(CLASSES, AXIS.edges)


def guides_from(path, classes=CLASSES, **columns):
    return read_guides(fm.EventFile(path=path, **columns), classes, AXIS, None)


def distance(a, b):
    return np.abs(a - b).sum(axis=-1).max() / 2


def test_a_table_of_densities(shared):
    assert distance(guides_from(shared / "paper/gn1_curves.csv"), TRUE) < 0.02


def test_a_table_of_histograms(tmp_path):
    columns = {"low": AXIS.edges[:-1], "high": AXIS.edges[1:], "c": TRUE[0], "b": 7 * TRUE[1]}
    pd.DataFrame(columns).to_csv(tmp_path / "guide.csv")
    assert distance(guides_from(tmp_path / "guide.csv"), TRUE) < 0.002


def test_smoothing_beats_the_raw_histogram_of_few_jets():
    histograms = np.random.default_rng(0).multinomial(25, TRUE[0], 30)
    smoothed = np.array([smooth(histogram) for histogram in histograms])
    assert (smoothed > 0).all()
    assert np.abs(smoothed - TRUE[0]).mean() < 0.7 * np.abs(histograms / 25 - TRUE[0]).mean()


def test_named_weights_are_honoured(tmp_path):
    events = fm.simulate(40_000, (0.5, 0.5), "c,b")
    events["w"] = np.where(events["score_1"] > AXIS.edges[10], 3.0, 1.0)
    events.to_parquet(tmp_path / "guide.parquet")
    tilted = TRUE * np.where(np.arange(24) >= 10, 3, 1)
    assert (
        distance(
            guides_from(tmp_path / "guide.parquet", weight="w"),
            tilted / tilted.sum(axis=1)[:, None],
        )
        < 0.03
    )
    assert distance(guides_from(tmp_path / "guide.parquet"), TRUE) < 0.02


def test_unnamed_flavors_count_as_light(tmp_path):
    fm.simulate(20_000, (0.5, 0.5), "c,b").to_parquet(tmp_path / "guide.parquet")
    assert distance(guides_from(tmp_path / "guide.parquet", Classes(("l", "b"))), TRUE) < 0.03
    with pytest.raises(fm.InputError, match="has no l jets"):
        guides_from(tmp_path / "guide.parquet", Classes(("l", "c", "b")))


def test_guides_that_cannot_describe_the_samples_bins_are_refused():
    discriminants = fm.simulate(2000).filter(like="score")
    probabilities = 1 / (1 + np.exp(-discriminants))
    edges = np.linspace(0, 1, 21)
    heights = {"c": np.full(20, 5), "b": np.append(np.ones(19), 50)}
    histograms = pd.DataFrame({"low": edges[:-1], "high": edges[1:], **heights})
    with pytest.raises(fm.InputError, match="too coarse"):
        fm.fit(probabilities, guide=histograms)
    with pytest.raises(fm.InputError, match="different scales"):
        fm.fit(discriminants, guide=histograms)


@pytest.mark.parametrize("classes", ["cccc,ccbb,bbbb", "llll,blll,bbll"])
def test_a_right_guide_gives_scale_factors_of_one(classes):
    result = fm.execute(fm.Run(classes=classes, guide_error=0).with_seed(41))
    for efficiency in result.efficiencies(result.threshold(0.6)):
        assert abs(efficiency.scale_factor.mean - 1) < 2 * efficiency.scale_factor.sd
