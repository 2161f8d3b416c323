"""Uploads: their life, their results, and the ways out of their errors."""

import gzip

import correctionlib
import numpy as np
import pandas as pd
import pytest
import uproot
from playwright.sync_api import expect

import flavormix_core as fm
from tests.support.browser import choose, field, finished, switch_to, type_into, upload
from tests.support.processes import eventually

EVENTS = fm.simulate(300, seed=51).round(4)
WITH_PT = EVENTS.assign(**{f"pt_{jet}": np.linspace(20, 320, 300) - jet for jet in (1, 2, 3, 4)})


@pytest.fixture
def page(visit, running):
    """In a view with one chart, since these tests are not about the figures."""
    with visit(f"{running.url}/your-data?data=Diagnostics") as page:
        finished(page, "600 events")
        yield page


def send(page, table, path, index=0):
    table.to_csv(path, index=False)
    upload(page, path, index)


def test_an_upload_is_deleted_when_it_is_replaced_and_when_its_visitor_has_left(
    page, uploads, tmp_path
):
    send(page, EVENTS, tmp_path / "first.csv")
    finished(page, "Result for first.csv")
    send(page, EVENTS[:200], tmp_path / "second.csv")
    finished(page, "200 events")
    assert [len(list(uploads.rglob(name))) for name in ("first.csv", "second.csv")] == [0, 1]
    page.goto("about:blank")
    eventually(lambda: not list(uploads.rglob("second.csv")), 15)


def test_no_old_result_passes_for_a_new_one(page, tmp_path):
    send(page, WITH_PT, tmp_path / "first.csv")
    finished(page, "300 events")
    choose(page, "Export")
    choose(page, "Cuts and other columns")
    finished(page, "To repeat this run")
    field(page, "Lowest pT").fill("100")
    with page.expect_download() as download:
        page.get_by_text("Download the run as a zip").click()
    assert fm.load(download.value.path()).run.source.min_pt == 100

    switch_to(page, "Learn")
    switch_to(page, "Your data")
    finished(page, "Result for first.csv")
    held = []
    page.route("**/upload_file/**", lambda route: held.append(route))
    send(page, WITH_PT[:250], tmp_path / "second.csv")
    expect(page.get_by_test_id("stMainBlockContainer")).to_have_css("opacity", "0.33")
    eventually(lambda: page.wait_for_timeout(10) or held)[0].continue_()
    finished(page, "Result for second.csv")
    expect(page.get_by_text(f"{(WITH_PT[:250].pt_4 > 100).sum()} events, adaptive")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("PHYSLITE_example.root", "Choose the score columns"),
        ("nano_dy.extensionarray.parquet", "List every class"),
    ],
)
def test_valid_files_are_not_called_damaged(page, shared, name, text):
    upload(page, shared / "formats" / name)
    expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_text("Score columns", exact=True)).to_be_visible()


def test_each_error_has_its_remedy_on_the_page(page, tmp_path):
    send(page, EVENTS.drop(columns="score_3"), tmp_path / "gap.csv")
    expect(page.get_by_text("for 3 jets")).to_contain_text("“Classes” in the sidebar")

    send(
        page,
        EVENTS.assign(flavor_2=EVENTS.flavor_2.mask(EVENTS.index == 7, "?")),
        tmp_path / "label.csv",
    )
    expect(page.get_by_text("is not a flavor")).to_contain_text("clear “True flavors” under “Cuts")
    choose(page, "Cuts and other columns")
    page.get_by_test_id("stMultiSelect").filter(has_text="True flavors").get_by_label(
        "Clear"
    ).click()
    finished(page, "300 events")

    guide = fm.simulate(500, seed=52).rename(columns=lambda name: name.replace("score", "tag"))
    send(page, guide, tmp_path / "guide.csv", index=1)
    expect(page.get_by_text("lacks the sample's score column")).to_contain_text("“Its scores”")
    expect(page.get_by_text("Its scores", exact=True)).to_be_visible()


def test_trees_can_be_chosen_on_both_pages(page, tmp_path):
    scores, rng = EVENTS.filter(like="score"), np.random.default_rng(0)
    counts = rng.poisson(rng.choice([3, 8], 300))
    with uproot.recreate(tmp_path / "trees.root") as file:
        file.mktree("empty", {"x": "float64"})
        file.mktree(
            "nominal", {**{name: scores[name].to_numpy() for name in scores}, "n_sd": counts}
        )
    upload(page, tmp_path / "trees.root")
    finished(page, "300 events")
    type_into(page, "Tree of the sample", "empty")
    expect(page.get_by_text("has no events")).to_contain_text("“Tree of the sample”")

    switch_to(page, "Quark/gluon")
    type_into(page, "Jets", "Your table")
    expect(page.get_by_text("Upload a table")).to_be_visible()
    upload(page, tmp_path / "trees.root")
    finished(page, "300 jets")
    expect(field(page, "Tree of the counts")).to_be_visible()


def test_one_upload_cannot_guide_itself(visit, running, tmp_path):
    jets = pd.DataFrame({"n_sd": [1, 2, 2, 5, 6, 6] * 20, "is_quark": [1, 1, 1, 0, 0, 0] * 20})
    with visit(f"{running.url}/quark-gluon?source=Your+table&guide=Your+labelled+table") as page:
        expect(page.locator("input[type=file]")).to_have_count(2)
        send(page, jets, tmp_path / "jets.csv")
        send(page, jets, tmp_path / "jets.csv", index=1)
        expect(page.get_by_text("holds the fitted jets themselves")).to_be_visible()


def test_several_files_are_cut_fitted_and_handed_over(page, tmp_path):
    for index in range(3):
        WITH_PT[100 * index :][:100].to_csv(tmp_path / f"part{index}.csv", index=False)
    upload(page, [tmp_path / "part0.csv", tmp_path / "part1.csv"])
    finished(page, "200 events")
    choose(page, "Add the next upload to it")
    finished(page, "200 events")
    upload(page, tmp_path / "part2.csv")
    finished(page, "Result for part0.csv and 2 more")
    send(page, fm.simulate(2000, seed=53), tmp_path / "guide.csv", index=1)
    finished(page, "guided by guide.csv")
    choose(page, "Cuts and other columns")
    page.get_by_label("Cuts", exact=True).fill("score_1 > -3\nscore_2 > -3")
    page.get_by_label("Cuts", exact=True).blur()
    finished(page, f"{((EVENTS.score_1 > -3) & (EVENTS.score_2 > -3)).sum()} events, adaptive")

    choose(page, "Export")
    finished(page, "--cut")
    with page.expect_download() as download:
        page.get_by_text("Download the scale factors").click()
    text = gzip.decompress(download.value.path().read_bytes()).decode()
    assert list(correctionlib.CorrectionSet.from_string(text)) == ["scale_factor"]

    choose(page, "Toys")
    type_into(page, "Toys", "2")
    finished(page, "Run toys like this fit")
    choose(page, "Run toys like this fit")
    finished(page, "on the same toys", charts=3)


def test_a_reload_says_that_the_uploads_are_gone(page, tmp_path):
    send(page, EVENTS, tmp_path / "first.csv")
    finished(page, "Result for first.csv")
    page.reload()
    finished(page, "a reload drops them")
    send(page, EVENTS, tmp_path / "first.csv")
    finished(page, "Result for first.csv")
    expect(page.get_by_text("a reload drops them")).to_have_count(0)
