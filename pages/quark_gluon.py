"""Quark/gluon: can I tag jets with no labels at all?"""

import streamlit as st

from flavormix_core.errors import InputError
from flavormix_core.quarks_and_gluons import figures
from flavormix_core.quarks_and_gluons.multiplicities import (
    SMEARING_STRENGTHS,
    CountFile,
    PoissonJets,
    ShippedJets,
)
from flavormix_core.quarks_and_gluons.run import (
    SMEARED,
    QuarkGluonResult,
    QuarkGluonRun,
    run_quark_gluon,
    scan_settings,
    scan_smearing,
)
from flavormix_core.quarks_and_gluons.scoring import label_free_choice
from pages.parts.forms import view
from pages.parts.frame import chart, heading, literal, table, tabs
from pages.parts.terms import explained
from pages.parts.uploads import TABLE_TYPES, chosen_tree, name_files, uploaded
from pages.parts.waiting import compute, task

SOURCES = ("Pythia 8 jets", "Exact Poisson counts", "Your table")
GUIDES = ("None", "Half of these jets, with labels", "Your labelled table")
SCAN_READINGS = (
    "Needs no labels; brighter is better. Small counts fit well whether or not they tag.",
    "Needs no labels. Settings in brackets cannot win: most counts are zero, or one Poisson is "
    "enough.",
    "Needs no labels, and makes the choice: how much two kinds of jet explain that one cannot.",
    "Needs labels, and only judges the choice.",
    "Needs labels. It ignores where the fit puts the threshold, so it cannot choose a setting.",
)


def choose_source() -> ShippedJets | PoissonJets | CountFile | None:
    kind = view().choice(
        "source",
        "Jets",
        SOURCES,
        SOURCES[0],
        "Pythia 8 simulates collisions. Its jets here have pT from 500 to 550 GeV and |y| < 1.7.",
    )
    if kind == "Your table":
        paths = uploaded(
            "counts",
            "A table with n_sd",
            TABLE_TYPES,
            "One jet in each row; is_quark is optional, and only scores the tagger.",
        )
        return (
            CountFile(path=str(paths[0]), tree=chosen_tree("counts", paths[0])) if paths else None
        )
    if kind == "Exact Poisson counts":
        fields = {
            "jets": ("Number of jets", 1000),
            "quark_weight": ("True quark fraction", 0.05),
            "quark_rate": ("Quark rate", 0.1),
            "gluon_rate": ("Gluon rate", 0.1),
        }
        return PoissonJets(
            **{
                f: view().setting(PoissonJets(), f, *shown, "Of the simulated counts.")
                for f, shown in fields.items()
            }
        )
    usual = ShippedJets()
    return ShippedJets(
        z_cut=view().setting(
            usual,
            "z_cut",
            "z cut",
            0.001,
            "A jet's splitting counts if z > z_cut (θ / R)^β. Here z is the smaller part's share "
            "of the pT, θ the angle between the parts, and R the jet's radius.",
        ),
        beta=view().setting(
            usual, "beta", "β", 0.25, "Negative values leave out narrow, soft splittings."
        ),
        theta_cut=view().setting(
            usual, "theta_cut", "θ cut", 0.01, "Counting stops below this angle."
        ),
        smearing=view().choice(
            "smearing",
            "Detector smearing",
            SMEARING_STRENGTHS,
            0.0,
            f"In units of the nominal angular resolution. {SMEARED}",
        ),
    )


def choose_run() -> QuarkGluonRun | None:
    source = choose_source()
    chosen = view().choice(
        "guide", "Guide", GUIDES, GUIDES[0], "The quark fraction needs labelled simulation."
    )
    guide: CountFile | str | None = "other half" if chosen == GUIDES[1] else None
    if chosen == GUIDES[2] and (
        paths := uploaded(
            "count guide",
            "A table with n_sd and is_quark",
            TABLE_TYPES,
            "Simulated jets like yours.",
        )
    ):
        guide = CountFile(path=str(paths[0]), tree=chosen_tree("count guide", paths[0]))
    with st.expander("More"):
        share = view().setting(
            QuarkGluonRun(),
            "resample_to",
            "Resample to this quark fraction",
            0.05,
            "Uses the labels to set a known fraction.",
        )
        seed = view().seed(1, "Picks the held-out jets, and the draws.", "jets_seed")
    if source is None:
        return None
    return QuarkGluonRun(source=source, guide=guide, resample_to=share, seed=seed)


def fit_view(result: QuarkGluonResult, note: str) -> None:
    left, right = st.columns(2)
    with left:
        chart(
            figures.predictive_figure(result.counts, result.draws, note),
            "The jets' n_SD over the posterior's prediction. Pulls outside the grey band are "
            "departures from two Poissons.",
            name="predictive",
        )
    if result.draws is not None and result.mle is not None:
        with right:
            chart(
                figures.corner_figure(result.draws, result.mle),
                "The posterior under uniform priors: a tilted cloud means that two parameters "
                "trade off.",
                name="corner",
            )


def tagger_view(result: QuarkGluonResult, note: str) -> None:
    if result.draws is None or result.mle is None:
        st.caption("There is no tagger without a fit.")
        return
    first, second, third = st.columns(3)
    with first:
        chart(
            figures.tagger_figure(result.mle, result.draws, len(result.counts.jets)),
            "The tagger. The band holds 95% of the posterior's taggers.",
            name="tagger",
        )
    if not result.taggers:
        second.caption("Accuracy and ROC need a column is_quark.")
        return
    with second:
        chart(
            figures.accuracy_figure(result.taggers, note),
            "Fitted on half the jets, and scored on the other half.",
            name="accuracy",
        )
    with third:
        chart(
            figures.tagger_roc_figure(result.taggers, note),
            "Quarks are the signal, and gluons the background. Both taggers rank jets by their "
            "count, so their curves coincide.",
            name="roc",
        )


def scan_view(source: ShippedJets, seed: int) -> None:
    trials = compute(
        "scan",
        task(
            scan_settings, ShippedJets(theta_cut=source.theta_cut, smearing=source.smearing), seed
        ),
    )
    if chosen := label_free_choice(trials):
        best = max(trial.tagger.accuracy for trial in trials)
        st.success(
            f"Without labels, the best setting is z cut = {chosen.setting.z_cut:g}, β = "
            f"{chosen.setting.beta:g} (framed). Its accuracy is {chosen.tagger.accuracy:.3f}; with "
            f"labels, the best is {best:.3f}."
        )
    else:
        st.warning("No setting tells two kinds of jet apart here. Lower the θ cut.")
    metrics = list(figures.METRICS)
    cells = [cell for _ in range(3) for cell in st.columns(2)]
    for cell, metric, reading in zip(cells, metrics, SCAN_READINGS, strict=False):
        with cell:
            chart(figures.scan_figure(trials, metric, chosen), reading, name=metric)
    with cells[-1]:
        metric = view().choice("metric", "Accuracy against", metrics[:3], metrics[2])
        figure, correlation = figures.scan_correlation_figure(trials, metric)
        chart(
            figure,
            "Each point is a setting. "
            + (
                "They do not differ here."
                if correlation is None
                else f"The correlation is {correlation:+.2f}."
            ),
            name="correlation",
        )


def show() -> None:
    heading("Quark/gluon", "Can you tag jets with no labels at all?")
    with st.sidebar:
        run = choose_run()
    if run is None:
        st.info("Upload a table with a column n_sd in the sidebar.")
        return
    private = isinstance(run.source, CountFile) or isinstance(run.guide, CountFile)
    result = compute("quark-gluon", task(run_quark_gluon, run, not private))
    with st.container():
        if private:
            guide = [run.guide.path] if isinstance(run.guide, CountFile) else []
            name_files([getattr(run.source, "path", "the simulated jets")], guide)
        if result.rows():
            table(result.rows())
        truth = (
            ""
            if result.true_fraction is None
            else f" The true quark fraction is {result.true_fraction:.3f}."
        )
        st.markdown(explained(result.headline() + truth))
        st.warning(explained("\n".join(f"- {literal(warning)}" for warning in result.warnings)))
    tab = tabs("quark-gluon", "Fit", "Tagger", "Scan of settings", "Smearing")
    note = "" if isinstance(run.source, CountFile) else "Simulation"
    if tab in ("Fit", "Tagger"):
        (fit_view if tab == "Fit" else tagger_view)(result, note)
    elif not isinstance(run.source, ShippedJets):
        raise InputError("This view recounts each jet's splittings. Choose the Pythia 8 jets.")
    elif tab == "Smearing":
        trials = compute("smearing", task(scan_smearing, run.source.changed(smearing=0), run.seed))
        chart(
            figures.smearing_figure(trials),
            "The tagger is refitted at each strength; a flat line means that the detector does "
            f"not hurt it. {SMEARED}",
            name="smearing",
        )
    else:
        scan_view(run.source, run.seed)
