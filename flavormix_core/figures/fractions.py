"""The posterior of the fractions, drawn to suit the number of classes."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from flavormix_core.analysis.credible_regions import density_ratio
from flavormix_core.analysis.estimates import Estimate, by_name
from flavormix_core.analysis.forecast import simplex_grid
from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised
from flavormix_core.data.events import Truth
from flavormix_core.figures import style
from flavormix_core.figures.ternary import Ternary, zoomed_on

CLICK_DIVISIONS = 20


def fractions_figure(
    classes: Classes,
    draws: Floats,
    regions: dict[float, list[Floats]],
    truth: Truth | None,
    zoom: bool = True,
    clickable: bool = False,
    flat_prior: bool = True,
) -> tuple[go.Figure, str]:
    """The figure, and how to read it."""
    note = "Simulation" if truth else ""
    true = truth.fractions if truth and truth.fractions.any() else None
    if len(classes) > 3 or not flat_prior:
        estimates = by_name(classes.names, draws)
        return intervals_figure(
            estimates, true, "fraction", note
        ), "Thick and thin bars are the 68% and 95% credible intervals of each class."
    if len(classes) == 2:
        figure = _density_figure(classes, draws, true, note)
        reading = "The posterior density of the signal fraction, against the flat prior."
    else:
        figure = _ternary_figure(Ternary(classes), regions, true, zoom, clickable, note)
        reading = (
            "The regions hold 68% and 95% of the posterior; the prior is flat over the whole "
            "triangle."
        )
    if true is not None:
        ratio = density_ratio(draws, true)
        times = "under 0.01" if ratio < 0.01 else f"{float(f'{ratio:.2g}'):,g}"
        reading += f" At the truth, the posterior is {times} times as dense as the prior."
    return figure, reading


def _ternary_figure(
    ternary: Ternary,
    regions: dict[float, list[Floats]],
    truth: Floats | None,
    zoom: bool,
    clickable: bool,
    note: str,
) -> go.Figure:
    shown = np.vstack(regions[0.95] + ([] if truth is None else [normalised(truth)]))
    lowest = zoomed_on(shown) if zoom else np.zeros(3)
    traces = [ternary.area(np.eye(3)[[0, 1, 2, 0]], style.faded(style.INK, 0.08), "prior (flat)")]
    for level, opacity in ((0.95, 0.25), (0.68, 0.5)):
        fill = style.faded(style.POSTERIOR, opacity)
        traces += [
            ternary.area(outline, fill, f"{level:.0%}" * (i == 0), style.POSTERIOR)
            for i, outline in enumerate(regions[level])
        ]
    if truth is not None:
        traces.append(ternary.truth(normalised(truth)))
    if clickable:
        grid = (lowest + (1 - lowest.sum()) * simplex_grid(CLICK_DIVISIONS)).round(
            2 if lowest.sum() < 0.8 else 4
        )
        grid[:, 1] = np.abs(1 - grid[:, 0] - grid[:, 2]).round(4)
        traces.append(
            ternary.markers(grid, style.faded(style.INK, 0.3), size=3, customdata=grid.tolist())
        )
    zoomed = ", ".join(filter(None, [note, "zoomed" * bool(lowest.any())]))
    return ternary.figure(traces, lowest, note=zoomed)


def _density_figure(classes: Classes, draws: Floats, truth: Floats | None, note: str) -> go.Figure:
    signal = draws[:, classes.signal]
    posterior = style.histogram(signal, style.POSTERIOR, "posterior")
    seen = np.append(signal, [] if truth is None else truth[classes.signal])
    margin = 0.3 * np.ptp(seen)
    view = [max(seen.min() - margin, 0), min(seen.max() + margin, 1)]
    traces = [posterior, style.line(view, [1, 1], style.INK, "prior (flat)", style.GUIDE_DASH)]
    if truth is not None:
        traces.append(
            style.line(
                [truth[classes.signal]] * 2,
                [0, 1.1 * posterior["y"].max()],
                style.TRUTH,
                "truth",
                style.TRUTH_DASH,
            )
        )
    return style.figure(
        traces,
        note=note,
        xaxis=style.axis(f"{classes.names[classes.signal]} fraction"),
        yaxis=style.axis("density"),
    )


def intervals_figure(
    estimates: Mapping[str, Estimate],
    truth: Sequence[float] | Floats | float | None,
    title: str,
    note: str = "",
    plain: Mapping[str, tuple[float, float]] | None = None,
) -> go.Figure:
    """A row for each estimate, then for each `plain` interval.

    `truth` is one value for all rows, or one for each.
    """
    traces = []
    for row, estimate in enumerate(estimates.values()):
        color = style.color(row)
        traces += [
            style.line(estimate.interval95, [row, row], color, width=2),
            style.line(estimate.interval68, [row, row], color, width=8),
            style.points(
                [estimate.mean],
                [row],
                color,
                marker={"color": color, "size": 14, "symbol": "diamond-tall"},
            ),
        ]
    for row, ends in enumerate((plain or {}).values(), len(estimates)):
        caps = {
            "color": style.color(row),
            "symbol": "line-ns-open",
            "size": 14,
            "line": {"width": 3},
        }
        traces.append(
            style.line(
                ends, [row, row], style.color(row), width=3, mode="lines+markers", marker=caps
            )
        )
    labels = [*estimates, *(plain or ())]
    rows = np.arange(len(labels))
    if truth is not None:
        x = np.repeat(np.broadcast_to(truth, len(rows)), 3)
        traces.append(
            style.line(
                x,
                (rows[:, None] + [-0.5, 0.5, np.nan]).ravel(),
                style.TRUTH,
                "truth",
                style.TRUTH_DASH,
            )
        )
    names = style.axis("", tickvals=rows.tolist(), ticktext=labels, range=[len(rows) - 0.4, -0.9])
    return style.figure(
        traces,
        130 + 34 * len(rows),
        note,
        xaxis=style.axis(title, showgrid=True),
        yaxis=names,
        showlegend=truth is not None,
    )
