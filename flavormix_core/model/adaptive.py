"""The adaptive prior: the ways in which a guide may be wrong. docs/method.md gives the reasons."""

import itertools

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.data.screening import misfit
from flavormix_core.model.curve_priors import LearnedScale, centred_basis

FULL_FLOOR, FLOOR_KNEE = 0.03, 0.12
FULL_LEAK, LEAK_KNEE = 0.07, 0.24
LEAK_SPREAD = 1.0  # of its logarithm
SLIGHT_TAIL = 0.01
BULK_POWER, BULK_OFFSET = 0.4, 0.2
EDGE_VARIANCE = 0.2
TILT, SHIFT, STRETCH = 0.5, 1.0, 0.7
SCALE_CORRELATION = 0.7


def floor_and_leak(guides: Floats, pooled: Floats) -> dict[str, float]:
    """Both fade for guides that describe the scores, whose thin tails deserve belief."""
    wrong = misfit(guides, pooled)
    return {
        "floor": FULL_FLOOR / (1 + (FLOOR_KNEE / wrong) ** 3),
        "leak": FULL_LEAK / (1 + (LEAK_KNEE / wrong) ** 4),
    }


def adaptive_prior(
    guides: Floats,
    scale_median: float,
    scale_spread: float,
    length: float,
    floor: float,
    leak: float,
    mistag: float,
    reshape: float,
) -> LearnedScale:
    n_flavors, n_bins = guides.shape
    leaked = leak * _missing_tails(guides)
    heights = guides + leaked + floor / n_bins
    sides = normalised((guides + 0.002 / n_bins).T).T
    parts = [
        _shared_basis(
            centred_basis(_kernel(guide, length, reshape), 0),
            np.vstack([mistag * np.delete(sides, f, axis=0), LEAK_SPREAD * leaked[f] / heights[f]]),
            heights[f],
        )
        for f, guide in enumerate(guides)
    ]
    basis, fixed_variance = map(np.stack, zip(*parts, strict=True))
    correlation = SCALE_CORRELATION + (1 - SCALE_CORRELATION) * np.eye(n_flavors)
    return LearnedScale(
        np.log(heights),
        basis,
        np.ones_like(fixed_variance),
        fixed_variance,
        np.full(n_flavors, np.log(scale_median)),
        scale_spread**2 * correlation,
    )


def _missing_tails(guides: Floats) -> Floats:
    """For each guide, the lighter ones into whose lower half it does not reach."""
    below = np.cumsum(np.pad(guides, ((0, 0), (1, 0))), axis=1)
    tails = np.zeros_like(guides)
    for light, heavy in itertools.combinations(range(len(guides)), 2):
        reach = np.interp(0.5, below[light], below[heavy])
        tails[heavy] += guides[light] / (1 + (reach / SLIGHT_TAIL) ** 2) / heavy
    return tails


def _kernel(guide: Floats, length: float, reshape: float) -> Floats:
    """The covariance of one log curve's deformations, at a scale of 1."""
    n_bins = len(guide)
    bins = np.arange(n_bins)
    scaled = np.sqrt(3) * np.abs(bins[:, None] - bins) / (length * n_bins)
    matern = (1 + scaled) * np.exp(-scaled)
    matern[[0, -1], [0, -1]] += EDGE_VARIANCE
    freedom = (n_bins * guide + BULK_OFFSET) ** BULK_POWER
    from_mean = bins - guide @ bins
    # In a 24th of the range, so that the number of bins does not matter.
    slope = np.gradient(np.log(guide + 0.02 / n_bins)) * n_bins / 24
    standard = from_mean / np.sqrt(guide @ from_mean**2 + 1 / 12)
    moves = np.array([TILT * 4 * from_mean / n_bins, SHIFT * slope, STRETCH * slope * standard])
    return matern * np.outer(freedom, freedom) + reshape**2 * moves.T @ moves


def _shared_basis(basis: Floats, fixed: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """The basis turned so that the fixed terms (terms, bins) only add to each one's variance.

    They then need no coordinates of their own, which the events could not tell from the others.
    """
    loadings = np.linalg.lstsq(basis, (fixed - fixed.mean(axis=1, keepdims=True)).T)[0]
    # Where they leave the choice free, follow what the events will determine.
    seen = basis - normalised(heights) @ basis
    _, turn = np.linalg.eigh(loadings @ loadings.T + 1e-4 * (seen.T * heights) @ seen)
    return basis @ turn, np.sum((turn.T @ loadings) ** 2, axis=1)
