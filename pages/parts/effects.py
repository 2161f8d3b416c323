"""Effects of real samples: each can be simulated, and its model switched on or off."""

from collections.abc import Callable

import streamlit as st

from flavormix_core.data.simulation import CONTROL_REGIONS
from flavormix_core.pipeline.run import Run
from flavormix_core.teaching.lessons import MASS_SPECTRUM
from flavormix_core.teaching.presets import PT_BINS, TAG
from pages.parts.forms import Form
from pages.parts.remedies import EFFECTS

Edit = Callable[[Run], Run]
USUAL_COMPOSITION = 0.05


def _correlation(form: Form, run: Run) -> list[Edit]:
    help = "An event's scores rise and fall together."
    value = form.setting(
        run.simulation, "correlation", "Correlation within events", 0.05, help, slider=True
    )
    mode = run.structure.jet_correlation
    help = "The fit then has a correlation, if the events call for one."
    modelled = form.toggle("fit correlation", "Model the correlation", mode != "none", help)
    mode = "none" if not modelled else "auto" if mode == "none" else mode
    return [lambda run: run.simulating(correlation=value).modelling(jet_correlation=mode)]


def _pt(form: Form, run: Run) -> list[Edit]:
    help = "Harder jets score higher. At 1, the b efficiency rises about as in ATLAS."
    value = form.setting(
        run.simulation, "pt_dependence", "Dependence on pT", 0.25, help, slider=True
    )
    own = run.structure.pt_bins
    binned = form.toggle("fit pt", "Fit in bins of pT", bool(own), "It needs the adaptive prior.")
    return [
        lambda run: run.simulating(pt_dependence=value),
        lambda run: run.modelling(pt_bins=(own or PT_BINS) * binned),
    ]


def _preselection(form: Form, run: Run) -> list[Edit]:
    own = run.simulation.pretag
    score = own.score if own else TAG
    help = f"Only events with so many jets from a score of {score:g} are kept, as by a trigger."
    count = form.number(
        "tags",
        "Tags required",
        own.count if own else 0,
        (0, run.class_list.jets),
        1,
        help,
        slider=True,
    )
    pretag = (count, score) if count else None
    modelled = form.toggle(
        "fit tags", "Model the preselection", bool(run.structure.pretag), "Tell the fit of it."
    )
    return [
        lambda run: run.simulating(pretag=pretag).modelling(pretag=pretag if modelled else None)
    ]


def _control_region(form: Form, run: Run) -> list[Edit]:
    help = "Further events without signal. They share the curves, and so calibrate them."
    events = form.setting(
        run.simulation, "control_events", "Events in a control region", 1000, help
    )
    used = form.toggle(
        "fit control",
        "Fit the control region too",
        bool(run.structure.regions),
        "Otherwise it is left out.",
    )
    regions = CONTROL_REGIONS * bool(used and events)
    return [
        lambda run: (
            run.modelling(regions=()).simulating(control_events=events).modelling(regions=regions)
        )
    ]


def _mass(form: Form, run: Run) -> list[Edit]:
    peak = form.toggle("peak", "The signal has a mass peak", run.simulation.mass_peak, "At 125.")
    own = run.structure.spectrum
    fitted = form.toggle(
        "fit mass", "Fit the mass spectrum", bool(own), "Each bin gets its own fractions."
    )
    spectrum = (own or MASS_SPECTRUM) if fitted else None
    return [lambda run: run.simulating(mass_peak=peak).modelling(spectrum=spectrum)]


def _composition(form: Form, run: Run) -> list[Edit]:
    own = run.structure.composition
    help = (
        f"From a labelled simulation, to {own or USUAL_COMPOSITION:.0%}. That makes a calibration."
    )
    trusted = form.toggle("fit composition", "Take the fractions as known", bool(own), help)
    return [lambda run: run.modelling(composition=(own or USUAL_COMPOSITION) if trusted else None)]


def effects(form: Form, run: Run) -> list[Edit]:
    """Drawn only while open, like the curves."""
    with (folder := st.expander(EFFECTS, key=f"folder:{EFFECTS}", on_change="rerun")):
        own = form.part("effects", hidden=not folder.open)
        parts = _correlation, _pt, _preselection, _control_region, _mass, _composition
        return [edit for part in parts for edit in part(own, run)]
