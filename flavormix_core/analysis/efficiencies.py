"""Tagging and mistag efficiencies at working points, and scale factors against the guides."""

from dataclasses import dataclass

import numpy as np

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.basics import Floats
from flavormix_core.errors import InputError

WORKING_POINTS = (0.60, 0.70, 0.77, 0.85)


@dataclass(frozen=True)
class Efficiency:
    flavor: str
    measured: Estimate
    of_guide: float
    scale_factor: Estimate


def _above_edges(curves: Floats) -> Floats:
    """The share of each curve above each edge; summed from the top to keep tiny tails exact."""
    from_top = np.cumsum(curves[..., ::-1], axis=-1)[..., ::-1]
    return np.concatenate([from_top, np.zeros((*curves.shape[:-1], 1))], axis=-1)


def threshold_for(efficiency: float, guides: Floats, edges: Floats) -> float:
    """The score above which the guide of the heaviest flavor has this share of its jets."""
    if not 0 < efficiency < 1:
        raise InputError(
            f"The working point is {efficiency:g}. Give an efficiency between 0 and 1."
        )
    return float(np.interp(efficiency, _above_edges(guides[-1])[::-1], edges[::-1]))


def efficiencies(
    flavors: str, curves: Floats, guides: Floats, edges: Floats, threshold: float
) -> list[Efficiency]:
    """Scores are taken as uniform within a bin, so a threshold on an edge is exact."""
    if not edges[0] <= threshold < edges[-1]:
        raise InputError(
            f"The threshold {threshold:g} is outside the binned range. "
            f"Give one from {edges[0]:g} to below {edges[-1]:g}."
        )
    between = np.array([np.interp(threshold, edges, unit) for unit in np.eye(len(edges))])
    measured, of_guides = _above_edges(curves) @ between, _above_edges(guides) @ between
    return [
        Efficiency(flavor, Estimate.of_draws(draws), float(guide), Estimate.of_draws(draws / guide))
        for flavor, draws, guide in zip(flavors, measured.T, of_guides, strict=True)
    ]
