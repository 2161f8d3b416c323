"""Asking the queue for work, and showing its progress until it is done."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from flavormix_core.engine import programs
from flavormix_core.errors import FitError, FlavormixError
from flavormix_core.jobs.job import Job, Task, Value
from flavormix_core.pipeline.execute import execute_for_display
from flavormix_core.pipeline.inputs import Prepared
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run
from pages.hosting.services import SERVER, SETUP, services
from pages.parts.frame import literal
from pages.parts.remedies import in_the_pages_words
from pages.parts.session import EndOfPage, this_run, visitor

REFRESH_SECONDS = 0.4


def task(function: Callable[..., Value], *arguments: Any, slow: bool = False) -> Task[Value]:
    """Keyed by its arguments. An upload's path is its visitor's own, so its results are too."""
    return Task(f"{function.__name__}{arguments!r}", function, arguments, slow)


def fit_task(work: Run | Prepared, private: bool = False) -> Task[FitResult]:
    """What comes of an upload stays out of the shared cache."""
    run = work if isinstance(work, Run) else work.run
    return Task(f"fit {run!r}", execute_for_display, (work, not private), run.is_slow)


def fitted(slot: str, work: Run | Prepared, private: bool = False) -> FitResult:
    wanted = fit_task(work, private)
    this_run().reused = bool(services().queue.finished([wanted]))
    return compute(slot, wanted)


def compute(slot: str, wanted: Task[Value]) -> Value:
    """The page stops here if the work fails or is cancelled."""
    (job,) = follow(slot, [wanted])
    if isinstance(job.error, FitError):
        offer_retry(slot, st.error, str(job.error))
        raise EndOfPage
    return job.result()


def follow(
    slot: str, tasks: Sequence[Task[Value]], show: Callable[[list[Job[Value]]], None] | None = None
) -> list[Job[Value]]:
    """Wait until the jobs end. `show` draws what has come so far, about once a second.

    Meanwhile Streamlit keeps the last result on the page, dimmed. A changed setting ends this
    wait, and the new claim on the slot cancels the old jobs. After a Cancel, the page ends with
    what `show` has to draw.
    """
    queue, request = services().queue, hash(tuple(each.key for each in tasks))
    status = st.empty()
    if st.session_state.get(f"cancelled:{slot}") == request:
        done = queue.finished(tasks) if show else []
        with status.container():
            offer_retry(
                slot,
                st.info,
                "Cancelled" + f" after {len(done)} of {len(tasks)} fits" * bool(done) + ".",
            )
        if show and done:
            show(done)
        raise EndOfPage
    st.session_state.pop(f"cancelled:{slot}", None)
    if not programs.are_built():
        _await_setup(status)
    this_run().slots.add(slot)
    jobs = queue.claim(visitor(), slot, tasks)
    began = drawn = time.monotonic()
    bar, shown = None, 0
    while pending := [job for job in jobs if not job.ended.is_set()]:
        if bar is None:
            # What another page or view asked for must not stand in this one's way.
            queue.release_all(visitor(), but=this_run().slots)
            queue.warm_up()
            with status.container(horizontal=True, vertical_alignment="center"):
                bar = st.empty()
                st.button("Cancel", key=f"cancel:{slot}", on_click=_cancel, args=(slot, request))
        stale = "" if show else " Anything below is stale until this ends."
        share, text = _progress(jobs, pending, time.monotonic() - began)
        bar.progress(min(share, 1.0), f"{text}.{stale}")
        if show and len(jobs) - len(pending) > shown and time.monotonic() - drawn > 1 + shown / 100:
            show(jobs)
            shown, drawn = len(jobs) - len(pending), time.monotonic()
        pending[0].ended.wait(REFRESH_SECONDS * (1 if pending[0].started else 2.5))
    status.empty()
    return jobs


def _progress(jobs: list[Job[Any]], pending: list[Job[Any]], seconds: float) -> tuple[float, str]:
    done = len(jobs) - len(pending)
    if (
        not done
        and (place := services().queue.place_in_line(pending[0]))
        and not any(job.started for job in pending)
    ):
        return 0.0, f"Waiting: you are number {place} in line"
    so_far = f", {seconds:.0f} s so far" * (seconds > 3)
    if len(jobs) == 1:
        return pending[0].share, pending[0].stage + so_far
    return done / len(jobs), f"{done} of {len(jobs)} fits done" + so_far


def _await_setup(status: Any) -> None:
    """The server claims this job, so no visitor's change of mind interrupts the compiler."""
    (job,) = services().queue.claim(SERVER, "setup", [SETUP])
    while not job.ended.wait(REFRESH_SECONDS):
        status.progress(job.share, job.stage)
    if job.error:
        services().queue.release(SERVER, "setup")
        raise FlavormixError(str(job.error))


def _cancel(slot: str, request: int) -> None:
    st.session_state[f"cancelled:{slot}"] = request
    services().queue.release(visitor(), slot)


def retry(slot: str) -> None:
    st.session_state.pop(f"cancelled:{slot}", None)
    services().queue.release(visitor(), slot)


def offer_retry(slot: str, tell: Callable[[str], Any], message: str) -> None:
    tell(literal(in_the_pages_words(message)))
    st.button("Run again", key=f"retry:{slot}", on_click=retry, args=(slot,))
