"""From a histogram of few jets to a curve."""

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import as_curves, bin_centres, normalised

STIFFNESSES = np.geomspace(0.1, 1e4, 11)
BORROWED_JETS = 10


def smooth(counts: Floats, edges: Floats | None = None, like: Floats | None = None) -> Floats:
    """A Poisson fit of the log density, with the penalty on curvature that has most evidence.

    With a curve that it is `like`, only the ratio to that curve has to be smooth.
    """
    size = len(counts)
    counts = counts + 0.5 / size  # half a jet, so that no bin is ruled out
    counts = counts if like is None else counts + BORROWED_JETS * like
    if size < 6:
        return as_curves(counts + 0.25)
    edges = np.arange(size + 1.0) if edges is None else edges * size / np.ptp(edges)
    widths = np.diff(edges)
    slopes = np.diff(np.eye(size), axis=0) / np.diff(bin_centres(edges))[:, None]
    bend = np.diff(slopes, axis=0) * np.minimum(widths[1:-1, None], 1)
    bend[[0, -1]] *= 0.2  # the outer bins hold overflow, and may stand out
    widths = widths if like is None else like
    log_density, best = np.log((counts + 0.5) / widths), []
    for stiffness in STIFFNESSES:
        penalty = stiffness * bend.T @ bend
        for _ in range(50):
            expected = widths * np.exp(log_density)
            curvature = np.diag(expected) + penalty
            step = np.linalg.solve(curvature, counts - expected - penalty @ log_density)
            log_density = log_density + step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-6:
                break
        expected = widths * np.exp(log_density)
        fit = counts @ log_density - expected.sum() - log_density @ penalty @ log_density / 2
        evidence = fit + ((size - 2) * np.log(stiffness) - np.linalg.slogdet(curvature)[1]) / 2
        best.append((evidence, expected))
    return as_curves(normalised(max(best, key=lambda pair: pair[0])[1]))
