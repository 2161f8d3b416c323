"""Samples in many files, in other layouts, and in memory."""

import bz2
import gzip
import io
import lzma
import zipfile

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import uproot

import flavormix_core as fm
from flavormix_core.data import stream
from flavormix_core.exchange.inspection import survey
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare
from tests.support.files import read_jets

EVENTS = fm.simulate(240, seed=61).round(4)
TABLE = EVENTS.filter(like="score")
SCORES = TABLE.to_numpy().T
PT = np.tile([90.0, 70, 50, 30], (len(TABLE), 1))
JETS = pd.DataFrame(
    {"eventNumber": np.repeat(TABLE.index + 2**53, 4), "pt": PT.ravel(), "tag": SCORES.T.ravel()}
)
JAGGED = ak.Array({"Jet": ak.from_regular(ak.zip({"pt": PT, "tag": SCORES.T}))})


def scores(path, **source):
    return read_jets(fm.EventFile(path=path, **source), 4).scores


@pytest.fixture
def parts(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for index in range(12):
        with uproot.recreate(folder / f"part{index}.root") as file:
            rows = TABLE[20 * index : 20 * index + 20]
            file.mktree("nominal", {name: rows[name].to_numpy() for name in rows})
            file.mktree("shifted", {name: rows[name].to_numpy() + 1 for name in rows})
    return folder


def test_a_list_a_folder_and_a_glob_name_the_same_events(parts):
    (parts / "README.txt").write_text("made yesterday")
    listed = [f"{parts}/part{index}.root:nominal" for index in range(12)]
    for found in (
        scores(listed),
        scores(parts, tree="nominal"),
        scores(f"{parts}/*.root:nominal"),
        scores(f"{parts.parent}/**/part*.root:shifted") - 1,
    ):
        np.testing.assert_allclose(found, SCORES, atol=1e-12)


def test_each_events_probabilities_name_its_file_and_row(parts, tmp_path):
    fm.fit(parts, tree="nominal", cut="score_1 > 0").save(tmp_path / "run.zip")
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        table = pd.read_csv(io.BytesIO(archive.read("tables/events.csv")))
    kept = np.flatnonzero(TABLE.score_1 > 0)
    assert table.file.tolist() == [f"part{row // 20}.root:nominal" for row in kept]
    assert table.row.tolist() == (kept % 20).tolist()
    assert sum(dict(fm.load(tmp_path / "run.zip").sample.files).values()) == len(kept)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:400]),
        lambda path: path.write_bytes(b""),
        lambda path: uproot.recreate(path).mktree("nominal", {"other": np.ones(3)}),
        lambda path: path.write_bytes(path.with_name("part3.root").read_bytes()),
    ],
    ids=["cut short", "empty", "other branches", "a copy"],
)
def test_one_bad_file_is_named_and_nothing_is_fitted(parts, spoil):
    spoil(parts / "part7.root")
    with pytest.raises(fm.InputError, match=r"part7\.root"):
        fm.fit(parts, tree="nominal")


def test_a_file_named_twice_and_a_glob_without_files_are_refused(parts):
    with pytest.raises(fm.InputError, match="named twice"):
        scores([parts, parts / "part1.root"], tree="nominal")
    with pytest.raises(fm.InputError, match="names no file"):
        scores(f"{parts}/*.h5")


def test_events_past_those_held_in_memory_are_binned_like_them(parts, monkeypatch):
    run = file_run(parts, tree="nominal", range=(-7, 12))
    whole, _ = prepare(run)
    monkeypatch.setattr(stream, "HEAD_EVENTS", 50)
    streamed, _ = prepare(run)
    assert np.array_equal(streamed.patterns.counts, whole.patterns.counts)
    assert np.array_equal(streamed.pattern_of_event, whole.pattern_of_event)
    assert (streamed.files, streamed.cut_flow) == (whole.files, whole.cut_flow)


def test_later_files_can_widen_the_range(tmp_path, monkeypatch):
    pd.concat([TABLE / 4]).to_csv(tmp_path / "1.csv", index=False)
    fm.simulate(20_000, seed=62).filter(like="score").to_csv(tmp_path / "2.csv", index=False)
    monkeypatch.setattr(stream, "HEAD_EVENTS", 50)
    sample, _ = prepare(file_run(tmp_path))
    assert sample.edges[0] < -4 < 8 < sample.edges[-1]


def test_one_row_a_jet_in_any_order(tmp_path):
    shuffled = JETS.sample(frac=1, random_state=1)
    shuffled.to_csv(tmp_path / "jets.csv", index=False)
    order = shuffled.eventNumber.unique() - 2**53
    found = scores(tmp_path / "jets.csv", scores=["tag"], event_id=["eventNumber"])
    np.testing.assert_allclose(found, SCORES[:, order])


@pytest.mark.parametrize("lost", ["", "9.0072E+15"])
def test_an_id_that_a_spreadsheet_has_lost_is_refused(tmp_path, lost):
    ids = JETS.eventNumber.astype(str).mask(JETS.index == 9, lost)
    JETS.assign(eventNumber=ids).to_csv(tmp_path / "jets.csv", index=False)
    with pytest.raises(fm.InputError, match=r"line 11 .* id is empty, or rounded"):
        scores(tmp_path / "jets.csv", scores=["tag"], event_id=["eventNumber"])


def test_hdf5_with_one_row_a_jet(tmp_path):
    with h5py.File(tmp_path / "jets.h5", "w") as file:
        file["jets"] = JETS.to_records(index=False)
        file["tracks"] = np.zeros((len(JETS), 3), [("d0", "f4")])
    found = scores(
        tmp_path / "jets.h5", scores=["D"], event_id=["eventNumber"], definitions=["D = 2*tag"]
    )
    np.testing.assert_allclose(found, 2 * SCORES)


def test_hdf5_never_reads_another_file(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["jets"] = TABLE.to_records(index=False)
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["jets"] = h5py.ExternalLink(tmp_path / "other.h5", "jets")
    with pytest.raises(fm.InputError, match=r"link\.h5"):
        scores(tmp_path / "link.h5")


def test_nested_and_partitioned_parquet(tmp_path):
    ak.to_parquet(JAGGED, tmp_path / "nested.parquet")
    np.testing.assert_allclose(scores(tmp_path / "nested.parquet", scores=["Jet.tag"]), SCORES)
    TABLE.assign(year=np.repeat([2017, 2018], 120)).to_parquet(
        tmp_path / "years", partition_cols=["year"]
    )
    np.testing.assert_allclose(scores(tmp_path / "years"), SCORES)
    np.testing.assert_allclose(scores(tmp_path / "years", cuts=["year > 2017"]), SCORES[:, 120:])


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text_whole_and_cut_short(tmp_path, suffix, library):
    packed = library.compress(TABLE.to_csv(index=False).encode())
    (path := tmp_path / f"events.csv.{suffix}").write_bytes(packed)
    np.testing.assert_allclose(scores(path), SCORES)
    path.write_bytes(packed[:-40])
    with pytest.raises(fm.InputError, match=r"events\.csv"):
        scores(path)


def test_text_in_aligned_columns(tmp_path):
    (tmp_path / "printed.txt").write_text(TABLE.to_string(index=False))
    np.savetxt(tmp_path / "numpy.txt", TABLE, header=" ".join(TABLE))
    for name in ("printed.txt", "numpy.txt"):
        np.testing.assert_allclose(scores(tmp_path / name), SCORES)


def test_tables_in_memory_give_the_files_result_and_write_nothing(parts, tmp_path, monkeypatch):
    with uproot.recreate(tmp_path / "whole.root") as file:
        file.mktree("Events", {name: TABLE[name].to_numpy() for name in TABLE})
    expected = fm.fit(tmp_path / "whole.root").fractions
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    for table in (
        TABLE,
        TABLE.to_numpy(),
        TABLE.to_records(index=False),
        TABLE.to_dict("list"),
        pa.Table.from_pandas(TABLE),
        ak.Array(TABLE.to_dict("list")),
        uproot.open(tmp_path / "whole.root")["Events"],
    ):
        assert fm.fit(table).fractions == expected
    assert fm.fit(JAGGED, scores="Jet.tag", classes="cccc,ccbb,bbbb").fractions == expected


def test_cuts_on_flat_columns_move_the_next_jet_up(tmp_path):
    table = pd.DataFrame(
        {"score_1": [1, 4], "score_2": [2, 5], "score_3": [3, 6]}
        | {"pt_1": 90, "pt_2": 60, "pt_3": 30, "id_1": [0, 6], "id_2": 6, "id_3": 6}
    )
    table.to_csv(tmp_path / "flat.csv", index=False)
    found = read_jets(fm.EventFile(path=tmp_path / "flat.csv", cuts=["id >= 2"]), 2)
    assert found.scores.T.tolist() == [[2, 3], [4, 5]]


def test_a_family_follows_its_redefined_members(tmp_path):
    table = TABLE[:3].assign(**{f"pt_{jet}": [20, 40, 50] for jet in (1, 2, 3, 4)})
    table.to_csv(tmp_path / "flat.csv", index=False)
    doubled = [f"pt_{jet} = 2 * pt_{jet}" for jet in (1, 2, 3, 4)]
    for more, cut in ([], "pt > 60"), (["pt = pt / 10"], "pt > 6"), (["ht = sum(pt)"], "ht > 240"):
        found = scores(tmp_path / "flat.csv", definitions=doubled + more, cuts=[cut])
        np.testing.assert_allclose(found, SCORES[:, 1:3])


def test_a_folder_may_hold_empty_files_and_odd_names(tmp_path):
    (tmp_path / "_temporary").mkdir()
    with_pt = TABLE.assign(**{f"pt_{jet}": 30 for jet in (1, 2, 3, 4)})
    for name, rows in {"0": (0, 0), "1": (0, 99), "_2": (99, 240), "_temporary/3": (5, 9)}.items():
        with_pt[slice(*rows)].to_csv(tmp_path / f"{name}.csv", index=False)
    found = survey(file_run(tmp_path, min_pt=20, cut="pT > 20"), fm.Effort())
    assert list(dict(found.prepared.sample.cut_flow).values()) == [240] * 4


def test_ids_that_may_merge_or_split_events_are_refused(tmp_path):
    by_id = {"scores": ["tag"], "event_id": ["eventNumber"]}
    JETS.assign(eventNumber=JETS.eventNumber % 120).to_parquet(tmp_path / "merged.parquet")
    with pytest.raises(fm.InputError, match="120 times an id comes back"):
        scores(tmp_path / "merged.parquet", **by_id)
    for half in (0, 1):
        JETS.sample(frac=1, random_state=1)[half::2].to_parquet(tmp_path / f"half{half}.parquet")
    with pytest.raises(fm.InputError, match="go on in another file"):
        scores(f"{tmp_path}/half*", **by_id)


def test_none_in_a_list_is_no_jet():
    masked = ak.mask(JAGGED.Jet.tag, JAGGED.Jet.tag > -2)
    sample = fm.fit({"tag": masked}, scores="tag", classes="cc,cb,bb", bins=8).sample
    assert sample.events == ((SCORES > -2).sum(axis=0) >= 2).sum() < len(TABLE)
    assert sample.folded["no_score"] == 0


@pytest.mark.parametrize("cut", ["pt > 30", "met > 0 && 30 <= pt < 1e6", "met > 30"])
def test_a_cut_in_gev_on_mev_is_refused(tmp_path, cut):
    JETS.assign(pt=1000 * JETS.pt, met=5e4).to_parquet(tmp_path / "mev.parquet")
    source = {"scores": ["tag"], "event_id": ["eventNumber"]}
    with pytest.raises(fm.InputError, match=r"in MeV .* Cut at 30000 \(--cut\)"):
        scores(tmp_path / "mev.parquet", cuts=[cut], **source)
    assert scores(tmp_path / "mev.parquet", cuts=["pt / 1000 > 20"], **source).shape == (4, 240)
