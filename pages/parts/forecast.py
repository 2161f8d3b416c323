"""The forecast: how precise a fit can be, before it is run."""

import streamlit as st

from flavormix_core.analysis.forecast import Forecast
from flavormix_core.data.structure import Structure
from flavormix_core.figures.forecast import forecast_figure
from flavormix_core.pipeline.before_fit import map_of_simulation
from flavormix_core.pipeline.run import Run
from flavormix_core.reporting.tables import forecast_rows
from pages.parts.frame import caption, chart, table
from pages.parts.waiting import compute, task

FREE = (
    "With the curves free, the events alone give this error on {signal}. A dark ridge is a blind "
    "line, where only the prior can help."
)
KNOWN = "With the curves known exactly: the best that any method can do."


def forecast_table(run: Run, forecast: Forecast) -> None:
    table(forecast_rows(run, forecast))
    flat = forecast.flat_directions
    caption(
        "Cramér-Rao errors on each fraction, with no prior. A fit usually lands between the two. "
        "Its own “Without prior” is taken at the fitted values and in coarser bins, so it differs, "
        "above all near a blind line."
        + f" These classes leave {flat} direction{'s' * (flat > 1)} unconstrained."
        * bool(flat)
    )


def forecast_maps(run: Run) -> None:
    classes, source = run.class_list, run.simulation
    if len(classes) != 3 or run.structure != Structure(
        jet_correlation=run.structure.jet_correlation
    ):
        st.caption("With three classes in one plain sample, a map over all fractions appears here.")
        return
    # Not keyed by the whole run: the events, the fractions and the seed do not change the map.
    found = compute("map", task(map_of_simulation, classes, source.curves, run.binning))
    for column, free, reading in zip(st.columns(2), (True, False), (FREE, KNOWN), strict=True):
        with column:
            figure = forecast_figure(
                classes,
                found,
                source.events,
                free,
                run.true_fractions / run.true_fractions.sum(),
            )
            chart(
                figure,
                reading.format(signal=classes.names[classes.signal]),
                name=f"forecast {free}",
            )
