"""From a problem to its diagnosed posterior."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from flavormix_core.basics import Floats, Ints
from flavormix_core.engine import programs
from flavormix_core.engine.effort import Effort
from flavormix_core.engine.nuts import CHAINS, Plan
from flavormix_core.engine.schedule import Target, sample
from flavormix_core.model.curve_priors import ModeAverage
from flavormix_core.model.labels import Labels
from flavormix_core.model.laplace import approximate
from flavormix_core.model.mixture import Gaussian, Mixture
from flavormix_core.model.posterior import MIN_BIN_SHARE, Posterior, Problem

# Up to here, the correlations of `unimodal` change too much with the weights in use to be of help.
DIAGONAL_EVENTS = 5000


def fit_mixture(problem: Problem, effort: Effort) -> Posterior:
    """A `point` problem comes with its modes."""
    programs.build(["mixture"], effort.progress)
    # Idle BLAS threads would spin on the sampler's cores, and their number changes the rounding.
    with threadpool_limits(1):
        return _fit(problem, effort)


def _fit(problem: Problem, effort: Effort) -> Posterior:
    started = time.perf_counter()
    effort.progress("Finding the mode", 0.0)
    labels = problem.labels
    mixture, gaussian = best_approximation(problem)
    rng = np.random.default_rng([problem.seed, 3])
    starts = _dispersed_starts(mixture, gaussian, labels, rng)

    def watched(points: Floats) -> Floats:
        fractions, curves, _ = _labelled_draws(mixture, labels, points)
        populated = curves.sum(axis=(0, 1)) >= MIN_BIN_SHARE * curves[..., 0, 0].size
        return np.concatenate([fractions, curves[:, :, populated]], axis=-1)

    target = Target("mixture", mixture.stan_data(), mixture.stan_parameters, watched)
    plan, pilots = _first_plan(problem, _metric(mixture, gaussian))
    chains, diagnostics = sample(target, starts, plan, pilots, problem.seed, effort)

    fractions, curves, _ = _labelled_draws(mixture, labels, chains.points)
    modes = problem.prior.modes
    if isinstance(mixture.prior, ModeAverage):
        modes = _most_probable_modes(mixture, mixture.prior, labels, chains.points)
    return Posterior(fractions, curves, diagnostics, time.perf_counter() - started, modes)


def best_approximation(problem: Problem) -> tuple[Mixture, Gaussian]:
    """A mode is local, so search from light jets with right guides, and heavy ones with wrong."""
    classes = problem.classes
    mixture = Mixture(classes, problem.patterns, problem.prior.build(problem.guides))
    heavy_share = classes.content[:, -1] / classes.jets
    found = []
    for tilt, scale in ((-1.5, 0.08), (1.5, 0.5)):
        weights = np.exp(tilt * heavy_share)
        local, gaussian, evidence = approximate(mixture, weights / weights.sum(), scale)
        in_order = bool(problem.labels.in_order(local.curves(gaussian.mean)))
        found.append((in_order, evidence, local, gaussian))
    return max(found, key=lambda candidate: candidate[:2])[2:]


def _first_plan(problem: Problem, metric: Floats) -> tuple[Plan, int]:
    """With the number of pilot runs that the metric needs."""
    match problem.prior.name:
        # These steps just fill a tree of 15 or of 7, so adapting them would only add noise.
        case "adaptive":
            return Plan(metric, 0.32, acceptance=None, warmup=15), 0
        case "gp":
            return Plan(metric, 0.54, acceptance=None, warmup=15, draws=550), 0
        case "unimodal" if problem.patterns.events <= DIAGONAL_EVENTS:
            return Plan(np.diag(metric), acceptance=0.7, warmup=20, draws=550, max_depth=6), 1
        case "unimodal":
            return Plan(metric, acceptance=0.8, warmup=30, draws=500), 2
    return Plan(metric), 1


def _metric(mixture: Mixture, gaussian: Gaussian) -> Floats:
    """Widened along the fractions, whose long tails a Gaussian at the mode misses."""
    with_balance = gaussian.covariance[: mixture.n_balance]
    explained = with_balance.T @ np.linalg.solve(with_balance[:, : mixture.n_balance], with_balance)
    return gaussian.covariance + explained / 2


def _dispersed_starts(
    mixture: Mixture, gaussian: Gaussian, labels: Labels, rng: np.random.Generator
) -> Floats:
    """Draws from the approximation, pulled in where it overshoots a curved posterior."""
    size = len(gaussian.mean)
    offsets = rng.standard_normal((CHAINS, size)) @ np.linalg.cholesky(gaussian.covariance).T
    lowest = mixture.log_density(gaussian.mean) - 2 * size
    for _ in range(8):
        starts = gaussian.mean + offsets
        with np.errstate(all="ignore"):
            good = (mixture.log_density(starts) > lowest) & labels.in_order(mixture.curves(starts))
        if good.all():
            break
        offsets[~good] /= 1.5
    return gaussian.mean + offsets


def _labelled_draws(
    mixture: Mixture, labels: Labels, points: Floats
) -> tuple[Floats, Floats, Ints]:
    """Fractions and curves with their flavors in order, in chains of equal length."""
    fractions, curves, origin = labels.relabelled(mixture.fractions(points), mixture.curves(points))
    ordered = labels.in_order(curves)
    # One draw always stays, so that a chain lost to a swapped mode fails the diagnostics.
    length = max(ordered.sum(axis=1).min(), 1)
    kept = np.arange(CHAINS)[:, None], np.argsort(~ordered, axis=1, kind="stable")[:, :length]
    return fractions[kept], curves[kept], origin[kept]


def _most_probable_modes(
    mixture: Mixture, prior: ModeAverage, labels: Labels, points: Floats
) -> tuple[int, ...]:
    _, curves, origin = labels.relabelled(mixture.fractions(points), mixture.curves(points))
    weights = prior.mode_weights(points[..., mixture.n_balance :])
    weights = np.take_along_axis(weights, origin[..., None], axis=-2)[labels.in_order(curves)]
    return tuple((weights.sum(axis=0).argmax(axis=-1) + 1).tolist())
