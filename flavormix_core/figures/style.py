"""Colours, and the marks that every figure is made of. All read well on light and on dark."""

import html
from collections.abc import Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

Trace = dict[str, Any]

FLAVOR_COLORS = {"b": "#1f77b4", "c": "#ff7f0e", "l": "#2ca02c"}
FLAVOR_NAMES = {"b": "b", "c": "c", "l": "light"}
# From Paul Tol's colour-blind-safe schemes, without hues close to the flavors'.
PALETTE = ("#aa4499", "#33a595", "#b5a132", "#cc6677", "#7c6fd6", "#66b2dd", "#999933", "#a5764f")
POSTERIOR, TRUTH, INK = "#7c6fd6", "#e0344b", "#858b94"
GRID = "rgba(133,139,148,0.25)"
AMBER = "#e69f00"
CLEAR = "rgba(0,0,0,0)"
TRUTH_DASH, GUIDE_DASH = "dash", "dot"
CORNER = {
    "x": 1,
    "xref": "paper",
    "xanchor": "right",
    "y": 1,
    "yref": "paper",
    "yanchor": "top",
    "showarrow": False,
}


def color(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def faded(hex_color: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_color[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def plain(text: str) -> str:
    """Users' text, which plotly would read as HTML, or between dollar signs as LaTeX."""
    return html.escape(text[:60], quote=False).replace("$", "&#36;")


def small(values: ArrayLike) -> Any:
    return np.asarray(values, np.float32)


def line(
    x: ArrayLike,
    y: ArrayLike,
    color: str,
    name: str = "",
    dash: str = "solid",
    width: float = 2,
    **extra: Any,
) -> Trace:
    style = {"color": color, "dash": dash, "width": width}
    return {
        "type": "scatter",
        "mode": "lines",
        "x": small(x),
        "y": small(y),
        "line": style,
        "name": name,
        "showlegend": bool(name),
        **extra,
    }


def points(
    x: ArrayLike,
    y: ArrayLike,
    color: str,
    name: str = "",
    errors: ArrayLike | None = None,
    **extra: Any,
) -> Trace:
    bars = (
        {}
        if errors is None
        else {"error_y": {"array": small(errors), "thickness": 1.2, "width": 0, "color": color}}
    )
    return {
        **line(x, y, color, name),
        "mode": "markers",
        "marker": {"color": color, "size": 6},
        **bars,
        **extra,
    }


def band(
    x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str, opacity: float = 0.2, **extra: Any
) -> Trace:
    x = np.asarray(x)
    outline = line(np.r_[x, x[::-1]], np.r_[low, np.asarray(high)[::-1]], color, width=0)
    return {
        **outline,
        "fill": "toself",
        "fillcolor": faded(color, opacity),
        "hoverinfo": "skip",
        **extra,
    }


def bars(x: ArrayLike, y: ArrayLike, color: str, name: str = "", **extra: Any) -> Trace:
    marker = {"color": faded(color, 0.6), "line": {"width": 0}}
    return {
        "type": "bar",
        "x": small(x),
        "y": small(y),
        "marker": marker,
        "name": name,
        "showlegend": bool(name),
        **extra,
    }


def histogram(draws: Any, color: str, name: str = "", bins: Any = 40, **extra: Any) -> Trace:
    """Binned here, so that what goes to the browser does not grow with the draws."""
    heights, edges = np.histogram(draws, bins, density=True)
    return bars(
        (edges[1:] + edges[:-1]) / 2, heights, color, name, width=small(np.diff(edges)), **extra
    )


def key(name: str, dash: str | None) -> Trace:
    """A legend entry for a style that several colours share; without a dash, for points."""
    return (
        line([np.nan], [np.nan], INK, name, dash) if dash else points([np.nan], [np.nan], INK, name)
    )


def axis(title: str, **extra: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 12},
        "gridcolor": GRID,
        "zeroline": False,
        "automargin": True,
        **extra,
    }


def from_zero(traces: Iterable[Trace]) -> list[float]:
    """A y range that leaves the note's corner free."""
    return [0, 1.15 * max((float(np.nanmax(trace["y"])) for trace in traces), default=1)]


def figure(traces: Iterable[Trace], height: int = 380, note: str = "", **layout: Any) -> go.Figure:
    """`note`, such as "Simulation", goes in the corner, so a saved plot still says it."""
    notes = [{**CORNER, "text": note, "font": {"color": INK, "size": 11}}] if note else []
    base = {
        "template": {},
        "height": height,
        "margin": {"l": 62, "r": 12, "t": 30, "b": 52},
        "legend": {
            "orientation": "h",
            "y": 1.02,
            "yanchor": "bottom",
            "x": 0,
            "traceorder": "normal",
        },
        "bargap": 0,
        # Streamlit hands plotly a copy of each figure it has just drawn; this says it is the same.
        "datarevision": 1,
        "annotations": notes + layout.pop("annotations", []),
    }
    # Plotly's validation takes ten times as long as building the figure.
    return go.Figure({"data": list(traces), "layout": base | layout}, _validate=False)


def stamped(figure: go.Figure, warning: str) -> go.Figure:
    """Below the note."""
    font = {"color": "black", "size": 11}
    return figure.add_annotation(
        CORNER, text=warning, yshift=-18, font=font, bgcolor=faded(AMBER, 0.7)
    )
