"""Pages, uploads, downloads and the token's link, behind real proxies."""

import flavormix_core as fm
from tests.support.browser import download_bundle, finished, switch_to, tab, upload
from tests.support.processes import server
from tests.support.proxies import jupyter, nginx


def use(page, root, folder):
    finished(page, "The fit converged", charts=3)
    assert page.url.startswith(root)
    assert "token" not in page.url
    switch_to(page, "Class")
    page.get_by_label("Students expected", exact=True).last.fill("1")
    page.get_by_role("button", name="Open a room").click()
    finished(page, f"{root}/class?room=")
    switch_to(page, "Your data")
    finished(page, "600 events")
    page.reload()
    finished(page, "600 events")
    fm.simulate(200, seed=7).to_csv(folder / "mine.csv", index=False)
    upload(page, folder / "mine.csv")
    finished(page, "Result for mine.csv")
    download_bundle(page, folder / "run.zip")
    assert fm.load(folder / "run.zip").sample.events == 200


def test_behind_nginx_with_tls(browser, tmp_path):
    with (
        server("--base-path", "/flavormix", FLAVORMIX_TOKEN="lab") as running,
        nginx(tmp_path, running.port, strips=False) as root,
        tab(browser, f"{root}/?token=lab", ignore_https_errors=True) as page,
    ):
        use(page, root, tmp_path)
        own = [each for each in page.context.cookies() if each["name"].startswith("flavormix")]
        assert [each["secure"] for each in own if each["httpOnly"]] == [True, True]


def test_the_tokens_link_behind_an_nginx_that_strips_its_prefix(browser, tmp_path):
    """Jupyter's proxy strips its own too, and its test goes through the rest."""
    with (
        server(FLAVORMIX_TOKEN="lab") as running,
        nginx(tmp_path, running.port, strips=True) as root,
        tab(browser, f"{root}/class?token=lab", ignore_https_errors=True) as page,
    ):
        finished(page, "Open a room")
        assert page.url == f"{root}/class"


def test_plain_serve_behind_jupyter_asks_for_its_token(browser, tmp_path):
    with (
        server() as running,
        jupyter(tmp_path, "hub") as hub,
        tab(browser, f"{hub}/proxy/{running.port}/?token=hub") as page,
    ):
        page.get_by_label("paste the token").fill(running.process.stdout.readline().split()[-1])
        page.get_by_role("button", name="Open").click()
        use(page, f"{hub}/proxy/{running.port}", tmp_path)
