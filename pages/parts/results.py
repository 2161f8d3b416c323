"""The views of one fit, shared by Explore, Your data and the lessons."""

from collections.abc import Callable

import streamlit as st

from flavormix_core.engine import programs
from flavormix_core.exchange.bundle import event_suffix, event_table
from flavormix_core.figures import curves
from flavormix_core.model.convergence import MAX_DIVERGENT_SHARE, MAX_RHAT, MIN_ESS, rhat_and_ess
from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting import plots, tables
from pages.parts import structure
from pages.parts.forms import view
from pages.parts.frame import caption, chart, download, literal, table
from pages.parts.remedies import in_the_pages_words
from pages.parts.session import EndOfPage, this_run
from pages.parts.terms import explained

SHOWN_EVENTS = 200


def answer(result: FitResult) -> None:
    """The fractions and the verdict. For an unusable fit: its diagnostics, and the page ends."""
    if not result.converged:
        st.error(literal(in_the_pages_words(result.warnings[0])))
        diagnostics(result)
        raise EndOfPage
    with st.container():
        table(tables.fraction_rows(result))
        verdict = literal(
            in_the_pages_words(
                " ".join([tables.headline(result, this_run().reused), *result.doubts])
            )
        )
        (st.success if result.verdict.good else st.warning)(explained(verdict))
        if notes := list(map(in_the_pages_words, result.notes)):
            bullet = "- " * (len(notes) > 1)
            st.info(explained("\n".join(bullet + literal(note) for note in notes)))


def usable(result: FitResult) -> FitResult:
    """For a view without the fractions' table, which has to end on an unusable fit all the same."""
    if not result.converged:
        answer(result)
    return result


def curves_chart(result: FitResult) -> None:
    chart(*plots.of_curves(result), name="curves")


def _has_triangle(result: FitResult) -> bool:
    return len(result.run.classes) == 3 and not (result.regions or result.problem.composition)


def fractions_chart(
    result: FitResult, zoom: bool = True, on_click: Callable[[list[float]], None] | None = None
) -> None:
    clickable = on_click is not None and _has_triangle(result)
    figure, reading = plots.of_fractions(result, zoom, clickable)
    if not clickable:
        return chart(figure, reading, name="fractions")

    def clicked() -> None:
        for point in st.session_state["chart:triangle"].selection.points[:1]:
            if on_click and point.get("customdata"):
                on_click(point["customdata"])

    return chart(
        figure,
        f"{reading} Click a dot to move the truth there.",
        name="triangle",
        on_select=clicked,
        selection_mode="points",
    )


def overview(result: FitResult, on_click: Callable[[list[float]], None] | None = None) -> None:
    for show in structure.headlines(result):
        show(result)
    if result.mode_probabilities:
        chart(*plots.of_peaks(result), name="modes")
    curves_cell, fractions_cell, roc_cell, notes_cell = (*st.columns(2), *st.columns(2))
    with curves_cell:
        curves_chart(result)
    with fractions_cell:
        above_toggle = st.container()
        whole = _has_triangle(result) and view().toggle("whole", "Show the whole triangle")
        with above_toggle:
            fractions_chart(result, not whole, on_click)
    with roc_cell:
        chart(*plots.of_roc(result), name="roc")
    with notes_cell:
        st.caption(f"*Without prior* {tables.WITHOUT_PRIOR}")
        if any(estimate.near_zero for estimate in result.fractions.values()):
            caption("A fraction within three errors of zero also gets a one-sided *upper limit*.")


def prior_and_posterior(result: FitResult) -> None:
    with st.container(horizontal=True):
        single = view().toggle("draws", "Single draws instead of bands")
        jets = bool(result.sample.truth) and view().toggle("sampled", "Sampled jets", True)
    scale = curves.per_even_bin(result.sample)
    top = curves.shared_top(scale * result.prior_curves, scale * result.posterior.curves[::5])
    left, right = st.columns(2)
    with left:
        figure = curves.curves_figure(
            result.problem, result.sample, result.prior_curves, single, sampled_jets=False, top=top
        )
        chart(
            figure,
            "The prior: the curves that were thought possible before the events.",
            name="prior",
        )
    with right:
        figure, _ = plots.of_curves(result, single, jets, top)
        chart(figure, "The posterior: the curves that the events leave possible.", name="posterior")


def classifiers(result: FitResult) -> None:
    rejection = view().toggle("rejection", "Rejection on a log axis, with 68% bands")
    left, right = st.columns(2)
    with left:
        chart(*plots.of_roc(result, rejection), name="methods")
    with right:
        chart(*plots.of_class_rocs(result, rejection), name="classes")
    st.markdown("**Class probabilities of each event**")
    st.dataframe(result.event_probabilities(SHOWN_EVENTS).round(4), height=250, width="content")
    caption(
        f"The first {SHOWN_EVENTS} events, by their row in the input, counted from 0. Their sums "
        "in bins of a mass are no spectrum: they put signal where there is none. Fit a spectrum "
        "for that."
    )
    download(
        "Download for all events", f"events{event_suffix(result)}", lambda: event_table(result)
    )


def model_checks(result: FitResult) -> None:
    figures = plots.of_checks(result).values()
    cells = (cell for _ in range(0, len(figures), 2) for cell in st.columns(2))
    for index, (cell, (figure, reading)) in enumerate(zip(cells, figures, strict=False)):
        with cell:
            chart(figure, reading, name=f"check {index}")


def diagnostics(result: FitResult) -> None:
    found, chains = result.posterior.diagnostics, result.posterior.fraction_chains
    table(
        [
            {
                "Diagnostic": "Largest R-hat",
                "Found": f"{found.rhat_max:.4f}",
                "Wanted": f"at most {MAX_RHAT}",
            },
            {
                "Diagnostic": "Smallest ESS, of bulk and tails",
                "Found": f"{found.ess_min:,.0f}",
                "Wanted": f"at least {MIN_ESS}",
            },
            {
                "Diagnostic": "Divergent draws",
                "Found": f"{found.divergences} of {found.draws:,}",
                "Wanted": f"at most {MAX_DIVERGENT_SHARE:.1%}",
            },
            {"Diagnostic": "Rounds of sampling", "Found": found.rounds, "Wanted": ""},
        ]
    )
    caption(
        "Over every fraction and quoted efficiency, and every bin that holds at least 1% of its "
        "curve."
    )
    names = result.run.classes
    index = names.index(
        view().choice("trace", "Trace of", names, names[result.problem.classes.signal], width=200)
    )
    rhat, ess = (float(each[index]) for each in rhat_and_ess(chains))
    reading = f"Chains that agree overlap like noise. R-hat {rhat:.4f}, ESS {ess:,.0f}."
    chart(plots.of_trace(result, names[index]), reading, name="traces")
    with st.expander("Stan source"):
        st.code(programs.source("mixture"), "stan")


VIEWS: dict[str, Callable[[FitResult], None]] = {
    "Prior and posterior": prior_and_posterior,
    "Classifiers": classifiers,
    "Model checks": model_checks,
    "Diagnostics": diagnostics,
}
