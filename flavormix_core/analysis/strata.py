"""Fractions by region, and yields by bin of a spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flavormix_core.analysis.estimates import Estimate, by_name
from flavormix_core.arrays import Floats
from flavormix_core.data.patterns import Grid
from flavormix_core.data.structure import Spectrum


@dataclass(frozen=True)
class FittedSpectrum:
    """Errors hold the curves' uncertainty, and the counting error of each bin's share."""

    column: str
    edges: tuple[float, ...]
    counts: dict[str, list[Estimate]]  # by class
    covariance: dict[str, Floats]  # between one class's bins

    @classmethod
    def of(cls, spectrum: Spectrum, classes: Sequence[str], events: Floats) -> "FittedSpectrum":
        """From draws (draws, bins, classes)."""
        by_class = dict(zip(classes, events.transpose(2, 1, 0), strict=True))
        return cls(
            spectrum.column,
            spectrum.edges,
            {name: list(map(Estimate.of_draws, bins)) for name, bins in by_class.items()},
            {name: np.cov(bins) for name, bins in by_class.items()},
        )


@dataclass(frozen=True)
class Region:
    events: int
    fractions: dict[str, Estimate]
    counts: dict[str, Estimate]
    spectrum: FittedSpectrum | None


def by_region(yields: Floats, grid: Grid) -> Floats:
    """From (..., strata, classes) to (..., regions, bins of the spectrum, classes)."""
    return yields.reshape(*yields.shape[:-2], grid.regions, grid.spectrum_bins, -1)


def region_fractions(yields: Floats, grid: Grid) -> Floats:
    """(..., regions, classes)."""
    sums = by_region(yields, grid).sum(axis=-2)
    return sums / sums.sum(axis=-1, keepdims=True)


def region_of(
    events: int, classes: Sequence[str], counts: Floats, spectrum: Spectrum | None
) -> Region:
    """From draws (draws, bins of the spectrum, classes)."""
    totals = counts.sum(axis=1)
    return Region(
        events,
        by_name(classes, totals / totals.sum(axis=1, keepdims=True)),
        by_name(classes, totals),
        FittedSpectrum.of(spectrum, classes, counts) if spectrum else None,
    )
