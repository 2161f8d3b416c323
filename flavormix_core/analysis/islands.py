"""Posteriors with two separate answers, which no mean and error can sum up."""

from dataclasses import dataclass

import numpy as np

from flavormix_core.arrays import Floats

LEAST_WEIGHT = 0.025  # less does not reach a 95% interval
DEEPEST_SADDLE = 0.5  # the valley's density, over that of the lower peak
NOISE = 4.0  # standard deviations of a count, by which the peak has to stand out
CELLS = 40


@dataclass(frozen=True)
class Islands:
    index: int  # of the class that parts them best
    in_second: np.ndarray  # for each draw; the first is the heavier


def find_islands(fractions: Floats) -> Islands | None:
    """Of draws (draws, classes)."""
    depth, cut, index = max((*_valley(draws), index) for index, draws in enumerate(fractions.T))
    if not depth:
        return None
    above = fractions[:, index] > cut
    return Islands(index, above if above.mean() < 0.5 else ~above)


def _valley(draws: Floats) -> tuple[float, float]:
    """The significance of the deepest valley, or 0 without one, and its place."""
    counts, edges = np.histogram(draws, CELLS)
    # A narrow window would find noise; a wide one, no valley beside a narrow peak.
    heights = np.convolve(counts, np.ones(5), "same")
    peaks = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    below = np.cumsum(counts) / len(draws)
    significance = (peaks - heights) / np.sqrt(peaks + heights + 1)
    significance *= (
        (heights < DEEPEST_SADDLE * peaks)
        & (np.minimum(below, 1 - below) > LEAST_WEIGHT)
        & (significance > NOISE)
    )
    return float(significance.max()), float(edges[significance.argmax() + 1])
