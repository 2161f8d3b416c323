"""From an experiment's files to what a colleague gets."""

import io
import json
import shlex
import zipfile

import awkward as ak
import correctionlib
import numpy as np
import pandas as pd
import pytest
import uproot

import flavormix_core as fm
from flavormix_core.pipeline.toys import run_like
from flavormix_core.reporting.repeat_command import fit_command
from tests.support.processes import flavormix, flavormix_json

SAMPLE = ("mc_110140.stop_wtchan.root", "mc_167747.WtaunuJetsBVeto.root")
GUIDE = "mc_110090.stop_tchan_top.root"
CODES = {"l": 0, "c": 4, "b": 5}


@pytest.fixture(scope="module")
def atlas(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas")
    options = "--scores jet_MV1 --classes ll,cl,bl,bc,bb --bins 10 --threshold M=0.7892"
    printed = flavormix_json(
        "fit",
        *(shared / "atlas" / name for name in SAMPLE),
        *("--guide", shared / "atlas" / GUIDE, *options.split()),
        *("--cut", "met_et > 30000", "--cut", "abs(jet_eta) < 2"),
        *("--calibration", folder / "sf.json.gz", "--out", folder / "run.zip"),
    )
    return printed, folder


def test_the_cut_flow_equals_plain_awkward(atlas, shared):
    def left(names):
        events = uproot.concatenate(
            {shared / "atlas" / name: "mini" for name in names}, ["met_et", "jet_eta", "jet_pt"]
        )
        two = ak.num(events.jet_pt) >= 2
        with_met = two & (events.met_et > 30000)
        central = with_met & (ak.sum(abs(events.jet_eta) < 2, axis=1) >= 2)
        return [len(events), *map(ak.sum, (two, with_met, central))]

    printed, _ = atlas
    assert list(printed["cut_flow"].values()) == left(SAMPLE)
    assert printed["files"] == {name: left([name])[-1] for name in SAMPLE}


def test_correctionlib_gives_the_printed_scale_factors(atlas):
    printed, folder = atlas
    correction = correctionlib.CorrectionSet.from_file(str(folder / "sf.json.gz"))["scale_factor"]
    assert len(printed["efficiencies"]) == 3
    for row in printed["efficiencies"]:
        mean, sd = row["scale_factor"]["mean"], row["scale_factor"]["sd"]
        found = [
            correction.evaluate(systematic, "M", CODES[row["flavor"]], 1.0, 5e4)
            for systematic in ("down", "central", "up")
        ]
        assert found == pytest.approx([mean - sd, mean, mean + sd])


def test_the_bundle_holds_the_covariance_and_a_command_that_repeats_it(atlas, shared, monkeypatch):
    printed, folder = atlas
    with zipfile.ZipFile(folder / "run.zip") as archive:
        table = pd.read_csv(io.BytesIO(archive.read("tables/scale_factor_covariance.csv")))
    errors = [row["scale_factor"]["sd"] for row in printed["efficiencies"]]
    np.testing.assert_allclose(np.sqrt(np.diag(table.iloc[:, 2:])), errors, rtol=1e-2)
    monkeypatch.chdir(shared / "atlas")
    again = flavormix_json(*shlex.split(fit_command(fm.load(folder / "run.zip").run))[1:])
    assert again["efficiencies"] == printed["efficiencies"]


def test_physlites_discriminant_is_fitted(shared):
    path, tagger = shared / "formats/PHYSLITE_example.root", "BTagging_AntiKt4EMPFlowAuxDyn.GN2v00"
    printed = flavormix_json(
        *("fit", path, "--tree", "CollectionTree", "--scores", "D", "--min-pt", 20000),
        *("--define", f"D=log({tagger}_pb / (0.2*{tagger}_pc + 0.8*{tagger}_pu))"),
        *("--classes", "ll,bl,bb", "--bins", 10),
    )
    pt = uproot.open(path)["CollectionTree"]["AnalysisJetsAuxDyn.pt"].array()
    assert printed["events"]["used"] == ak.sum(ak.sum(pt > 20000, axis=1) >= 2)
    assert printed["edges"][0] < -4 < 0 < printed["edges"][-1]


def test_a_calibration_needs_a_guide_and_replaces_only_a_calibration(events_csv, tmp_path):
    done = flavormix("fit", events_csv, "--calibration", tmp_path / "sf.json")
    assert (done.returncode, "--guide" in done.stderr) == (2, True)
    (tmp_path / "sf.json").write_text('{"description": "notes"}')
    done = flavormix(
        "fit", events_csv, "--guide", events_csv, "--calibration", tmp_path / "sf.json"
    )
    assert done.returncode == 2
    assert json.loads((tmp_path / "sf.json").read_text()) == {"description": "notes"}


@pytest.fixture(scope="module")
def control():
    return fm.fit(fm.simulate(4000, seed=81), guide=fm.simulate(4000, seed=82))


def test_a_result_and_its_bundle_guide_alike(control, events_csv, tmp_path):
    control.save(tmp_path / "control.zip")
    guided = fm.fit(events_csv, guide=control)
    assert np.array_equal(guided.sample.edges, control.sample.edges)
    np.testing.assert_allclose(guided.problem.guides, control.posterior.mean.curves, atol=1e-3)
    by_bundle = fm.fit(events_csv, guide=tmp_path / "control.zip")
    np.testing.assert_allclose(by_bundle.problem.guides, guided.problem.guides, rtol=1e-5)


def test_another_guide_shifts_the_scale_factors(events_csv, tmp_path):
    fm.simulate(3000, seed=82).to_parquet(tmp_path / "guide.parquet")
    softer = fm.simulate(3000, seed=83, curves={"b": fm.Curve(shift=-1.5)})
    softer.to_parquet(tmp_path / "softer.parquet")
    result = fm.fit(
        events_csv,
        guide=tmp_path / "guide.parquet",
        other_guides=tmp_path / "softer.parquet",
        threshold="M=4",
    )
    (varied,), nominal = result.variations, result.efficiencies()[-1]
    assert "softer" in varied.label
    assert varied.scale_factors["M"]["b"].mean > 1.1 * nominal.scale_factor.mean
    result.save(tmp_path / "run.zip")
    assert fm.load(tmp_path / "run.zip").variations == result.variations


def test_toys_like_a_run_have_its_size_curves_and_guides(control, tmp_path):
    control.save(tmp_path / "run.zip")
    toy = fm.execute(run_like(control))
    assert (toy.sample.events, toy.run.classes) == (4000, control.run.classes)
    np.testing.assert_allclose(toy.sample.truth.curves, control.posterior.mean.curves, atol=1e-3)
    np.testing.assert_allclose(toy.problem.guides, control.problem.guides, atol=1e-3)
    assert toy.fractions["bbbb"].sd == pytest.approx(control.fractions["bbbb"].sd, rel=0.35)
    printed = flavormix_json("toys", "--like", tmp_path / "run.zip", "--count", 2)
    assert (printed["count"], printed["failed"]) == (2, 0)
