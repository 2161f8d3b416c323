"""ROC curves, linear or as rejection on a log axis."""

from collections.abc import Iterable

import plotly.graph_objects as go

from flavormix_core.analysis.classifiers import Rocs
from flavormix_core.analysis.roc import Roc
from flavormix_core.data.classes import Classes
from flavormix_core.figures import style

READING = (
    "Solid curves are estimated without truth, the Bayesian one from the posterior and the cut's "
    "from the guides; any dashed ones use the true labels. The legend gives each AUC."
)
METHODS = ("Bayesian", "Cut", "Sum of scores", "Oracle")
# An estimated curve's tail rests on few simulated events.
LEAST_BACKGROUND = 1e-4

Entry = tuple[str, Roc, str, str]  # name, curve, colour, dash


def roc_figure(entries: Iterable[Entry], signal: str, rejection: bool, note: str = "") -> go.Figure:
    traces = []
    for name, curve, color, dash in entries:
        label = f"{name}: {curve.auc:.3f}"
        if not rejection:
            traces.append(style.line(curve.background, curve.signal, color, label, dash))
            continue
        left = curve.background > LEAST_BACKGROUND
        if curve.band is not None:
            low, high = 1 / curve.band[::-1, left].clip(LEAST_BACKGROUND / 10)
            traces.append(style.band(curve.signal[left], low, high, color, 0.12))
        traces.append(
            style.line(curve.signal[left], 1 / curve.background[left], color, label, dash)
        )
    efficiency = style.axis(f"{signal} efficiency", range=[0, 1.01])
    legend = {"x": 0.99, "xanchor": "right", "bgcolor": style.CLEAR, "font": {"size": 11}}
    if rejection:
        yaxis = style.axis("background rejection", type="log", dtick=1)
        return style.figure(
            traces,
            note=note,
            xaxis=efficiency,
            yaxis=yaxis,
            legend=legend | {"y": 0.86, "yanchor": "top"},
        )
    corner = [
        {
            "text": note,
            "x": 0.01,
            "y": 1.0,
            "xref": "paper",
            "yref": "paper",
            "yanchor": "bottom",
            "showarrow": False,
            "font": {"color": style.INK, "size": 11},
        }
    ]
    xaxis = style.axis("background efficiency", range=[-0.01, 1])
    return style.figure(
        traces,
        xaxis=xaxis,
        yaxis=efficiency,
        legend=legend | {"y": 0.02, "yanchor": "bottom"},
        annotations=corner,
    )


def _pairs(names: Iterable[str], true: dict[str, Roc], estimated: dict[str, Roc]) -> list[Entry]:
    kinds = (("true", true, style.TRUTH_DASH), ("estimated", estimated, "solid"))
    return [
        (f"{name}, {kind}", curves[name], style.color(index), dash)
        for index, name in enumerate(names)
        for kind, curves, dash in kinds
        if name in curves
    ]


def methods_figure(
    rocs: Rocs, classes: Classes, rejection: bool = False, every_method: bool = False
) -> go.Figure:
    entries = _pairs(METHODS if every_method else METHODS[:2], rocs.true, rocs.estimated)
    return roc_figure(
        entries, classes.names[classes.signal], rejection, "Simulation" * bool(rocs.true)
    )


def classes_figure(rocs: Rocs, classes: Classes, rejection: bool = False) -> go.Figure:
    entries = _pairs(classes.names, rocs.true_by_class, rocs.estimated_by_class)
    return roc_figure(entries, "class", rejection, "Simulation" * bool(rocs.true_by_class))
