"""Fractions from a guide's labelled events: the same model, with the flavor for a perfect score."""

import numpy as np

from flavormix_core.data.curves import as_curves
from flavormix_core.model.approximation.laplace import find_mode
from flavormix_core.model.fractions import DRIFT, FractionPrior
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.mixture import Mixture
from flavormix_core.model.priors.gp import StandardNormal
from flavormix_core.model.problem import Problem

SHAPE_SHARE = 0.4  # of the stated error, for the way in which the fractions change with pT


def fraction_prior(problem: Problem) -> FractionPrior:
    """With a composition, the guide's fit with its statistical error, widened by the stated one."""
    free = FractionPrior.of(problem.likelihood)
    if not (composition := problem.composition):
        return free
    n_flavors, n_pt = free.tilt_baseline.shape
    perfect = np.tile(np.log(as_curves(np.eye(n_flavors))), n_pt)
    labels = Mixture(
        Likelihood.of(problem.classes, composition.events),
        composition.events,
        free,
        StandardNormal(perfect, np.empty((*perfect.shape, 0)), n_pt=n_pt),
        None,
    )
    fitted = find_mode(labels, labels.start(), tolerance=1e-4)
    # The strata share one error, and each has as much again of its own.
    n_strata = free.n_balance // (len(problem.classes) - 1)
    shared = np.kron(1 + (n_strata > 1) * np.eye(n_strata), np.eye(len(problem.classes) - 1))
    stated = (
        np.pad(shared, (0, free.size - free.n_balance)) + free.bonds * (SHAPE_SHARE / DRIFT) ** 2
    )
    return free.around(fitted.mean, fitted.covariance + composition.error**2 * stated)
