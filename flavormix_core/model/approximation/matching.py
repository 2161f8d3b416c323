"""The Gaussian that suits draws and the log density's gradients at them."""

import numpy as np

from flavormix_core.arrays import Floats

BOLDNESS = 0.57  # 0.5 is the plain geometric mean; more favours the long, slow directions
REGULARITY = 0.01  # of the old metric in a new one


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values.clip(1e-12) ** exponent) @ vectors.T


def regular_covariance(whitened: Floats) -> Floats:
    return np.atleast_2d(np.cov(whitened.T)) + REGULARITY * np.eye(whitened.shape[1])


def matched_root(old: Floats, points: Floats, gradients: Floats) -> Floats:
    """The geometric mean of the draws' covariance and the inverse of the gradients'.

    For a Gaussian it is exact from few draws, however slowly they move.
    """
    spread = regular_covariance(np.linalg.solve(old, points.T).T)
    stiffness = _power(regular_covariance(gradients @ old), 0.5)
    return old @ np.linalg.solve(stiffness, _power(stiffness @ spread @ stiffness, BOLDNESS / 2))


def matched_widths(old: Floats, points: Floats, gradients: Floats) -> Floats:
    """The same for each coordinate by itself."""
    spread = np.sqrt(points.var(axis=0) + REGULARITY * np.sum(old**2, axis=1))
    return spread**BOLDNESS / (gradients.std(axis=0) + REGULARITY / spread) ** (1 - BOLDNESS)
