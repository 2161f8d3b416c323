"""Files that would read without an error and give a wrong number."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import flavormix_core as fm
from flavormix_core.data.files.columns import propose_scores
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare, read_inputs
from tests.support.files import read_jets

EVENTS = fm.simulate(600, seed=31).round(4)
SCORES, FLAVORS = (list(EVENTS.filter(like=stem)) for stem in ("score", "flavor"))


@pytest.fixture
def saved(tmp_path):
    def save(table, name="table"):
        path = tmp_path / f"{name}.parquet"
        table.to_parquet(path) if isinstance(table, pd.DataFrame) else ak.to_parquet(
            ak.Array(table), path, extensionarray=False
        )
        return path

    return save


@given(st.permutations(range(4)), st.permutations(range(4)), st.integers(0, 1))
def test_columns_pair_by_jet_in_any_order(tmp_path_factory, of_scores, of_flavors, first):
    path = tmp_path_factory.mktemp("paired") / "table.csv"
    labels = [f"jet{jet + first}_truth" for jet in range(4)]
    EVENTS[:50].set_axis(SCORES + labels, axis=1).to_csv(path)
    source = fm.EventFile(
        path=path, scores=[SCORES[i] for i in of_scores], flavors=[labels[i] for i in of_flavors]
    )
    is_b = read_jets(source, 4).flavors == 2
    assert np.array_equal(is_b.T, EVENTS[:50][[FLAVORS[i] for i in of_scores]] == "b")


def test_a_cut_does_not_pass_off_the_other_jets_pt_as_that_of_the_last(saved):
    path = saved(EVENTS.assign(pt_1=90.0, pt_2=60.0, pt_3=30.0))
    kept = read_jets(fm.EventFile(path=path, cuts=["score_1 > 0"]), 4)
    assert np.array_equal(kept.scores.T, EVENTS[EVENTS.score_1 > 0][SCORES])


def test_extended_labels_keep_their_flavor(saved):
    codes = [0, 15, 4, 44, 5, 54, 55, -5, 21]
    path = saved(pd.DataFrame({"score_1": np.arange(9.0), "flavor_1": codes}))
    assert read_jets(fm.EventFile(path=path), 1).flavors.tolist() == [[0, 0, 1, 1, 2, 2, 2, 2, 0]]


@pytest.mark.parametrize("codes", [(1, 2), (0, 1), (0, 2), (4, 511)])
def test_a_numbering_of_ones_own_is_refused_with_a_way_out(saved, codes):
    path = saved(EVENTS.assign(**{name: np.where(EVENTS[name] == "c", *codes) for name in FLAVORS}))
    with pytest.raises(fm.InputError, match=r"codes 0, 4 and 5.*flavors='none'"):
        fm.fit(path)
    assert prepare(file_run(path, flavors="none"))[0].truth is None


@pytest.mark.parametrize("name", ["jet_pt_NOSYS", "jetPt", "Jet.PT", "AnalysisJetsAuxDyn.pt"])
def test_the_pt_is_found_under_its_usual_names(saved, name):
    branches = {
        "lep_pt": [[9.0]] * 2,
        name: [[5.0, 60, 30], [50.0, 7]],
        "jet_GN2": [[1.0, 2, 3], [4.0, 5]],
    }
    jets = read_jets(fm.EventFile(path=saved(branches), scores=["jet_GN2"]), 2)
    assert jets.scores.T.tolist() == [[2, 3], [4, 5]]


@pytest.mark.parametrize(("unit", "cut", "message"), [(1000, 20, "in MeV"), (1, 20_000, "in GeV")])
def test_a_cut_in_other_units_is_refused(saved, unit, cut, message):
    table = EVENTS.assign(**{f"pt_{jet}": unit * 200 / jet for jet in (1, 2, 3, 4)})
    with pytest.raises(fm.InputError, match=message):
        fm.fit(saved(table), min_pt=cut)


@pytest.mark.parametrize("reverse", [np.negative, lambda s: 1 / (1 + np.exp(s))])
def test_a_reversed_score_is_refused_by_its_labels_or_by_its_guide(reverse):
    backward = EVENTS.assign(**reverse(EVENTS[SCORES]))
    forward = fm.simulate(2000, seed=32).pipe(lambda e: e.assign(**reverse(-e[SCORES])))
    for sample, guide in ((backward, None), (backward[SCORES], forward), (forward, backward)):
        with pytest.raises(fm.InputError, match="reversed"):
            fm.fit(sample, guide=guide)


@pytest.mark.parametrize("filler", [0, -1, -999])
def test_padding_is_told_from_jets_without_a_score(saved, filler):
    rng, scores = np.random.default_rng(0), EVENTS[SCORES]
    padded = scores.mask(
        np.arange(4) >= rng.choice([2, 3, 4], (600, 1), p=[0.02, 0.08, 0.9]), filler
    )
    with pytest.raises(fm.InputError, match="padding"):
        fm.fit(padded)
    assert (
        len(
            read_jets(
                fm.EventFile(path=saved(scores.mask(rng.random((600, 4)) < 0.1, filler))), 4
            ).rows
        )
        == 600
    )


def test_duplicates_are_told_from_coarse_scores(saved):
    with pytest.raises(fm.InputError, match="60 of 660 events are duplicates"):
        fm.fit(pd.concat([EVENTS, EVENTS[:60]]))
    many = fm.simulate(50_000, correlation=0.3)[SCORES]
    for coarse in (many.round(), many.round(1), (1 / (1 + np.exp(-many))).round(2), many // 5):
        for ordered in (coarse, pd.DataFrame(np.sort(coarse)[:, ::-1], columns=SCORES)):
            assert len(read_jets(fm.EventFile(path=saved(ordered)), 4).rows) == 50_000


@pytest.mark.parametrize(
    ("cell", "others", "problem"),
    [("n.a.", "1,5", "not a number"), ("2.5", "1,5", "ambiguous"), ("2,5", "1.5", "ambiguous")],
)
def test_the_odd_line_is_the_one_blamed(tmp_path, cell, others, problem):
    (tmp_path / "table.csv").write_text("score_1;x\n" + f"{others};0\n" * 7 + f"{cell};0\n")
    with pytest.raises(fm.InputError, match=f"line 9.*{problem}"):
        read_jets(fm.EventFile(path=tmp_path / "table.csv"), 1)


@pytest.mark.parametrize("score", ["jet_GN2v01", "jet_MV1", None])
def test_only_scores_are_proposed(tmp_path, score):
    others = (
        "njet_GN2 nBTags scaleFactor_BTAG weight_bTagSF_DL1r_77 Jet_btagDeepFlavCvB pb GN2v01_pb "
        "jet_isbtagged_DL1r_77"
    )
    (tmp_path / "t.csv").write_text(
        ",".join([*others.split(), score or "x"]) + "\n" + "1," * 8 + "1\n"
    )
    assert propose_scores(fm.EventFile(path=tmp_path / "t.csv").open()) == [score] * bool(score)


def test_the_default_classes_are_the_guides_or_for_a_plain_table_the_papers(saved):
    top_pairs = fm.simulate(2000, (0.1, 0.4, 0.5), "llll,blll,bbll")
    plain, guide = saved(top_pairs[:300][SCORES]), saved(top_pairs[300:], "guide")
    assert read_inputs(file_run(plain, guide=guide)).run.classes == ("llll", "blll", "bbll")
    assert read_inputs(file_run(plain)).run.classes == ("cccc", "ccbb", "bbbb")
    assert len(read_inputs(file_run(plain, classes="all")).run.classes) == 15
    sample, _ = prepare(file_run(plain, guide=guide, classes="blll,bbll"))
    assert sample.guide.unlisted == (top_pairs[300:][FLAVORS] == "l").all(axis=1).mean()
    with pytest.raises(fm.InputError, match="List every class"):
        fm.fit(top_pairs[SCORES].set_axis(list("wxyz"), axis=1), scores="w,x,y,z")
