"""Sidebar widgets that edit one frozen setting each."""

from collections.abc import Collection, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
import streamlit as st

from flavormix_core.data.curves import SCORE_RANGE, Curve
from flavormix_core.errors import InputError, quoted
from flavormix_core.figures.style import FLAVOR_NAMES
from flavormix_core.model.priors.catalogue import KINDS, PRIOR_NAMES, Prior
from pages.parts.forms import Form
from pages.parts.remedies import PRIOR_LABEL

SHAPES = {"gn1": "GN1-like", "beta": "Beta", "edited": "Edited by hand", "binned": "From a fit"}
EDITED_POINTS = 20
PRIOR_HELP = " ".join(f"**{name}**: {kind.summary}." for name, kind in KINDS.items())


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
    return form.choice("prior", PRIOR_LABEL, PRIOR_NAMES, prior.name, PRIOR_HELP)


def prior_settings(
    form: Form, prior: Prior, name: str, drawn: Collection[str] = ()
) -> dict[str, Any]:
    """The changes to make to the prior, but for the settings that are `drawn` already."""
    changes: dict[str, Any] = {}
    for field, about in KINDS[name].model_fields.items():
        if not about.title or field in drawn:
            continue
        title, help, value = about.title, about.description or "", getattr(prior, field)
        if step := cast(dict[str, Any], about.json_schema_extra)["step"]:
            changes[field] = form.setting(prior, field, title, step, help)
        elif isinstance(value, bool):
            changes[field] = form.toggle(field, title, value, help)
        else:
            changes[field] = (
                form.text(field, title, listed(value), help).replace(",", " ").split() or None
            )
    return changes


def curve_editor(form: Form, flavor: str, curve: Curve) -> dict[str, Any]:
    """The changes to make to the curve."""
    shape = form.choice(
        "shape",
        f"Shape of {FLAVOR_NAMES[flavor]}",
        [name for name in SHAPES if name != "binned" or name == curve.shape],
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
