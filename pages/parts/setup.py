"""The simulated set-up that Explore, Compare and Ensembles share. It lives in the address."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import Curve
from flavormix_core.errors import InputError
from flavormix_core.exchange.links import from_query, to_query
from flavormix_core.limits import MAX_BINS, MAX_JETS
from flavormix_core.model.priors.catalogue import PRIOR_NAMES
from flavormix_core.pipeline.run import Run
from flavormix_core.teaching.presets import PRESETS, USUAL_CLASSES
from pages.parts import controls
from pages.parts.address import address
from pages.parts.controls import listed, numbers_in
from pages.parts.effects import Edit, effects
from pages.parts.forms import Form, view
from pages.parts.frame import literal
from pages.parts.session import EndOfPage

CUSTOM = "Custom"


def _form() -> Form:
    return Form(view().key("setup"))


def set_fractions(fractions: list[float]) -> None:
    """From a callback, as if they had been typed."""
    st.session_state[_form().key("fractions")] = listed(fractions)


def _linked_run() -> Run:
    if address().get("setup") is None:
        return Run()
    try:
        return from_query(address().entries)
    except InputError as error:
        st.error(literal(str(error)))
        st.button(
            "Start from the default set-up", on_click=lambda: address().replace(to_query(Run()))
        )
        raise EndOfPage from None


def _with_classes(run: Run, text: str) -> Run:
    """New classes keep the fractions if they can, and otherwise start level."""
    names = Run.class_names(text)
    if names == run.classes:
        return run
    count = len(Classes(names))
    fractions = (
        run.simulation.fractions if count == len(run.classes) else (round(1 / count, 4),) * count
    )
    if len(names[0]) != run.class_list.jets:
        run = run.simulating(pretag=None).modelling(pretag=None)
    source = run.simulation.changed(fractions=fractions, unknown_class="", unknown_fraction=0)
    return run.changed(source=source, classes=names, prior=run.prior.changed(modes=None))


def _main_settings(form: Form, run: Run, with_prior: bool) -> list[Edit]:
    events = form.setting(run.simulation, "events", "Events, N", 100, "From 10 to 1,000,000.")
    fractions = form.text(
        "fractions",
        f"True fractions of {', '.join(run.classes)}"[:60],
        listed(run.simulation.fractions),
        "They sum to 1. With three classes, you can also click on the triangle in Explore.",
    )
    prior = controls.prior_name(form, run.prior) if with_prior else run.prior.name
    guide_error = form.setting(
        run,
        "guide_error",
        "How wrong the guides are",
        0.05,
        "At 0 the guides are the true curves. At 1 they are the shapes under Guides: by default, "
        "the paper's.",
        slider=True,
    )
    seed = form.seed(run.seed, "The same seed gives the same events and draws.")
    return [
        lambda run: run.simulating(events=events),
        lambda run: run.simulating(fractions=numbers_in(fractions, "fractions")),
        lambda run: run.with_prior(prior).changed(guide_error=guide_error),
        lambda run: run if seed == run.seed else run.with_seed(seed),
    ]


def _jets_and_bins(form: Form, run: Run) -> tuple[Edit, Edit]:
    """The edit of the bins, and that of the classes."""
    n_jets, n_bins = run.class_list.jets, run.simulation_axis.n_bins
    with st.expander("Jets, classes and bins"):
        jets = form.choice(
            "jets",
            "Jets per event",
            range(1, MAX_JETS + 1),
            n_jets,
            "Picks a usual list of classes.",
        )
        classes = form.text(
            "classes", "Classes", ",".join(run.classes), "One letter for each jet: l, c or b."
        )
        bins = form.number(
            "bins", "Bins", n_bins, (2, MAX_BINS), 1, "Equal bins over the scores from -7 to 12."
        )
    binning = run.binning if bins == n_bins else run.binning.changed(bins=bins, edges=None)
    return (
        lambda run: run.changed(binning=binning),
        partial(_with_classes, text=classes if jets == n_jets else USUAL_CLASSES[jets - 1]),
    )


def _curves(
    form: Form,
    title: str,
    run: Run,
    current: Callable[[str], Curve],
    with_curve: Callable[[Run, Any, Curve], Run],
) -> list[Edit]:
    """Drawn only while open: the browser spends time on every slider, seen or not."""

    def edit(flavor: str, changes: dict[str, Any], run: Run) -> Run:
        curve = current(flavor).changed(**changes)
        return run if curve == current(flavor) else with_curve(run, flavor, curve)

    with (folder := st.expander(title, key=f"folder:{title}", on_change="rerun")):
        parts = {
            f: form.part(f"{title} {f}", hidden=not folder.open) for f in run.class_list.flavors
        }
        return [
            partial(edit, f, controls.curve_editor(part, f, current(f)))
            for f, part in parts.items()
        ]


def _prior_settings(form: Form, run: Run, with_prior: bool) -> list[Edit]:
    changes: dict[str, Any] = {}
    with st.expander("Settings of the prior" if with_prior else "Settings of the priors"):
        if with_prior:
            changes = controls.prior_settings(form, run.prior, st.session_state[form.key("prior")])
        for name in () if with_prior else PRIOR_NAMES:
            st.markdown(f"**{name}**")
            changes |= controls.prior_settings(form, run.prior, name, changes)
    return [
        partial(lambda change, run: run.changed(prior=run.prior.changed(**change)), {name: value})
        for name, value in changes.items()
    ]


def _breakages(form: Form, run: Run) -> list[Edit]:
    source, jets = run.simulation, run.class_list.jets
    with st.expander("Break the model"):
        unknown = form.text(
            "unknown",
            "A class that the fit does not know",
            source.unknown_class or ("b" * (jets // 2)).rjust(jets, "l"),
            "Mixed into the events, but not into the model.",
        )
        share = form.setting(
            source,
            "unknown_fraction",
            "Its share of the events",
            0.05,
            "0 leaves it out.",
            slider=True,
        )
    return [
        lambda run: run.simulating(
            unknown_class=unknown.lower() * bool(share), unknown_fraction=share
        ),
    ]


def simulated_setup(with_prior: bool = True) -> Run:
    """Draws the sidebar. Each edit stands alone, so one that is refused takes no other with it."""
    run = linked = _linked_run()
    form = _form()
    with st.sidebar:
        presets = st.empty()
        edits = _main_settings(form, run, with_prior)
        of_bins, of_classes = _jets_and_bins(form, run)
        edits += _curves(
            form,
            "True curves",
            run,
            run.simulation.curve,
            lambda run, f, curve: run.simulating(curves={**run.simulation.curves, f: curve}),
        )
        edits += _curves(
            form,
            "Guides",
            run,
            run.guide,
            lambda run, f, curve: run.changed(guides={**run.guides, f: curve}),
        )
        edits += [
            of_bins,
            *_prior_settings(form, run, with_prior),
            *effects(form, run),
            *_breakages(form, run),
            of_classes,
        ]
    refusals = []
    for edit in edits:
        try:
            run = edit(run)
        except InputError as error:
            refusals.append(error)
    if run.classes != linked.classes:
        address().replace(to_query(run))
        st.rerun()
    address().update(to_query(run))
    with presets:
        _preset_choice(form, None if refusals else run)
    if refusals:
        raise refusals[0]
    return run


def _preset_choice(form: Form, run: Run | None) -> None:
    linked = run and to_query(run)
    current = next((name for name, preset in PRESETS.items() if to_query(preset) == linked), CUSTOM)
    name = f"preset {current}"

    def choose() -> None:
        if preset := PRESETS.get(st.session_state[form.key(name)]):
            address().replace(to_query(preset))

    options = [*PRESETS, CUSTOM] if current == CUSTOM else list(PRESETS)
    form.choice(
        name, "Preset", options, current, "The paper's cases, and two analyses.", on_change=choose
    )
