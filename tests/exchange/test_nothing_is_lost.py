"""Outputs, repeat commands, bad arguments and edited bundles."""

import io
import json
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest

import flavormix_core as fm
from flavormix_core.cli.main import main
from flavormix_core.reporting.repeat_command import fit_command


@pytest.fixture(scope="module")
def bundle(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "run.zip"
    result.save(path)
    return path


def test_only_an_earlier_bundle_is_overwritten(result, bundle, tmp_path):
    with zipfile.ZipFile(tmp_path / "thesis.zip", "w") as archive:
        archive.writestr("manifest.json", "{}")
    (tmp_path / "mine.csv").write_text("score_1\n1\n")
    for name in ("thesis.zip", "mine.csv"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(fm.InputError, match=name):
            result.save(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    (tmp_path / "stored").write_bytes(bundle.read_bytes())
    (tmp_path / "link.zip").symlink_to("stored")
    fm.execute(result.run.with_prior("gp")).save(tmp_path / "link.zip")
    assert (tmp_path / "link.zip").is_symlink()
    assert fm.load(tmp_path / "stored").run.prior.name == "gp"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_only_earlier_simulated_events_are_overwritten(tmp_path, events_csv, suffix):
    out = tmp_path / f"events.{suffix}"
    assert [main(["simulate", "--out", str(out), "--seed", seed]) for seed in "12"] == [0, 0]
    before = events_csv.read_bytes()
    assert main(["simulate", "--out", str(events_csv)]) == 2
    assert events_csv.read_bytes() == before
    assert main(["simulate", "--out", str(tmp_path / "events.root")]) == 2


def test_a_sample_and_a_guide_of_one_name_stay_apart_in_the_command(tmp_path, monkeypatch, capsys):
    names = ["a,b", '"c"', "d d", "~e"]
    for seed, folder in enumerate(("~data", "-mc")):
        (tmp_path / folder).mkdir()
        events = fm.simulate(300, seed=seed)
        events.rename(columns=dict(zip(events, names, strict=False))).to_parquet(
            tmp_path / folder / "e.parquet"
        )
    result = fm.fit(
        tmp_path / "~data/e.parquet",
        guide=tmp_path / "-mc/e.parquet",
        scores=names,
        guide_flavors=list(events)[4:],
        range=(-7.123456789012345, 12),
        bins=8,
    )
    monkeypatch.chdir(tmp_path)
    assert tmp_path.name not in fit_command(result.run)
    assert main([*shlex.split(fit_command(result.run))[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cached"]


def test_a_pandas_table_has_its_shifts_later_too(events_csv):
    result = fm.with_variations(fm.fit(pd.read_csv(events_csv), bins=9))
    assert len(result.variations) == 6
    assert all(variation.fractions for variation in result.variations)


@pytest.mark.parametrize(
    "call",
    [
        lambda path, _: fm.fit(path, bin=3),
        lambda path, _: fm.fit(path, scores=5),
        lambda path, _: fm.fit(path, classes=[1, 2]),
        lambda path, _: fm.fit(path, classes=7),
        lambda path, _: fm.fit(path, prior=3),
        lambda path, _: fm.fit(path, prior=fm.Prior(name="gp", concentration=3)),
        lambda path, _: fm.fit(path, prior="point", modes=8),
        lambda path, _: fm.fit(path, threshold=[None]),
        lambda path, _: fm.fit(path, threshold=float("nan")),
        lambda path, _: fm.fit(path, range=3),
        lambda path, _: fm.fit(path, guide=3),
        lambda *_: fm.fit(None),
        lambda *_: fm.fit("a\0b"),
        lambda *_: fm.fit("~nobody-at-all/events.csv"),
        lambda *_: fm.load(None),
        lambda *_: fm.toys(count="many"),
        lambda *_: fm.toys(200),
        lambda *_: fm.simulate(fractions=None),
        lambda *_: fm.quark_gluon(5),
        lambda path, _: fm.execute(path),
        lambda path, _: fm.forecast(path),
        lambda path, _: fm.with_variations(path),
        lambda _, result: result.save(None),
        lambda _, result: result.threshold("77%"),
        lambda _, result: result.efficiencies([1]),
        lambda _, result: result.event_probabilities(-1),
    ],
)
def test_a_bad_argument_is_an_input_error(events_csv, result, call):
    with pytest.raises(fm.InputError):
        call(events_csv, result)


def edited(bundle, part, name, edit):
    with zipfile.ZipFile(bundle) as archive:
        parts = {each: archive.read(each) for each in ("manifest.json", "events.npz", "draws.npz")}
    arrays, buffer = dict(np.load(io.BytesIO(parts[part]))), io.BytesIO()
    np.savez(buffer, **arrays | {name: edit(arrays[name])})
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        for each, content in (parts | {part: buffer.getvalue()}).items():
            archive.writestr(each, content)
    return whole


def test_every_edit_of_a_bundles_arrays_is_refused(bundle):
    edits = (lambda a: -a - 1, lambda a: a[..., 1:], lambda a: a * np.nan, lambda a: a.astype(str))
    for part in ("events.npz", "draws.npz"):
        with zipfile.ZipFile(bundle) as archive:
            names = set(np.load(io.BytesIO(archive.read(part)))) - {"details"}
        for name in names:
            assert fm.load(edited(bundle, part, name, np.copy)).converged
            for edit in edits:
                with pytest.raises(fm.InputError, match="bundle"):
                    fm.load(edited(bundle, part, name, edit))


def test_an_edited_cut_flow_gives_no_negative_count(bundle):
    fewer = edited(bundle, "events.npz", "details", lambda text: text.item().replace("500", "5"))
    with pytest.raises(fm.InputError, match="cut flow"):
        fm.load(fewer)
