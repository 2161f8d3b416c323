"""Two Poisson components (arXiv:2112.11352). Parameters are (..., 3), named by PARAMETERS."""

from dataclasses import dataclass

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.limits import MAX_MULTIPLICITY
from flavormix_core.model.approximation.laplace import climb
from flavormix_core.model.mixture import Gaussian
from flavormix_core.quarks_and_gluons.multiplicities import log_poisson

PARAMETERS = ("quark_weight", "quark_rate", "gluon_rate")
MAX_RATE = 1.2 * MAX_MULTIPLICITY  # the uniform priors run from 0 to 1, and to this
UPPER_BOUNDS = np.array([1, MAX_RATE, MAX_RATE])
# Two kinds count as told apart if twice the gain in log likelihood over one Poisson passes 4 sigma,
# and their rates differ by half a standard deviation of a count.
LEAST_GAIN = 16.0
LEAST_SEPARATION = 0.5


def from_logits(logits: Floats) -> Floats:
    """The larger rate is the gluon's. Swapping is exact, as the priors are alike."""
    parameters = UPPER_BOUNDS * np.exp(-np.logaddexp(0, -logits))
    swapped = np.array([1, 0, 0]) + np.array([-1, 1, 1]) * parameters[..., [0, 2, 1]]
    return np.where(parameters[..., 1:2] > parameters[..., 2:], swapped, parameters)


def to_logits(parameters: Floats) -> Floats:
    shares = np.clip(parameters / UPPER_BOUNDS, 1e-9, 1 - 1e-9)
    return np.log(shares) - np.log1p(-shares)


def _log_joint(parameters: Floats, n_values: int) -> Floats:
    weights = np.stack([parameters[..., 0], 1 - parameters[..., 0]], axis=-1)
    return np.log(np.maximum(weights, 1e-300))[..., None] + log_poisson(
        parameters[..., 1:], n_values
    )


def component_shares(parameters: Floats, n_values: int) -> Floats:
    """(..., 2, values): the probability of being a quark, or a gluon, and having each count."""
    return np.exp(_log_joint(parameters, n_values))


def quark_probability(parameters: Floats, n_values: int) -> Floats:
    joint = _log_joint(parameters, n_values)
    return np.exp(joint[..., 0, :] - np.logaddexp.reduce(joint, axis=-2))


def log_likelihood(parameters: Floats, jets: Ints) -> Floats:
    return np.logaddexp.reduce(_log_joint(parameters, len(jets)), axis=-2) @ jets


@dataclass(frozen=True)
class BestFit:
    parameters: Floats
    in_logits: Gaussian
    separable: bool


def best_fit(jets: Ints) -> BestFit:
    """Maximum likelihood: expectation-maximisation from several starts, then Fisher scoring."""
    values = np.arange(len(jets))
    mean = values @ jets / jets.sum()
    spread = np.sqrt(max((values - mean) ** 2 @ jets / jets.sum() - mean, 0.01 * mean + 1e-6))
    weights = np.array([0.05, 0.3, 0.5, 0.7, 0.95])
    odds = np.sqrt((1 - weights) / weights)
    starts = np.array(
        [weights, np.maximum(mean - spread * odds, mean / 20), mean + spread / odds]
    ).T
    for _ in range(25):
        quarks = jets * quark_probability(starts, len(jets))
        rates = [kind @ values / (kind.sum(axis=1) + 1e-300) for kind in (quarks, jets - quarks)]
        starts = np.array([quarks.sum(axis=1) / jets.sum(), *rates]).T

    def derivatives(logits: Floats) -> tuple[Floats, Floats]:
        shares = np.exp(-np.logaddexp(0, -logits))
        parameters = UPPER_BOUNDS * shares
        quark = quark_probability(parameters, len(jets))
        by_rate = (
            np.array([quark, 1 - quark]) * (values - parameters[1:, None]) * (1 - shares[1:, None])
        )
        scores = np.vstack([quark - shares[0], by_rate])
        return scores @ jets, (scores * jets) @ scores.T + 1e-3 * np.eye(3)

    start = to_logits(starts[log_likelihood(starts, jets).argmax()])
    gaussian = climb(
        lambda logits: log_likelihood(from_logits(logits), jets), derivatives, start, 1e-8
    )
    parameters = from_logits(gaussian.mean)
    gain = 2 * (log_likelihood(parameters, jets) - log_poisson(np.array(mean), len(jets)) @ jets)
    separation = 2 * (np.sqrt(parameters[2]) - np.sqrt(parameters[1]))
    return BestFit(parameters, gaussian, bool(gain > LEAST_GAIN and separation > LEAST_SEPARATION))
