"""The address holds the view; work and uploads end when their visitor has no use for them."""

import re

import pytest
from playwright.sync_api import expect

import flavormix_core as fm
from flavormix_core.exchange.links import from_query
from flavormix_core.teaching.lessons import Interval, challenge_run
from tests.support.browser import (
    CHARTS,
    PHONE,
    choose,
    field,
    finished,
    first_table,
    link,
    plotted,
    query,
    switch_to,
    tab,
    type_into,
)
from tests.support.processes import descendants, eventually
from tests.support.visitors import visitor

SMALL = fm.Run(
    source=fm.Simulation(events=200), binning=fm.Binning(bins=8), prior=fm.Prior(name="gp")
)


def test_back_and_forward_right_after_an_edit(visit, running):
    with visit(link(running, "", SMALL)) as page:
        for events in ("300", "400"):
            type_into(page, "Events, N", events)
            finished(page, f"{events} events")
        page.go_back()
        finished(page, "300 events")
        expect(field(page, "Events, N")).to_have_value("300")
        page.go_forward()
        finished(page, "400 events")
        switch_to(page, "Learn")
        finished(page, "Conclusion")
        page.reload()
        finished(page, "Conclusion")
        page.go_back()
        finished(page, "400 events")


def test_quick_edits_are_kept_and_back_undoes_the_last(visit, running):
    with visit(link(running, "", SMALL)) as page:
        finished(page, "200 events")
        page.get_by_role("slider", name="How wrong the guides are").focus()
        for _ in range(4):
            page.keyboard.press("ArrowLeft")
            page.wait_for_timeout(30)
        type_into(page, "Seed", "7")
        eventually(
            lambda: (from_query(query(page)).guide_error, from_query(query(page)).seed) == (0.8, 7)
        )
        finished(page, "200 events")
        page.go_back()
        eventually(lambda: from_query(query(page)) != SMALL.with_seed(7).changed(guide_error=0.8))
        expect(field(page, "Seed")).to_have_value(str(from_query(query(page)).seed))


def test_values_beside_an_invalid_field_or_in_a_closing_folder_are_kept(visit, running):
    with visit(link(running, "", SMALL)) as page:
        choose(page, "Guides")
        field(page, "Alpha").first.fill("3")
        choose(page, "Guides")
        eventually(lambda: from_query(query(page)).guide("c").alpha == 3)
        type_into(page, "True fractions of cccc, ccbb, bbbb", "0.5, 0.6, 0.1")
        expect(page.get_by_text("sum to 1.2")).to_be_visible()
        type_into(page, "Events, N", "150")
        eventually(lambda: from_query(query(page)).simulation.events == 150)
        page.reload()
        finished(page, "150 events")


def test_leaving_a_page_stops_its_fits(running):
    large = fm.Run(source=fm.Simulation(events=10**6))
    with visitor(running) as guest:
        guest.ask("compare", large)
        eventually(lambda: descendants(running.process.pid, "mixture"), 60)
        assert "150 events" in guest.open("", SMALL.simulating(events=150)).text
        eventually(lambda: not descendants(running.process.pid, "mixture"), 5)


def test_a_study_keeps_its_size_its_toy_and_its_finished_part(visit, running):
    with visit(link(running, "ensembles", SMALL, toys="4")) as page:
        finished(page, "4 toys", charts=3)
        field(page, "Toy to open").fill("3")
        page.get_by_text("Open toy").click()
        finished(page, "This is toy 3", charts=3)
        assert str(fm.toys(SMALL, 3).toys[2].fit[2]) in first_table(page)
        switch_to(page, "Ensembles")
        finished(page, "4 toys", charts=3)
        assert from_query(query(page)) == SMALL
        type_into(page, "Toys", "200")
        expect(page.get_by_text(re.compile(r"\b([6-9]|\d\d) of 200 fits done"))).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        finished(page, "Cancelled after", charts=3)
        done = re.search(r"after (\d+) of", page.get_by_text("Cancelled after").inner_text())[1]
        expect(page.get_by_text(f"{done} toys:")).to_be_visible()
        choose(page, "Forecast")
        finished(page, "blind line")
        page.reload()
        finished(page, "blind line")
        assert query(page)["toys"] == "200"


def test_the_papers_grid_runs_again_after_a_cancel_and_a_reload(visit, running):
    with visit(link(running, "compare", SMALL, compare="The paper's grid")) as page:
        start, cancel = (
            page.get_by_role("button", name=n) for n in ("Run the paper's grid", "Cancel")
        )
        start.click()
        cancel.click()
        expect(page.get_by_text("Cancelled")).to_be_visible()
        start.click()
        expect(cancel).to_be_visible()
        page.reload()
        cancel.click()
        expect(page.get_by_text("Cancelled")).to_be_visible()


def test_compare_says_that_the_model_is_broken(running):
    run = SMALL.simulating(correlation=0.5).changed(guide_error=0)
    run = run.modelling(jet_correlation="none")
    with visitor(running) as guest:
        seen = guest.open("compare", run).text
    assert "more correlated than the classes explain" in seen
    assert "less wrong" not in seen


def test_the_challenge_judges_the_interval_that_was_shown_and_remembers_it(visit, running):
    assert round(challenge_run(25, "gp").true_fractions[-1], 3) == 0.08
    with visit(f"{running.url}/learn?lesson=7&seed=25&method=gp&moved=25_60_75") as page:
        finished(page, "Commit and reveal")
        commit = page.get_by_role("button", name="Commit and reveal").bounding_box()
        page.get_by_role("slider").last.press("ArrowRight")
        page.mouse.click(commit["x"] + 20, commit["y"] + 10)
        verdict = "The truth is 0.080. Your interval, 0.060 to 0.080, holds it."
        finished(page, verdict)
        assert "yours" in page.locator(CHARTS).inner_text()
        type_into(page, "Method", "fixed templates")
        choose(page, "2. What each prior believes")
        finished(page, "Lesson 2")
        page.reload()
        choose(page, "7. A blind challenge")
        finished(page, verdict)


@pytest.mark.parametrize("ends", [(0.3351, 0.4449), (0.0, 0.0801), (0.2, 1.0)])
def test_the_offered_interval_holds_the_methods_own(ends):
    low, high = Interval.around(ends).ends
    assert ends[0] - 0.005 < low <= ends[0] < ends[1] <= high < ends[1] + 0.005


def test_on_a_phone_a_swipe_scrolls_and_the_next_lesson_opens_at_its_top(browser, running):
    with tab(browser, f"{running.url}/learn", **PHONE) as page:
        finished(page, "Conclusion", charts=2)
        main, chart = page.get_by_test_id("stMain"), page.locator(CHARTS).first
        chart.scroll_into_view_if_needed()
        box, before, drawn = chart.bounding_box(), main.evaluate("m => m.scrollTop"), plotted(page)
        touch = page.context.new_cdp_session(page)
        for step in range(11):
            point = {"x": 200 + 3 * step, "y": box["y"] + 200 - 12 * step}
            touch.send(
                "Input.dispatchTouchEvent",
                {"type": "touchMove" if step else "touchStart", "touchPoints": [point]},
            )
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        eventually(lambda: main.evaluate("m => m.scrollTop") > before + 50)
        assert plotted(page) == drawn
        page.get_by_role("button", name="Next:").click()
        finished(page, "Lesson 2")
        assert main.evaluate("m => m.scrollTop") == 0
