import os
from pathlib import Path

import pytest
from hypothesis import settings

import flavormix_core as fm
from flavormix_core.engine import programs
from flavormix_core.paths import models_folder

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory, worker_id):
    """Compiled models are shared with the checkout; results only among this run's processes."""
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLAVORMIX_MODELS", str(models_folder()))
        patch.setenv(
            "FLAVORMIX_CACHE", str((own if worker_id == "master" else own.parent) / "cache")
        )
        programs.build()
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    require(folder.is_dir(), "the outside data in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def result():
    """One default fit, for every test that only reads."""
    return fm.execute(fm.Run().with_seed(11))


@pytest.fixture(scope="session")
def events_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.csv"
    fm.simulate(300, seed=5).round(4).to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def browser():
    from tests.support.browser import chromium, find_chromium

    require(find_chromium(), "Chromium is not on PATH")
    # No tab lives long enough to repay an optimising compiler or a tidy heap.
    with chromium(
        "--js-flags=--no-turbofan --min-semi-space-size=64 --initial-old-space-size=512",
        "--force-device-scale-factor=0.25",  # the same layout, with fewer pixels to paint
    ) as running:
        yield running
