"""How close a posterior came to a known truth: the summaries of the paper's Figs. 10 to 12."""

from dataclasses import dataclass

import numpy as np

from flavormix_core.analysis.credible_regions import density_ratio
from flavormix_core.arrays import Floats
from flavormix_core.model.posterior import Posterior


@dataclass(frozen=True)
class Recovery:
    curve_distance: float
    """RMS distance between posterior draws and the true curves, over bins and flavors."""
    curve_density: float
    """Geometric mean over bins of the predictive density of the bin's height at its true value."""
    density_ratio: float
    """Posterior over prior density at the true fractions."""


def recovery(posterior: Posterior, fractions: Floats, curves: Floats, jets: Floats) -> Recovery:
    """`jets` counts each flavor: a replica's heights add its Poisson noise to the posterior's."""
    mean, variance = posterior.curves.mean(axis=0), posterior.curves.var(axis=0)
    per_jet = 1 / np.maximum(jets, 1)[:, None]
    predictive = variance + per_jet * np.maximum(mean, per_jet)
    log_density = -0.5 * ((mean - curves) ** 2 / predictive + np.log(2 * np.pi * predictive))
    return Recovery(
        float(np.sqrt(np.mean(variance + (mean - curves) ** 2))),
        float(np.exp(log_density.mean())),
        density_ratio(posterior.fractions, fractions),
    )
