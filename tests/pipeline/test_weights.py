"""Weighted samples, and weights of a guide's processes."""

import numpy as np
import pandas as pd
import pytest

import flavormix_core as fm
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare

EVENTS = fm.simulate(1500, seed=71)


@pytest.fixture(scope="module")
def plain():
    return fm.fit(EVENTS).fractions["bbbb"]


@pytest.mark.parametrize("scale", [1e-6, 300.0])
def test_the_scale_of_the_weights_changes_nothing(plain, scale):
    scaled = fm.fit(EVENTS.assign(w=scale), weight="w")
    assert scaled.fractions["bbbb"].mean == pytest.approx(plain.mean, abs=0.2 * plain.sd)
    assert scaled.fractions["bbbb"].sd == pytest.approx(plain.sd, rel=0.15)
    assert scaled.counts["bbbb"].mean == pytest.approx(1500 * scale * plain.mean, rel=0.05)


def test_errors_follow_the_effective_events_with_some_negative_weights(plain, tmp_path):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1, 1500) * rng.choice([1, -1], 1500, p=[0.95, 0.05])
    result = fm.fit(EVENTS.assign(w=weights), weight="w")
    kish = weights.sum() ** 2 / (weights**2).sum()
    assert 0.6 * kish < result.sample.weights.effective_events <= kish
    assert result.fractions["bbbb"].sd > 1.2 * plain.sd
    result.save(tmp_path / "run.zip")
    assert fm.load(tmp_path / "run.zip").counts == result.counts


def test_weights_change_the_fractions():
    is_signal = (EVENTS.filter(like="flavor") == "b").all(axis=1)
    weights = np.where(is_signal, 4.0, 1.0)
    found = fm.fit(EVENTS.assign(w=weights), weight="w").fractions["bbbb"]
    assert abs(found.mean - np.average(is_signal, weights=weights)) < 2 * found.sd < 0.15


@pytest.mark.parametrize(
    ("weights", "cause"),
    [(0.0, "worth 0 events"), (np.resize([1, -1], 1500), "negative"), (np.nan, "missing")],
)
def test_useless_weights_are_refused(weights, cause):
    with pytest.raises(fm.InputError, match=cause):
        fm.fit(EVENTS.assign(w=weights), weight="w")


def test_a_factor_for_each_guide_equals_a_column_of_weights(tmp_path):
    first = fm.simulate(900, seed=72)
    second = fm.simulate(900, seed=73, curves={"b": fm.Curve(shift=-1)})
    first.to_parquet(tmp_path / "first.parquet")
    second.to_parquet(tmp_path / "second.parquet")
    by_file = fm.fit(EVENTS, guide=sorted(tmp_path.iterdir()), guide_scales=[1, 3])
    by_column = fm.fit(EVENTS, guide=pd.concat([first.assign(weight=1), second.assign(weight=3)]))
    np.testing.assert_allclose(by_file.problem.guides, by_column.problem.guides)


def test_the_guide_gets_the_samples_weight_if_it_has_it(tmp_path):
    guide = fm.simulate(900, seed=72)
    guide.assign(w=np.where(guide.score_1 > 3, 3, 1)).to_parquet(tmp_path / "guide.parquet")
    EVENTS.assign(w=1).to_parquet(path := tmp_path / "sample.parquet")
    inherited, named, without = (
        prepare(file_run(path, guide=tmp_path / "guide.parquet", weight="w", guide_weight=name))[1]
        for name in (None, "w", "none")
    )
    assert np.array_equal(inherited.guides, named.guides)
    assert not np.allclose(inherited.guides, without.guides)
