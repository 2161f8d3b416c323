"""A fair queue in front of worker processes.

A visitor claims tasks in a named slot, and a new claim replaces the slot's old one. A job runs for
as long as somebody claims it. Quick and slow jobs have separate lanes, so neither blocks the other.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

from flavormix_core.configuration import configuration
from flavormix_core.engine.resources import usable_cores, usable_megabytes
from flavormix_core.errors import FitError
from flavormix_core.jobs.job import Job, Task, Value
from flavormix_core.jobs.pool import IdleWorkers, most_workers
from flavormix_core.jobs.worker import Worker

QUICK_SECONDS = 6.0  # a quick job that runs for longer moves to the slow lane


class JobQueue:
    def __init__(
        self, is_present: Callable[[str], bool] = lambda _: True, grace: float = 15.0
    ) -> None:
        """A visitor who is away for `grace` seconds, more than a reload takes, loses all claims."""
        self._is_present, self._grace = is_present, grace
        self._limits, self._cores = configuration(), usable_cores()
        self._most_workers = most_workers(self._cores, usable_megabytes())
        self._lane = self._most_workers // 2
        self._lock = threading.RLock()
        self._claims: dict[tuple[str, str], list[Job[Any]]] = {}
        self._open: dict[str, Job[Any]] = {}  # waiting or running, oldest first
        self._finished: OrderedDict[str, Job[Any]] = OrderedDict()
        self._running: dict[Job[Any], tuple[Worker, threading.Thread]] = {}
        self._idle = IdleWorkers(self._limits.idle_seconds)
        self._last_served: dict[str, float] = {}
        self._last_seen: dict[str, float] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._keep_house, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()
            self._claims.clear()
            self._cancel_unclaimed()
            running = list(self._running.values())
        for worker, thread in running:
            worker.kill()
            thread.join()
        with self._lock:
            self._idle.close()

    def warm_up(self) -> None:
        """Keep a worker ready beyond the busy ones, since starting one takes about a second."""
        with self._lock:
            wanted = min(len(self._running) + 1, self._most_workers)
            while len(self._idle) + len(self._running) < wanted and not self._closed.is_set():
                self._idle.start_one()

    def claim(self, visitor: str, slot: str, tasks: Sequence[Task[Value]]) -> list[Job[Value]]:
        with self._lock:
            if self._closed.is_set():
                raise FitError("The server is shutting down. Try again when it is back.")
            # A failed job stays with its claim until released, so a page does not retry by itself.
            own = {job.task.key: job for job in self._claims.pop((visitor, slot), ())}
            known = [
                own.get(t.key) or self._open.get(t.key) or self._finished.get(t.key) for t in tasks
            ]
            if not all(known) and self._waiting_requests() >= self._limits.queue_length:
                self._cancel_unclaimed()
                raise FitError("The server is busy, and its queue is full. Try again in a minute.")
            jobs = [
                job or self._open.setdefault(t.key, Job(t, visitor))
                for t, job in zip(tasks, known, strict=True)
            ]
            for key in self._finished.keys() & {task.key for task in tasks}:
                self._finished.move_to_end(key)
            # A reload comes as a new visitor, whose Cancel must not wait for the old one's grace.
            self._claims = {
                (who, where): theirs
                for (who, where), theirs in self._claims.items()
                if theirs != jobs or self._is_present(who)
            } | {(visitor, slot): jobs}
            self._last_seen[visitor] = time.monotonic()
            self._cancel_unclaimed()
            self._start_jobs()
            return jobs

    def release(self, visitor: str, slot: str) -> None:
        with self._lock:
            self._claims.pop((visitor, slot), None)
            self._cancel_unclaimed()

    def release_all(self, visitor: str, but: Collection[str] = ()) -> None:
        with self._lock:
            for slot in [s for who, s in self._claims if who == visitor and s not in but]:
                del self._claims[visitor, slot]
            self._cancel_unclaimed()

    def forget(self, text: str) -> None:
        """Drop every result, and every claim on a job, whose key holds this text."""
        with self._lock:
            for key in [key for key in self._finished if text in key]:
                del self._finished[key]
            self._claims = {
                claim: jobs
                for claim, jobs in self._claims.items()
                if not any(text in job.task.key for job in jobs)
            }
            self._cancel_unclaimed()

    def finished(self, tasks: Sequence[Task[Value]]) -> list[Job[Value]]:
        with self._lock:
            return [self._finished[task.key] for task in tasks if task.key in self._finished]

    def place_in_line(self, job: Job[Any]) -> int:
        """1 for the next to start; 0 once started."""
        with self._lock:
            owners = [waiting.owner for waiting in self._line(job.task.slow)]
            return 0 if job.started or job.owner not in owners else owners.index(job.owner) + 1

    def _waiting_requests(self) -> int:
        return sum(
            any(not (job.started or job.ended.is_set()) for job in jobs)
            for jobs in self._claims.values()
        )

    def _line(self, slow: bool) -> list[Job[Any]]:
        """Each owner's oldest waiting job in a lane, with the longest unserved first."""
        oldest: dict[str, Job[Any]] = {}
        for job in self._open.values():
            if not job.started and job.task.slow == slow:
                oldest.setdefault(job.owner, job)
        return sorted(
            oldest.values(), key=lambda j: max(j.submitted, self._last_served.get(j.owner, 0))
        )

    def _start_jobs(self) -> None:
        now = time.monotonic()
        for slow in (False, True):
            while len(self._running) < self._most_workers and (line := self._line(slow)):
                lanes = [
                    job.task.slow or now - (job.started or now) > QUICK_SECONDS
                    for job in self._running
                ]
                if lanes.count(slow) >= self._lane:
                    break
                # Cores are shared with the lane's other jobs; a lone job gets them all.
                peers = sum(job.task.slow == slow for job in self._open.values())
                self._start(line[0], self._cores // min(peers, self._lane))

    def _start(self, job: Job[Any], threads: int) -> None:
        worker = self._idle.take()
        job.started = self._last_served[job.owner] = time.monotonic()
        thread = threading.Thread(target=self._run, args=(job, worker, threads), daemon=True)
        self._running[job] = worker, thread
        thread.start()

    def _run(self, job: Job[Any], worker: Worker, threads: int) -> None:
        if not (reusable := job.run_on(worker, threads, self._limits)):
            worker.close()
        with self._lock:
            del self._running[job]
            if reusable:
                self._idle.put(worker)
            if not job.cancelled:
                del self._open[job.task.key]
            if not (job.error or job.cancelled):
                self._remember(job)
            job.ended.set()
            self._start_jobs()

    def _remember(self, job: Job[Any]) -> None:
        self._finished[job.task.key] = job
        excess = (
            sum(kept.size for kept in self._finished.values())
            - self._limits.results_memory_mb * 2**20
        )
        while excess > 0:
            excess -= self._finished.popitem(last=False)[1].size

    def _cancel_unclaimed(self) -> None:
        claimed = {job for jobs in self._claims.values() for job in jobs}
        for job in set(self._open.values()) - claimed:
            del self._open[job.task.key]
            job.cancelled = time.monotonic()
            if not job.started:
                job.error = FitError("Cancelled.")
                job.ended.set()

    def _keep_house(self) -> None:
        while not self._closed.wait(0.25):
            with self._lock:
                now = time.monotonic()
                for visitor, seen in list(self._last_seen.items()):
                    if self._is_present(visitor):
                        self._last_seen[visitor] = now
                    elif now - seen > self._grace:
                        del self._last_seen[visitor]
                        self._last_served.pop(visitor, None)
                        self.release_all(visitor)
                self._start_jobs()
                self._idle.retire()
