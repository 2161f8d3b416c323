"""pT bins, compositions, regions, spectra, preselections and correlated jets, through real fits."""

import io
import json
import shlex
import zipfile

import correctionlib
import numpy as np
import pandas as pd
import pytest

import flavormix_core as fm
from benchmarks.closure import COLUMNS, PT_BINS, calibration_sample, true_efficiencies
from flavormix_core.data.structure import Structure
from flavormix_core.exchange.links import from_query, to_query
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.reporting.repeat_command import fit_command
from flavormix_core.teaching.presets import DI_HIGGS, TOP_PAIRS
from tests.support.processes import flavormix, flavormix_json

EFFECTS = {
    "pt_dependence": 1,
    "mass_peak": True,
    "classes": "ccc,cbb,bbb",
    "fractions": (0.3, 0.5, 0.2),
}
EVENTS = fm.simulate(1200, control_events=1800, seed=61, **EFFECTS).round(3)
OPTIONS = shlex.split(
    "--classes ccc,cbb,bbb --bins 8 --pt-bins 25 60 --pretag 1 2.5 --threshold M=4 "
    "--region 'SR=control == 0' --region 'CR=control == 1' --spectrum mass 50 100 150 250 "
    "--jet-correlation fit"
)


def pull(estimate, truth):
    return abs(estimate.mean - truth) / estimate.sd


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("structure")
    EVENTS.to_csv(folder / "events.csv", index=False)
    fm.simulate(6000, control_events=9000, seed=62, **EFFECTS).to_parquet(folder / "guide.parquet")
    return folder


@pytest.fixture(scope="module")
def printed(folder):
    outputs = "--out", folder / "run.zip", "--calibration", folder / "factors.json.gz"
    return flavormix_json(
        "fit", folder / "events.csv", "--guide", folder / "guide.parquet", *OPTIONS, *outputs
    )


def test_every_feature_at_once_recovers_the_labels(printed):
    passing = EVENTS[(EVENTS.filter(like="score") >= 2.5).any(axis=1)]
    assert (printed["events"]["used"], printed["pt_edges"], printed["good"]) == (
        len(passing),
        [25, 60],
        True,
    )
    assert printed["jet_correlation"]["interval95"][0] < 0.03
    is_signal = (passing.filter(like="flavor") == "b").all(axis=1)
    for control, region in enumerate(printed["regions"].values()):
        own = passing.control == control
        assert region["events"] == own.sum()
        true = np.histogram(passing.mass[own & is_signal], (50, 100, 150, 250))[0]
        for found, count in zip(region["spectrum"]["counts"]["bbb"], true, strict=True):
            assert abs(found["mean"] - count) < 3 * found["sd"]
    for name, bins in printed["spectrum"]["counts"].items():
        assert sum(each["mean"] for each in bins) == pytest.approx(printed["counts"][name]["mean"])
        assert np.sum(printed["spectrum"]["covariance"][name]) == pytest.approx(
            printed["counts"][name]["sd"] ** 2
        )
    scores, pt, flavors = (
        EVENTS.filter(like=name).to_numpy() for name in ("score", "pt_", "flavor")
    )
    for row in printed["efficiencies"][2:]:
        own = (flavors == row["flavor"]) & ((pt >= 60) == row["pt_bin"])
        assert abs(row["measured"]["mean"] - np.mean(scores[own] >= 4)) < 3 * row["measured"]["sd"]


def test_correctionlib_gives_each_pt_bins_factor(printed, folder):
    correction = correctionlib.CorrectionSet.from_file(str(folder / "factors.json.gz"))[
        "scale_factor"
    ]
    factors = {(r["flavor"], r["pt_bin"]): r["scale_factor"] for r in printed["efficiencies"]}
    for pt, pt_bin in ((10.0, 0), (59.9, 0), (60.0, 1), (4000.0, 1)):
        own = factors["b", pt_bin]
        assert correction.evaluate("up", "M", 5, 0.0, pt) == pytest.approx(own["mean"] + own["sd"])
    assert np.sqrt(np.diag(printed["scale_factor_covariance"])) == pytest.approx(
        [f["sd"] for f in factors.values()]
    )


def test_the_bundle_opens_whole_and_its_command_repeats_it(printed, folder, monkeypatch):
    opened = fm.load(folder / "run.zip")
    assert json.loads(json.dumps(opened.to_json())) == printed
    monkeypatch.chdir(folder)
    assert (
        flavormix_json(*shlex.split(fit_command(opened.run))[1:])["regions"] == printed["regions"]
    )
    assert len(opened.table("spectrum")) == 2 * 3 * 3
    assert opened.rocs.estimated["Bayesian"].auc == pytest.approx(
        opened.rocs.true["Bayesian"].auc, abs=0.04
    )
    toys = fm.toys(like=opened, count=1)
    assert (
        pull(
            toys.toys[0].fit[toys.names.index("bbb in SR")],
            opened.regions["SR"].fractions["bbb"].mean,
        )
        < 3.5
    )


@pytest.mark.parametrize("name", ["pattern_group", "group_stratum", "group_pt", "pt_guides"])
def test_a_bundle_with_edited_groups_is_refused(printed, folder, tmp_path, name):
    with (
        zipfile.ZipFile(folder / "run.zip") as old,
        zipfile.ZipFile(tmp_path / "run.zip", "w") as new,
    ):
        arrays, edited = dict(np.load(io.BytesIO(old.read("events.npz")))), io.BytesIO()
        np.savez(edited, **arrays | {name: arrays[name] + 3})
        new.writestr("events.npz", edited.getvalue())
        for part in ("manifest.json", "draws.npz"):
            new.writestr(part, old.read(part))
    with pytest.raises(fm.InputError, match="edited or damaged"):
        fm.load(tmp_path / "run.zip")


def test_a_dict_of_samples_gives_the_regions_that_cuts_give(tmp_path):
    parts = dict(zip(("SR", "CR"), (part for _, part in EVENTS.groupby("control")), strict=True))
    options = {"classes": "ccc,cbb,bbb", "bins": 8, "range": (-7, 12), "prior": "gp"}
    by_cuts = fm.fit(EVENTS, region={"SR": "control == 0", "CR": "control == 1"}, **options)
    for name, part in parts.items():
        part.to_parquet(tmp_path / f"{name}.parquet")
    arrays = {name: part.filter(like="score").to_numpy() for name, part in parts.items()}
    for given in (parts, arrays, {name: tmp_path / f"{name}.parquet" for name in parts}):
        assert fm.fit(given, **options).regions == by_cuts.regions
    shifted = fm.with_variations(fm.fit(parts, **options | {"bins": 4, "prior": "dirichlet"}))
    assert all(list(each.regions) == ["SR", "CR"] for each in shifted.variations if each.fractions)


def test_correlated_jets_are_found_and_no_longer_bias_the_signal():
    run = fm.Run(binning=fm.Binning(bins=12)).simulating(events=2000, correlation=0.3).with_seed(63)
    result, independent = fm.execute(run), fm.execute(run.modelling(jet_correlation="none"))
    assert max(pull(result.fractions["bbbb"], 0.1), pull(result.jet_correlation, 0.3)) < 3
    assert independent.fractions["bbbb"].mean > 0.17
    assert (independent.jet_correlation, independent.verdict.failed_checks[-1]) == (
        None,
        "correlation",
    )


def test_a_correlation_of_another_shape_fails_its_check():
    """Each event's first two jets share their score's bin, which no common shift can describe."""
    events = fm.simulate(1500, seed=64)
    twins = events.score_1 + np.random.default_rng(0).normal(0, 0.1, 1500)
    result = fm.fit(
        events.assign(score_2=twins).filter(like="score"), bins=8, jet_correlation="fit"
    )
    assert "correlation" in result.verdict.failed_checks


def test_a_preselection_is_noticed_and_then_modelled():
    run = fm.Run(binning=fm.Binning(bins=12)).simulating(
        events=1000, fractions=(0.1, 0.7, 0.2), pretag=(2, 2.5)
    )
    unnamed = fm.execute(run.modelling(jet_correlation="none").with_prior("gp"))
    assert any("looks preselected: every event has 2 or more" in doubt for doubt in unnamed.doubts)
    named = fm.execute(run.modelling(pretag=(2, 2.5)))
    assert named.verdict.good
    assert pull(named.fractions["bbbb"], 0.2) < 3


def test_a_preselected_guide_gives_the_curves_of_all_jets(folder, tmp_path):
    guide = pd.read_parquet(folder / "guide.parquet")
    guide[(guide.filter(like="score") >= 2.5).any(axis=1)].to_parquet(tmp_path / "tagged.parquet")
    whole, tagged = (
        prepare(
            file_run(folder / "events.csv", guide=path, pretag=(1, 2.5), edges=(-7, 0, 2.5, 6, 12))
        )[0]
        for path in (folder / "guide.parquet", tmp_path / "tagged.parquet")
    )
    assert tagged.guide.passing == pytest.approx(whole.guide.passing, abs=0.025)


def test_a_real_calibration_in_pt_bins(shared):
    sample, guide = calibration_sample(99)
    result = fm.fit(
        sample, guide=guide, jets=2, classes="all", pt_bins=PT_BINS, composition=0.05, **COLUMNS
    )
    rows = [e.measured for e in result.efficiencies() if e.flavor == "b" and e.pt_bin is not None]
    assert max(map(pull, rows, true_efficiencies(sample, 2)[-1])) < 3
    assert max(each.sd for each in rows) < 0.022


@pytest.mark.parametrize("run", [DI_HIGGS, TOP_PAIRS])
def test_links_and_forecasts_follow_the_model(run):
    assert from_query(to_query(run)) == run
    plain = fm.forecast(run.changed(structure=fm.Structure(pretag=run.structure.pretag)))
    own = fm.forecast(run)
    assert (own.regions or [own])[0].curves_free[-1] < 0.7 * plain.curves_free[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pt-bins 60 25", "must rise"),
        ("--pt-bins 25000 60000", "in GeV"),
        ("--pt-bins 25 60 --prior gp", "adaptive prior"),
        ("--pt-bins 25,60", "put spaces"),
        ("--composition 0.05", "--guide"),
        ("--composition 5", "give 0.05"),
        ("--region control==0", "no name"),
        ("--region A=mass>100 --region B=mass>90", "both 'A' and 'B'"),
        ("--region A=mass>100 --region B=mass<0", "No event is left in the region 'B'"),
        ("--region A=pt>50", "for each jet"),
        ("--region '<b>=mass>1'", "no name"),
        ("--region '@A=mass>1'", "region's name"),
        ("--spectrum mass 50 100", "three edges"),
        ("--spectrum mas 50 100 150", "'mass'"),
        ("--spectrum mass 1000 2000 3000", "No event"),
        ("--pretag 4 2.5", "among the fitted jets"),
        ("--pretag 1 99", "--pretag"),
    ],
)
def test_bad_options_name_their_cause(folder, options, message):
    done = flavormix(
        "fit", folder / "events.csv", "--classes", "ccc,cbb,bbb", *shlex.split(options)
    )
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("cut", "is_noted"),
    [
        ("score_1 > 0", True),
        ("SCORE_2 > 0", True),
        ("count(score > 0) > 0", True),
        ("tagged", True),
        ("mass > 60", False),
    ],
)
def test_a_cut_on_the_score_points_to_the_preselection(folder, cut, is_noted):
    options = {"classes": "ccc,cbb,bbb", "cut": [cut], "define": ["tagged = score_1 > 0"]}
    sample, _ = prepare(file_run(folder / "events.csv", **options))
    assert any("--pretag" in note for note in sample.notes) == is_noted


@pytest.mark.parametrize(("edges", "unit"), [((250, 1000, 5000), "GeV"), ((0, 20_000), "MeV")])
def test_the_unit_of_the_pt_bins(edges, unit):
    assert Structure(pt_bins=edges).pt_unit == unit
