"""Ensembles: do the intervals cover, and what precision should I expect?"""

import re

import streamlit as st

from flavormix_core.pipeline.before_fit import forecast_of_simulation
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.toys import toy_runs, toy_tasks
from pages.parts.address import address
from pages.parts.forecast import forecast_maps, forecast_table
from pages.parts.forms import view
from pages.parts.frame import go_to, heading, tabs
from pages.parts.setup import simulated_setup
from pages.parts.study import MOST_TOYS, run_study, toy_count
from pages.parts.waiting import compute, task


def opened_toy() -> int:
    text = address().get("toy") or ""
    return min(max(int(text), 1), MOST_TOYS) if re.fullmatch("[0-9]{1,5}", text) else 1


def study(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        count = toy_count()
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
    run_study(run, toy_tasks(toy_runs(run, count)))


def show() -> None:
    heading("Ensembles", "Do the intervals cover, and what precision should you expect?")
    run = simulated_setup()
    if tabs("ensembles", "Toys", "Forecast") == "Toys":
        study(run)
    else:
        forecast_table(run, compute("forecast", task(forecast_of_simulation, run)))
        forecast_maps(run)
