"""A job: one task on its way through a worker."""

import pickle
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from flavormix_core.configuration import Configuration
from flavormix_core.engine.effort import out_of_time
from flavormix_core.errors import FitError, FlavormixError
from flavormix_core.jobs.worker import CANCEL, Worker

Value = TypeVar("Value")
# A worker that has not obeyed a cancellation by then is killed.
CANCEL_GRACE = 2.0
WATCH_INTERVAL = 0.2


@dataclass(frozen=True)
class Task(Generic[Value]):
    """Calls `function(*arguments, effort=...)`. Tasks with equal keys share one job."""

    key: str
    function: Callable[..., Value]
    arguments: tuple[Any, ...]
    slow: bool = False


@dataclass(eq=False)
class Job(Generic[Value]):
    task: Task[Value]
    owner: str
    submitted: float = field(default_factory=time.monotonic)
    started: float | None = None
    cancelled: float | None = None
    stage: str = "Starting"
    share: float = 0.0
    size: int = 0  # of the value, in bytes
    value: Value | None = None
    error: FlavormixError | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    def result(self, timeout: float | None = None) -> Value:
        if not self.ended.wait(timeout):
            raise TimeoutError
        if self.error:
            raise self.error
        return self.value  # type: ignore[return-value]

    def run_on(self, worker: Worker, threads: int, limits: Configuration) -> bool:
        """Sets `value` or `error`. True if the worker is fit for another job."""
        try:
            worker.connection.send((self.task.function, self.task.arguments, threads))
            self._follow(worker, limits)
        except (EOFError, OSError):
            self.error = FitError(
                "The worker process was killed, perhaps for lack of memory. Run it again."
            )
        except FitError as error:
            self.error = error
        else:
            return True
        return False

    def _follow(self, worker: Worker, limits: Configuration) -> None:
        started = watched = time.monotonic()
        told_to_cancel = False
        while True:
            if worker.connection.poll(0.05):
                message = worker.connection.recv_bytes()
                kind, content = pickle.loads(message)  # from our own child, over a private pipe
                if kind != "progress":
                    self.size = len(message)
                    setattr(self, "value" if kind == "done" else "error", content)
                    return
                self.stage, self.share = content
            now = time.monotonic()
            if self.cancelled and not told_to_cancel:
                worker.connection.send(CANCEL)
                told_to_cancel = True
            if now - watched > WATCH_INTERVAL:
                watched = now
                self._enforce(limits, now - started, worker)

    def _enforce(self, limits: Configuration, seconds: float, worker: Worker) -> None:
        if self.cancelled and time.monotonic() - self.cancelled > CANCEL_GRACE:
            raise FitError("Cancelled.")
        if seconds > limits.time_limit:
            raise out_of_time(limits.time_limit)
        if worker.megabytes() > limits.job_memory_mb:
            raise FitError(
                f"The job passed its memory limit of {limits.job_memory_mb} MB. "
                "Use fewer bins or events, or raise FLAVORMIX_JOB_MEMORY_MB."
            )
