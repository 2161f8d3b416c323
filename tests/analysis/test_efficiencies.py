import json
import shlex
import zipfile

import awkward as ak
import numpy as np
import pytest
import uproot

import flavormix_core as fm
from flavormix_core.cli.main import main
from flavormix_core.reporting.report import report_html

DEEPJET = {"loose": 0.0494, "medium": 0.277, "tight": 0.7264}


def as_probabilities(events):
    scores = events.filter(like="score")
    return events.assign(**(1 / (1 + np.exp(3 - scores))))


def jets_of(events, flavor):
    scores, flavors = (events.filter(like=stem).to_numpy() for stem in ("score", "flavor"))
    return scores[flavors == flavor]


@pytest.fixture(scope="module")
def sample():
    return as_probabilities(fm.simulate(1500, seed=21))


@pytest.fixture(scope="module")
def guide():
    return as_probabilities(fm.simulate(1000, seed=22))


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"bins": 12}, ["60%", "70%", "77%", "85%"]),
        ({"bins": 12, "threshold": DEEPJET}, list(DEEPJET)),
        ({"edges": (0, *DEEPJET.values(), 1)}, ["0.0494", "0.277", "0.7264"]),
    ],
)
def test_working_points_are_edges_with_the_efficiency_of_the_jets_above(
    sample, guide, options, names
):
    result = fm.fit(sample, guide=guide, **options)
    rows = result.efficiencies()
    assert [row.working_point for row in rows[::2]] == names
    for row in rows:
        assert row.threshold in result.sample.edges
        assert row.guide_jets == (jets_of(guide, row.flavor) >= row.score).sum()
        assert row.of_guide == pytest.approx((jets_of(guide, row.flavor) >= row.score).mean())
        true = (jets_of(sample, row.flavor) >= row.score).mean()
        assert abs(row.measured.mean - true) < min(3 * row.measured.sd, 0.04)


def test_thresholds_reach_the_bundle_its_command_and_show(sample, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample.to_parquet("sample.parquet")
    points = ["--threshold", "medium=0.277", "--threshold", "0.9"]
    assert (
        main(["fit", "sample.parquet", *points, "--bins", "10", "--json", "--out", "run.zip"]) == 0
    )
    rows = json.loads(capsys.readouterr().out)["efficiencies"]
    assert [(row["working_point"], row["score"]) for row in rows[::2]] == [
        ("medium", 0.277),
        ("0.9", 0.9),
    ]
    with zipfile.ZipFile("run.zip") as archive:
        command = json.loads(archive.read("manifest.json"))["command"]
        assert b"medium," in archive.read("tables/efficiencies.csv")
    for words in (["show", "run.zip"], shlex.split(command)[1:]):
        main([*words, "--json"])
        assert json.loads(capsys.readouterr().out)["efficiencies"] == rows
    opened = fm.load("run.zip")
    assert opened.efficiencies("medium") == opened.efficiencies(0.277)
    with pytest.raises(fm.InputError, match="inside a bin"):
        opened.efficiencies(0.3)


def test_an_efficiency_sums_the_curves_above_its_edge(result):
    _, b = result.efficiencies(result.sample.edges[10])
    above = result.posterior.curves[:, 1, 10:].sum(axis=1)
    assert (b.measured.mean, b.measured.sd) == pytest.approx((above.mean(), above.std(ddof=1)))


def test_without_a_guide_there_is_no_scale_factor(result):
    assert {row.scale_factor for row in result.efficiencies()} == {None}
    assert "Scale factor</th>" not in report_html(result)


def test_a_scale_factor_carries_the_guides_binomial_error(sample, guide):
    few = guide[:40]
    highest_c = np.sort(jets_of(few, "c"))[-1]
    result = fm.fit(
        sample,
        guide=few,
        threshold={"one": highest_c, "none": highest_c + 1e-6, "m": 0.277},
        bins=12,
        classes="cccc,ccbb,bbbb",
    )
    one, none = result.efficiencies("one")[0], result.efficiencies("none")[0]
    assert (one.guide_jets, none.guide_jets, none.scale_factor) == (1, 0, None)
    assert one.scale_factor.sd > 0.9 * one.scale_factor.mean
    b = result.efficiencies("m")[1]
    of_guide = np.sqrt((1 - b.of_guide) / b.guide_jets)
    expected = np.hypot(of_guide, b.measured.sd / b.measured.mean)
    assert b.scale_factor.sd / b.scale_factor.mean == pytest.approx(expected, rel=0.05)


def test_a_tail_without_jets_gets_a_bound_that_says_so_and_holds_the_truth():
    """The light jets' true tail is far above the guide's, and too few jets pass to show it."""
    source = fm.Simulation(events=300, fractions=(0.5, 0.3, 0.2), curves={"l": fm.Curve(widen=1.1)})
    exact = dict.fromkeys("lb", fm.Curve())
    run = fm.Run(
        source=source, classes="ll,bl,bb", guides=exact, binning={"thresholds": [{"score": 9}]}
    )
    result = fm.execute(run)
    light, b = result.efficiencies()
    assert (light.bound, b.bound) == (True, False)
    assert "± ≥" in str(result)
    true = 1 - np.interp(9, np.linspace(-7, 12, 1901), source.curve("l").cumulative("l"))
    assert light.measured.interval95[0] <= true <= light.measured.interval95[1]


@pytest.mark.parametrize(("jets", "classes"), [(2, "ll,bl,bb"), (4, "llll,blll,bbll,bbbl")])
def test_one_law_on_real_jets_gives_scale_factors_of_one(shared, tmp_path, jets, classes):
    """Scores rise with pT, so a guide of all jets would be softer than the leading ones."""
    with uproot.open(shared / "atlas/mc_110140.stop_wtchan.root") as file:
        real = file["mini"].arrays(["jet_pt", "jet_trueflav"])
    pt, is_b = ak.to_numpy(ak.flatten(real.jet_pt)), ak.to_numpy(ak.flatten(real.jet_trueflav)) == 5
    for seed, name in enumerate(("sample", "guide")):
        noise = np.random.default_rng(seed).normal(size=len(pt))
        scores = np.where(is_b, 3 + 1.5 * np.log(pt / 60_000) + 2.5 * noise, -2 + 1.5 * noise)
        table = ak.with_field(real, ak.unflatten(scores, ak.num(real.jet_pt)), "jet_tag")
        ak.to_parquet(table, tmp_path / f"{name}.parquet", extensionarray=False)
    result = fm.fit(
        tmp_path / "sample.parquet",
        guide=tmp_path / "guide.parquet",
        scores="jet_tag",
        classes=classes,
        bins=12,
    )
    assert result.to_json()["flavors"] == {"l": "l+c", "b": "b"}
    for row in result.efficiencies():
        if row.flavor == "b":
            assert abs(row.scale_factor.mean - 1) < min(2.5 * row.scale_factor.sd, 0.05)
