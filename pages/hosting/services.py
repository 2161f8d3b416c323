"""What all visitors share. It lives here, since any visitor can clear Streamlit's own caches."""

import asyncio
import contextlib
import gc
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from streamlit import runtime

from flavormix_core.configuration import configuration
from flavormix_core.engine import programs
from flavormix_core.errors import FlavormixError
from flavormix_core.jobs.job import Job, Task
from flavormix_core.jobs.queue import JobQueue
from flavormix_core.paths import cache_folder
from flavormix_core.teaching.presets import build_models
from flavormix_core.teaching.rooms import Room, Rooms

SERVER = "server"
SETUP = Task("setup", build_models, (), slow=True)
UPLOADS_PREFIX = "flavormix-uploads-"
ROOMS = "rooms/rooms.sqlite"


@dataclass(frozen=True)
class Services:
    queue: JobQueue
    uploads: Path
    rooms: Rooms
    token: str
    last_seen: dict[str, float] = field(default_factory=dict)  # by visitor
    prepared: dict[str, tuple[int, list[Job[Any]]]] = field(default_factory=dict)
    """By room: its round's id, and the fits of its seats."""

    def prepare(self, room: Room) -> list[Job[Any]]:
        """The server claims these fits, so they go on while the lecturer is on another page."""
        seats = range(1, room.prepared + 1)
        round_id, jobs = self.prepared.get(room.code, (None, []))
        if round_id != room.round.id and programs.are_built():
            jobs = self.queue.claim(SERVER, room.code, [room.round.task(seat) for seat in seats])
            self.prepared[room.code] = room.round.id, jobs
        return jobs

    def forget_closed_rooms(self) -> None:
        with contextlib.suppress(FlavormixError):  # the Class page reports it
            for code in set(self.prepared) - self.rooms.codes():
                del self.prepared[code]
                self.queue.release(SERVER, code)

    def folder_of(self, visitor: str) -> Path:
        return self.uploads / visitor

    def discard(self, folder: Path) -> None:
        """The uploads in it, and all that came of them: a task's key holds its file's path."""
        self.queue.forget(str(folder))
        shutil.rmtree(folder, ignore_errors=True)


_running: list[Services] = []


def services() -> Services:
    return _running[0]


def _is_present(visitor: str) -> bool:
    return visitor == SERVER or runtime.get_instance().is_active_session(visitor)


async def _see_visitors_out(shared: Services) -> None:
    """Streamlit itself drops an expired session only when a later visitor happens to leave."""
    away = configuration().away_seconds
    while True:
        await asyncio.sleep(min(away / 4, 5))
        now = time.monotonic()
        shared.last_seen.update({each: now for each in list(shared.last_seen) if _is_present(each)})
        gone = [each for each, seen in list(shared.last_seen.items()) if now - seen > away]
        for visitor in gone:
            del shared.last_seen[visitor]
            runtime.get_instance().close_session(visitor)
            runtime.get_instance().uploaded_file_mgr.remove_session_files(visitor)
            shared.discard(shared.folder_of(visitor))
        await asyncio.to_thread(shared.forget_closed_rooms)
        if gone:
            gc.collect()  # a session is full of cycles


def _remove_abandoned_uploads() -> None:
    """Those of a server that was killed outright: nobody holds their folder's lock."""
    for lock in Path(tempfile.gettempdir()).glob(f"{UPLOADS_PREFIX}*/lock"):
        with contextlib.suppress(Timeout, OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent)


@contextlib.asynccontextmanager
async def lifespan(token: str) -> AsyncIterator[None]:
    """On SIGTERM, this hook runs where atexit would not."""
    _remove_abandoned_uploads()
    with (
        tempfile.TemporaryDirectory(prefix=UPLOADS_PREFIX) as uploads,
        FileLock(Path(uploads, "lock")),
        JobQueue(_is_present) as queue,
    ):
        _running.append(Services(queue, Path(uploads), Rooms(cache_folder() / ROOMS), token))
        if not programs.are_built():
            queue.claim(SERVER, "setup", [SETUP])
        queue.warm_up()
        housekeeping = asyncio.create_task(_see_visitors_out(services()))
        yield
        housekeeping.cancel()
