"""Finds the classes that may be absent, and gives them the coordinates of model/rare.py."""

from dataclasses import replace

import numpy as np

from flavormix_core.model.mixture import Gaussian, Mixture
from flavormix_core.model.rare import RareClasses

UNSURE = 0.45  # the error of a class's log odds, from which on it is rare
GROWTH = 0.6


def with_rare_classes(mixture: Mixture, gaussian: Gaussian) -> tuple[Mixture, Gaussian]:
    """Each stratum's balance becomes its log odds, which changes the density by a constant."""
    mixing, size = mixture.mixing, mixture.mixing.n_balance
    if not size or mixing.whitening[:, :size].any():
        return mixture, gaussian
    rows = np.flatnonzero(mixing.concentration[:, 0])
    levels, linear = mixing.basis[rows, :, :size], np.eye(len(gaussian.mean))
    commonest = np.eye(levels.shape[1], dtype=bool)[(levels @ gaussian.mean[:size]).argmax(axis=1)]
    linear[:size, :size] = (levels - levels[commonest][:, None])[~commonest]
    basis = mixing.basis @ np.linalg.inv(linear[: mixing.size, : mixing.size])
    mean, covariance = linear @ gaussian.mean, linear @ gaussian.covariance @ linear.T

    errors = np.sqrt(np.diag(covariance)[:size])
    places = np.flatnonzero(errors > UNSURE)
    squeeze = 1 / mixing.concentration[rows][~commonest][places] - 1
    growth = GROWTH * np.exp(mean[places]) * np.minimum(errors[places], 1)
    # The mode goes where one step is about one standard deviation.
    grid = np.linspace(0, 4, 81)[:, None]
    unitless = RareClasses(places, np.zeros(len(places)), squeeze, growth)
    start = grid[np.abs(unitless.slopes(grid) - errors[places]).argmin(axis=0), 0]
    rare = replace(unitless, log_unit=mean[places] - unitless.log_odds(start))
    scale = np.ones(len(mean))
    mean[places], scale[places] = start, 1 / rare.slopes(start)
    adapted = replace(
        mixture, mixing=replace(mixing, basis=basis), rare=rare if len(places) else None
    )
    return adapted, Gaussian(mean, scale[:, None] * covariance * scale)
