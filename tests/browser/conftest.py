import pytest

from tests.support.processes import server


@pytest.fixture(scope="session")
def uploads(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="session")
def running(uploads):
    with server(TMPDIR=uploads, FLAVORMIX_AWAY_SECONDS=3) as started:
        yield started
