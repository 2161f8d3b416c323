"""A Gaussian approximation of the posterior, which gives NUTS its starts and its metric.

Beyond the sampler's pace, it sets only the adaptive prior's floor. Gauss-Newton steps in NumPy find
the mode in less time than Stan's optimiser takes to start.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.model.coordinates import partly_centred
from flavormix_core.model.curve_priors import GaussianProcess, LearnedScale
from flavormix_core.model.likelihood import score_moments
from flavormix_core.model.mixture import Gaussian, Mixture

DIFFERENCE = 1e-3
SMALLEST_CURVATURE = 0.1
EVIDENCE_ROUNDS = 3
WIDEST_LOG_SCALE = 0.6
STEP_LENGTHS = np.array([2, 1, 0.5, 0.2, 0.05, 0.01, 0.001])


def approximate(
    mixture: Mixture, fractions: Floats, scale: float = 0.3
) -> tuple[Mixture, Gaussian, float]:
    """The local approximation reached from these fractions and this scale, and its log evidence.

    The mixture that comes back is in the coordinates of the Gaussian, with its floor settled.
    """
    if isinstance(mixture.prior, LearnedScale):
        log_scale = np.full(mixture.prior.shape[0], np.log(scale))
        return _approximate_learned_scale(mixture, mixture.prior, fractions, log_scale)
    gaussian = _mode(mixture, mixture.start(fractions))
    return mixture, gaussian, _log_evidence(mixture, gaussian)


def _log_evidence(mixture: Mixture, gaussian: Gaussian) -> float:
    return float(mixture.log_density(gaussian.mean) + np.linalg.slogdet(gaussian.covariance)[1] / 2)


def _gradient_and_curvature(mixture: Mixture, point: Floats) -> tuple[Floats, Floats]:
    size = len(point)
    nearby = point + DIFFERENCE * np.vstack([np.eye(size), -np.eye(size), np.zeros(size)])
    fractions, curves = mixture.fractions(nearby), mixture.curves(nearby)
    natural = np.hstack([fractions, curves.reshape(len(nearby), -1)])
    jacobian = (natural[:size] - natural[size:-1]) / (2 * DIFFERENCE)
    gradient, information = score_moments(
        mixture.classes, fractions[-1], curves[-1], mixture.patterns.bins, mixture.patterns.counts
    )
    above, below, here = np.split(mixture.log_prior(nearby), [size, 2 * size])
    prior_curvature = np.maximum((2 * here - above - below) / DIFFERENCE**2, SMALLEST_CURVATURE)
    return (
        jacobian @ gradient + (above - below) / (2 * DIFFERENCE),
        jacobian @ information @ jacobian.T + np.diag(prior_curvature),
    )


def climb(
    log_density: Callable[[Floats], Floats],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    point: Floats,
    tolerance: float,
) -> Gaussian:
    """Newton steps with a line search. `derivatives` gives gradient and positive curvature."""
    height = log_density(point)
    for _ in range(100):
        gradient, curvature = derivatives(point)
        trials = point + STEP_LENGTHS[:, None] * np.linalg.solve(curvature, gradient)
        with np.errstate(all="ignore"):
            heights = np.nan_to_num(log_density(trials), nan=-np.inf, posinf=-np.inf)
        gain = heights.max() - height
        if gain > 0:
            point, height = trials[heights.argmax()], heights.max()
        if gain < tolerance:
            break
    return Gaussian(point, np.linalg.inv(curvature))


def _mode(mixture: Mixture, point: Floats) -> Gaussian:
    return climb(mixture.log_density, partial(_gradient_and_curvature, mixture), point, 0.1)


def _approximate_learned_scale(
    mixture: Mixture, prior: LearnedScale, fractions: Floats, log_scale: Floats
) -> tuple[Mixture, Gaussian, float]:
    """The joint mode misleads, so hold the scales fixed and update them by the evidence."""
    first = mixture.n_balance
    precision = np.linalg.inv(prior.log_scale_covariance)
    point = mixture.start(fractions)[: -len(log_scale)]
    for round_ in range(EVIDENCE_ROUNDS + 1):
        basis = prior.basis * np.exp(log_scale)[:, None, None]
        baseline = prior.baseline_at(log_scale)
        fixed = replace(mixture, prior=GaussianProcess(baseline, basis))
        gaussian = _mode(fixed, point)
        shape = gaussian.mean[first:].reshape(prior.shape)
        # How far the data, rather than the prior, determine each coefficient.
        determined = np.clip(1 - np.diag(gaussian.covariance)[first:].reshape(prior.shape), 0, 1)
        offset = log_scale - prior.log_scale_mean
        if round_ == EVIDENCE_ROUNDS:
            break
        # The coefficients that would mimic the floor's rise with the log scale.
        rise = (prior.baseline_at(log_scale + DIFFERENCE) - baseline) / DIFFERENCE
        mimic = (np.linalg.pinv(basis) @ rise[..., None])[..., 0]
        # MacKay's rule, with the pull of the floor and of the scale's prior on its own side.
        pull = np.sum(mimic * shape, axis=1) - precision @ offset
        up = np.sum(shape**2, axis=1) + np.maximum(pull, 0) + 1
        down = determined.sum(axis=1) + np.maximum(-pull, 0) + 1
        change = 0.5 * np.log(up / down)
        log_scale = log_scale + change
        point = np.concatenate([gaussian.mean[:first], (shape / np.exp(change)[:, None]).ravel()])

    explained = np.eye(shape.size) - gaussian.covariance[first:, first:]
    own = _by_flavor(np.ones(shape.shape))
    scale_covariance = np.linalg.inv(precision + 2 * own.T @ explained**2 @ own)
    # A Gaussian misses the wall that the data put at large scales, so step carefully in them.
    shrink = np.minimum(WIDEST_LOG_SCALE / np.sqrt(np.diag(scale_covariance)), 1)
    scale_covariance *= np.outer(shrink, shrink)
    # How each coordinate's mode moves with each log scale.
    drift = np.vstack([gaussian.covariance[:, first:] @ _by_flavor(2 * shape), np.eye(len(shape))])
    covariance = np.pad(gaussian.covariance, (0, len(shape))) + drift @ scale_covariance @ drift.T
    settled = replace(prior, baseline=baseline, basis=basis, log_scale_mean=-offset)
    joint = Gaussian(np.pad(gaussian.mean, (0, len(log_scale))), covariance)
    return (
        *partly_centred(replace(mixture, prior=settled), joint, gaussian.covariance),
        _log_evidence(fixed, gaussian) - 0.5 * float(offset @ precision @ offset),
    )


def _by_flavor(values: Floats) -> Floats:
    """From (flavors, coefficients) to one column for each flavor, zero in the others' rows."""
    return (np.eye(len(values))[:, :, None] * values).reshape(len(values), -1).T
