"""The pT and the mass of simulated events, in GeV, and how a score depends on pT."""

import math
from statistics import NormalDist

import numpy as np

from flavormix_core.arrays import Floats, Ints

LOWEST_PT = 25.0
# The logarithm of the pT above the lowest is normal. Heavy jets are harder, as in top pairs.
LOG_PT_MEAN, LOG_PT_SD, PT_CORRELATION = np.array([3.3, 3.45, 3.6]), 0.9, 0.6
RESPONSE = np.array([0.3, 0.5, 1.0])  # of each flavor's score to pT
NODES = 64
MASSES = np.linspace(50, 250, 401)
PEAK, PEAK_WIDTH = 125.0, 12.0


def correlated_normals(rng: np.random.Generator, shape: tuple[int, ...], share: float) -> Floats:
    """(jets, events)."""
    shared, own = rng.standard_normal(shape[1]), rng.standard_normal(shape)
    return math.sqrt(share) * shared + math.sqrt(1 - share) * own


def draw_pt(flavors: Ints, rng: np.random.Generator) -> Floats:
    normals = correlated_normals(rng, flavors.shape, PT_CORRELATION)
    return LOWEST_PT + np.exp(LOG_PT_MEAN[flavors] + LOG_PT_SD * normals)


def score_shift(flavors: Ints | int, pt: Floats) -> Floats:
    """At a pT dependence of 1. It levels off, as real efficiencies do."""
    hardness = (np.log(pt - LOWEST_PT) - LOG_PT_MEAN.mean()) / LOG_PT_SD
    return RESPONSE[flavors] * 2 * np.tanh(hardness / 2)


def typical_pts(flavor: int, low: float, high: float) -> Floats:
    """Equally likely values of this flavor's pT between two edges."""
    spread = NormalDist(LOG_PT_MEAN[flavor], LOG_PT_SD)
    ends = [spread.cdf(math.log(max(end - LOWEST_PT, 1e-9))) for end in (low, high)]
    shares = np.interp((np.arange(NODES) + 0.5) / NODES, (0, 1), ends).clip(1e-12, 1 - 1e-12)
    return LOWEST_PT + np.exp(list(map(spread.inv_cdf, shares)))


def mass_distribution(peaked: bool) -> Floats:
    """On `MASSES`: a resonance, or a background that turns on and then falls."""
    above = MASSES - MASSES[0] + 20
    density = (
        np.exp(-0.5 * ((MASSES - PEAK) / PEAK_WIDTH) ** 2)
        if peaked
        else above * np.exp(-above / 55)
    )
    mass = np.cumsum(density[1:] + density[:-1])
    return np.append(0, mass / mass[-1])
