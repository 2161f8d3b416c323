"""Figures of many fits: toys, and the paper's grid of priors."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from flavormix_core.analysis.ensemble import Ensemble, Method
from flavormix_core.figures import style
from flavormix_core.figures.ternary import Ternary, zoomed_on

SHOWN_INTERVALS = 100
NOTE = "Simulation"


def coverage_figure(ensemble: Ensemble, index: int, numbers: Sequence[int]) -> go.Figure:
    """The first toys' 95% intervals, with those that miss the truth marked."""
    numbered = list(zip(numbers, ensemble.toys, strict=True))[:SHOWN_INTERVALS]
    truth, traces = ensemble.truth[index], []
    for covered, color, name in (
        (True, style.POSTERIOR, "holds the truth"),
        (False, style.AMBER, "misses"),
    ):
        found = [
            (n, toy.fit[index])
            for n, toy in numbered
            if toy.fit and ensemble.covers(index, toy.fit[index].interval95) == covered
        ]
        x = [value for number, _ in found for value in (number, number, np.nan)]
        y = [value for _, estimate in found for value in (*estimate.interval95, np.nan)]
        traces += [
            style.line(x, y, color, name),
            style.points([n for n, _ in found], [e.mean for _, e in found], color),
        ]
    if failed := [number for number, toy in numbered if not toy.fit]:
        traces.append(
            style.points(
                failed,
                [truth] * len(failed),
                style.INK,
                "failed fit",
                marker={"symbol": "x", "size": 9, "color": style.INK},
            )
        )
    traces.append(
        style.line([0, numbered[-1][0] + 1], [truth, truth], style.TRUTH, "truth", style.TRUTH_DASH)
    )
    return style.figure(
        traces,
        note=NOTE,
        xaxis=style.axis("toy"),
        yaxis=style.axis(f"{ensemble.names[index]} fraction"),
    )


def pulls_figure(ensemble: Ensemble, index: int) -> go.Figure:
    x = np.linspace(-4, 4, 81)
    traces = [
        style.histogram(
            ensemble.pulls(index).clip(-3.99, 3.99), style.POSTERIOR, "toys", np.linspace(-4, 4, 17)
        ),
        style.line(x, np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), style.INK, "unit Gaussian"),
    ]
    title = f"pull of {ensemble.names[index]}: (mean - truth) / sd"
    return style.figure(traces, note=NOTE, xaxis=style.axis(title), yaxis=style.axis("density"))


def limits_figure(ensemble: Ensemble, index: int) -> go.Figure:
    limits = np.array([estimate.upper_limit95 for estimate in ensemble.estimates(index)])
    title = f"95% upper limit on {ensemble.names[index]}"
    return style.figure(
        [style.histogram(limits, style.POSTERIOR, bins=15)],
        note=NOTE,
        xaxis=style.axis(title),
        yaxis=style.axis("density"),
    )


def means_figure(ensemble: Ensemble) -> go.Figure:
    """Posterior means on the simplex, as in the paper's Fig. 7, beside fixed templates."""
    methods: dict[str, tuple[Method, str]] = {
        "fixed templates": ("templates", style.color(2)),
        "posterior means": ("fit", style.POSTERIOR),
    }
    size, signal = len(ensemble.classes), ensemble.classes.signal
    means = {
        name: np.array([[e.mean for e in ensemble.estimates(i, method)] for i in ensemble.shown]).T
        for name, (method, _) in methods.items()
    }
    truth = ensemble.truth[ensemble.shown]
    if size != 3:
        edges = np.histogram_bin_edges(np.concatenate([m[:, signal] for m in means.values()]), 20)
        traces = [
            style.histogram(means[name][:, signal], color, name, edges)
            for name, (_, color) in methods.items()
        ]
        top = max(trace["y"].max() for trace in traces)
        traces.append(
            style.line([truth[signal]] * 2, [0, top], style.TRUTH, "truth", style.TRUTH_DASH)
        )
        title = f"{ensemble.names[ensemble.shown[signal]]} fraction"
        return style.figure(
            traces,
            note=NOTE,
            barmode="overlay",
            xaxis=style.axis(title),
            yaxis=style.axis("density"),
        )
    ternary, truth = Ternary(ensemble.classes), truth / truth.sum()
    traces = [
        ternary.markers(means[name][:1000], style.faded(color, 0.6), name, 5)
        for name, (_, color) in methods.items()
    ]
    return ternary.figure(
        [*traces, ternary.truth(truth)], zoomed_on(np.vstack([*means.values(), truth])), note=NOTE
    )


def by_events_figure(
    series: Mapping[str, Mapping[int, float]], title: str, reference: float | None = None
) -> go.Figure:
    """One line for each prior, against the number of events."""
    traces = [
        style.line(
            list(values), list(values.values()), style.color(index), name, mode="lines+markers"
        )
        for index, (name, values) in enumerate(series.items())
    ]
    sizes = sorted({events for values in series.values() for events in values})
    if reference is not None:
        traces.append(style.line(sizes, [reference] * len(sizes), style.INK, dash=style.GUIDE_DASH))
    return style.figure(
        traces,
        360,
        NOTE,
        xaxis=style.axis("events", tickvals=sizes),
        yaxis=style.axis(title, range=style.from_zero(traces)),
    )
