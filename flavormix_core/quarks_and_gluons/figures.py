"""Figures of the Poisson mixture and its tagger."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from flavormix_core.arrays import Floats
from flavormix_core.figures import style
from flavormix_core.figures.checks import data_over_model
from flavormix_core.figures.roc import roc_figure
from flavormix_core.quarks_and_gluons.multiplicities import Multiplicities
from flavormix_core.quarks_and_gluons.poisson import PARAMETERS, component_shares, quark_probability
from flavormix_core.quarks_and_gluons.scoring import (
    SCANNED_BETAS,
    SCANNED_Z_CUTS,
    THRESHOLDS,
    Tagger,
    Trial,
)

QUARK, GLUON = style.color(1), style.color(0)
N_SD = "n<sub>SD</sub>"
CORNER_BINS = 24


def predictive_figure(counts: Multiplicities, draws: Floats | None, note: str) -> go.Figure:
    """The counts over the posterior predictive, or alone when there is no fit."""
    jets, edges = counts.jets, np.arange(len(counts.jets) + 1) - 0.5
    if draws is None:
        observed = style.points(np.arange(len(jets)), jets, style.INK, errors=np.sqrt(jets))
        return style.figure(
            [observed],
            note=note,
            xaxis=style.axis(N_SD),
            yaxis=style.axis("jets", rangemode="tozero"),
        )
    expected = jets.sum() * component_shares(draws[:: len(draws) // 400 + 1], len(jets))
    quarks, gluons = expected.mean(axis=0)
    spread = np.sqrt(quarks + gluons + expected.sum(axis=1).var(axis=0))
    parts = [("quark-like", quarks, QUARK), ("gluon-like", gluons, GLUON)]
    figure = data_over_model(edges, jets, parts, spread, (N_SD, "jets"), note)
    if counts.quarks is not None:
        figure.add_trace(
            style.line(
                np.arange(len(jets)), counts.quarks, style.TRUTH, "true quarks", style.TRUTH_DASH
            )
        )
    return figure


def _cloud(x: Floats, y: Floats) -> style.Trace:
    """One image, which the browser draws far sooner than a marker for each draw."""
    counts, x_edges, y_edges = np.histogram2d(x, y, CORNER_BINS)
    return {
        "type": "heatmap",
        "x": style.small(x_edges),
        "y": style.small(y_edges),
        "z": style.small(counts.T),
        "colorscale": [
            [share, style.faded(style.POSTERIOR, opacity)]
            for share, opacity in ((0, 0), (0.05, 0.25), (1, 1))
        ],
        "showscale": False,
        "hoverinfo": "skip",
    }


def corner_figure(draws: Floats, best: Floats) -> go.Figure:
    traces = []
    axes: dict[str, Any] = {}
    names = [name.replace("_", " ") for name in PARAMETERS]
    for number, (column, row) in enumerate(itertools.combinations_with_replacement(range(3), 2), 1):
        suffix = str(number) * (number > 1)
        on: dict[str, Any] = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        span = np.quantile(draws, (0, 1), axis=0)
        axes[f"xaxis{suffix}"] = style.axis(
            names[column] * (row == 2),
            domain=[column / 3, (column + 0.94) / 3],
            anchor=on["yaxis"],
            showticklabels=row == 2,
            range=span[:, column].tolist(),
            nticks=4,
        )
        labelled = column == 0 and row > 0
        axes[f"yaxis{suffix}"] = style.axis(
            names[row] * labelled,
            domain=[(2 - row) / 3, (2.92 - row) / 3],
            anchor=on["xaxis"],
            showticklabels=labelled,
            nticks=4,
        )
        if row == column:
            traces.append(style.histogram(draws[:, row], style.POSTERIOR, bins=CORNER_BINS, **on))
        else:
            traces.append(_cloud(draws[:, column], draws[:, row]) | on)
            traces.append(
                style.points(
                    [best[column]],
                    [best[row]],
                    style.AMBER,
                    "best fit" * (number == 2),
                    marker={"color": style.AMBER, "size": 9},
                    **on,
                )
            )
    return style.figure(traces, **axes)


def tagger_figure(best: Floats, draws: Floats, n_values: int) -> go.Figure:
    x = np.arange(n_values)
    probabilities = quark_probability(draws[:: len(draws) // 400 + 1], n_values)
    low, high = np.quantile(probabilities, (0.025, 0.975), axis=0)
    traces = [
        style.band(x, low, high, style.color(1)),
        style.line(x, probabilities.mean(axis=0), style.color(1), "Posterior average"),
        style.points(x, quark_probability(best, n_values), style.color(0), "Best fit"),
    ]
    return style.figure(
        traces, xaxis=style.axis(N_SD), yaxis=style.axis("Pr(quark)", range=[0, 1.02])
    )


def accuracy_figure(taggers: Mapping[str, Tagger], note: str) -> go.Figure:
    traces = [
        style.line(THRESHOLDS, t.accuracies, style.color(i), name, width=4 - 2 * i)
        for i, (name, t) in enumerate(taggers.items())
    ]
    accuracies = np.array([tagger.accuracies for tagger in taggers.values()])
    view = [accuracies.min() - 0.02, accuracies.max() + 0.04]
    return style.figure(
        traces,
        note=note,
        xaxis=style.axis("threshold on Pr(quark)"),
        yaxis=style.axis("accuracy", range=view),
    )


def tagger_roc_figure(taggers: Mapping[str, Tagger], note: str) -> go.Figure:
    entries = [
        (name, t.roc, style.color(i), style.TRUTH_DASH)
        for i, (name, t) in enumerate(taggers.items())
        if t.roc
    ]
    return roc_figure(entries, "quark", False, note)


METRICS: dict[str, Callable[[Trial], float]] = {
    "log KL": lambda trial: float(np.log(max(trial.agreement.kl, 1e-12))),
    "Hellinger distance": lambda trial: trial.agreement.hellinger,
    "KL gain over one Poisson": lambda trial: trial.gain,
    "accuracy": lambda trial: trial.tagger.accuracy,
    "AUC": lambda trial: trial.tagger.auc or 0.5,
}


def scan_figure(trials: Sequence[Trial], metric: str, chosen: Trial | None) -> go.Figure:
    shape = len(SCANNED_Z_CUTS), len(SCANNED_BETAS)
    values = np.array([METRICS[metric](trial) for trial in trials])
    digits = 1 if metric == "log KL" else 3
    texts = [
        f"{v:z.{digits}f}" if trial.eligible else f"({v:z.{digits}f})"
        for v, trial in zip(values, trials, strict=True)
    ]
    heatmap = {
        "type": "heatmap",
        "z": values.reshape(shape).tolist(),
        "text": np.reshape(texts, shape).tolist(),
        "texttemplate": "%{text}",
        "colorscale": [[0, "#a79fdd"], [1, "#fde725"]],  # light throughout, for the numbers
        "textfont": {"color": "black"},
        "reversescale": metric in ("log KL", "Hellinger distance"),
        "showscale": False,
        "hoverinfo": "skip",
    }
    frames = []
    if chosen:
        row, column = divmod([trial.setting for trial in trials].index(chosen.setting), shape[1])
        frames.append(
            {
                "type": "rect",
                "x0": column - 0.5,
                "x1": column + 0.5,
                "y0": row - 0.5,
                "y1": row + 0.5,
                "line": {"color": style.TRUTH, "width": 3},
            }
        )

    def labelled(title: str, ticks: Sequence[float]) -> dict[str, Any]:
        return style.axis(
            title,
            tickvals=list(range(len(ticks))),
            ticktext=[f"{tick:g}" for tick in ticks],
            showgrid=False,
        )

    title = {"text": f"{metric} (simulation)", "font": {"size": 14}}
    return style.figure(
        [heatmap],
        300,
        title=title,
        shapes=frames,
        xaxis=labelled("β", SCANNED_BETAS),
        yaxis=labelled("z<sub>cut</sub>", SCANNED_Z_CUTS),
    )


def scan_correlation_figure(trials: Sequence[Trial], metric: str) -> tuple[go.Figure, float | None]:
    """Accuracy against a label-free metric, and their correlation if both vary."""
    x, y = (np.array([METRICS[name](trial) for trial in trials]) for name in (metric, "accuracy"))
    eligible = np.array([trial.eligible for trial in trials])
    traces = [
        style.points(x[eligible], y[eligible], style.POSTERIOR, "eligible"),
        style.points(
            x[~eligible],
            y[~eligible],
            style.INK,
            "not eligible",
            marker={"color": style.INK, "symbol": "circle-open"},
        ),
    ]
    figure = style.figure(traces, 300, xaxis=style.axis(metric), yaxis=style.axis("accuracy"))
    known = np.array([x, y], float)[:, np.isfinite(np.array([x, y], float)).all(axis=0)]
    varies = known.size and np.ptp(known, axis=1).all()
    return figure, float(np.corrcoef(known)[0, 1]) if varies else None


def smearing_figure(trials: Sequence[Trial]) -> go.Figure:
    strengths = [trial.setting.smearing for trial in trials]
    traces = [
        style.line(
            strengths,
            list(map(METRICS[name], trials)),
            style.color(index),
            name,
            mode="lines+markers",
        )
        for index, name in enumerate(("accuracy", "AUC"))
    ]
    return style.figure(
        traces,
        note="Simulation",
        xaxis=style.axis("smearing / nominal resolution"),
        yaxis=style.axis("on held-out jets", range=[0.5, 1]),
    )
