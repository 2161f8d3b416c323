"""Explore: what does the method recover from events whose truth I set?"""

import streamlit as st

from flavormix_core.pipeline.before_fit import forecast_of_simulation
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.toys import toy_runs
from pages.ensembles import opened_toy
from pages.parts import results, structure
from pages.parts.forecast import forecast_maps, forecast_table
from pages.parts.frame import heading, link_to, tabs
from pages.parts.introduction import introduction
from pages.parts.setup import set_fractions, simulated_setup
from pages.parts.waiting import compute, fitted, task

QUESTION = "What does the method recover from events whose truth you set?"


def show() -> None:
    heading("Explore", QUESTION)
    introduction()
    explore(simulated_setup())


def show_toy() -> None:
    """The sidebar stays the study's, so the study is there on the way back."""
    heading("Explore", QUESTION)
    study, number = simulated_setup(), opened_toy()
    toy = toy_runs(study, number)[-1]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"This is **toy {number}** of the study with seed {study.seed}. Its own seed is "
            f"{toy.seed}."
        )
        link_to("ensembles", "Back to the study")
    explore(toy)


def explore(run: Run) -> None:
    top = st.container()
    view = tabs(
        "explore",
        "Overview",
        *results.VIEWS,
        *["Efficiencies"] * (run.structure.n_pt > 1),
        "Forecast",
    )
    if view == "Forecast":  # it needs no fit, so it does not wait for one
        forecast_table(run, compute("forecast", task(forecast_of_simulation, run)))
        forecast_maps(run)
    with top:
        result = fitted("explore", run)
        results.answer(result)
    if view == "Overview":
        results.overview(result, set_fractions)
    elif view == "Efficiencies":
        structure.efficiencies(result)
    elif view in results.VIEWS:
        results.VIEWS[view](result)
