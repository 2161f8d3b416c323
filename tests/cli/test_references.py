"""`flavormix fit` on outside data."""

import json

import numpy as np
import pytest
import uproot

import flavormix_core as fm
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare
from tests.support.processes import flavormix, flavormix_json

PAPER_ROWS = 14
CUTS = ("--flavors", "Jet_hadronFlavour", "--min-pt", "20", "--max-eta", "2.4")


@pytest.mark.parametrize("index", range(PAPER_ROWS))
def test_the_papers_posteriors(shared, index):
    rows = json.loads((shared / "paper/posteriors.json").read_text())
    assert len(rows) == PAPER_ROWS
    row = rows[index]
    options = [
        "--classes",
        ",".join(row["classes"]),
        "--bins",
        row["bins"],
        "--prior",
        row["prior"],
        "--range",
        -7,
        12,
    ]
    modes = ["--modes", ",".join(map(str, row["modes"]))] if "modes" in row else []
    found = flavormix_json("fit", shared / "paper" / row["events"], *options, *modes)
    assert found["diagnostics"]["converged"]
    for name, reference in row["fractions"].items():
        assert found["fractions"][name]["mean"] == pytest.approx(
            reference["mean"], abs=0.3 * reference["sd"]
        )
        assert found["fractions"][name]["sd"] == pytest.approx(reference["sd"], rel=0.25)
    for flavor, reference in row["curves"].items():
        distance = np.abs(np.subtract(found["curves"][flavor]["mean"], reference["mean"]))
        assert (distance <= 0.3 * np.array(reference["sd"]) + 0.002).all()


def fit_cms(shared, classes, scores="Jet_btagDeepFlavB"):
    sample, guide = shared / "cms/NanoAODv5_sample.root", shared / "cms/nano_tt_v12.root"
    return flavormix_json(
        "fit", sample, "--scores", scores, *CUTS, "--classes", classes, "--guide", guide
    )


def test_cms_top_pairs(shared):
    found = fit_cms(shared, "llll,blll,bbll")
    assert found["events"] == {"used": 884, "dropped": 116}
    for name, events in (("llll", 66), ("blll", 363), ("bbll", 452)):
        estimate = found["fractions"][name]
        assert found["truth"][name] == events / 884
        assert abs(estimate["mean"] - events / 884) < 2.5 * estimate["sd"]


def test_cms_with_three_flavors_and_nine_classes(shared):
    assert fit_cms(shared, "llll,clll,ccll,blll,bcll,bccl,bbll,bbcl,bbcc")["diagnostics"][
        "converged"
    ]


@pytest.mark.parametrize(
    ("branch", "lowest", "in_logit"), [("Jet_btagDeepB", 0, True), ("Jet_btagCMVA", -1, False)]
)
def test_cms_markers_and_negative_scores(shared, branch, lowest, in_logit):
    path = shared / "cms/NanoAODv5_sample.root"
    sample, _ = prepare(file_run(path, scores=branch, classes="ll,bl,bb"))
    with uproot.open(path) as file:
        scores = np.array(
            [jets[:2] for jets in file["Events"][branch].array(library="np") if len(jets) >= 2]
        )
    assert (sample.in_logit, sample.folded["no_score"]) == (in_logit, (scores < lowest).sum())
    valid = scores[scores >= lowest].astype(float)
    binned = np.log(valid / (1 - valid)) if in_logit else valid
    expected = np.histogram(binned.clip(*sample.edges[[0, -1]]), sample.edges)[0]
    expected[0] += sample.folded["no_score"]
    assert sample.patterns.pooled().tolist() == expected.tolist()


def test_a_cms_column_without_scores_is_refused_by_name(shared):
    done = flavormix(
        "fit", shared / "cms/nanoAOD_2015_CMS_Open_Data_ttbar.root", "--scores", "Jet_btagDeepFlavB"
    )
    assert done.returncode == 2
    assert "'Jet_btagDeepFlavB' has no usable score" in done.stderr


WT, T_CHANNEL = "atlas/mc_110140.stop_wtchan.root", "atlas/mc_110090.stop_tchan_top.root"


def test_the_composition_of_another_process_is_doubted(shared, tmp_path):
    found = flavormix_json(
        *("fit", shared / WT, "--guide", shared / T_CHANNEL, "--scores", "jet_MV1", "--jets", 2),
        *("--bins", 10, "--pt-bins", 25_000, 40_000, 60_000, 100_000, "--composition", 0.05),
        *("--calibration", tmp_path / "factors.json", "--out", tmp_path / "run.zip"),
    )
    assert not found["good"]
    assert "contradict the guide's composition" in found["warnings"][0]
    handed_over = json.loads((tmp_path / "factors.json").read_text())
    assert "Do not quote" in handed_over["description"]
    assert handed_over["corrections"][0]["inputs"][-1]["description"] == "in MeV"
    figure = fm.load(tmp_path / "run.zip").plot_scale_factors()
    assert "In doubt" in figure.to_json()
    assert figure.layout.xaxis.title.text == "jet pT in MeV"


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (("--pt-bins", 25, 40), "25000 40000 (--pt-bins)"),
        (("--pt-bins", 250, 5000), "(--pt-bins)"),
        (("--spectrum", "met_et", 0, 50, 200), "0 50000 200000 (--spectrum)"),
        (("--region", "SR=met_et > 50", "--region", "CR=met_et <= 50"), "50000 (--region)"),
    ],
)
def test_edges_in_gev_on_a_file_in_mev_are_refused(shared, options, remedy):
    done = flavormix("fit", shared / WT, "--scores", "jet_MV1", "--classes", "ll,bl,bb", *options)
    assert done.returncode == 2
    assert remedy in done.stderr
