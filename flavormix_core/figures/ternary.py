"""The triangle of three fractions. The signal class is at the top."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.figures import style

# A view smaller than this share of the triangle's side is worth the zoom.
ZOOM_BELOW = 0.55


@dataclass(frozen=True)
class Ternary:
    classes: Classes

    @property
    def corners(self) -> list[int]:
        """The classes at the top, the left and the right."""
        return sorted(range(3), key=lambda index: index != self.classes.signal)

    def trace(self, fractions: Floats, name: str = "", **extra: Any) -> style.Trace:
        a, b, c = np.atleast_2d(fractions)[:, self.corners].T
        hover = "<br>".join(
            f"{self.classes.names[i]} %{{{axis}:.3f}}"
            for i, axis in zip(self.corners, "abc", strict=True)
        )
        return {
            "type": "scatterternary",
            "a": a.round(7).tolist(),
            "b": b.round(7).tolist(),
            "c": c.round(7).tolist(),
            "name": name,
            "showlegend": bool(name),
            "hovertemplate": hover + "<extra></extra>",
            **extra,
        }

    def area(
        self, outline: Floats, fill: str, name: str = "", edge: str = style.CLEAR
    ) -> style.Trace:
        line = {"color": edge, "width": 1}
        return self.trace(
            outline,
            name,
            mode="lines",
            fill="toself",
            fillcolor=fill,
            line=line,
            hoverinfo="skip",
            hovertemplate=None,
        )

    def markers(
        self,
        fractions: Floats,
        color: str,
        name: str = "",
        size: int = 7,
        symbol: str = "circle",
        **extra: Any,
    ) -> style.Trace:
        return self.trace(
            fractions,
            name,
            mode="markers",
            marker={"color": color, "size": size, "symbol": symbol},
            cliponaxis=False,
            **extra,
        )

    def truth(self, fractions: Floats) -> style.Trace:
        return self.markers(fractions, style.TRUTH, "truth", 12, "x")

    def figure(
        self,
        traces: list[style.Trace],
        lowest: Floats | None = None,
        height: int = 400,
        note: str = "",
        **layout: Any,
    ) -> go.Figure:
        """`lowest` is the least fraction of each class in view."""
        lowest = np.zeros(3) if lowest is None else lowest
        axes = {
            f"{axis}axis": {
                "title": {"text": self.classes.names[index]},
                "min": float(lowest[index]),
                "gridcolor": style.GRID,
                "linecolor": style.INK,
                "nticks": 6,
                "ticks": "outside",
                "tickcolor": style.INK,
                "tickangle": 0,
            }
            for axis, index in zip("abc", self.corners, strict=True)
        }
        legend = {
            "x": 0,
            "y": 1.12,
            "yanchor": "top",
            "bgcolor": style.CLEAR,
            "font": {"size": 11},
            "tracegroupgap": 0,
        }
        margin = {"l": 45, "r": 45, "t": 45, "b": 50}
        return style.figure(
            traces,
            height,
            note,
            ternary={"sum": 1, "bgcolor": style.CLEAR, **axes},
            legend=legend,
            margin=margin,
            **layout,
        )


def zoomed_on(fractions: Floats) -> Floats:
    """The corner values of a smaller triangle that holds these points with room to spare."""
    lowest = fractions.min(axis=0)
    lowest = np.maximum(lowest - 0.15 * (1 - lowest.sum()), 0)
    return lowest if 1 - lowest.sum() < ZOOM_BELOW else np.zeros(3)
