"""A worker process, and the handle by which its parent drives and ends it."""

import contextlib
import importlib
import logging
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from flavormix_core.engine.effort import Effort
from flavormix_core.engine.processes import kill_descendants
from flavormix_core.errors import FitError, FlavormixError

CANCEL = "cancel"


class Worker:
    """It leads its own process group and has its own temporary folder, so nothing outlives it."""

    def __init__(self) -> None:
        self.scratch = tempfile.mkdtemp(prefix="flavormix-worker-")
        self.connection, theirs = Pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            process_group=0,
            env={**os.environ, "TMPDIR": self.scratch, "OPENBLAS_NUM_THREADS": "1"},
        )
        theirs.close()

    def megabytes(self) -> float:
        import psutil

        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.process.pid)
            return sum(each.memory_info().rss for each in (process, *process.children())) / 2**20
        return 0.0

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self.process.wait()
        self.connection.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


class _Cancelled(BaseException):
    pass


def _listen(
    connection: Connection, tasks: queue.SimpleQueue[Any], cancelled: threading.Event
) -> None:
    try:
        while True:
            if (message := connection.recv()) == CANCEL:
                cancelled.set()
                kill_descendants()
            else:
                cancelled.clear()
                tasks.put(message)
            del message
    except (EOFError, OSError):  # the parent is gone
        kill_descendants()
        shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _serve(connection: Connection) -> None:
    os.nice(5)  # the server, and a browser on the same machine, come before a fit
    # Loaded before the first task comes, and before the listener may import the same modules.
    for module in ("engine.mixture_fit", "pipeline.execute"):
        importlib.import_module(f"flavormix_core.{module}")

    tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
    cancelled = threading.Event()
    threading.Thread(target=_listen, args=(connection, tasks, cancelled), daemon=True).start()

    def send(*message: object) -> None:
        with contextlib.suppress(OSError):  # the listener sees to a lost parent
            connection.send(message)

    def progress(stage: str, share: float) -> None:
        if cancelled.is_set():
            raise _Cancelled
        send("progress", (stage, share))

    def work(function: Any, arguments: tuple[Any, ...], threads: int) -> None:
        try:
            send("done", function(*arguments, effort=Effort(threads, progress=progress)))
        except _Cancelled:
            send("failed", FitError("Cancelled."))
        except FlavormixError as error:
            send("failed", type(error)(str(error)))
        except Exception:
            logging.getLogger(__name__).exception("A job failed")
            send(
                "failed",
                FitError("The job met an internal error. The server's log has the details."),
            )

    while True:
        work(*tasks.get())  # in a call of its own, so that nothing of a task outlives it


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
