"""A study of toys as it grows, shared by Ensembles and Your data."""

import streamlit as st

from flavormix_core.analysis.ensemble import Ensemble, Method, Toy
from flavormix_core.errors import OutOfTimeError
from flavormix_core.figures import ensembles as figures
from flavormix_core.jobs.job import Job, Task
from flavormix_core.pipeline.studies import Study
from flavormix_core.pipeline.toys import ensemble_of, toy_of
from flavormix_core.teaching.presets import FIRST_TOYS
from pages.parts.forms import view
from pages.parts.frame import caption, chart, literal, table
from pages.parts.terms import explained
from pages.parts.waiting import follow, offer_retry

MOST_TOYS = 2000


def draw(ensemble: Ensemble, numbers: list[int], drawing: int) -> None:
    signal = ensemble.shown[ensemble.classes.signal]
    if ensemble.rows():
        table(ensemble.rows())
    tell = st.warning if ensemble.failed or ensemble.undercovered else st.success
    tell(explained(ensemble.headline()))
    if not ensemble.rows():
        return
    left, right = st.columns(2)
    with left:
        chart(
            figures.coverage_figure(ensemble, signal, numbers),
            "Each bar is one toy's 95% interval; about one in twenty should miss.",
            name=f"coverage {drawing}",
        )
        if ensemble.truth[signal]:
            chart(
                figures.pulls_figure(ensemble, signal),
                "Honest errors give pulls no wider than the unit Gaussian.",
                name=f"pulls {drawing}",
            )
        else:
            chart(
                figures.limits_figure(ensemble, signal),
                "With no signal, the median of these limits is the expected limit.",
                name=f"limits {drawing}",
            )
    with right:
        chart(
            figures.means_figure(ensemble),
            "Each toy's best estimate. A cloud that sits off the truth is biased.",
            name=f"means {drawing}",
        )
        methods: dict[str, Method] = {
            "this prior": "fit",
            "fixed templates": "templates",
            "oracle": "oracle",
        }
        columns = ("Bias", "RMS error", "95% coverage")
        table(
            [
                {"Method": name, **{c: ensemble.rows(method)[signal][c] for c in columns}}
                for name, method in methods.items()
            ]
        )
        caption(
            f"For {ensemble.names[signal]}, on the same toys. The oracle knows the true curves."
        )


def toy_count() -> int:
    help = "Finished toys are kept, so a study grows without starting again."
    return view().number("toys", "Toys", FIRST_TOYS, (1, MOST_TOYS), 20, help, width=160)


def run_study(run: Study, tasks: list[Task[Toy]]) -> None:
    status, board, drawings = st.container(), st.empty(), iter(range(10**6))
    number_of = {each.key: number for number, each in enumerate(tasks, 1)}

    def counts_as_a_toy(job: Job[Toy]) -> bool:
        return job.value is not None or isinstance(job.error, OutOfTimeError)

    def redraw(jobs: list[Job[Toy]]) -> None:
        toys = {number_of[job.task.key]: toy_of(job) for job in jobs if counts_as_a_toy(job)}
        with board.container():
            draw(ensemble_of(run, list(toys.values())), list(toys), next(drawings))
            for number in [number for number, toy in toys.items() if toy.failure][:10]:
                st.caption(literal(f"Toy {number} failed: {toys[number].failure}"))

    with status:
        jobs = follow("ensemble", tasks, redraw)
        if lost := [job for job in jobs if not counts_as_a_toy(job)]:
            offer_retry("ensemble", st.error, f"{len(lost)} toys are left out. {lost[0].error}")
    redraw(jobs)
