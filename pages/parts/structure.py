"""The views of a fit in pT bins, with regions, or with a spectrum."""

from collections.abc import Callable

import streamlit as st

from flavormix_core.figures.curves import flavor_name
from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting import plots, tables
from pages.parts.forms import view
from pages.parts.frame import caption, chart, table


def by_pt(result: FitResult) -> None:
    flavors, points = result.problem.classes.flavors, [p.name for p in result.working_points]
    with st.container(horizontal=True):
        flavor = view().choice(
            "flavor",
            "Flavor",
            list(flavors[::-1]),
            flavors[-1],
            widget=st.segmented_control,
            format_func=lambda each: flavor_name(result.sample, each),
        )
        index = view().choice(
            "at",
            "Working point",
            range(len(points)),
            len(points) // 2,
            format_func=points.__getitem__,
            width=200,
        )
    left, right = st.columns(2)
    with left:
        chart(*plots.of_pt_curves(result, flavor), name="pt curves")
    with right:
        chart(*plots.of_scale_factors(result, flavor, points[index]), name="by pt")


def spectrum(result: FitResult) -> None:
    names, region = result.run.region_names, None
    if len(names) > 1:
        region = names[
            view().choice(
                "in", "Region", range(len(names)), 0, format_func=names.__getitem__, width=200
            )
        ]
    left, right = st.columns(2)
    with left:
        chart(*plots.of_spectrum(result, region), name="spectrum")
    with right:
        chart(*plots.of_yields(result, region), name="yields")
    table([row for row in tables.spectrum_rows(result) if region in (None, row.get("Region"))])


def efficiencies(result: FitResult) -> None:
    table(tables.efficiency_rows(result))
    named = "the guide's" if result.sample.guide else "their fitted"
    usual = (
        f"Working points are bin edges. Unless you set your own, they are named by {named} b "
        "efficiency."
    )
    caption(" ".join([usual, *tables.efficiency_notes(result)]))


def headlines(result: FitResult) -> list[Callable[[FitResult], None]]:
    """What the run has asked for, and so goes first in the overview."""
    structure = result.run.structure
    return [*[spectrum] * bool(structure.spectrum), *[by_pt] * (structure.n_pt > 1)]
