"""Your data: what is in my sample, and can I defend the number?"""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from flavormix_core.exchange.bundle import bundle_bytes
from flavormix_core.exchange.inspection import (
    Survey,
    example_files,
    open_bundle,
    problems_of_shifts,
    survey,
)
from flavormix_core.jobs.job import Task
from flavormix_core.options import BY_NAME
from flavormix_core.pipeline.result import FitResult, Variation
from flavormix_core.pipeline.variations import vary
from flavormix_core.reporting import tables
from flavormix_core.reporting.repeat_command import fit_command
from pages.hosting.services import services
from pages.parts import results
from pages.parts.file_setup import file_setup
from pages.parts.forecast import forecast_table
from pages.parts.frame import download, heading, table, tabs
from pages.parts.uploads import TABLE_TYPES, name_files, uploaded
from pages.parts.waiting import compute, fitted, follow, task

OWN_VIEWS = ("Efficiencies", "Shifts", "Export")


def before_the_fit(found: Survey, opened: bool) -> None:
    with st.expander("Before the fit: forecast, cut flow and first rows", expanded=opened):
        left, right = st.columns(2)
        with left:
            forecast_table(found.prepared.run.classes, found.forecast)
        with right:
            table(tables.cut_flow_rows(found.prepared.sample.cut_flow))
            st.caption(found.folding)
        st.dataframe(found.preview, hide_index=True)


def efficiencies(result: FitResult) -> None:
    table(tables.efficiency_rows(result))
    named = "the guide's" if result.sample.guide else "their fitted"
    usual = (
        "Working points are bin edges. Unless you set your own in the sidebar, they are named by "
        f"{named} b efficiency."
    )
    st.caption(" ".join([usual, *tables.efficiency_notes(result)]))


def with_shifts(result: FitResult, private: bool, offer: bool) -> FitResult:
    """Once asked for, the shifts stay with this result, and go into its bundle."""
    if st.session_state.get("shifts of") != result.run:
        if offer:
            st.button(
                "Refit under other priors, classes and binnings",
                type="primary",
                on_click=lambda: st.session_state.update({"shifts of": result.run}),
            )
        return result
    problems = compute("varied", task(problems_of_shifts, result.run))
    tasks = [
        Task(f"{result.run!r} {name}", vary, (name, problem, not private), slow=True)
        for name, problem in problems.items()
    ]
    jobs = zip(problems, follow("shifts", tasks), strict=True)
    return replace(
        result,
        variations=tuple(job.value or Variation(name, None, str(job.error)) for name, job in jobs),
    )


def export(result: FitResult) -> None:
    download(
        "Download the run as a zip",
        "flavormix-run.zip",
        lambda: bundle_bytes(result),
        mime="application/zip",
        type="primary",
    )
    st.caption(
        "Settings, versions, tables, draws and a report that needs no network. Upload it here, or "
        "give it to `flavormix_core.load`, to open it again."
    )
    if command := fit_command(result.run):
        st.markdown("**To repeat this run**")
        st.code(command, "bash", wrap_lines=True)


def views(result: FitResult, view: str) -> None:
    if view == "Overview":
        results.overview(result)
    elif view == "Efficiencies":
        efficiencies(result)
    elif view == "Shifts" and result.variations:
        table(tables.variation_rows(result))
        st.caption(
            "How far each fraction moves. A shift beyond one standard deviation deserves a "
            "systematic error."
        )
    elif view == "Shifts":
        st.caption("No shifts have been computed for this run.")
    elif view == "Export":
        export(result)
    else:
        results.VIEWS[view](result)


def show() -> None:
    heading("Your data", "What is in your sample, and can you defend the number?")
    with st.sidebar:
        path = uploaded(
            "sample",
            "Events, or a saved run",
            [*TABLE_TYPES, "zip"],
            "One event in each row. It is visible to you alone, and deleted within two minutes "
            "after you leave.",
        )
        saved = path is not None and path.suffix.lower() == ".zip"
        guide = (
            None
            if saved
            else uploaded(
                "guide",
                BY_NAME["guide"].label,
                TABLE_TYPES,
                BY_NAME["guide"].help,
            )
        )
    private = bool(path or guide)
    with st.container():
        if path is None:
            path, example_guide = example_files(services().uploads)
            guide = guide or example_guide
            st.info(
                "This is a simulated example, with a slightly wrong simulation as its guide. "
                "Upload your own events in the sidebar."
            )
        if saved:
            result = compute("your data", task(open_bundle, str(path)))
        else:
            run = file_setup(Path(path), guide)
            before_the_fit(found := compute("survey", task(survey, run)), opened=private)
            result = fitted("your data", found.prepared, private)
    name_files(str(path), str(guide) if guide else None)
    results.answer(result)
    view = tabs("data", "Overview", *results.VIEWS, *OWN_VIEWS)
    with st.container():
        if not saved and view in ("Shifts", "Export"):
            result = with_shifts(result, private, offer=view == "Shifts")
    views(result, view)
