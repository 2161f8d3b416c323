import numpy as np
import pandas as pd
import pytest

import flavormix_core as fm
from flavormix_core.data.axis import Axis
from flavormix_core.data.classes import Classes
from flavormix_core.data.files.guide_files import read_guide_files
from flavormix_core.data.smoothing import smooth
from flavormix_core.pipeline.inputs import prepare

AXIS, CLASSES = Axis(np.linspace(-7, 12, 25)), Classes(("c", "b"))
TRUE = fm.Simulation().true_curves(CLASSES, AXIS.edges, ())[:, 0]


def guides_from(path, classes=CLASSES, **columns):
    guide = read_guide_files(fm.EventFile(path=path, **columns), None, fm.Structure(), 1)
    return guide.curves(AXIS, classes.flavors, 1000 * TRUE.sum(axis=0))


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


@pytest.mark.parametrize("name", ["weight", "genWeight", "mcWeight", "weight_mc_NOSYS"])
def test_a_weight_column_is_used_unless_it_is_turned_off(tmp_path, name):
    events = fm.simulate(60_000, (0.5, 0.5), "c,b")
    kept = np.where(events["score_1"] > 3, 1, 0.25)
    thinned = events.assign(**{name: 1 / kept})[np.random.default_rng(0).random(len(kept)) < kept]
    thinned.to_parquet(tmp_path / "guide.parquet")
    assert distance(guides_from(tmp_path / "guide.parquet"), TRUE) < 0.02
    assert distance(guides_from(tmp_path / "guide.parquet", weight="none"), TRUE) > 0.15


@pytest.mark.parametrize("kind", ["counts", "shares", "densities", "unknown"])
def test_uneven_histograms_are_read_by_their_normalisation(tmp_path, kind):
    edges = -7 + 19 * np.linspace(0, 1, 81) ** 1.5
    shares = fm.Simulation().true_curves(CLASSES, edges, ())[:, 0]
    heights = {
        "counts": (10**6 * shares).round(),
        "shares": shares,
        "densities": shares / np.diff(edges),
        "unknown": 37.5 * shares,
    }[kind]
    columns = {"low": edges[:-1], "high": edges[1:], "c": heights[0], "b": heights[1]}
    pd.DataFrame(columns).to_csv(tmp_path / "guide.csv")
    if kind == "unknown":
        with pytest.raises(fm.InputError, match="may be densities"):
            guides_from(tmp_path / "guide.csv")
    else:
        assert distance(guides_from(tmp_path / "guide.csv"), TRUE) < 0.005


def test_smoothing_follows_uneven_bins():
    edges = np.cumsum([-7, *np.tile([0.4, 1.5], 10)])
    true = fm.Simulation().true_curves(CLASSES, edges, ())[:, 0][0]
    histograms = np.random.default_rng(0).multinomial(200, true, 20)
    assert distance(np.mean([smooth(each, edges) for each in histograms], axis=0), true) < 0.05


@pytest.mark.parametrize("from_a_file", [False, True])
def test_a_drawn_guide_that_equals_the_truth_holds_the_truth_in_uneven_bins(
    events_csv, from_a_file
):
    edges, source = (
        (-7, -4, 2.5, 3, 12),
        {"source": fm.EventFile(path=events_csv)} if from_a_file else {},
    )
    drawn = {"c": fm.Curve(), "b": fm.Curve()}
    _, problem = prepare(fm.Run(**source, binning=fm.Binning(edges=edges), guides=drawn))
    jets = fm.simulate(100_000, (0.5, 0.5), "c,b")
    for guide, flavor in zip(problem.guides, "cb", strict=True):
        counts = np.histogram(jets["score_1"][jets["flavor_1"] == flavor], edges)[0]
        assert guide == pytest.approx(counts / counts.sum(), abs=0.007)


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
    """To a precision that is fixed here, so that wider errors cannot pass."""
    source = fm.Simulation(events=3000, seed=41)
    result = fm.execute(fm.Run(source=source, classes=classes, guide_error=0))
    factor = result.efficiencies(result.threshold(0.6))[-1].scale_factor
    assert factor.mean == pytest.approx(1, abs=0.06)
    assert 0.005 < factor.sd < 0.06
