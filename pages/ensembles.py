"""Ensembles: do the intervals cover, and what precision should I expect?"""

import re

import streamlit as st

from flavormix_core.analysis.ensemble import Ensemble, Method, Toy
from flavormix_core.errors import OutOfTimeError
from flavormix_core.figures import ensembles as figures
from flavormix_core.jobs.job import Job
from flavormix_core.pipeline.before_fit import forecast_of_simulation
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.toys import ensemble_of, toy_of, toy_runs, toy_tasks
from flavormix_core.teaching.presets import FIRST_TOYS
from pages.parts.address import address
from pages.parts.forecast import forecast_maps, forecast_table
from pages.parts.forms import view
from pages.parts.frame import chart, go_to, heading, literal, table, tabs
from pages.parts.setup import simulated_setup
from pages.parts.waiting import follow, offer_retry

MOST_TOYS = 2000


def opened_toy() -> int:
    text = address().get("toy") or ""
    return min(max(int(text), 1), MOST_TOYS) if re.fullmatch("[0-9]{1,5}", text) else 1


def draw(ensemble: Ensemble, numbers: list[int], drawing: int) -> None:
    signal = ensemble.classes.signal
    if ensemble.rows():
        table(ensemble.rows())
    (st.warning if ensemble.failed else st.success)(ensemble.headline())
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
        st.caption(
            f"For {ensemble.classes.names[signal]}, on the same toys. The oracle knows the true "
            "curves."
        )


def study(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        count = view().number(
            "toys",
            "Toys",
            FIRST_TOYS,
            (1, MOST_TOYS),
            20,
            "Finished toys are kept, so a study grows without starting again.",
            width=160,
        )
        number = view().number(
            "toy",
            "Toy to open",
            1,
            (1, MOST_TOYS),
            1,
            "Its number in the plot of intervals.",
            width=160,
        )
        # Unlike a link, a button comes with the number that was typed just before it.
        if st.button(f"Open toy {number} in Explore →", key="open toy", type="tertiary"):
            go_to("toy")
    status, board, drawings = st.container(), st.empty(), iter(range(10**6))
    tasks = toy_tasks(toy_runs(run, count))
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


def show() -> None:
    heading("Ensembles", "Do the intervals cover, and what precision should you expect?")
    run = simulated_setup()
    if tabs("ensembles", "Toys", "Forecast") == "Toys":
        study(run)
    else:
        forecast_table(run.classes, forecast_of_simulation(run))
        forecast_maps(run)
