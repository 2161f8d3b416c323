"""Explore: what does the method recover from events whose truth I set?"""

import streamlit as st

from flavormix_core.workflow.forecasts import forecast_of_simulation
from pages.parts import results
from pages.parts.forecast import forecast_maps, forecast_table
from pages.parts.frame import heading, tabs
from pages.parts.setup import adopt, simulated_setup
from pages.parts.waiting import fitted


def move_truth(fractions: list[float]) -> None:
    adopt(st.session_state["run"].simulating(fractions=fractions))


def show() -> None:
    heading("Explore", "What does the method recover from events whose truth you set?")
    run = simulated_setup()
    top = st.container()
    view = tabs("explore", "Overview", *results.VIEWS, "Forecast")
    if view == "Forecast":  # it needs no fit, so it does not wait for one
        forecast_table(run.classes, forecast_of_simulation(run))
        forecast_maps(run)
    with top:
        result = fitted("explore", run)
        results.answer(result)
    if view == "Overview":
        results.overview(result, move_truth)
    elif view in results.VIEWS:
        results.VIEWS[view](result)
