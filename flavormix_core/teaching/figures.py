"""The pictures of the introduction and of a live class."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from flavormix_core.figures import style
from flavormix_core.teaching.rounds import METHODS, Outcome, by_method

# Flavor, direction in degrees, and score.
EXAMPLE_JETS = (("c", 158, -1.2), ("c", 205, 2.3), ("b", 24, 7.9), ("b", -20, 1.8))


def event_svg() -> str:
    """Four jets from one collision, with their scores and the class that they make."""
    cones = []
    for flavor, degrees, score in EXAMPLE_JETS:
        color, angles = style.FLAVOR_COLORS[flavor], np.radians(degrees + np.array([-11, 11, 0, 0]))
        x, y = np.array([80, 80, 62, 118]) * [np.cos(angles), -np.sin(angles)]
        label = f"{score:.1f}".replace("-", "\N{MINUS SIGN}")
        cones.append(
            f'<path d="M0 0L{x[0]:.0f} {y[0]:.0f}A80 80 0 0 0 {x[1]:.0f} {y[1]:.0f}Z" '
            f'fill="{color}"/><text x="{x[2]:.0f}" y="{y[2] + 5:.0f}" fill="white" '
            f'font-weight="bold">{flavor}</text>'
            f'<text x="{x[3]:.0f}" y="{0.8 * y[3] + 5:.0f}">score {label}</text>'
        )
    name = "".join(flavor for flavor, *_ in EXAMPLE_JETS)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-150 -52 300 112" width="300" '
        f'height="112" font-family="sans-serif" font-size="13" text-anchor="middle" '
        f'fill="{style.INK}">{"".join(cones)}<circle r="3"/>'
        f'<text y="54" font-weight="bold">class {name}</text></svg>'
    )


def outcomes_figure(outcomes: Sequence[Outcome], own_seat: int | None = None) -> go.Figure:
    """Each interval as a bar against its own truth, with the methods side by side."""
    traces, start, middles = [], 0, {}
    for method, own in by_method(outcomes).items():
        color, places = style.color([*METHODS].index(method)), start + np.arange(len(own))
        for place, each in zip(places, own, strict=True):
            text = f"{style.plain(each.nickname)}: {each.low:.3f} to {each.high:.3f}"
            traces.append(
                style.line(
                    [place] * 2,
                    [each.low - each.truth, each.high - each.truth],
                    color if each.holds else style.faded(color, 0.45),
                    width=float(np.clip(300 / len(outcomes), 2, 9)),
                    hoverinfo="text",
                    hovertext=f"{text}, truth {each.truth:.3f}",
                )
            )
            if each.seat == own_seat:
                arrow = {"color": style.INK, "size": 16, "symbol": "arrow-down", "standoff": 3}
                top = [each.high - each.truth]
                traces.append(style.points([place], top, style.INK, "your bar", marker=arrow))
        middles[method], start = float(places.mean()), start + len(own) + 1 + len(outcomes) // 15
    ends = [-1, start - len(outcomes) // 15 - 1]
    return style.figure(
        [*traces, style.line(ends, [0, 0], style.TRUTH, "own truth", style.TRUTH_DASH)],
        note="Simulation",
        xaxis=style.axis("", tickvals=[*middles.values()], ticktext=[*middles], range=ends),
        yaxis=style.axis("bbbb fraction \N{MINUS SIGN} truth"),
    )
