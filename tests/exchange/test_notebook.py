"""A result in a real kernel, and its tables and figures for a paper."""

import inspect

import numpy as np
import pytest

import flavormix_core as fm
from tests.conftest import require
from tests.support.browser import find_chromium
from tests.support.notebooks import run_cells


def test_a_notebook_goes_from_nanoaod_to_a_figure_and_a_table(shared, tmp_path):
    require(find_chromium(), "Chromium is not on PATH")
    _, shown, figure, table, _ = run_cells(
        tmp_path,
        "import uproot, flavormix_core as fm\n"
        f"tree = uproot.open({str(shared / 'cms/NanoAODv5_sample.root')!r})['Events']",
        "result = fm.fit(tree, scores='Jet_btagDeepFlavB', classes='ll,bl,bb', min_pt=30,\n"
        "                cut=['Jet_jetId >= 2', 'abs(Jet_eta) < 2.4'], bins=10)\n"
        "result",
        "result.plot_curves()",
        "result.table('fractions')",
        "result.plot_curves().write_image('curves.pdf')",
        BROWSER_PATH=find_chromium(),
    )
    assert all(word in shown["text/html"] for word in ("<table", "converged", "bb"))
    assert len(figure["application/vnd.plotly.v1+json"]["data"]) > 2
    assert "high95" in table["text/html"]
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")


def test_every_plot_method_draws(result):
    methods = [name for name in dir(result) if name.startswith("plot_")]
    assert len(methods) == 11
    run = fm.Run(binning=fm.Binning(bins=6)).modelling(
        pt_bins=(25, 60), spectrum=["mass", "50", "150", "250"]
    )
    structured = fm.execute(run)
    for name in ("plot_pt_curves", "plot_scale_factors", "plot_spectrum", "plot_yields"):
        methods.remove(name)
        assert getattr(structured, name)().data
        with pytest.raises(fm.InputError, match="Fit again"):
            getattr(result, name)()
    assert all(getattr(result, name)().data for name in methods)
    assert all(result.plot_check(name).data for name in ("tags", "correlation"))
    with pytest.raises(fm.InputError, match="Choose from scores"):
        result.plot_check("other")


def test_the_draws_and_tables_hold_the_results_numbers(result):
    draws, table = result.draws, result.table().set_index("class")
    assert draws.bbbb.mean() == pytest.approx(table["mean"].bbbb)
    np.testing.assert_allclose(draws.filter(regex="^b_").sum(axis=1), 1, rtol=1e-5)
    assert f"{table['mean'].bbbb:.3f}" in result.to_latex()


def test_latex_and_html_keep_a_users_names_as_text(events_csv):
    result = fm.fit(events_csv, guide=fm.simulate(2000, seed=3), cut="score_1 < 11 && score_2 % 9")
    assert r"score\_1 $<$ 11 \&\& score\_2 \% 9" in result.to_latex("cut_flow")
    assert "Scale factor" in repr(result)
    assert result.to_json()["efficiencies"][-1]["scale_factor"]


def test_dir_and_help_show_the_real_names():
    assert {"fit", "load", "Result"} <= set(dir(fm))
    assert {"cut", "define", "weight", "classes"} <= inspect.signature(fm.fit).parameters.keys()
    assert "event_id:" in fm.fit.__doc__
