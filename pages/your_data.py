"""Your data: what is in my sample, and can I defend the number?"""

from dataclasses import replace

import streamlit as st

from flavormix_core.data.files.sources import EventFile
from flavormix_core.exchange.bundle import bundle_bytes
from flavormix_core.exchange.calibration import calibration_bytes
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
from flavormix_core.pipeline.studies import Replica
from flavormix_core.pipeline.toys import toy_runs, toy_tasks
from flavormix_core.pipeline.variations import vary
from flavormix_core.reporting import tables
from flavormix_core.reporting.repeat_command import fit_command
from pages.hosting.services import services
from pages.parts import results, structure
from pages.parts.file_setup import file_setup
from pages.parts.forecast import forecast_table
from pages.parts.frame import caption, download, heading, table, tabs
from pages.parts.study import run_study, toy_count
from pages.parts.uploads import TABLE_TYPES, name_files, note_lost_uploads, uploaded
from pages.parts.waiting import compute, fitted, follow, retry, task

OWN_VIEWS = ("Efficiencies", "Shifts", "Toys", "Export")


def before_the_fit(found: Survey) -> None:
    with st.expander("Before the fit: forecast, cut flow and first rows", key="before the fit"):
        left, right = st.columns(2)
        with left:
            forecast_table(found.prepared.run, found.forecast)
        with right:
            table(tables.cut_flow_rows(found.prepared.sample.cut_flow))
            st.caption(found.folding)
        st.dataframe(found.preview, hide_index=True)


def with_shifts(result: FitResult, private: bool, offer: bool) -> FitResult:
    """Once asked for, the shifts stay with this result, and go into its bundle."""
    if st.session_state.get("shifts of") != result.run:
        if offer:
            st.button(
                "Refit under other priors, classes, binnings and guides",
                type="primary",
                on_click=lambda: st.session_state.update({"shifts of": result.run}),
            )
        return result
    varied = compute("varied", task(problems_of_shifts, result.run))
    tasks = [
        Task(f"{result.run!r} {each.label}", vary, (each, not private), slow=True)
        for each in varied
    ]
    jobs = zip(varied, follow("shifts", tasks), strict=True)
    variations = (job.value or Variation(each.label, None, str(job.error)) for each, job in jobs)
    return replace(result, variations=tuple(variations))


def toys(result: FitResult, owner: str) -> None:
    """`owner` is the upload's path, so that its toys go with it."""
    st.markdown(
        "Toys with this run's size, classes and guides, and with its fitted fractions and curves "
        "as their truth. They show whether its intervals cover, if the model and the class list "
        "are right."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        count = toy_count()
        if st.button("Run toys like this fit", type="primary"):
            st.session_state["toys of"] = result.run
            retry("ensemble")
    if st.session_state.get("toys of") == result.run:
        run = Replica.of(result)
        run_study(run, toy_tasks(toy_runs(run, count), False, owner))


def export(result: FitResult) -> None:
    download(
        "Download the run as a zip",
        "flavormix-run.zip",
        lambda: bundle_bytes(result),
        mime="application/zip",
        type="primary",
    )
    caption(
        "Settings, versions, tables, draws and a report that needs no network. Upload it here, or "
        "give it to `flavormix_core.load`, to open it again."
    )
    if result.scale_factor_covariance.size:
        download(
            "Download the scale factors for correctionlib",
            "calibration.json.gz",
            lambda: calibration_bytes(result),
        )
    if command := fit_command(result.run):
        st.markdown("**To repeat this run**")
        st.code(command, "bash", wrap_lines=True)


def views(result: FitResult, view: str, owner: str) -> None:
    if view == "Overview":
        results.overview(result)
    elif view == "Efficiencies":
        structure.efficiencies(result)
    elif view == "Shifts" and result.variations:
        table(tables.variation_rows(result))
        if rows := tables.scale_factor_variation_rows(result):
            table(rows)
        caption(
            "How far each number moves. A shift beyond one standard deviation deserves a "
            "systematic error."
        )
    elif view == "Shifts":
        st.caption("No shifts have been computed for this run.")
    elif view == "Toys":
        toys(result, owner)
    elif view == "Export":
        export(result)
    else:
        results.VIEWS[view](result)


def show() -> None:
    heading("Your data", "What is in your sample, and can you defend the number?")
    with st.sidebar:
        paths = uploaded(
            "sample",
            "Events, or a saved run",
            [*TABLE_TYPES, "zip"],
            "One file or several. They are visible to you alone, and deleted within two minutes "
            "after you leave.",
            several=True,
        )
        saved = len(paths) == 1 and paths[0].suffix.lower() == ".zip"
        option = BY_NAME["guide"]
        guides = (
            []
            if saved
            else uploaded("guide", option.label, [*TABLE_TYPES, "zip"], option.help, True)
        )
    private = bool(paths or guides or st.session_state.get("upload:other"))
    owner = str([*paths, *guides])
    with st.container():
        note_lost_uploads(bool(paths))
        if not paths:
            example, example_guide = example_files(services().uploads)
            paths, guides = [example], guides or [example_guide]
            st.info(
                "This is a simulated example, with a slightly wrong simulation as its guide. "
                "Upload your own events in the sidebar."
            )
        if saved:
            result = compute("your data", task(open_bundle, str(paths[0])))
        else:
            run = file_setup(paths, guides)
            before_the_fit(found := compute("survey", task(survey, run)))
            result = fitted("your data", found.prepared, private)
    if saved and isinstance(source := result.run.source, EventFile):
        name_files(
            source.paths, result.run.guide_file.paths if result.run.guide_file else (), paths
        )
    else:
        name_files(paths, guides)
    results.answer(result)
    view = tabs("data", "Overview", *results.VIEWS, *OWN_VIEWS)
    with st.container():
        if not saved and view in ("Shifts", "Toys", "Export"):
            result = with_shifts(result, private, offer=view == "Shifts")
    views(result, view, owner)
