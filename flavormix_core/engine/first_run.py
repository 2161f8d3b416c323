"""How the chains set out from a mode: their coordinates, their starts and their first plan."""

from dataclasses import replace

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.engine.effort import CHAINS
from flavormix_core.engine.nuts import Plan
from flavormix_core.model.approximation.modes import Mode
from flavormix_core.model.approximation.straightened import can_be_straightened, straightened
from flavormix_core.model.approximation.transport import Transport
from flavormix_core.model.labels import Labels
from flavormix_core.model.priors.base import Tuning
from flavormix_core.model.problem import Problem

TRIED_DRAWS = 32
# Roughness is the log density's spread about its Gaussian approximation. Four jets pin the flavors,
# so that their posterior has no narrow reaches beyond those that the tried draws see.
SMOOTH, SMOOTH_IF_PINNED, SMOOTH_IF_PLAIN = 1.0, 3.0, 8.0
FOR_EACH_PILOT = (5.0, 5.0, 25.0)
SMALL = 110  # coordinates
MIDDLE_STEP, CAREFUL_STEP = 0.5, 0.33  # they just fill trees of 7 and of 15
FEW_JETS = 60  # of a flavor, whose curve then strays too far for the ridge's map
WIDENING = 0.3
LARGE = 5000  # patterns, from which on a fit has a chain for each core


def first_run(mode: Mode, problem: Problem, most_chains: int) -> tuple[Mode, Floats, Plan]:
    """The mode that comes back is in the coordinates to be sampled."""
    gaussian, rng = mode.gaussian, np.random.default_rng([problem.seed, 3])
    normals = rng.standard_normal((TRIED_DRAWS, len(gaussian.mean)))
    offsets = normals @ np.linalg.cholesky(gaussian.covariance).T

    def roughness_of(tried: Mode) -> float:
        with np.errstate(all="ignore"):
            heights = tried.mixture.log_density(gaussian.mean + offsets)
            return float(
                np.nan_to_num(np.std(heights + np.sum(normals**2, axis=1) / 2), nan=np.inf)
            )

    roughness = roughness_of(mode)
    fewest_jets = np.min(problem.patterns.events * mode.fractions @ problem.classes.content)
    if roughness > SMOOTH and fewest_jets > FEW_JETS and can_be_straightened(mode.mixture):
        mode = replace(mode, mixture=straightened(mode.mixture, gaussian.mean))
        roughness = roughness_of(mode)
    tuning = _suited(problem.prior.kind.tuning(problem.patterns.events), mode, roughness)
    chains = most_chains if len(problem.patterns) >= LARGE else CHAINS
    # R-hat sets the chains' length, and with more of them it is less a matter of luck.
    tuning = replace(tuning, draws=round(tuning.draws * (0.42 + 0.58 * CHAINS / chains)))
    plan = Plan(Transport.of(gaussian.mean, _metric(mode), tuning.diagonal), **vars(tuning))
    return mode, _pulled_in(mode, offsets[:chains], problem.labels), plan


def _suited(tuning: Tuning, mode: Mode, roughness: float) -> Tuning:
    """A fixed, long step is for a small posterior that is nearly Gaussian."""
    mixture = mode.mixture
    is_pinned = mixture.likelihood.classes.jets >= 4
    # A large fit is too dear to risk a retry.
    is_small = mixture.layout.size <= SMALL and len(mixture.patterns) < LARGE
    is_plain = is_pinned and mixture.ridge and not mixture.correlation
    if tuning.acceptance or (is_small and roughness < (SMOOTH_IF_PLAIN if is_plain else SMOOTH)):
        return tuning
    if roughness < (SMOOTH_IF_PINNED if is_pinned else SMOOTH):
        return replace(tuning, step_size=MIDDLE_STEP)
    pilots = sum(roughness > each for each in FOR_EACH_PILOT)
    return replace(tuning, step_size=CAREFUL_STEP, draws=500, pilots=pilots)


def _metric(mode: Mode) -> Floats:
    """Widened along the fractions, whose long tails a Gaussian at the mode misses."""
    balance, covariance = slice(mode.mixture.mixing.n_balance), mode.gaussian.covariance
    with_balance = covariance[balance]
    explained = with_balance.T @ np.linalg.solve(with_balance[:, balance], with_balance)
    return covariance + WIDENING * explained


def _pulled_in(mode: Mode, offsets: Floats, labels: Labels) -> Floats:
    """Draws from the approximation may overshoot a curved posterior."""
    mixture, mean = mode.mixture, mode.gaussian.mean
    lowest = mixture.log_density(mean) - 2 * len(mean)
    for _ in range(8):
        starts = mean + offsets
        with np.errstate(all="ignore"):
            is_ordered = labels.in_order(mixture.draws(starts).curves)
            good = (mixture.log_density(starts) > lowest) & is_ordered
        if good.all():
            break
        offsets = offsets / np.where(good, 1, 1.5)[:, None]
    return mean + offsets
