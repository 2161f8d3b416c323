"""What all visitors share. It lives here, since any visitor can clear Streamlit's own caches."""

import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from streamlit import runtime

from flavormix_core.engine import programs
from flavormix_core.workflow.job_queue import JobQueue
from flavormix_core.workflow.jobs import Task
from flavormix_core.workflow.presets import build_models

SERVER = "server"
SETUP = Task("setup", build_models, (), slow=True)
UPLOADS_PREFIX = "flavormix-uploads-"


@dataclass(frozen=True)
class Services:
    queue: JobQueue
    uploads: Path


_running: list[Services] = []


def services() -> Services:
    return _running[0]


def _is_present(visitor: str) -> bool:
    return visitor == SERVER or runtime.get_instance().is_active_session(visitor)


def _remove_abandoned_uploads() -> None:
    """Those of a server that was killed outright: nobody holds their folder's lock."""
    for lock in Path(tempfile.gettempdir()).glob(f"{UPLOADS_PREFIX}*/lock"):
        with contextlib.suppress(Timeout, OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent)


@contextlib.asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """On SIGTERM, this hook runs where atexit would not."""
    _remove_abandoned_uploads()
    with (
        tempfile.TemporaryDirectory(prefix=UPLOADS_PREFIX) as uploads,
        FileLock(Path(uploads, "lock")),
        JobQueue(_is_present) as queue,
    ):
        _running.append(Services(queue, Path(uploads)))
        if not programs.are_built():
            queue.claim(SERVER, "setup", [SETUP])
        queue.warm_up()
        yield
