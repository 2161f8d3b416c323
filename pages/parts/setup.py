"""The simulated set-up that Explore, Compare and Ensembles share, and its link in the URL."""

import time
from collections.abc import Callable
from typing import Any

import streamlit as st

from flavormix_core.data.binning import Binning
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import Curve
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_BINS, MAX_JETS
from flavormix_core.workflow.links import from_query, to_query
from flavormix_core.workflow.presets import PRESETS, USUAL_CLASSES
from flavormix_core.workflow.run import Run
from pages.parts import controls
from pages.parts.controls import Form, listed, numbers_in
from pages.parts.frame import literal

CUSTOM = "Custom"
# After a quick second edit, the browser may still report the URL from before the first.
URL_LAG_SECONDS = 3
# Streamlit keeps a focused widget on the page, beside its successor, until the fit ends.
HIDE_OLD_WIDGETS = (
    "<style>[class*=st-key-setup]:not([class*=st-key-{current}-]) {{ display: none; }}</style>"
)


def adopt(run: Run) -> None:
    """Make this the set-up, and start the widgets again from it."""
    st.session_state["run"] = run
    st.session_state["epoch"] = st.session_state.get("epoch", 0) + 1


def _from_link() -> None:
    linked = st.query_params.get("setup")
    replaced_at = st.session_state.get("replaced links", {}).get(linked)
    lags = replaced_at is not None and time.monotonic() - replaced_at < URL_LAG_SECONDS
    if linked and linked != st.session_state.get("link") and not lags:
        try:
            adopt(from_query(st.query_params.to_dict()))
            st.session_state["link"] = linked
        except InputError as error:
            st.query_params.clear()
            st.button("Start from the default set-up")
            st.error(literal(str(error)))
            st.stop()
    if "run" not in st.session_state:
        adopt(Run())


def _to_link(run: Run) -> None:
    query, previous = to_query(run), st.session_state.get("link")
    if previous != query["setup"]:
        st.session_state.setdefault("replaced links", {})[previous] = time.monotonic()
    st.session_state["run"], st.session_state["link"] = run, query["setup"]
    if st.query_params.get("setup") != query["setup"]:
        st.query_params.update(query)


def _with_classes(run: Run, text: str) -> Run:
    """New classes keep the fractions if they can, and otherwise start level."""
    names = Run.class_names(text)
    count = len(Classes(names))
    fractions = (
        run.simulation.fractions if count == len(run.classes) else (round(1 / count, 4),) * count
    )
    source = run.simulation.changed(fractions=fractions, unknown_class="", unknown_fraction=0)
    return run.changed(source=source, classes=names, prior=run.prior.changed(modes=None))


def _on_change(key: str, change: Callable[[Run, Any], Run]) -> Callable[[], None]:
    def callback() -> None:
        try:
            adopt(change(st.session_state["run"], st.session_state[key]))
        except InputError:
            return  # the widget keeps what was typed, and the page reports it

    return callback


def _curve_editors(
    form: Form, title: str, flavors: str, current: Callable[[str], Curve]
) -> dict[str, dict[str, Any]]:
    """Drawn only while open: the browser spends time on every slider, seen or not."""
    with (folder := st.expander(title, key=f"folder:{title}", on_change="rerun")):
        shown = flavors if folder.open else ""
        return {f: controls.curve_editor(form.part(f"{title} {f}"), f, current(f)) for f in shown}


def simulated_setup(with_prior: bool = True) -> Run:
    """Draws the sidebar. All widgets appear before any is checked, so a mistake can be mended."""
    _from_link()
    run: Run = st.session_state["run"]
    source, flavors = run.simulation, run.class_list.flavors
    form = Form(f"setup{st.session_state['epoch']}")
    st.html(HIDE_OLD_WIDGETS.format(current=form.prefix))
    with st.sidebar:
        presets = st.empty()
        events = form.number(source, "events", "Events, N", 100, "From 10 to 1,000,000.")
        fractions = form.text(
            "fractions",
            f"True fractions of {', '.join(run.classes)}"[:60],
            listed(source.fractions),
            "They sum to 1. With three classes, you can also click on the triangle in Explore.",
        )
        prior = controls.prior_name(form, run.prior) if with_prior else run.prior.name
        guide_error = form.number(
            run,
            "guide_error",
            "How wrong the guides are",
            0.05,
            "At 0 the guides are the true curves. At 1 they are the shapes under Guides: by "
            "default, the paper's.",
            slider=True,
        )
        seed = st.number_input(
            "Seed",
            0,
            2**32 - 1,
            run.seed,
            key=form.key("seed"),
            help="The same seed gives the same events and draws.",
        )
        with st.expander("Jets, classes and bins"):
            form.choice(
                "jets",
                "Jets per event",
                range(1, MAX_JETS + 1),
                run.class_list.jets,
                "Picks a usual list of classes.",
                on_change=_on_change(
                    form.key("jets"), lambda run, jets: _with_classes(run, USUAL_CLASSES[jets - 1])
                ),
            )
            classes = form.text(
                "classes",
                "Classes",
                ",".join(run.classes),
                "One letter for each jet: l, c or b.",
                on_change=_on_change(form.key("classes"), _with_classes),
            )
            n_bins = run.simulation_axis.n_bins
            bins = st.number_input(
                "Bins",
                2,
                MAX_BINS,
                n_bins,
                key=form.key("bins"),
                help="Equal bins over the scores from -7 to 12.",
            )
        curves = _curve_editors(form, "True curves", flavors, source.curve)
        guides = _curve_editors(form, "Guides", flavors, run.guide)
        with st.expander("Settings of the prior"):
            prior_changes = controls.prior_settings(form, run.prior, prior)
        with st.expander("Break the model"):
            correlation = form.number(
                source,
                "correlation",
                "Correlation within events",
                0.05,
                "The fit assumes that an event's scores are independent.",
                slider=True,
            )
            usual_unknown = source.unknown_class or ("b" * (run.class_list.jets // 2)).rjust(
                run.class_list.jets, "l"
            )
            unknown = form.text(
                "unknown",
                "A class that the fit does not know",
                usual_unknown,
                "Mixed into the events, but not into the model.",
            )
            unknown_fraction = form.number(
                source,
                "unknown_fraction",
                "Its share of the events",
                0.05,
                "0 leaves it out.",
                slider=True,
            )

    def edited(
        kept: dict[Any, Curve], current: Callable[[str], Curve], changes: dict[str, dict[str, Any]]
    ) -> dict[Any, Curve]:
        new = {flavor: current(flavor).changed(**each) for flavor, each in changes.items()}
        return kept | {flavor: curve for flavor, curve in new.items() if curve != current(flavor)}

    try:
        run = run.changed(
            source=source.changed(
                events=events,
                fractions=numbers_in(fractions, "fractions"),
                curves=edited(source.curves, source.curve, curves),
                correlation=correlation,
                unknown_class=unknown.lower() if unknown_fraction else "",
                unknown_fraction=unknown_fraction,
                seed=source.seed if seed == run.seed else seed,
            ),
            classes=classes,
            binning=run.binning if bins == n_bins else Binning(bins=bins),
            prior=run.prior.changed(**prior_changes),
            guides=edited(run.guides, run.guide, guides),
            guide_error=guide_error,
            seed=seed,
        )
    except InputError:
        with presets:
            _preset_choice(form, None)
        raise
    with presets:
        _preset_choice(form, run)
    _to_link(run)
    return run


def _preset_choice(form: Form, run: Run | None) -> None:
    current = next((name for name, preset in PRESETS.items() if preset == run), CUSTOM)
    name = f"preset {current}"
    options = [*PRESETS, CUSTOM] if current == CUSTOM else list(PRESETS)
    form.choice(
        name,
        "Preset",
        options,
        current,
        "The paper's cases.",
        on_change=_on_change(form.key(name), lambda run, chosen: PRESETS.get(chosen, run)),
    )
