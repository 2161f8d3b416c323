"""Score curves, before and after the fit."""

import numpy as np
import plotly.graph_objects as go

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import bin_centres
from flavormix_core.data.events import Sample
from flavormix_core.figures import style
from flavormix_core.model.problem import Problem

READING = (
    "Bands hold 68% and 95% of each flavor's curve; where they leave the dotted guide, "
    "the events have corrected it."
)
SINGLE_DRAWS = 15
NEARLY_EVEN = 8


def simulation_note(sample: Sample) -> str:
    return "Simulation" if sample.truth else ""


def flavor_name(sample: Sample, flavor: str) -> str:
    label = sample.flavor_label(flavor)
    return style.FLAVOR_NAMES.get(label, label)


def per_even_bin(sample: Sample) -> Floats:
    """Factors that smooth out bins which gave way to working points. The user's own bins stay."""
    widths = np.diff(sample.edges)
    return (
        widths.mean() / widths
        if widths.max() < NEARLY_EVEN * widths.min()
        else np.ones(len(widths))
    )


def curve_traces(
    x: Floats, draws: Floats, color: str, name: str, single_draws: bool
) -> list[style.Trace]:
    if single_draws:
        chosen = draws[:: max(len(draws) // SINGLE_DRAWS, 1)][:SINGLE_DRAWS]
        broken = np.pad(chosen, ((0, 0), (0, 1)), constant_values=np.nan)
        return [
            style.line(
                np.tile(np.append(x, np.nan), len(chosen)),
                broken.ravel(),
                style.faded(color, 0.5),
                name,
                width=1,
            )
        ]
    low95, low68, median, high68, high95 = np.quantile(
        draws[:: len(draws) // 2000 + 1], (0.025, 0.16, 0.5, 0.84, 0.975), axis=0
    )
    return [
        style.band(x, low95, high95, color, 0.15),
        style.band(x, low68, high68, color, 0.25),
        style.line(x, median, color, name, width=1.5),
    ]


def shared_top(*draws_of_each: Floats) -> float:
    """A y limit for figures side by side. It holds every band, but not a single draw's spike."""
    return 1.2 * max(float(np.quantile(draws, 0.975, axis=0).max()) for draws in draws_of_each)


def curves_figure(
    problem: Problem,
    sample: Sample,
    draws: Floats,
    single_draws: bool = False,
    sampled_jets: bool = True,
    height: int = 380,
    top: float | None = None,
) -> go.Figure:
    """Of prior or posterior draws (draws, flavors, bins)."""
    x, truth, traces, keys = bin_centres(sample.edges), sample.truth, [], {}
    scale = per_even_bin(sample)
    for index, flavor in enumerate(problem.classes.flavors):
        color = style.FLAVOR_COLORS[flavor]
        traces += curve_traces(
            x, scale * draws[:, index], color, flavor_name(sample, flavor), single_draws
        )
        if problem.prior.kind.uses_guides:
            traces.append(
                style.line(x, scale * problem.guides[index], color, dash=style.GUIDE_DASH)
            )
            keys["guide"] = style.key("guide", style.GUIDE_DASH)
        if truth and truth.curves is not None:
            traces.append(style.line(x, scale * truth.curves[index], color, dash=style.TRUTH_DASH))
            keys["truth"] = style.key("truth", style.TRUTH_DASH)
        # The jets that passed a preselection do not follow the curves.
        if (
            truth
            and sampled_jets
            and not problem.preselection
            and (total := truth.histograms[index].sum())
        ):
            jets = truth.histograms[index]
            traces.append(
                style.points(x, scale * jets / total, color, errors=scale * np.sqrt(jets) / total)
            )
            keys["jets"] = style.key("sampled jets", None)
    return style.figure(
        [*traces, *keys.values()],
        height,
        simulation_note(sample),
        xaxis=style.axis(sample.score_name),
        yaxis=style.axis(
            "probability per bin"
            if np.allclose(scale, 1)
            else f"probability per {np.diff(sample.edges).mean():.2g}",
            rangemode="tozero",
            range=top and [0, top],
        ),
    )


def modes_figure(sample: Sample, probabilities: dict[str, list[float]]) -> go.Figure:
    traces = [
        style.bars(np.arange(len(own)) + 1, own, style.FLAVOR_COLORS[f], flavor_name(sample, f))
        for f, own in probabilities.items()
    ]
    axes = {"xaxis": style.axis("bin of the peak"), "yaxis": style.axis("probability")}
    return style.figure(traces, 260, simulation_note(sample), barmode="overlay", **axes)
