"""Tagging and mistag efficiencies at working points, and scale factors against the guides."""

from dataclasses import dataclass

import numpy as np

from flavormix_core.analysis.estimates import Estimate, merged_bins
from flavormix_core.basics import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.data.patterns import all_patterns
from flavormix_core.errors import InputError
from flavormix_core.model.likelihood import pattern_probabilities
from flavormix_core.model.posterior import Posterior, Problem

WORKING_POINTS = (0.60, 0.70, 0.77, 0.85)
BINS_ON_EACH_SIDE = 4


@dataclass(frozen=True)
class Efficiency:
    flavor: str
    measured: Estimate
    of_guide: float
    scale_factor: Estimate


def threshold_for(efficiency: float, guides: Floats, edges: Floats) -> float:
    """The score above which the guide of the heaviest flavor has this share of its jets."""
    if not 0 < efficiency < 1:
        raise InputError(
            f"The working point is {efficiency:g}. Give an efficiency between 0 and 1."
        )
    return float(np.interp(efficiency, np.append(0, np.cumsum(guides[-1, ::-1])), edges[::-1]))


def _least_errors(problem: Problem, posterior: Posterior, share_above: Floats) -> Floats:
    """The Cramer-Rao error on each flavor's efficiency, if all else were known."""
    classes, curves = problem.classes, posterior.curves.mean(axis=0)
    below, above = (
        merged_bins(curves * share + 1e-30, BINS_ON_EACH_SIDE)[0]
        for share in (1 - share_above, share_above)
    )
    sides = np.hstack([below, above])
    shift = np.hstack([-normalised(below), normalised(above)])
    step = 1e-7
    moved = sides + step * np.eye(len(curves) + 1, len(curves), -1)[..., None] * shift
    grid = all_patterns(classes.jets, sides.shape[-1])
    found = grid.counts * pattern_probabilities(
        classes, posterior.fractions.mean(axis=0), moved, grid.bins
    )
    information = np.sum(((found[1:] - found[0]) / step) ** 2 / found[0], axis=-1)
    return 1 / np.sqrt(problem.patterns.events * information)


def efficiencies(
    problem: Problem, posterior: Posterior, edges: Floats, threshold: float
) -> list[Efficiency]:
    """Scores are taken as uniform within a bin, so a threshold on an edge is exact.

    In a tail that holds hardly a jet, a narrow posterior is the prior's alone, and may lie far from
    the truth. So no error is smaller than the events themselves could give.
    """
    if not edges[0] <= threshold < edges[-1]:
        raise InputError(
            f"The threshold {threshold:g} is outside the binned range. "
            f"Give one from {edges[0]:g} to below {edges[-1]:g}."
        )
    share_above = np.clip((edges[1:] - threshold) / np.diff(edges), 0, 1)
    found = []
    for flavor, draws, guide, least_error in zip(
        problem.classes.flavors,
        (posterior.curves @ share_above).T,
        (problem.guides @ share_above).tolist(),
        _least_errors(problem, posterior, share_above),
        strict=True,
    ):
        measured = Estimate.of_draws(draws)
        if measured.sd < least_error:
            measured = Estimate.of_fitted_fraction(measured.mean, least_error)
        found.append(Efficiency(flavor, measured, guide, measured.times(1 / guide)))
    return found
