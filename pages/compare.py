"""Compare: which prior or method does best, and what did the paper find?"""

import streamlit as st

from flavormix_core.figures import curves, roc
from flavormix_core.figures.ensembles import by_events_figure
from flavormix_core.figures.fractions import intervals_figure
from flavormix_core.jobs.job import Job
from flavormix_core.model.priors.catalogue import KINDS, PRIOR_NAMES
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run
from flavormix_core.teaching import comparison
from pages.parts.address import address
from pages.parts.forms import view
from pages.parts.frame import chart, heading, literal, table, tabs
from pages.parts.remedies import in_the_pages_words
from pages.parts.setup import simulated_setup
from pages.parts.waiting import fit_task, follow, retry

SUMMARIES = (
    (
        "curve_distance",
        "RMS distance to the true curves",
        "Lower is better: it falls as events and structure are added.",
    ),
    (
        "curve_density",
        "density at the true curves",
        "Higher is better: the predictive density of each bin at its true height.",
    ),
    (
        "density_ratio",
        "posterior / prior at the true fractions",
        "Above 1, the events made the truth more likely.",
    ),
)


def usable(jobs: list[Job[FitResult]]) -> list[FitResult]:
    return [job.value for job in jobs if job.value and job.value.converged]


def report_failures(jobs: list[Job[FitResult]]) -> None:
    for job in jobs:
        if not (job.value and job.value.converged):
            run = job.task.arguments[0]
            reason = job.value.warnings[0] if job.value else str(job.error)
            st.error(literal(f"{run.prior.name}, N = {run.simulation.events}: {reason}"))


def methods(run: Run) -> None:
    status, board, drawings = st.container(), st.empty(), iter(range(10**6))
    signal = run.class_list.signal
    name, truth = run.classes[signal], run.true_fractions[signal]

    def draw(jobs: list[Job[FitResult]]) -> None:
        if not (results := usable(jobs)):
            return
        estimates, drawing = comparison.signal_estimates(results), next(drawings)
        with board.container():
            table(comparison.method_rows(results, estimates, truth, name))
            if doubts := next((result.doubts for result in results if result.doubts), None):
                st.warning(literal(in_the_pages_words(" ".join(doubts))))
            st.info(comparison.template_verdict(run, estimates, truth))
            left, right = st.columns(2)
            with left:
                reading = (
                    "Thick and thin bars are 68% and 95% intervals. The last three take their "
                    "curves as exact: the guides, or for the oracle the truth."
                )
                chart(
                    intervals_figure(estimates, truth, f"{name} fraction", "Simulation"),
                    reading,
                    name=f"methods {drawing}",
                )
            with right:
                figure = roc.methods_figure(results[0].rocs, run.class_list, every_method=True)
                chart(
                    figure,
                    f"With the {results[0].run.prior.name} prior. {roc.READING}",
                    name=f"roc {drawing}",
                )

    able = [name for name, kind in KINDS.items() if kind.spans_pt or run.structure.n_pt == 1]
    runs = list(map(run.with_prior, able))
    if len(able) < len(KINDS):
        status.caption(
            "The paper's priors do not say how a curve changes with pT, so they are left out."
        )
    if run.region_names:
        status.caption("The fractions here are those of all regions together.")
    with status:
        jobs = follow("compare", [fit_task(r) for r in runs if not r.prior.kind.pilot], draw)
        draw(jobs)
        # The point fit comes afterwards, so that it finds its unimodal fit in the cache.
        later = [fit_task(each) for each in runs if each.prior.kind.pilot]
        jobs = jobs + follow("compare point", later, lambda _: None)
    draw(jobs)
    report_failures(jobs)


def paper_grid(run: Run) -> None:
    st.markdown(
        "The paper fits 100, 250 and 500 events with fractions (0.2, 0.5, 0.3) under each prior. "
        "This repeats that grid with your seed, and adds the adaptive prior: 15 fits, in about "
        "half a minute."
    )
    if st.button("Run the paper's grid", type="primary"):
        address().update({"grid": str(run.seed)})
        retry("grid")
    if address().get("grid") != str(run.seed):
        return
    jobs = follow("grid", [fit_task(each) for each in comparison.paper_grid(run.seed)])
    report_failures(jobs)
    found = comparison.recoveries(usable(jobs))
    for column, (field, title, reading) in zip(st.columns(3), SUMMARIES, strict=True):
        with column:
            series = {
                prior: {events: getattr(r, field) for events, r in by_events.items()}
                for prior, by_events in found.items()
            }
            reference = 1 if field == "density_ratio" else None
            chart(by_events_figure(series, title, reference), reading, name=field)
    prior = view().choice(
        "curves", "Curves under the prior", PRIOR_NAMES, PRIOR_NAMES[0], widget=st.segmented_control
    )
    for column, result in zip(
        st.columns(3), (r for r in usable(jobs) if r.run.prior.name == prior), strict=False
    ):
        with column:
            figure = curves.curves_figure(
                result.problem,
                result.sample,
                result.posterior.curves,
                sampled_jets=False,
                height=320,
            )
            events = result.sample.patterns.events
            chart(
                figure, f"N = {events}: bbbb = {result.fractions['bbbb']}.", name=f"grid {events}"
            )


def show() -> None:
    heading("Compare", "Which prior or method does best, and what did the paper find?")
    run = simulated_setup(with_prior=False)
    if tabs("compare", "Methods on the same events", "The paper's grid") == "The paper's grid":
        paper_grid(run)
    else:
        methods(run)
