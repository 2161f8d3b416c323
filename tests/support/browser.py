"""Real Chromium."""

import contextlib
import os
import shutil
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

from flavormix_core.exchange.links import to_query

expect.set_options(timeout=90_000)
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
CHARTS = "[data-testid=stPlotlyChart] .js-plotly-plot"
LOOPBACK = "--host-resolver-rules=MAP *.test 127.0.0.1", "--no-proxy-server"
# Otherwise each profile starts a renderer for a toolbar that nobody sees.
NO_TOOLBAR = (
    "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton"
)
DESKTOP = {"width": 1400, "height": 1100}


def find_chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextlib.contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=find_chromium(),
            args=[*LOOPBACK, NO_TOOLBAR, *flags],
        )


@contextlib.contextmanager
def tab(browser, url, **device):
    """In a profile of its own, as another person's would be."""
    with browser.new_context(**{"viewport": DESKTOP, **device}) as context:
        page = context.new_page()
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto(url)
        yield page


def finished(page, text, charts=0):
    """Wait for this text on a page that has stopped running, with no error on it."""
    expect(page.get_by_text(text).first).to_be_visible()
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_visible()
    if charts:
        expect(page.locator(CHARTS)).to_have_count(charts)
    assert page.locator("[data-testid=stException], [data-testid=stAlertContentError]").count() == 0


def link(running, page, run, **view):
    return f"{running.url}/{page}?{urlencode(to_query(run) | view)}"


def choose(page, view):
    page.get_by_text(view, exact=True).first.click()


def upload(page, path, index=0):
    page.locator("input[type=file]").nth(index).set_input_files(path)


def field(page, label):
    return page.get_by_label(label, exact=True).and_(page.locator("input:visible"))


def type_into(page, label, text):
    field(page, label).fill(text)
    field(page, label).press("Enter")


def switch_to(page, title):
    page.get_by_role("link", name=title, exact=True).click()


def query(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def download_bundle(page, path):
    choose(page, "Export")
    with page.expect_download() as download:
        page.get_by_text("Download the run as a zip").click()
    download.value.save_as(path)


def first_table(page):
    return page.locator("[data-testid=stMain] table").filter(has_text="Fraction").first.inner_text()


def plotted(page):
    return page.eval_on_selector_all(CHARTS, "charts => charts.map(c => JSON.stringify(c.data))")
