"""Cuts and definitions, against plain Awkward, and against text that means harm."""

import contextlib

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flavormix_core as fm
from flavormix_core.data.files.expressions import parse
from flavormix_core.data.files.table import Column

RNG = np.random.default_rng(4)
LENGTHS = RNG.integers(0, 5, 60)
PT = ak.unflatten(RNG.exponential(40, LENGTHS.sum()), LENGTHS)
FLAGS = ak.unflatten(RNG.integers(0, 8, LENGTHS.sum(), np.uint8), LENGTHS)
MET, MUONS = RNG.exponential(30, 60), RNG.integers(0, 3, 60, np.uint32)
COLUMNS = {
    "Jet.pt": Column(ak.to_numpy(ak.flatten(PT)), LENGTHS),
    "flags": Column(ak.to_numpy(ak.flatten(FLAGS)), LENGTHS),
    "Muon_pt": Column(RNG.exponential(20, MUONS.sum()), MUONS.astype(int)),
    "met": Column(MET),
    "id": Column(2**60 + np.arange(60)),
    "nMuon": Column(MUONS),
    "missing E/GeV": Column(MET),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nMuon == 1", MUONS == 1),
        ("nMuon - 2 < 0", MUONS < 2),
        ("flags * 100 >= 400", FLAGS >= 4),
        ("met > 20 && nMuon == 1 || !(met > 5)", (MET > 20) & (MUONS == 1) | (MET <= 5)),
        ("met > 20 & nMuon != 1", (MET > 20) & (MUONS != 1)),
        ("20 < Jet.pt <= 50", (PT > 20) & (PT <= 50)),
        ("log(Jet.pt / (0.2*met + 0.8))", np.log(PT / (0.2 * MET + 0.8))),
        ("bit(flags, 1)", (FLAGS & 2) > 0),
        ("count(Jet.pt > 30) >= 2", ak.sum(PT > 30, axis=1) >= 2),
        ("sum(Jet.pt)", ak.sum(PT, axis=1)),
        ("all(Jet.pt > 10)", ak.all(PT > 10, axis=1)),
        ("Jet.pt[1] > 30", ak.fill_none(ak.pad_none(PT, 2)[:, 1] > 30, False)),
        ("max(Jet.pt) > 60", ak.any(PT > 60, axis=1)),
        ("where(nMuon, met, -1)", np.where(MUONS, MET, -1)),
        ("`missing E/GeV` ** 2", MET**2),
    ],
)
def test_an_expression_means_what_awkward_computes(text, expected):
    found, expected = parse(text).of(COLUMNS), ak.Array(expected)
    assert (found.lengths is not None) == (expected.ndim == 2)
    np.testing.assert_allclose(found.values.astype(float), ak.to_numpy(ak.ravel(expected)))


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('true')",
        "met.__class__()",
        "(lambda: met)()",
        "[met for met in met]",
        "met if met else met",
        "(x := met)",
        "f'{met}'",
        "'a' * 10**9 + met",
        "met[::2]",
        "log(met, out=met)",
        "met = 1",
        "met ^ 2",
        "flags & 2",
        "met # > 20",
        "1 > 0",
        "(" * 200 + "met" + ")" * 199,
        "-" * 400 + "met",
        "met + " * 200 + "met",
        "Jet.pt > Muon_pt",
        "sum(met)",
        "!nMuon == 1",
        "count(flags) > 1",
        "id % 2 == 0",
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(fm.InputError, match="expression"):
        parse(text).of(COLUMNS)


def test_huge_powers_are_floats_and_so_take_no_time():
    assert np.isinf(parse("9**9**9**9 + met").of(COLUMNS).values).all()


TERMS = st.recursive(
    st.sampled_from(["met", "nMuon", "1.5", "2"]),
    lambda terms: (
        st.builds("({} {} {})".format, terms, st.sampled_from("+-*"), terms)
        | st.builds("abs({})".format, terms)
    ),
    max_leaves=12,
)


@given(TERMS)
def test_arithmetic_agrees_with_python(text):
    rows = ({"met": met, "nMuon": int(muons)} for met, muons in zip(MET, MUONS, strict=True))
    expected = [eval(f"{text} + met", row) for row in rows]
    np.testing.assert_allclose(parse(f"{text} + met").of(COLUMNS).values, expected)


WORDS = [
    *COLUMNS,
    *[
        "(",
        ")",
        "[",
        "]",
        ",",
        ".",
        "`",
        "+",
        "-",
        "*",
        "/",
        "%",
        "**",
        "<",
        ">=",
        "==",
        "!=",
        "!",
        "~",
        "&&",
        "|",
        "=",
        ":",
        "0",
        "1",
        "1e400",
        "2j",
        "1_0",
        "True",
        "None",
        "'",
        "\\",
    ],
    *[
        "and",
        "or",
        "not",
        "in",
        "is",
        "if",
        "else",
        "lambda",
        "log",
        "min",
        "max",
        "sum",
        "any",
        "bit",
        "where",
        "__class__",
        "\x00",
        "�",
    ],
]
WELL_FORMED = st.recursive(
    st.sampled_from(["Jet.pt", "flags", "Muon_pt", "met", "nMuon", "0", "-1", "1e299", "True"]),
    lambda terms: st.one_of(
        st.builds("({} {} {})".format, terms, st.sampled_from(["/", "%", "**", "<", "and"]), terms),
        st.builds(
            "{}({})".format, st.sampled_from(["log", "not", "-", "sum", "min", "all"]), terms
        ),
        st.builds("{}({}, {})".format, st.sampled_from(["bit", "max", "hypot"]), terms, terms),
        st.builds("where({}, {}, {})".format, terms, terms, terms),
        st.builds("{}[0]".format, terms),
    ),
    max_leaves=8,
)


@pytest.mark.filterwarnings("ignore:Generating overly large repr")
@settings(max_examples=600)
@given(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text() | WELL_FORMED)
def test_any_text_gives_a_column_or_an_input_error(text):
    with contextlib.suppress(fm.InputError):
        expression = parse(text)
        found = expression.of({name: COLUMNS.get(name, Column(MET)) for name in expression.names})
        assert len(found.values) == (60 if found.lengths is None else found.lengths.sum())
