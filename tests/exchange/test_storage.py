"""Bundles, links and the cache."""

import base64
import io
import json
import pickle
import sqlite3
import stat
import zipfile
import zlib
from pathlib import Path

import diskcache
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import flavormix_core as fm
from flavormix_core.exchange import run_codec
from flavormix_core.exchange.links import from_query, to_query
from flavormix_core.storage import cache

STORED = Path(__file__).with_name("stored")


def test_a_bundle_opens_with_identical_numbers_and_holds_no_pickle(events_csv, tmp_path):
    result = fm.fit(events_csv, bins=9, variations=True)
    assert [v.label for v in result.variations] == [
        "dirichlet prior",
        "gp prior",
        "unimodal prior",
        "all classes allowed",
        "6 bins",
        "13 bins",
    ]
    result.save(tmp_path / "run.zip")
    again = fm.load(tmp_path / "run.zip")
    assert again.to_json() == result.to_json()
    assert again.event_probabilities().equals(result.event_probabilities())
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        assert str(events_csv.parent) not in archive.read("manifest.json").decode()
        fractions = pd.read_csv(archive.open("tables/fractions.csv"), index_col="class")
        for name in ("draws.npz", "events.npz"):
            assert dict(np.load(io.BytesIO(archive.read(name)), allow_pickle=False))
    assert fractions.loc["bbbb", "mean"] == pytest.approx(result.fractions["bbbb"].mean)


def test_a_bundle_of_format_1_still_opens():
    """The stored file is never to be regenerated."""
    with zipfile.ZipFile(STORED / "format-1.zip") as archive:
        saved = json.loads(archive.read("manifest.json"))["summary"]
    opened = json.loads(json.dumps(fm.load(STORED / "format-1.zip").to_json()))
    for key in ("events", "edges", "diagnostics", "variations", "cut_flow"):
        assert opened[key] == saved[key]
    assert opened["fractions"]["bb"]["mean"] == pytest.approx(saved["fractions"]["bb"]["mean"])


def test_a_link_of_format_1_still_opens():
    run = from_query({"v": "1", "setup": (STORED / "link-1.txt").read_text().strip()})
    assert (run.simulation.events, run.prior.modes, run.simulation.curves["b"].shift, run.seed) == (
        250,
        (8, 21),
        -1,
        4,
    )


@pytest.mark.parametrize(
    ("manifest", "message"), [('{"format": 99}', "newer"), ("[]", "not a flavormix bundle")]
)
def test_other_zips_are_refused(tmp_path, manifest, message):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("manifest.json", manifest)
    with pytest.raises(fm.InputError, match=message):
        fm.load(tmp_path / "run.zip")


def test_a_result_converts_to_arviz(result):
    signal = result.to_arviz().posterior["fractions"].sel({"class": "bbbb"})
    assert signal.dims == ("chain", "draw")
    assert float(signal.mean()) == pytest.approx(result.fractions["bbbb"].mean)


@given(
    st.integers(10, 10**6),
    st.floats(-5, 5),
    st.sampled_from(["gp", "point"]),
    st.integers(0, 2**32 - 1),
)
def test_links_restore_the_set_up(events, shift, prior, seed):
    run = (
        fm.Run()
        .simulating(events=events, curves={"b": fm.Curve(shift=shift)} if shift else {})
        .with_prior(prior)
        .with_seed(seed)
    )
    assert from_query(to_query(run)) == run


@given(st.text())
def test_a_damaged_link_is_an_input_error(text):
    with pytest.raises(fm.InputError, match="link"):
        from_query({"v": "1", "setup": text})


@pytest.mark.parametrize("field", ["source", "guide_file"])
def test_a_link_cannot_name_a_file(field, events_csv):
    with pytest.raises(fm.InputError, match="simulated events only"):
        from_query(to_query(fm.Run(**{field: fm.EventFile(path=events_csv)})))


def test_the_cache_is_keyed_by_data_settings_and_seed(events_csv):
    events, options = pd.read_csv(events_csv), {"prior": "gp", "bins": 8}
    assert not fm.fit(events_csv, **options).cached
    assert fm.fit(events[::-1], **options).cached
    assert not fm.fit(events[1:], **options).cached
    assert not fm.fit(events, seed=2, **options).cached
    assert not fm.fit(events, prior=fm.Prior(name="gp", gp_length=2), bins=8).cached


def test_the_cache_is_private_and_never_unpickles(tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    monkeypatch.setenv("FLAVORMIX_CACHE", str(tmp_path))
    cache.write("key", b"value")
    assert stat.S_IMODE((tmp_path / "results").stat().st_mode) == 0o700
    with sqlite3.connect(tmp_path / "results/cache.db") as database:
        database.execute(
            "UPDATE Cache SET mode = ?, value = ?",
            (diskcache.core.MODE_PICKLE, pickle.dumps(Trap())),
        )
    assert cache.read("key") is None
    assert not (tmp_path / "sprung").exists()


def test_a_held_lock_costs_only_the_cached_result(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAVORMIX_CACHE", str(tmp_path))
    cache.write("key", b"value")
    holder = sqlite3.connect(tmp_path / "results/cache.db", isolation_level=None)
    # A write-ahead log would not work in a network folder.
    assert holder.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    holder.execute("BEGIN EXCLUSIVE")
    cache.write("other", b"value")
    assert cache.read("key") is None
    holder.close()
    assert cache.read("key") == b"value"


def test_the_cache_stays_within_its_size(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAVORMIX_CACHE", str(tmp_path))
    monkeypatch.setenv("FLAVORMIX_CACHE_MB", "2")
    for key in range(30):
        cache.write(str(key), bytes(300_000))
    assert sum(file.stat().st_size for file in tmp_path.glob("results/*")) < 2 * 2**20
    assert cache.read("0") is None


def test_a_link_spells_out_what_a_later_release_may_change():
    packed = base64.urlsafe_b64decode(to_query(fm.Run())["setup"] + "==")
    stored = json.loads(zlib.decompress(packed))
    assert (stored["binning"]["bins"], stored["binning"]["range"]) == (24, [-7, 12])
    assert (stored["guides"]["b"]["alpha"], stored["source"]["curves"]["b"]["shape"]) == (
        4.5,
        "gn1",
    )


def test_a_link_of_format_1_keeps_the_defaults_that_it_left_out():
    run = from_query({"v": "1", "setup": (STORED / "link-1.txt").read_text().strip()})
    assert (run.simulation_axis.n_bins, run.guide("c").beta, run.simulation.curve("c").shape) == (
        24,
        10.2,
        "gn1",
    )


def test_the_codec_stores_every_setting_under_the_names_of_format_1():
    with zipfile.ZipFile(STORED / "format-1.zip") as archive:
        stored = json.loads(archive.read("manifest.json"))["run"]
    again = run_codec.encode(run_codec.decode(stored))
    for name, value in stored.items():
        assert (
            value.items() <= again[name].items()
            if isinstance(value, dict)
            else value == again[name]
        )
    assert all(
        set(names) == set(kind.model_fields) - {"held"} for kind, names in run_codec.STORED.items()
    )


def test_the_cache_key_follows_code_in_any_folder(tmp_path, monkeypatch):
    (tmp_path / "new/deeper").mkdir(parents=True)
    monkeypatch.setattr(cache, "PACKAGE", tmp_path)
    digests = set()
    for code in ("a = 1", "a = 2"):
        (tmp_path / "new/deeper/module.py").write_text(code)
        digests.add(cache._code_digest.__wrapped__())
    assert len(digests) == 2


def test_a_bundle_and_a_link_of_format_2_still_open_with_independent_jets():
    """The stored files are never to be regenerated."""
    with zipfile.ZipFile(STORED / "format-2.zip") as archive:
        saved = json.loads(archive.read("manifest.json"))["summary"]
    result = fm.load(STORED / "format-2.zip")
    opened = json.loads(json.dumps(result.to_json()))
    for key in ("events", "edges", "diagnostics", "weights", "fractions", "curves"):
        assert opened[key] == saved[key]
    for row, old in zip(opened["efficiencies"], saved["efficiencies"], strict=True):
        assert row["scale_factor"]["mean"] == pytest.approx(old["scale_factor"]["mean"])
    run = from_query({"v": "2", "setup": (STORED / "link-2.txt").read_text().strip()})
    assert (run.simulation.correlation, run.seed) == (0.3, 4)
    assert run.structure == result.run.structure == fm.Structure(jet_correlation="none")
