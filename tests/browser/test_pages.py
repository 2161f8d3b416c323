import zipfile
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import flavormix_core as fm
from flavormix_core.teaching.presets import DI_HIGGS, TOP_PAIRS
from tests.support.browser import (
    CHARTS,
    choose,
    download_bundle,
    finished,
    first_table,
    link,
    plotted,
    tab,
    type_into,
    upload,
)
from tests.support.processes import descendants, eventually, server

SMALL = fm.Run(source=fm.Simulation(events=100), binning=fm.Binning(bins=8))


def test_a_deep_link_a_change_and_a_reload(browser, tmp_path):
    run = fm.Run().with_seed(31)
    with (
        server(FLAVORMIX_CACHE=tmp_path) as fresh,
        tab(browser, link(fresh, "explore", run)) as page,
    ):
        finished(page, "500 events", charts=3)
        assert str(fm.execute(run).fractions["bbbb"]) in first_table(page)
        before = plotted(page)
        type_into(page, "Events, N", "300")
        finished(page, "300 events", charts=3)
        eventually(lambda: all(old != new for old, new in zip(before, plotted(page), strict=True)))
        changed = first_table(page)
        page.reload()
        finished(page, "from the cache", charts=3)
        assert first_table(page) == changed
        assert {urlsplit(url).hostname for url in page.requested if url.startswith("http")} == {
            "127.0.0.1"
        }


def test_every_view_of_explore_and_a_click_on_the_triangle(visit, running):
    with visit(link(running, "", SMALL)) as page:
        finished(page, "100 events", charts=3)
        dots = page.locator(".ternary .scatterlayer .trace").last.locator(".point:visible")
        fractions = page.get_by_label("True fractions").and_(page.locator("input"))

        def click_moves_the_truth():
            # Plotly only takes a click on a point that it has had time to see hovered.
            dots.nth(100).hover(force=True)
            page.wait_for_timeout(400)
            page.mouse.down()
            page.mouse.up()
            page.wait_for_timeout(1500)
            return fractions.first.input_value() != "0.3, 0.6, 0.1"

        eventually(click_moves_the_truth)
        finished(page, "100 events", charts=3)
        for view, text, charts in (
            ("Prior and posterior", "The prior:", 2),
            ("Classifiers", "Class probabilities", 2),
            ("Model checks", "Pooled scores", 3),
            ("Diagnostics", "Stan source", 1),
            ("Forecast", "blind line", 2),
        ):
            choose(page, view)
            finished(page, text, charts)


def test_bad_input_is_reported_and_can_be_mended(visit, running):
    with visit(link(running, "", SMALL)) as page:
        label = "True fractions of cccc, ccbb, bbbb"
        type_into(page, label, "0.5, 0.6, 0.1")
        expect(page.get_by_text("sum to 1.2")).to_be_visible()
        type_into(page, label, "0.333, 0.333, 0.333")
        finished(page, "100 events", charts=3)
        for events, opacity in (("5", "0.33"), ("100", "1")):
            type_into(page, "Events, N", events)
            expect(page.get_by_test_id("stMain").locator("table")).to_have_css("opacity", opacity)


def test_a_long_fit_survives_a_reload_and_can_be_cancelled(visit, running):
    run = fm.Run(source=fm.Simulation(events=200_000), prior=fm.Prior(name="unimodal"))
    with visit(link(running, "", run)) as page:
        expect(page.get_by_text("Tuning")).to_be_visible()
        (worker,) = (
            sampler.ppid()
            for sampler in eventually(lambda: descendants(running.process.pid, "mixture"))
        )
        page.reload()
        expect(page.get_by_text("Tuning")).to_be_visible()
        assert [
            s.ppid() for s in eventually(lambda: descendants(running.process.pid, "mixture"))
        ] == [worker]
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Cancelled")).to_be_visible()
        eventually(lambda: not descendants(running.process.pid, "mixture"))


def test_a_root_file_to_a_bundle_and_back_unseen_by_others(
    browser, visit, running, shared, tmp_path
):
    url = f"{running.url}/your-data"
    with visit(url) as page:
        finished(page, "600 events")
        upload(page, shared / "cms/NanoAODv5_sample.root")
        expect(page.get_by_text("List every class")).to_contain_text("“Classes” in the sidebar")
        type_into(page, "Classes", "llll,blll,bbll")
        choose(page, "Before the fit: forecast, cut flow and first rows")
        expect(page.get_by_role("cell", name="992")).to_be_visible()
        upload(page, shared / "cms/nano_tt_v12.root", index=1)
        finished(page, "992 events")
        type_into(page, "Lowest pT", "20")
        type_into(page, "Largest |eta|", "2.4")
        finished(page, "884 events", charts=3)
        expect(page.get_by_role("cell", name="after |eta| < 2.4")).to_be_visible()
        numbers = first_table(page)
        download_bundle(page, tmp_path / "run.zip")
        expect(page.get_by_text("flavormix fit NanoAODv5_sample.root")).to_be_visible()
        with tab(browser, page.url) as other:
            finished(other, "600 events")
            assert "NanoAOD" not in other.content()
            choose(other, "Overview")
            upload(other, tmp_path / "run.zip")
            finished(other, "884 events", charts=3)
            assert first_table(other) == numbers
    same = fm.fit(
        shared / "cms/NanoAODv5_sample.root",
        scores="Jet_btagDeepFlavB",
        classes="llll,blll,bbll",
        guide=shared / "cms/nano_tt_v12.root",
        min_pt=20,
        max_eta=2.4,
    )
    assert not same.cached
    assert same.fractions == fm.load(tmp_path / "run.zip").fractions


def test_hostile_names_stay_text(browser, visit, running, events_csv, tmp_path):
    name = "=1+1 <img src=x id=planted> **bold** [a](http://x.example) score"
    table = pd.read_csv(events_csv)[["score_1"]].set_axis([name], axis=1)
    table.to_csv(tmp_path / "good.csv", index=False)
    table.assign(**{name: 1}).to_csv(tmp_path / "**constant**.csv", index=False)
    planted = "#planted, a[href*='x.example'], strong:text('bold'), strong:text('constant')"
    with visit(f"{running.url}/your-data") as page:
        finished(page, "600 events")
        upload(page, tmp_path / "**constant**.csv")
        expect(page.get_by_text("is constant")).to_contain_text("<img src=x id=planted> **bold**")
        assert page.locator(planted).count() == 0
        upload(page, tmp_path / "good.csv")
        expect(page.get_by_text("cannot tell which classes")).to_be_visible()
        type_into(page, "Classes", "c,b")
        finished(page, "300 events", charts=3)
        download_bundle(page, tmp_path / "run.zip")
        assert page.locator(planted).count() == 0
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        assert not any(
            b"=" in archive.read(part) for part in archive.namelist() if part.endswith(".csv")
        )
        archive.extract("report.html", tmp_path)
    with tab(browser, (tmp_path / "report.html").as_uri()) as report:
        expect(report.locator("pre")).to_contain_text(name)
        assert report.locator(planted).count() == 0
        assert report.locator(".js-plotly-plot").count() == 5
        assert not [url for url in report.requested if url.startswith("http")]


def test_compare_and_ensembles(visit, running):
    with visit(link(running, "compare", SMALL)) as page:
        finished(page, "fixed templates", charts=2)
        assert page.locator("[data-testid=stMain] tbody tr").count() == 8
        page.get_by_role("link", name="Ensembles").click()
        type_into(page, "Toys", "3")
        finished(page, "3 toys", charts=3)
        page.get_by_text("Open toy 1 in Explore").click()
        finished(page, "100 events", charts=3)
        assert str(fm.toys(SMALL, 1).toys[0].fit[2]) in first_table(page)


def test_quark_gluon(visit, running):
    with visit(f"{running.url}/quark-gluon") as page:
        finished(page, "not the quark fraction", charts=2)
        for view, text, charts in (
            ("Tagger", "other half", 3),
            ("Scan of settings", "best setting", 6),
            ("Smearing", "refitted", 1),
        ):
            choose(page, view)
            finished(page, text, charts)


def test_each_lesson_opens_on_a_finished_figure(visit, running):
    with visit(f"{running.url}/learn?lesson=2&seed=5") as page:
        for lesson in (*range(2, 10), 1):
            page.get_by_test_id("stSidebar").get_by_text(f"{lesson}. ").click()
            finished(page, f"Lesson {lesson} of 9")
            finished(page, "Conclusion" if lesson != 7 else "Commit and reveal")
            expect(page.locator(CHARTS).first).to_be_visible()
            assert page.locator(".katex").count() > page.locator(".katex-error").count() == 0
            expect(page.get_by_text("in the sidebar")).to_have_count(0)  # which has no options
            if lesson == 7:
                assert "truth" not in plotted(page)[0]
                page.get_by_text("Commit and reveal").click()
                expect(page.get_by_text("The truth is")).to_be_visible()


def test_settings_outlive_a_page_switch(visit, running):
    edited = fm.Curve(shape="edited", heights=(0, 1, 3, 5, 1))
    with visit(link(running, "", SMALL.simulating(curves={"b": edited}))) as page:
        finished(page, "100 events", charts=3)
        type_into(page, "Events, N", "90")
        finished(page, "90 events", charts=3)
        numbers = first_table(page)
        page.get_by_role("link", name="Your data").click()
        finished(page, "600 events")
        type_into(page, "Prior on the curves", "gp")
        finished(page, "gp prior")
        page.get_by_role("link", name="Explore").click()
        finished(page, "90 events", charts=3)
        assert first_table(page) == numbers
        page.get_by_role("link", name="Your data").click()
        finished(page, "600 events, gp prior")


def test_no_number_is_cut_off_on_a_phone(visit, running):
    with visit(link(running, "", SMALL)) as page:
        finished(page, "100 events", charts=3)
        page.set_viewport_size({"width": 390, "height": 844})
        fractions = page.locator("[data-testid=stMain] table").first
        eventually(lambda: fractions.evaluate("t => t.getBoundingClientRect().right <= innerWidth"))


@pytest.mark.parametrize(
    ("run", "text", "charts"), [(DI_HIGGS, "Region", 5), (TOP_PAIRS, "Working point", 5)]
)
def test_the_analysis_presets_show_what_they_fitted(visit, running, run, text, charts):
    with visit(link(running, "explore", run)) as page:
        finished(page, "The fit converged", charts)
        expect(page.get_by_test_id("stMain").get_by_text(text).first).to_be_visible()


def test_the_introduction_stays_folded_for_a_regular(visit, running):
    with visit(running.url) as page:
        finished(page, "sprays of particles", charts=3)
        icons = page.locator("[data-testid=stMain] table [data-testid=stTooltipIcon]")
        icons.first.hover()
        expect(page.get_by_text("holds 95% of what the fit believes").last).to_be_visible()
        expect(icons).to_have_count(2)  # one for both intervals, and one for the last column
        page.get_by_text("New here?").click()
        page.wait_for_function("document.cookie.includes('folded=1')")
        page.reload()
        finished(page, "The fit converged")
        expect(page.get_by_text("sprays of particles")).to_be_hidden()
        expect(icons).to_have_count(0)
