"""Figures of real samples: curves and scale factors by pT, spectra, and regions side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from flavormix_core.analysis.efficiencies import Efficiency
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.strata import FittedSpectrum, Region
from flavormix_core.arrays import Floats
from flavormix_core.data.curves import bin_centres
from flavormix_core.data.events import Sample
from flavormix_core.data.structure import Structure
from flavormix_core.figures import style
from flavormix_core.figures.checks import OBSERVED
from flavormix_core.figures.curves import curve_traces, flavor_name, per_even_bin, simulation_note

PT_COLORS = ("#66b2dd", "#33a595", "#b5a132", "#cc6677", "#aa4499", "#7c6fd6")


def _steps(edges: Sequence[float] | Floats, *heights: Floats) -> list[Floats]:
    return [np.repeat(edges, 2)[1:-1], *(np.repeat(each, 2) for each in heights)]


def _bands(
    edges: Floats, estimates: Sequence[Estimate | None], color: str, name: str
) -> list[style.Trace]:
    """Each bin's 95% and 68% intervals, and its mean. A bin without an estimate stays empty."""
    traces, means = [], np.array([each.mean if each else np.nan for each in estimates])
    for index, each in enumerate(estimates):
        for (low, high), opacity in (
            ((each.interval95, 0.15), (each.interval68, 0.25)) if each else ()
        ):
            traces.append(
                style.band(edges[index : index + 2], [low] * 2, [high] * 2, color, opacity)
            )
    x, y = _steps(edges, means)
    return [*traces, style.line(x, y, color, name)]


def pt_curves_figure(
    sample: Sample, structure: Structure, flavor: str, draws: Floats, truth: Floats | None
) -> go.Figure:
    """Of one flavor: draws (draws, pT bins, bins)."""
    x, scale, traces = bin_centres(sample.edges), per_even_bin(sample), []
    for index in range(structure.n_pt):
        color = PT_COLORS[index % len(PT_COLORS)]
        traces += curve_traces(x, scale * draws[:, index], color, structure.pt_label(index), False)[
            1:
        ]
        if truth is not None:
            traces.append(
                style.line(x, scale * truth[index], color, dash=style.TRUTH_DASH, width=1.5)
            )
    of_flavor = f"{sample.score_name} of {flavor_name(sample, flavor)} jets"
    return style.figure(
        [*traces, *[style.key("truth", style.TRUTH_DASH)] * (truth is not None)],
        note=simulation_note(sample),
        xaxis=style.axis(f"{of_flavor}, by pT in {structure.pt_unit}"),
        yaxis=style.axis("probability", rangemode="tozero"),
    )


def by_pt_figure(
    sample: Sample, structure: Structure, rows: Sequence[Efficiency], truth: Floats | None
) -> go.Figure:
    """One flavor's scale factor in each pT bin; without any, its efficiency."""
    low = np.array(structure.pt_bins)
    edges, flavor = np.append(low, 2 * low[-1] - low[-2]), rows[0].flavor
    is_ratio, color = any(row.scale_factor for row in rows), style.FLAVOR_COLORS[flavor]
    estimates = [row.scale_factor if is_ratio else row.measured for row in rows]
    traces = _bands(edges, estimates, color, "fit, with 68% and 95%")
    if is_ratio:
        traces.append(style.line(edges[[0, -1]], [1, 1], style.INK, "guide", style.GUIDE_DASH))
    if truth is not None:
        of_guide = [(row.of_guide or np.nan) if is_ratio else 1 for row in rows]
        x, y = _steps(edges, truth / of_guide)
        traces.append(style.line(x, y, style.TRUTH, "truth", style.TRUTH_DASH))
    ticks = {"tickvals": edges.tolist(), "ticktext": [*(f"{edge:g}" for edge in low), "∞"]}
    quantity = f"{flavor_name(sample, flavor)} {'scale factor' if is_ratio else 'efficiency'}"
    return style.figure(
        traces,
        note=simulation_note(sample),
        xaxis=style.axis(f"jet pT in {structure.pt_unit}", **ticks),
        yaxis=style.axis(f"{quantity} at {style.plain(rows[0].working_point)}"),
    )


def spectrum_figure(
    spectrum: FittedSpectrum, signal: str, observed: Floats, truth: Floats | None, note: str
) -> go.Figure:
    """The stacked classes, and below them all events over the background classes."""
    edges, counts = np.array(spectrum.edges), spectrum.counts
    x, widths = bin_centres(edges), style.small(np.diff(edges))
    means = {name: np.array([each.mean for each in counts[name]]) for name in counts}
    order = sorted(counts, key=lambda name: name == signal)
    traces = [
        style.bars(x, means[name], style.color(list(counts).index(name)), name, width=widths)
        for name in order
    ]
    traces.append(
        style.points(x, observed, style.INK, "observed", np.sqrt(observed), marker=OBSERVED)
    )
    # The total is the observed one, so the background's interval mirrors the signal's.
    with np.errstate(all="ignore"):
        low, high = observed / (
            observed - np.transpose([e.interval68 for e in counts[signal]])
        ).clip(0)
        ratio = observed / (observed - means[signal])
        true = None if truth is None else observed / (observed - truth).clip(0)
    errors = {
        "array": style.small(high - ratio),
        "arrayminus": style.small(ratio - low),
        "width": 0,
    }
    traces += [
        style.line(edges[[0, -1]], [1, 1], style.INK, dash=style.GUIDE_DASH, width=1, yaxis="y2"),
        style.points(x, ratio, style.INK, yaxis="y2", error_y=errors | {"color": style.INK}),
    ]
    if true is not None:
        at, height = _steps(edges, true)
        traces.append(style.line(at, height, style.TRUTH, "truth", style.TRUTH_DASH, yaxis="y2"))
    return style.figure(
        traces,
        440,
        note,
        barmode="stack",
        xaxis=style.axis(style.plain(spectrum.column), anchor="y2"),
        yaxis=style.axis("events", domain=[0.36, 1]),
        yaxis2=style.axis(f"all / not {signal}", domain=[0, 0.29]),
    )


def yields_figure(
    spectrum: FittedSpectrum,
    name: str,
    others: Mapping[str, Floats],
    truth: Floats | None,
    note: str,
) -> go.Figure:
    """One class's events in each bin, beside other estimates of them."""
    edges = np.array(spectrum.edges)
    traces = _bands(edges, spectrum.counts[name], style.POSTERIOR, "fitted spectrum")
    traces += [
        style.points(bin_centres(edges), y, style.color(2), label) for label, y in others.items()
    ]
    if truth is not None:
        x, y = _steps(edges, truth)
        traces.append(style.line(x, y, style.TRUTH, "truth", style.TRUTH_DASH))
    return style.figure(
        traces,
        440,
        note,
        xaxis=style.axis(style.plain(spectrum.column)),
        yaxis=style.axis(f"{name} events", rangemode="tozero"),
    )


def regions_figure(regions: Mapping[str, Region], truth: Floats | None, note: str) -> go.Figure:
    """Each class's fraction, with the regions side by side. `truth` is (regions, classes)."""
    names, traces = list(next(iter(regions.values())).fractions), []
    places = (
        np.arange(len(names)) + 0.7 * (np.arange(len(regions))[:, None] + 0.5) / len(regions) - 0.35
    )
    for index, (x, (label, region)) in enumerate(zip(places, regions.items(), strict=True)):
        color, estimates = style.color(index), region.fractions.values()
        for level, width in (("interval95", 2), ("interval68", 8)):
            ends = [(*getattr(each, level), np.nan) for each in estimates]
            traces.append(style.line(np.repeat(x, 3), np.ravel(ends), color, width=width))
        traces.append(style.points(x, [each.mean for each in estimates], color, label))
    if truth is not None:
        reach = np.array([-0.3, 0.3, np.nan]) / len(regions)
        x = (places[..., None] + reach).ravel()
        traces.append(
            style.line(x, np.repeat(truth.ravel(), 3), style.TRUTH, "truth", style.TRUTH_DASH)
        )
    return style.figure(
        traces,
        note=note,
        xaxis=style.axis("class", tickvals=list(range(len(names))), ticktext=names, showgrid=False),
        yaxis=style.axis("fraction in its region", rangemode="tozero"),
    )
