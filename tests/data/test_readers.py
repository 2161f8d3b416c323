import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st

import flavormix_core as fm
from flavormix_core.data.files.columns import propose_scores
from tests.support.files import read_jets

CLEAN = "score_1,score_2,flavor_1,flavor_2\n-1.5,2.25,c,b\n0.125,11.0,b,b\n3.5,-0.5,l,c\n"
SCORES = [[-1.5, 0.125, 3.5], [2.25, 11.0, -0.5]]


def read(tmp_path, text, jets=2, **source):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_jets(fm.EventFile(path=path, **source), jets)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("-1.5", "\N{MINUS SIGN}1.5"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("score_", "Score ").replace("flavor", "flavour"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Run 3, 2024,,\n\n" + CLEAN,
        "# " + CLEAN,
        "# score, flavor per jet\n" + CLEAN,
        CLEAN.replace(",c", ",4").replace(",b", ",5").replace(",l", ",0"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    jets = read(tmp_path, text)
    assert jets.scores.tolist() == SCORES
    assert jets.flavors.tolist() == [[1, 2, 0], [2, 2, 1]]
    assert jets.cut_flow[0][1] == 3


def test_a_lone_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "score_1\n1,5\n-0,25\n", 1).scores.tolist() == [[1.5, -0.25]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("score_1,score_2\n", "has no events"),
        ("1.5,2.5\n3.5,4.5\n", "has no header"),
        (CLEAN.replace("\n0.125", "\n\nabc"), r"line 4.*'score_1'.*'abc' is not a number"),
        (CLEAN.replace(".", ","), "line 2.*6 values under 4"),
        (CLEAN.replace("3.5", '"3,5"'), "line 4.*ambiguous"),
        (CLEAN.replace(",l,", ",x,"), "line 4.*'x' is not a flavor"),
        (CLEAN.replace("score_2", "score_1"), "two columns named"),
        (CLEAN.replace("score_2", "score_3"), "with a gap"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(fm.InputError, match=message):
        read(tmp_path, text)


def test_an_empty_cell_is_a_missing_jet(tmp_path):
    jets = read(tmp_path, CLEAN.replace("11.0", ""))
    assert (jets.rows.tolist(), [events for _, events in jets.cut_flow]) == ([0, 2], [3, 2])


@pytest.mark.parametrize("suffix", ["root", "parquet"])
@given(seed=st.integers(0, 999), jets=st.integers(1, 3))
def test_leading_jets_match_a_plain_loop(tmp_path_factory, suffix, seed, jets):
    rng = np.random.default_rng(seed)
    events = [rng.uniform([0, -4, 0], [100, 4, 1], (size, 3)) for size in rng.integers(8, size=60)]
    branches = {
        f"Jet_{name}": [e[:, i] for e in events] for i, name in enumerate(("pt", "eta", "tag"))
    }
    path = tmp_path_factory.mktemp("jagged") / f"events.{suffix}"
    if suffix == "root":
        with uproot.recreate(path) as file:
            file.mktree("Events", {name: ak.Array(branch) for name, branch in branches.items()})
    else:
        pd.DataFrame(branches).to_parquet(path)
    passing = [
        sorted((j for j in e.tolist() if j[0] > 20 and abs(j[1]) < 2.5), reverse=True)
        for e in events
    ]
    expected = {
        row: [j[2] for j in kept[:jets]] for row, kept in enumerate(passing) if len(kept) >= jets
    }

    found = read_jets(fm.EventFile(path=path, scores=["jet_tag"], min_pt=20, max_eta=2.5), jets)
    assert dict(zip(found.rows.tolist(), found.scores.T.tolist(), strict=True)) == expected
    assert (found.cut_flow[0][1], found.cut_flow[-1][1]) == (60, len(expected))


def test_a_column_name_is_never_evaluated(shared):
    source = fm.EventFile(path=shared / "cms/nano_tt_v12.root", scores=["Jet_pt*2"])
    with pytest.raises(fm.InputError, match="has no column"):
        read_jets(source, 4)


@pytest.mark.parametrize("start", [b"root", b"PAR1"])
def test_a_damaged_file_is_named(tmp_path, start):
    (tmp_path / "events.data").write_bytes(start + bytes(500))
    with pytest.raises(fm.InputError, match="damaged"):
        fm.fit(tmp_path / "events.data")


def test_an_oversize_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(fm.InputError, match="larger than 2 GB"):
        fm.fit(tmp_path / "big.csv")


def test_padding_with_a_negative_pt_is_a_missing_jet(tmp_path):
    jets = read(tmp_path, "score_1,score_2,pt_1,pt_2\n1,2,50,40\n3,-999,50,-999\n")
    assert jets.rows.tolist() == [0]


@pytest.mark.parametrize("spelling", ["GN2_{}", "MV2c10_{}", "jet{}_DL1r", "jet_{}_GN2"])
def test_every_jets_column_is_proposed(tmp_path, spelling):
    names = [spelling.format(jet) for jet in range(1, 5)]
    (tmp_path / "table.csv").write_text(",".join(["run", *names]) + "\n1,2,3,4,5\n")
    assert propose_scores(fm.EventFile(path=tmp_path / "table.csv").open()) == names


def test_probabilities_keep_a_pandas_tables_index():
    events = fm.simulate(140)[100:]
    result = fm.fit(events, scores=events.columns[:4], bins=8, guide=fm.simulate(300, seed=2))
    assert result.event_probabilities().index.equals(events.index)
