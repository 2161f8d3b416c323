"""Sidebar widgets that edit one frozen setting each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from flavormix_core.data.curves import SCORE_RANGE, Curve
from flavormix_core.errors import InputError, quoted
from flavormix_core.figures.style import FLAVOR_NAMES
from flavormix_core.model.priors import PRIOR_NAMES, Prior
from pages.parts.forms import Form
from pages.parts.remedies import label

SHAPES = {"gn1": "GN1-like", "beta": "Beta", "edited": "Edited by hand"}
EDITED_POINTS = 20
PRIOR_HELP = (
    "**adaptive**, the default, learns how wrong the guides are. In toys its 95% intervals hold "
    "the truth at least 9 times in 10, if every class is listed. The others are the paper's: "
    "**dirichlet** (independent bins), **gp** (smooth), **unimodal** (no guides, slower) and "
    "**point** (one peak, fixed)."
)
# For each prior: the field, its label, its step and its line of help.
PRIOR_SETTINGS = {
    "adaptive": (
        (
            "scale_median",
            "Typical error of the guides",
            0.1,
            "In the log of a bin's height, before the events are seen.",
        ),
        ("scale_spread", "Doubt about that error", 0.1, "The standard deviation of its logarithm."),
        ("length", "Length of a deformation", 0.05, "As a share of the score range."),
        (
            "mistag",
            "Doubt about the mistag rates",
            0.05,
            "In their logarithm. It stays, however well the guides seem to fit.",
        ),
    ),
    "dirichlet": (("concentration", "Concentration", 10.0, "The guide counts as this many jets."),),
    "gp": (
        ("gp_variance", "Variance", 0.05, "Of the log heights about their mean."),
        ("gp_length", "Length, in bins", 0.5, "Bins closer than this move together."),
    ),
    "unimodal": (
        ("increment_sd", "Step size", 0.1, "The scale of the fall in log height from bin to bin."),
    ),
}


def numbers_in(text: str, what: str) -> tuple[float, ...]:
    try:
        return tuple(float(word) for word in text.replace(",", " ").replace(";", " ").split())
    except ValueError:
        raise InputError(
            f"The {what} {quoted(text)} are not numbers. Separate them by commas, with a point "
            "for decimals."
        ) from None


def listed(numbers: Sequence[float] | None) -> str:
    return ", ".join(f"{number:.12g}" for number in numbers or ())


def prior_name(form: Form, prior: Prior) -> str:
    return form.choice("prior", label("prior"), PRIOR_NAMES, prior.name, PRIOR_HELP)


def prior_settings(form: Form, prior: Prior, name: str) -> dict[str, Any]:
    """The changes to make to the prior."""
    changes: dict[str, Any] = {}
    for field, title, step, help in PRIOR_SETTINGS["unimodal" if name == "point" else name]:
        changes[field] = form.setting(prior, field, title, step, help)
    if name == "gp":
        changes["gp_zero_mean"] = form.toggle(
            "zero", "Zero mean", prior.gp_zero_mean, "Ignore the guides."
        )
    if name == "unimodal":
        help = "Small values put all the weight on one peak."
        changes["mode_concentration"] = form.setting(
            prior,
            "mode_concentration",
            "Concentration of the modes (1 / bins if empty)",
            0.01,
            help,
        )
    if name == "point":
        changes["modes"] = modes(form, prior)
    return changes


def modes(form: Form, prior: Prior) -> list[str] | None:
    typed = form.text(
        "modes",
        "Modes of the point prior",
        listed(prior.modes),
        "Each flavor's peak bin, counted from 1, in the order l, c, b.",
        placeholder="from the unimodal fit",
    )
    return typed.replace(",", " ").split() or None


def curve_editor(form: Form, flavor: str, curve: Curve) -> dict[str, Any]:
    """The changes to make to the curve."""
    shape = form.choice(
        "shape",
        f"Shape of {FLAVOR_NAMES[flavor]}",
        list(SHAPES),
        curve.shape,
        "GN1-like follows a modern b tagger.",
        format_func=SHAPES.get,
    )
    changes: dict[str, Any] = {"shape": shape}
    if shape == "beta":
        for column, field, help in zip(
            st.columns(2),
            ("alpha", "beta"),
            ("Larger moves it right.", "Larger moves it left."),
            strict=True,
        ):
            with column:
                changes[field] = form.setting(curve, field, field.capitalize(), 0.25, help)
    if shape == "edited":
        changes["heights"] = _edited_heights(form, flavor, curve)
    changes["shift"] = form.setting(
        curve, "shift", "Shift", 0.25, "In units of the score.", slider=True
    )
    changes["widen"] = form.setting(
        curve, "widen", "Width", 0.05, "A factor, about the curve's mean.", slider=True
    )
    return changes


def _edited_heights(form: Form, flavor: str, curve: Curve) -> list[float]:
    # The editor holds its edits against the table that it first saw, until it leaves the page.
    edits = st.session_state.get(form.key("heights"))
    if edits is None:
        unmoved = curve.changed(shift=0, widen=1).density(
            flavor, np.linspace(*SCORE_RANGE, EDITED_POINTS)
        )
        st.session_state[form.key("start")] = curve.heights or (unmoved / unmoved.max()).round(3)
    start = st.session_state[form.key("start")]
    if form.hidden:
        rows = edits["edited_rows"] if edits else {}
        return [rows.get(row, {}).get("height", old) or 0 for row, old in enumerate(start)]
    table = pd.DataFrame({"score": np.linspace(*SCORE_RANGE, len(start)).round(2), "height": start})
    heights = {"height": st.column_config.NumberColumn(min_value=0.0, required=True)}
    return (
        st.data_editor(
            table,
            key=form.key("heights"),
            height=220,
            hide_index=True,
            disabled=["score"],
            column_config=heights,
        )["height"]
        .fillna(0)
        .tolist()
    )
