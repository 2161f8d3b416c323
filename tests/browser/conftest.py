import contextlib

import pytest

from tests.support.browser import DESKTOP, tab
from tests.support.processes import server


@pytest.fixture(scope="session")
def uploads(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="session")
def running(uploads):
    with server(TMPDIR=uploads, FLAVORMIX_AWAY_SECONDS=3) as started:
        yield started


@pytest.fixture(scope="session")
def visit(browser, running):
    """Opens an address as a newcomer, in one tab: a new one would compile all scripts again."""
    away = f"{running.url}/_stcore/health"
    with tab(browser, away) as page:

        @contextlib.contextmanager
        def visiting(url):
            page.goto(url)
            try:
                yield page
            finally:
                page.goto(away)
                page.evaluate("localStorage.clear(); sessionStorage.clear()")
                page.context.clear_cookies()
                page.unroute_all()
                page.set_viewport_size(DESKTOP)

        yield visiting
