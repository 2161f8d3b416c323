"""Priors on the curves, as maps from unconstrained coordinates that match stan/mixture.stan.

Coordinates are (..., size), in the order of Stan's parameters after `balance`.
Curves are (..., flavors, bins).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.model.log_gammas import LogGammas

# These shape the coordinates only, not the posterior. Low slopes and a total near 1 keep a large
# weight nearly linear in its coordinate, which about doubles the step that NUTS can take.
SOFTNESS = 0.35
BIN_SLOPE = 0.3
MODE_SLOPE = 0.03
LOG_TOTAL_MEAN, LOG_TOTAL_SD = 0.1, 0.1
# Stan wants all of its data, also what only another prior reads.
UNUSED_NUMBERS = "gaussian learn_scale straighten gamma increments mix_modes slope softness"
UNUSED_ARRAYS = """log_scale_mean log_scale_precision learned_variance fixed_variance uncentring
    content directions balance_drift responsibility bend_at_mode bend_filter unbend concentration
    squeeze"""
NEGLIGIBLE_VARIANCE = 1e-6


def softmax(logits: Floats) -> Floats:
    return normalised(np.exp(logits - logits.max(axis=-1, keepdims=True)))


def centred_basis(kernel: Floats, negligible: float = NEGLIGIBLE_VARIANCE) -> Floats:
    """Scaled eigenvectors, without the constant that the softmax ignores and those near zero."""
    centring = np.eye(len(kernel)) - 1 / len(kernel)
    variances, vectors = np.linalg.eigh(centring @ kernel @ centring)
    kept = variances > negligible * variances[-1]
    kept[0] = False  # the constant
    return vectors[:, kept] * np.sqrt(variances[kept])


@dataclass(frozen=True)
class CurvePrior(ABC):
    """The log curve of each flavor is baseline + basis @ coefficients."""

    baseline: Floats  # (flavors, bins)
    basis: Floats  # (flavors, bins, coefficients)

    @property
    def shape(self) -> tuple[int, int]:
        return self.basis.shape[0], self.basis.shape[2]

    @abstractmethod
    def coefficients(self, x: Floats) -> Floats:
        """(..., flavors, coefficients)."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """Of the coordinates, up to a constant."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Curves drawn from the prior by its definition."""

    @abstractmethod
    def stan_switches(self) -> dict[str, Any]: ...

    def start(self) -> Floats:
        return np.zeros(self.shape).ravel()

    def curves(self, x: Floats) -> Floats:
        return softmax(self.log_heights(self.coefficients(x)))

    def log_heights(self, coefficients: Floats) -> Floats:
        by_flavor = [coefficients[..., f, :] @ basis.T for f, basis in enumerate(self.basis)]
        return self.baseline + np.stack(by_flavor, axis=-2)

    def split(self, x: Floats) -> tuple[Floats, Floats]:
        """Stan's `shape` as (..., flavors, coefficients), and the coordinates after it."""
        size = self.shape[0] * self.shape[1]
        return x[..., :size].reshape(*x.shape[:-1], *self.shape), x[..., size:]

    def stan_parameters(self, x: Floats) -> dict[str, Any]:
        return {
            "shape": self.split(x)[0].T,
            "log_scale": [],
        }

    def stan_data(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(UNUSED_NUMBERS.split(), 0),
            **{name: [] for name in UNUSED_ARRAYS.split()},
            "log_total_mean": LOG_TOTAL_MEAN,
            "log_total_sd": LOG_TOTAL_SD,
            "n_coefficients": self.shape[1],
            "baseline": self.baseline.T,
            "basis": self.basis,
            **self.stan_switches(),
        }


@dataclass(frozen=True)
class GaussianProcess(CurvePrior):
    """Standard normal coefficients."""

    def coefficients(self, x: Floats) -> Floats:
        return self.split(x)[0]

    def log_density(self, x: Floats) -> Floats:
        return -0.5 * np.sum(x**2, axis=-1)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return softmax(self.log_heights(rng.standard_normal((count, *self.shape))))

    def stan_switches(self) -> dict[str, Any]:
        return {"gaussian": 1}


@dataclass(frozen=True)
class LearnedScale(CurvePrior):
    """Normal coefficients of variance learned * scale^2 + fixed, with a log-normal scale for each
    flavor. See coordinates.py.
    """

    learned_variance: Floats  # (flavors, coefficients)
    fixed_variance: Floats
    log_scale_mean: Floats
    log_scale_covariance: Floats

    def variance(self, log_scale: Floats) -> Floats:
        return self.learned_variance * np.exp(2 * log_scale)[..., None] + self.fixed_variance

    def standardised(self, log_scale: Floats) -> "LearnedScale":
        """The same prior, in units in which these scales and the variances at them are 1."""
        variance = self.variance(log_scale)
        return replace(
            self,
            basis=self.basis * np.sqrt(variance)[:, None],
            learned_variance=1 - self.fixed_variance / variance,
            fixed_variance=self.fixed_variance / variance,
            log_scale_mean=self.log_scale_mean - log_scale,
        )

    def coefficients(self, x: Floats) -> Floats:
        return self.split(x)[0]

    def log_density(self, x: Floats) -> Floats:
        shape, log_scale = self.split(x)
        variance, offset = self.variance(log_scale), log_scale - self.log_scale_mean
        of_scale = np.sum(offset @ np.linalg.inv(self.log_scale_covariance) * offset, axis=-1)
        return -0.5 * (of_scale + np.sum(shape**2 / variance + np.log(variance), axis=(-2, -1)))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        log_scale = rng.multivariate_normal(self.log_scale_mean, self.log_scale_covariance, count)
        return softmax(self.log_heights(rng.normal(0, np.sqrt(self.variance(log_scale)))))

    def start(self) -> Floats:
        return np.concatenate([super().start(), self.log_scale_mean])

    def stan_parameters(self, x: Floats) -> dict[str, Any]:
        return {**super().stan_parameters(x), "log_scale": self.split(x)[1]}

    def stan_switches(self) -> dict[str, Any]:
        return {
            "learn_scale": 1,
            "learned_variance": self.learned_variance.T,
            "fixed_variance": self.fixed_variance.T,
            "log_scale_mean": self.log_scale_mean,
            "log_scale_precision": np.linalg.inv(self.log_scale_covariance),
        }


@dataclass(frozen=True)
class Dirichlet(CurvePrior):
    gammas: LogGammas

    def coefficients(self, x: Floats) -> Floats:
        return self.gammas.logs(self.split(x)[0])

    def log_density(self, x: Floats) -> Floats:
        total = np.exp(self.coefficients(x)).sum(axis=(-2, -1))
        return self.gammas.log_density(self.split(x)[0]) - total

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return softmax(self.gammas.draw_logs(rng, count))

    def start(self) -> Floats:
        # Every bin starts open: a search can empty a bin, but cannot find one that is shut.
        return self.gammas.coordinates(np.log(self.gammas.concentration + 0.05)).ravel()

    def stan_switches(self) -> dict[str, Any]:
        return {"gamma": 1, **self.gammas.stan_data()}


@dataclass(frozen=True)
class Increments(CurvePrior):
    """Half-normal steps between neighbouring bins, whose signs are in the basis."""

    def coefficients(self, x: Floats) -> Floats:
        return SOFTNESS * np.logaddexp(0, self.split(x)[0])

    def log_density(self, x: Floats) -> Floats:
        jacobian = -np.logaddexp(0, -self.split(x)[0])
        return np.sum(jacobian - 0.5 * self.coefficients(x) ** 2, axis=(-2, -1))

    def draw_log_heights(self, rng: np.random.Generator, count: int) -> Floats:
        return self.log_heights(np.abs(rng.standard_normal((count, *self.shape))))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return softmax(self.draw_log_heights(rng, count))

    def stan_switches(self) -> dict[str, Any]:
        return {"increments": 1, "softness": SOFTNESS}


@dataclass(frozen=True)
class ModeAverage(Increments):
    """The average of the unimodal curves with each mode, under Dirichlet weights."""

    gammas: LogGammas
    starting_weights: Floats

    def _weight_coordinates(self, x: Floats) -> Floats:
        return self.split(x)[1].reshape(*x.shape[:-1], *self.baseline.shape)

    def mode_weights(self, x: Floats) -> Floats:
        return softmax(self.gammas.logs(self._weight_coordinates(x)))

    def curves(self, x: Floats) -> Floats:
        return _average_over_modes(self.log_heights(self.coefficients(x)), self.mode_weights(x))

    def log_density(self, x: Floats) -> Floats:
        coordinates = self._weight_coordinates(x)
        log_total = np.logaddexp.reduce(self.gammas.logs(coordinates), axis=-1)
        pin = 0.5 * ((log_total - LOG_TOTAL_MEAN) / LOG_TOTAL_SD) ** 2
        of_total = np.sum(pin + self.gammas.concentration.sum(axis=-1) * log_total, axis=-1)
        return super().log_density(x) + self.gammas.log_density(coordinates) - of_total

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        weights = softmax(self.gammas.draw_logs(rng, count))
        return _average_over_modes(self.draw_log_heights(rng, count), weights)

    def start(self) -> Floats:
        weights = self.gammas.coordinates(np.log(self.starting_weights) + LOG_TOTAL_MEAN)
        return np.concatenate([super().start(), weights.ravel()])

    def stan_parameters(self, x: Floats) -> dict[str, Any]:
        return {**super().stan_parameters(x), "mode_weight": self._weight_coordinates(x).T}

    def stan_switches(self) -> dict[str, Any]:
        return {**super().stan_switches(), "mix_modes": 1, **self.gammas.stan_data()}


def _average_over_modes(running_sums: Floats, weights: Floats) -> Floats:
    def up_to(terms: Floats) -> Floats:
        return np.cumsum(terms, axis=-1)

    def beyond(terms: Floats) -> Floats:
        return terms @ np.tri(terms.shape[-1], k=-1)

    rise, fall = np.exp(running_sums), np.exp(-running_sums)
    share = weights / (fall * up_to(rise) + rise * beyond(fall))
    return fall * up_to(share * rise) + rise * beyond(share * fall)
