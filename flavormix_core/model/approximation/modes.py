"""The posterior's local modes, and the weight of the part around each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flavormix_core.arrays import Bools, Floats, blocks
from flavormix_core.model.approximation.composition import fraction_prior
from flavormix_core.model.approximation.laplace import search
from flavormix_core.model.correlation import Correlation
from flavormix_core.model.information import correlation_significance, slopes_of
from flavormix_core.model.mixture import Gaussian, Mixture
from flavormix_core.model.problem import Problem

# The fractions' slope toward heavy classes, their bend toward mixed ones, and the guides' error.
STARTS = ((-1.5, 0, 0.08), (1.5, 0, 0.5), (0, 3, 0.8), (4.5, 0, 0.8), (-4.5, 0, 1.5))
RIVAL_EVIDENCE = 6.0  # below the best; the approximation is good to about 2
DISTINCT = 2.5  # standard deviations of a fraction
BRIDGE_DRAWS = 500


@dataclass(frozen=True)
class Mode:
    mixture: Mixture  # in the coordinates of the Gaussian
    gaussian: Gaussian
    log_evidence: float

    @cached_property
    def fractions(self) -> Floats:
        return self.mixture.fractions(self.gaussian.mean)

    @cached_property
    def errors(self) -> Floats:
        mean, root = self.gaussian.mean, np.linalg.cholesky(self.gaussian.covariance)
        slopes = slopes_of(lambda steps: self.mixture.fractions(mean + steps @ root.T), len(mean))
        return np.linalg.norm(slopes, axis=0)

    def is_far_from(self, fractions: Floats) -> bool:
        return bool((np.abs(fractions - self.fractions) > DISTINCT * self.errors + 0.02).any())


def find_modes(problem: Problem) -> list[Mode]:
    """The best one with its labels in order, then its rivals. Jets are correlated if need be."""
    likelihood, patterns, jets = problem.likelihood, problem.patterns, problem.classes.jets
    mixture = Mixture(
        likelihood,
        patterns,
        fraction_prior(problem),
        problem.curve_prior,
        None,
        separation=problem.separation,
    )
    if problem.jet_correlation != "fit":
        best, *_ = modes = _modes_of(mixture, problem)
        if problem.jet_correlation == "none" or jets == 1:
            return modes
        draw = best.mixture.draws(best.gaussian.mean)
        if (
            correlation_significance(likelihood, mixture.mixing, draw, patterns)
            < problem.prior.kind.correlation_from
        ):
            return modes
    return _modes_of(replace(mixture, correlation=Correlation.of(jets, patterns.events)), problem)


def _modes_of(mixture: Mixture, problem: Problem) -> list[Mode]:
    classes = problem.classes
    heavy = classes.content[:, -1] / classes.jets
    found: list[Mode] = []

    def is_new(fractions: Floats) -> bool:
        # The first two may differ in their scales alone.
        return len(found) < 2 or all(mode.is_far_from(fractions) for mode in found)

    # Without guides the approximation is too rough to rank modes, and they mirror one another.
    has_rivals = problem.prior.kind.uses_guides and not problem.composition
    for slope, bend, scale in STARTS if has_rivals else STARTS[:2]:
        weights = np.exp(slope * heavy + 4 * bend * heavy * (1 - heavy))
        if start := search(mixture, weights / weights.sum(), scale, is_new):
            found.append(Mode(*start.approximation()))
    found.sort(key=lambda mode: -mode.log_evidence)
    ordered = [m for m in found if problem.labels.in_order(m.mixture.draws(m.gaussian.mean).curves)]
    modes = (ordered or found)[:1]
    for mode in ordered[1:] if problem.prior.kind.uses_guides else ():
        has_weight = mode.log_evidence > modes[0].log_evidence - RIVAL_EVIDENCE
        if has_weight and all(kept.is_far_from(mode.fractions) for kept in modes):
            modes.append(mode)
    return modes


def nearest_mode(modes: list[Mode], fractions: Floats) -> np.ndarray:
    """Any division of the space would do; this one tends to cut through the valleys."""
    return np.argmin([np.sum((fractions - mode.fractions) ** 2, axis=-1) for mode in modes], axis=0)


def log_mass(
    mixture: Mixture, points: Floats, inside: Callable[[Floats], Bools], rng: np.random.Generator
) -> float:
    """Of the density inside a region, from draws there (draws, size), by bridge sampling.

    Meng and Wong, Statistica Sinica 6 (1996) 831, with a Gaussian fitted to half of the draws.
    """
    fitted, own = np.array_split(points, 2)
    own = own[:: len(own) // BRIDGE_DRAWS + 1]
    covariance = np.cov(fitted.T)
    trust = len(fitted) / (len(fitted) + len(covariance))
    root = np.linalg.cholesky(trust * covariance + (1 - trust) * np.diag(np.diag(covariance)))
    proposed = fitted.mean(axis=0) + rng.standard_normal(own.shape) @ root.T

    def log_ratio(at: Floats) -> Floats:
        whitened = np.linalg.solve(root, (at - fitted.mean(axis=0)).T)
        of_gaussian = -0.5 * np.sum(whitened**2, axis=0) - np.log(np.diag(root)).sum()
        with np.errstate(all="ignore"):
            density = np.concatenate([mixture.log_density(at[b]) for b in blocks(len(at), 50)])
            return np.where(inside(at) & np.isfinite(density), density - of_gaussian, -np.inf)

    of_own, of_proposed = log_ratio(own), log_ratio(proposed)
    estimate = float(np.median(of_own))
    for _ in range(50):
        above = np.logaddexp.reduce(of_proposed - np.logaddexp(of_proposed, estimate))
        estimate = float(above - np.logaddexp.reduce(-np.logaddexp(of_own, estimate)))
    return estimate
