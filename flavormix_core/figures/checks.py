"""Posterior predictive plots, and the sampler's traces."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from flavormix_core.analysis.checks import Check, Checks
from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.curves import bin_centres
from flavormix_core.data.events import Sample
from flavormix_core.figures import style
from flavormix_core.figures.curves import flavor_name, simulation_note
from flavormix_core.model.problem import Problem

TRACED_DRAWS = 500
# Dark with a light rim, to stand out on the bars and on either background.
OBSERVED = {"color": "#22262b", "size": 7, "line": {"color": "#f2f2f2", "width": 1}}


def data_over_model(
    edges: Floats,
    observed: Floats | Ints,
    parts: Sequence[tuple[str, Floats, str]],
    spread: Floats,
    titles: tuple[str, str],
    note: str,
) -> go.Figure:
    """Points over the stacked parts (name, heights, colour), with pulls below."""
    x, widths = bin_centres(edges), style.small(np.diff(edges))
    pulls = (observed - np.sum([heights for _, heights, _ in parts], axis=0)) / np.maximum(
        spread, 1
    )
    traces = [style.bars(x, heights, color, name, width=widths) for name, heights, color in parts]
    traces += [
        style.points(x, observed, style.INK, "observed", np.sqrt(observed), marker=OBSERVED),
        style.band(edges[[0, -1]], [-2, -2], [2, 2], style.INK, 0.15, yaxis="y2"),
        style.points(x, pulls, style.INK, yaxis="y2"),
    ]
    reach = max(3.5, 1.15 * np.abs(pulls).max())
    return style.figure(
        traces,
        note=note,
        barmode="stack",
        xaxis=style.axis(titles[0], anchor="y2"),
        yaxis=style.axis(titles[1], domain=[0.3, 1]),
        yaxis2=style.axis("pull", domain=[0, 0.23], range=[-reach, reach]),
    )


def _outcome(check: Check) -> str:
    return f"p = {check.p_value:.3f}: {'fails' if check.failed else 'passes'}."


def check_figures(checks: Checks, problem: Problem, sample: Sample) -> list[tuple[go.Figure, str]]:
    """Each check's figure, and how to read it."""
    note, scores, tags = simulation_note(sample), checks["scores"], checks["tags"]
    by_flavor = [
        (flavor_name(sample, flavor), jets, style.FLAVOR_COLORS[flavor])
        for flavor, jets in zip(problem.classes.flavors, checks.jets_by_flavor, strict=True)
    ]
    tag_edges = np.arange(len(tags.observed) + 1) - 0.5
    tag_title = f"jets per event above {sample.edges[checks.tagged_from_bin]:.2f}"
    figures = [
        (
            data_over_model(
                sample.edges,
                scores.observed,
                by_flavor,
                scores.spread,
                (sample.score_name, "jets"),
                note,
            ),
            f"Pooled scores, {_outcome(scores)} Pulls should scatter within the grey band.",
        ),
        (
            data_over_model(
                tag_edges,
                tags.observed,
                [("model", tags.expected, style.POSTERIOR)],
                tags.spread,
                (tag_title, "events"),
                note,
            ),
            f"Tagged jets, {_outcome(tags)} A missing class shows as an excess at one count.",
        ),
    ]
    if problem.classes.jets > 1:
        pairs = checks["correlation"]
        reading = (
            f"Pairs of jets, {_outcome(pairs)} Correlated scores turn the diagonal's ends red and "
            "the other two corners blue. Among so many cells, a pull of 3 alone is no alarm."
        )
        figures.append((_pairs_figure(pairs, sample.edges, checks.group_of_bin, note), reading))
    return figures


def _pairs_figure(check: Check, edges: Floats, groups: Ints, note: str) -> go.Figure:
    lows = edges[np.searchsorted(groups, np.arange(groups[-1] + 1))]
    ticks = {
        "tickvals": (np.arange(len(lows) + 1) - 0.5).tolist(),
        "ticktext": [f"{e:.3g}" for e in (*lows, edges[-1])],
        "showgrid": False,
    }
    heatmap = {
        "type": "heatmap",
        "z": ((check.observed - check.expected) / np.maximum(check.spread, 1e-9)).round(1).tolist(),
        "zmin": -4,
        "zmax": 4,
        "colorscale": [[0, "#2166ac"], [0.5, "#f2f2f2"], [1, "#b2182b"]],
        "texttemplate": "%{z}",
        "colorbar": {"title": {"text": "pull"}, "thickness": 12},
    }
    return style.figure(
        [heatmap],
        title={"text": note, "font": {"color": style.INK, "size": 11, "weight": "normal"}},
        xaxis=style.axis("one jet's score", **ticks),
        yaxis=style.axis("another jet's score", **ticks),
    )


def traces_figure(chains: Floats, title: str) -> go.Figure:
    """Of one quantity: (chains, draws)."""
    draws = np.arange(0, chains.shape[1], chains.shape[1] // TRACED_DRAWS + 1)
    traces = [
        style.line(draws, chain[draws], style.color(i), f"chain {i + 1}", width=1)
        for i, chain in enumerate(chains)
    ]
    return style.figure(traces, 280, xaxis=style.axis("draw"), yaxis=style.axis(title))
