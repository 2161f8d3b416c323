"""The Cramer-Rao error on the signal fraction, over the triangle."""

import contourpy
import numpy as np
import plotly.graph_objects as go

from flavormix_core.analysis.forecast import ForecastMap
from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.figures.ternary import Ternary

SHADES = ("#fde725", "#90d743", "#35b779", "#21918c", "#31688e", "#443983", "#440154")
ROUND_ERRORS = np.outer(10.0 ** np.arange(-6, 2), (1, 2, 3, 5)).ravel()
DRAWN_STEPS = 160
# Stands in for the infinite error of two flavors that share a curve.
NO_INFORMATION = 1e6
LAST_LEVEL = 0.5


def _finer(forecast: ForecastMap, curves_free: bool) -> tuple[Floats, Floats]:
    """The steps of a square grid, and the errors on it; NaN outside the triangle."""
    from scipy.interpolate import CloughTocher2DInterpolator

    # A blind line is too narrow for the map's own grid, but the information is smooth across it.
    known = forecast.curves_known.clip(max=NO_INFORMATION)
    kept = (known / forecast.curves_free) ** 2
    between = CloughTocher2DInterpolator(forecast.points[:, :2], np.c_[known, kept])
    steps = np.linspace(0, 1, DRAWN_STEPS + 1)
    known, kept = np.moveaxis(between(*np.meshgrid(steps, steps)), -1, 0)
    return steps, known / np.sqrt(kept.clip(1e-12, 1)) if curves_free else known


def forecast_figure(
    classes: Classes, forecast: ForecastMap, events: int, curves_free: bool, marked: Floats | None
) -> go.Figure:
    ternary = Ternary(classes)
    # Both maps share their levels, so that their colours can be compared.
    small = np.quantile(forecast.curves_known.clip(max=NO_INFORMATION), 0.15) / np.sqrt(events)
    shown = (min(small, LAST_LEVEL) <= ROUND_ERRORS) & (ROUND_ERRORS <= LAST_LEVEL)
    levels = [0, *ROUND_ERRORS[shown][: len(SHADES) - 1]]

    steps, errors = _finer(forecast, curves_free)
    grid = np.log((errors / np.sqrt(events)).clip(1e-9, 10))
    contours = contourpy.contour_generator(
        steps, steps, grid, fill_type=contourpy.FillType.OuterOffset
    )
    traces = []
    for level, ceiling, shade in zip(levels, [*levels[1:], None], SHADES, strict=False):
        name = f"{level:g} to {ceiling:g}" if ceiling else f"over {level:g}"
        # Each band is painted over the lower ones, from its outer rims alone.
        for index, (rims, offsets) in enumerate(
            zip(*contours.filled(np.log(level + 1e-12), 10), strict=True)
        ):
            rim = rims[: offsets[1]]
            traces.append(ternary.area(np.c_[rim, 1 - rim.sum(axis=1)], shade, name * (index == 0)))
    if marked is not None:
        traces.append(ternary.truth(marked))
    return ternary.figure(traces, note="curves free" if curves_free else "curves known")
