import contextlib
import http.client
import socket

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import finished, tab
from tests.support.processes import free_port, server
from tests.support.visitors import visitor


def request(running, method, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", running.port)
    connection.request(method, path, headers=headers)
    return connection.getresponse()


@pytest.fixture(scope="module")
def guarded():
    with server(FLAVORMIX_TOKEN="open sesame") as running:
        yield running


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/"),
        ("GET", "/learn?token=wrong"),
        ("GET", "/favicon.png"),
        ("GET", "/media/any.zip"),
        ("GET", "/_stcore/metrics"),
        ("GET", "/_stcore/host-config"),
        ("PUT", "/_stcore/upload_file/a/b"),
    ],
)
def test_a_request_without_the_token_gets_nothing(guarded, method, path):
    response = request(guarded, method, path, Cookie=f"flavormix-{guarded.port}=guess")
    assert response.status == 403
    assert response.read().startswith(b"This flavormix server needs its token")


def test_the_websocket_needs_the_token(guarded):
    with pytest.raises(InvalidStatus, match="403"), visitor(guarded):
        pass


@pytest.mark.parametrize(("options", "status"), [((), 403), (("--open-access",), 200)])
def test_any_other_address_asks_for_a_token_unless_told_not_to(options, status):
    with server("--host", "0.0.0.0", *options) as running:
        assert request(running, "GET", "/").status == status
        assert ("?token=" in running.link) == (status == 403)


def test_loopback_refuses_a_websocket_for_another_name():
    with (
        server() as running,
        socket.create_connection(("127.0.0.1", running.port)) as raw,
        pytest.raises(InvalidStatus),
    ):
        connect(f"ws://rebound.example:{running.port}/_stcore/stream", sock=raw, proxy=None)


def test_the_printed_link_admits_a_visitor_who_is_told_when_the_token_changes(browser):
    port = free_port()
    with contextlib.ExitStack() as stack:
        with server(port=port, FLAVORMIX_TOKEN="open sesame") as old:
            page = stack.enter_context(tab(browser, old.link))
            finished(page, "The fit converged", charts=3)
            assert "token" not in page.url
        with server(port=port, FLAVORMIX_TOKEN="new"):
            expect(page.get_by_role("dialog")).to_contain_text("needs its token")
