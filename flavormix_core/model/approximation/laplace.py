"""A Gaussian approximation of the posterior, which gives NUTS its starts and its metric.

Gauss-Newton steps in NumPy find the mode in less time than Stan's optimiser takes to start.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.approximation.partly_centred import partly_centred
from flavormix_core.model.approximation.rare_classes import with_rare_classes
from flavormix_core.model.mixture import Gaussian, Mixture
from flavormix_core.model.priors.adaptive import LearnedScale
from flavormix_core.model.priors.gp import StandardNormal

DIFFERENCE = 1e-3
SMALLEST_CURVATURE = 0.1
EVIDENCE_ROUNDS, SETTLED_LOG_SCALE = 6, 0.1
WIDEST_LOG_SCALE = 0.9
ROUGHLY, NEARLY = 1.0, 0.3  # the last gain of a climb, in log density
MOST_SEARCHED = 20_000  # patterns
STEP_LENGTHS = np.array([2, 1, 0.5, 0.2, 0.05, 0.01, 0.001])


def search(
    mixture: Mixture,
    fractions: Floats,
    scale: float = 0.3,
    is_new: Callable[[Floats], bool] = lambda _: True,
) -> "Start | None":
    """To the nearest mode from these fractions, with the guides taken to be this wrong.

    None as soon as the way leads to fractions that are not new.
    """
    log_scale, fixed = np.empty(0), mixture
    if isinstance(mixture.prior, LearnedScale):
        # A flavor that is rare at the start keeps near its guide, and leaves the rest to others.
        shares = fractions @ mixture.likelihood.classes.content
        log_scale = np.full(len(mixture.prior.log_scale_mean), np.log(scale))
        log_scale[: len(shares)] += np.log(shares / shares.max()) / 2
        fixed = _at_fixed_scales(mixture, mixture.prior.standardised(log_scale))
    rough = _thinned(fixed)
    point = _suited_to_fractions(rough, rough.start(fractions))
    point = find_mode(rough, point, ROUGHLY).mean
    if not is_new(fixed.fractions(point)):
        return None
    gaussian = find_mode(fixed, point)
    return Start(mixture, gaussian, log_scale) if is_new(fixed.fractions(gaussian.mean)) else None


def _thinned(mixture: Mixture) -> Mixture:
    """A sample of the events, which is enough to find the way."""
    patterns = mixture.patterns
    if len(patterns) <= MOST_SEARCHED:
        return mixture
    kept = np.random.default_rng(0).poisson(patterns.counts * MOST_SEARCHED / 3 / patterns.events)
    return replace(mixture, patterns=replace(patterns, counts=kept)[kept > 0])


@dataclass(frozen=True)
class Start:
    mixture: Mixture
    gaussian: Gaussian  # at fixed scales
    log_scale: Floats

    def approximation(self) -> tuple[Mixture, Gaussian, float]:
        """With its log evidence. The mixture that comes back is in the Gaussian's coordinates."""
        if isinstance(self.mixture.prior, LearnedScale):
            return _with_learned_scales(
                self.mixture, self.mixture.prior, self.gaussian, self.log_scale
            )
        log_evidence = _log_evidence(self.mixture, self.gaussian)
        return *with_rare_classes(self.mixture, self.gaussian), log_evidence


def _at_fixed_scales(mixture: Mixture, standardised: LearnedScale) -> Mixture:
    prior = StandardNormal(standardised.baseline, standardised.basis, n_pt=standardised.n_pt)
    return replace(mixture, prior=prior)


def _log_evidence(mixture: Mixture, gaussian: Gaussian) -> float:
    return float(mixture.log_density(gaussian.mean) + np.linalg.slogdet(gaussian.covariance)[1] / 2)


def _gradient_and_curvature(mixture: Mixture, point: Floats) -> tuple[Floats, Floats]:
    size = len(point)
    nearby = point + DIFFERENCE * np.vstack([np.eye(size), -np.eye(size), np.zeros(size)])
    (draws, log_prior), patterns = mixture.draws_and_log_prior(nearby), mixture.patterns
    likelihood = mixture.likelihood
    natural = likelihood.natural(draws)
    slopes = (natural[:size] - natural[size:-1]) / (2 * DIFFERENCE)
    gradient, information = likelihood.moments(draws[-1], patterns, patterns.counts, slopes)
    above, below, here = log_prior[:size], log_prior[size:-1], log_prior[-1]
    of_prior = np.diag(np.maximum((2 * here - above - below) / DIFFERENCE**2, SMALLEST_CURVATURE))
    mixing = mixture.layout.spans["mixing"]
    of_prior[mixing, mixing] = mixture.mixing.curvature(point[mixing])
    return gradient + (above - below) / (2 * DIFFERENCE), information + of_prior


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


def find_mode(mixture: Mixture, point: Floats, tolerance: float = NEARLY) -> Gaussian:
    return climb(mixture.log_density, partial(_gradient_and_curvature, mixture), point, tolerance)


def _suited_to_fractions(mixture: Mixture, point: Floats) -> Floats:
    """The curves bend first. Otherwise every start would go straight to the guides' own answer."""
    held = np.zeros(len(point))
    held[: mixture.mixing.n_balance] = 1e12

    def derivatives(at: Floats) -> tuple[Floats, Floats]:
        gradient, curvature = _gradient_and_curvature(mixture, at)
        return gradient, curvature + np.diag(held)

    return climb(mixture.log_density, derivatives, point, 3.0).mean


def _with_learned_scales(
    mixture: Mixture, prior: LearnedScale, gaussian: Gaussian, log_scale: Floats
) -> tuple[Mixture, Gaussian, float]:
    """The joint mode misleads, so hold the scales fixed and update them by the evidence."""
    layout = _at_fixed_scales(mixture, prior).layout
    span = layout.spans["shape"]
    precision = np.linalg.inv(prior.log_scale_covariance)
    settled = prior.standardised(log_scale)
    for round_ in range(EVIDENCE_ROUNDS + 1):
        blocks = layout.split(gaussian.mean)
        shape = blocks["shape"]
        # How far the data, rather than the prior, determine each coefficient.
        determined = np.clip(1 - layout.split(np.diag(gaussian.covariance))["shape"], 0, 1)
        offset, own = -settled.log_scale_mean, settled.powers
        used, expected = (each.ravel() @ own + 1 for each in (shape**2, determined))
        change = _scale_change(used, expected, offset, precision)
        if round_ == EVIDENCE_ROUNDS or np.abs(change).max() < SETTLED_LOG_SCALE:
            break
        log_scale = log_scale + change
        point = layout.join(blocks | {"shape": shape / np.sqrt(settled.variance(change))})
        settled = prior.standardised(log_scale)
        gaussian = find_mode(_at_fixed_scales(mixture, settled), point)

    explained = np.eye(shape.size) - gaussian.covariance[span, span]
    scale_covariance = np.linalg.inv(precision + 2 * own.T @ explained**2 @ own)
    # A Gaussian misses the wall that the data put at large scales, so step carefully in them.
    shrink = np.minimum(WIDEST_LOG_SCALE / np.sqrt(np.diag(scale_covariance)), 1)
    scale_covariance *= np.outer(shrink, shrink)
    # How each coordinate's mode moves with each log scale.
    pushed = gaussian.covariance[:, span] @ (2 * own * shape.reshape(-1, 1))
    drift = np.vstack([pushed, np.eye(len(log_scale))])
    covariance = (
        np.pad(gaussian.covariance, (0, len(log_scale))) + drift @ scale_covariance @ drift.T
    )
    joint = Gaussian(np.pad(gaussian.mean, (0, len(log_scale))), covariance)
    return (
        *partly_centred(*with_rare_classes(replace(mixture, prior=settled), joint), own),
        _log_evidence(_at_fixed_scales(mixture, settled), gaussian)
        - 0.5 * float(offset @ precision @ offset),
    )


def _scale_change(used: Floats, expected: Floats, offset: Floats, precision: Floats) -> Floats:
    """MacKay's rule, scale^2 <- scale^2 used / expected, against the pull of the scales' prior."""
    change = 0.5 * np.log(used / expected)
    for _ in range(6):
        pressure = used * np.exp(-2 * change)
        slope = pressure - expected - precision @ (offset + change)
        change = change + np.linalg.solve(precision + 2 * np.diag(pressure), slope).clip(-1, 1)
    return change
