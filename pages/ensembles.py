"""Ensembles: do the intervals cover, and what precision should I expect?"""

import streamlit as st

from flavormix_core.analysis.ensemble import Ensemble, Method, Toy
from flavormix_core.figures import ensembles as figures
from flavormix_core.workflow.forecasts import forecast_of_simulation
from flavormix_core.workflow.jobs import Job
from flavormix_core.workflow.links import to_query
from flavormix_core.workflow.presets import FIRST_TOYS
from flavormix_core.workflow.run import Run
from flavormix_core.workflow.toys import ensemble_of, toy_of, toy_runs, toy_tasks
from pages.parts.forecast import forecast_maps, forecast_table
from pages.parts.frame import chart, heading, link_to, literal, table, tabs
from pages.parts.setup import simulated_setup
from pages.parts.waiting import follow

MOST_TOYS = 2000


def draw(ensemble: Ensemble, drawing: int) -> None:
    signal = ensemble.classes.signal
    if ensemble.rows():
        table(ensemble.rows())
    (st.warning if ensemble.failed else st.success)(ensemble.headline())
    if not ensemble.rows():
        return
    left, right = st.columns(2)
    with left:
        chart(
            figures.coverage_figure(ensemble, signal),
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
        count = st.number_input(
            "Toys",
            1,
            MOST_TOYS,
            FIRST_TOYS,
            20,
            key="toys",
            width=160,
            persist_state="session",
            help="Finished toys are kept, so a study grows without starting again.",
        )
        number = st.number_input(
            "Toy to open", 1, count, 1, width=160, help="Its number in the plot of intervals."
        )
        runs = toy_runs(run, count)
        link_to("explore", f"Open toy {number} in Explore", to_query(runs[number - 1]))
    status, board, drawings = st.container(), st.empty(), iter(range(10**6))

    def redraw(jobs: list[Job[Toy]]) -> None:
        with board.container():
            draw(
                ensemble_of(run, [toy_of(job) for job in jobs if job.ended.is_set()]),
                next(drawings),
            )

    with status:
        jobs = follow("ensemble", toy_tasks(runs), redraw)
    redraw(jobs)
    for index, toy in [(i, toy) for i, toy in enumerate(map(toy_of, jobs), 1) if toy.failure][:10]:
        st.caption(literal(f"Toy {index} failed: {toy.failure}"))


def show() -> None:
    heading("Ensembles", "Do the intervals cover, and what precision should you expect?")
    run = simulated_setup()
    if tabs("ensembles", "Toys", "Forecast") == "Toys":
        study(run)
    else:
        forecast_table(run.classes, forecast_of_simulation(run))
        forecast_maps(run)
