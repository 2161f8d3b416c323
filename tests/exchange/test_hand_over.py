"""From an experiment's files to what a colleague gets."""

import io
import json
import shlex
import zipfile
from pathlib import Path

import awkward as ak
import correctionlib
import numpy as np
import pandas as pd
import pytest
import uproot

import flavormix_core as fm
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare, read_inputs
from flavormix_core.pipeline.variations import varied_problems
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
        assert found == pytest.approx([max(mean - sd, 0), mean, mean + sd])
        assert mean == pytest.approx(row["measured"]["mean"] / row["of_guide"])


def test_the_bundle_holds_the_covariance_and_a_command_that_repeats_it(atlas, shared, monkeypatch):
    printed, folder = atlas
    with zipfile.ZipFile(folder / "run.zip") as archive:
        table = pd.read_csv(io.BytesIO(archive.read("tables/scale_factor_covariance.csv")))
    errors = [row["scale_factor"]["sd"] for row in printed["efficiencies"]]
    np.testing.assert_allclose(np.sqrt(np.diag(table.iloc[:, 2:])), errors, rtol=1e-2)
    monkeypatch.chdir(shared / "atlas")
    again = flavormix_json(*shlex.split(fit_command(fm.load(folder / "run.zip").run))[1:])
    assert again["efficiencies"] == printed["efficiencies"]


def test_a_saved_run_hands_on_its_jets_classes_and_working_points(atlas, shared):
    run = file_run(shared / "atlas" / GUIDE, scores="jet_MV1", guide=atlas[1] / "run.zip")
    sample, problem = prepare(run)
    assert problem.classes.names == tuple(atlas[0]["fractions"])
    assert (sample.edges.tolist(), problem.working_points[0].name) == (atlas[0]["edges"], "M")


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
    np.testing.assert_allclose(
        guided.problem.guides, control.posterior.curves.mean(axis=0), atol=1e-3
    )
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
    (toy,) = fm.toys(like=control, count=1).toys
    assert toy.fit[2].sd == pytest.approx(control.fractions["bbbb"].sd, rel=0.35)
    assert abs(toy.oracle[2].mean - control.fractions["bbbb"].mean) < 3.5 * toy.oracle[2].sd
    printed = flavormix_json("toys", "--like", tmp_path / "run.zip", "--count", 2)
    assert (printed["count"], printed["failed"]) == (2, 0)


def test_every_kind_of_guide_merges_c_into_light_as_the_sample_does(tmp_path):
    mixed = {"fractions": (0.4, 0.3, 0.3), "classes": "llll,ccll,bbll"}
    labelled, edges = fm.simulate(3000, seed=84, **mixed), np.linspace(-7, 12, 20)
    fm.simulate(200, seed=85, **mixed).to_parquet(sample := tmp_path / "sample.parquet")
    scores, flavors = (labelled.filter(like=name).to_numpy() for name in ("score", "flavor"))
    counts = pd.DataFrame({f: np.histogram(scores[flavors == f], edges)[0] for f in "lcb"})
    fm.fit(labelled, guide=labelled, edges=edges).save(tmp_path / "fitted.zip")

    def light(guide):
        if isinstance(guide, pd.DataFrame):
            guide.assign(low=edges[:-1], high=edges[1:]).to_csv(guide := tmp_path / "guide.csv")
        tally = prepare(file_run(sample, guide=guide, classes="llll,bbll", edges=edges))[0].guide
        return tally.passing[0, 9], tally.errors[0, 9]

    true = np.mean(scores[flavors != "b"] >= edges[9])
    assert light(0.37 * counts)[0] == pytest.approx(true)
    assert light(tmp_path / "fitted.zip")[0] == pytest.approx(true, rel=0.15)
    assert light(counts / counts.sum())[1] >= 1  # shapes alone cannot say, so there is no factor


def test_shifts_keep_the_names_of_negative_working_points(events_csv):
    inputs = read_inputs(file_run(events_csv, threshold=[-1, 1]))
    for varied in varied_problems(inputs, inputs.prepared()):
        named = {p.name: varied.axis.edges[p.edge] for p in varied.problem.working_points}
        assert named == {"-1": -1, "1": 1}


def test_a_stored_run_repeats_only_files_and_names_no_folder_of_this_machine(control, tmp_path):
    control.save(tmp_path / "run.zip")
    assert fit_command(fm.load(tmp_path / "run.zip").run) is None
    command = fit_command(file_run(["a", f"/{Path.cwd().name}/a", "~"]))
    assert shlex.split(command)[2:4] == ["a", f"{Path.cwd().name}/a"]
    assert str(Path.home()) not in command
