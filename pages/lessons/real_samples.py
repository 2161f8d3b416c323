"""Lessons 8 and 9: control regions and spectra."""

import streamlit as st

from flavormix_core.figures.fractions import intervals_figure
from flavormix_core.reporting import plots
from flavormix_core.teaching import lessons
from pages.lessons.layout import ask, conclude
from pages.parts import results
from pages.parts.forms import view
from pages.parts.frame import chart
from pages.parts.waiting import fitted


def control_region() -> None:
    ask(
        "How can events without any signal sharpen the signal?",
        "A *control region* (CR) is a second sample, of the same kinds of jet in other "
        "proportions. It has fractions of its own, but shares the score curves with the *signal "
        "region* (SR).",
        r"p(x \mid \text{region } r) = \sum_k f_{rk}\, p(x \mid k, \text{curves})",
    )
    events = view().choice(
        "control",
        "Events in the control region",
        lessons.CONTROL_EVENTS,
        lessons.FIRST_CONTROL_EVENTS,
        widget=st.select_slider,
        width=500,
    )
    run = lessons.control_run(events)
    alone, joint = (
        results.usable(fitted("plain", lessons.control_run(0))),
        results.usable(fitted("lesson", run)),
    )
    before, after = alone.fractions["bbbb"], joint.regions["SR"].fractions["bbbb"]
    estimates = {"SR alone": before, "with the CR": after}
    chart(
        intervals_figure(estimates, alone.run.true_fractions[-1], "bbbb fraction", "Simulation"),
        "The same 500 events of the signal region. Thick and thin bars hold 68% and 95%.",
        name="regions",
    )
    for column, label, result in zip(st.columns(2), estimates, (alone, joint), strict=True):
        with column:
            chart(plots.of_curves(result)[0], f"The fitted curves: {label}.", name=label)
    conclude(
        f"The error goes from {before.sd:.3f} to {after.sd:.3f}. Alone, the 500 events have to fix "
        "the curves and the fractions. The control region takes over the curves, until only the "
        "counting error of the 500 is left. That holds only if its jets score like the signal "
        "region's: if they differ in pT, fit in pT bins too.",
        run,
    )


def summed_probabilities() -> None:
    ask(
        "Can you plot the signal's mass by weighting each event with its probability?",
        "Each event's probability of being bbbb comes from its scores and the *overall* fractions. "
        "Here all signal lies in a peak. A *spectrum* fits each mass bin's fractions instead.",
        r"\sum_{i \in \text{bin}} \Pr(\text{bbbb} \mid x_i) \neq N_\text{bbbb}(\text{bin})",
    )
    signal = view().choice(
        "signal",
        "True bbbb fraction",
        (0.05, 0.1, 0.2, 0.3),
        lessons.FIRST_SIGNAL,
        widget=st.select_slider,
        width=500,
    )
    run = lessons.peak_run(signal)
    inclusive, binned = (
        results.usable(fitted("plain", run.modelling(spectrum=None))),
        results.usable(fitted("lesson", run)),
    )
    left, right = st.columns(2)
    with left:
        chart(*plots.of_yields(binned, inclusive=inclusive), name="yields")
    with right:
        chart(*plots.of_spectrum(binned), name="spectrum")
    conclude(
        "The sums put signal in the sidebands, where there is none, and too little in the peak. "
        "Every background event has some probability of being signal, and the overall fraction "
        "is too high a prior outside the peak and too low inside it. The fitted spectrum shares "
        "only the curves between bins, so its sidebands are compatible with zero.",
        run,
    )
