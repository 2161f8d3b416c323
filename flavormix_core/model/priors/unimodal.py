"""The paper's average of single-peaked curves, one for each bin, which needs no guide."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.model.layout import Blocks
from flavormix_core.model.priors.base import CurvePrior, PriorKind, Tuning, setting, softmax
from flavormix_core.model.priors.log_gammas import LogGammas
from flavormix_core.model.priors.single_peak import SinglePeak

# These shape the coordinates only, not the posterior. Low slopes and a total near 1 keep a large
# weight nearly linear in its coordinate, which about doubles the step that NUTS can take.
SOFTNESS, SLOPE = 0.35, 0.03
LOG_TOTAL_MEAN, LOG_TOTAL_SD = 0.1, 0.1
# Up to here, the correlations change too much with the weights in use to be of help.
DIAGONAL_EVENTS = 5000
LEAST_CONCENTRATION = 1e-3  # below this, the average is taken at its limit of one peak


@dataclass(frozen=True)
class Increments(CurvePrior):
    """Half-normal steps between neighbouring bins, whose signs are in the basis."""

    def coefficients(self, x: Blocks) -> Floats:
        return SOFTNESS * np.logaddexp(0, x["shape"])

    def log_density(self, x: Blocks) -> Floats:
        jacobian = -np.logaddexp(0, -x["shape"])
        return np.sum(jacobian - 0.5 * self.coefficients(x) ** 2, axis=(-2, -1))

    def draw_log_heights(self, rng: np.random.Generator, count: int) -> Floats:
        return self.log_heights(np.abs(rng.standard_normal((count, *self.shape))))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return softmax(self.draw_log_heights(rng, count))

    def stan_data(self) -> dict[str, Any]:
        return {"uses_increments": 1, "softness": [SOFTNESS]}


@dataclass(frozen=True)
class PeakAverage(Increments):
    gammas: LogGammas
    starting_weights: Floats

    def peak_weights(self, x: Blocks) -> Floats:
        return softmax(self.gammas.logs(x["peak_weight"]))

    def curves(self, x: Blocks) -> Floats:
        return _average_over_peaks(self.log_heights(self.coefficients(x)), self.peak_weights(x))

    def log_density(self, x: Blocks) -> Floats:
        log_total = np.logaddexp.reduce(self.gammas.logs(x["peak_weight"]), axis=-1)
        pin = 0.5 * ((log_total - LOG_TOTAL_MEAN) / LOG_TOTAL_SD) ** 2
        of_total = np.sum(pin + self.gammas.concentration.sum(axis=-1) * log_total, axis=-1)
        return super().log_density(x) + self.gammas.log_density(x["peak_weight"]) - of_total

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        weights = softmax(self.gammas.draw_logs(rng, count))
        return _average_over_peaks(self.draw_log_heights(rng, count), weights)

    def start(self) -> Blocks:
        weights = self.gammas.coordinates(np.log(self.starting_weights) + LOG_TOTAL_MEAN)
        return {**super().start(), "peak_weight": weights}

    def stan_data(self) -> dict[str, Any]:
        own = {"uses_peak_average": 1, "total_pin": [LOG_TOTAL_MEAN, LOG_TOTAL_SD]}
        return super().stan_data() | own | self.gammas.stan_data("peak")


def _average_over_peaks(running_sums: Floats, weights: Floats) -> Floats:
    def up_to(terms: Floats) -> Floats:
        return np.cumsum(terms, axis=-1)

    def beyond(terms: Floats) -> Floats:
        return terms @ np.tri(terms.shape[-1], k=-1)

    rise, fall = np.exp(running_sums), np.exp(-running_sums)
    share = weights / (fall * up_to(rise) + rise * beyond(fall))
    return fall * up_to(share * rise) + rise * beyond(share * fall)


class Unimodal(PriorKind):
    name, rank, summary = "unimodal", 3, "no guides, slower"
    equation = r"\mu = \sum_k w_k\, \mu^{(k)}, \quad w \sim \text{Dirichlet}(1/M)"
    belief = "No guide at all: a blend of a few single-peaked curves, with c below b."

    increment_sd: float = setting(
        0.5, "Step size", "Of the log height, from bin to bin.", 0.1, ge=0.01, le=3
    )
    mode_concentration: float | None = setting(
        None,
        "Concentration of the modes",
        "Small values favour one peak, and 0 allows exactly one. If empty, 1 / bins.",
        0.01,
        ge=0,
        le=10,
    )

    @property
    def uses_guides(self) -> bool:
        return False

    @property
    def is_slow(self) -> bool:
        return self.peaks is None

    @property
    def has_one_peak(self) -> bool:
        return self.mode_concentration is not None and self.mode_concentration < LEAST_CONCENTRATION

    def running_sums(self, n_bins: int) -> Floats:
        return self.increment_sd * np.tri(n_bins, n_bins - 1, k=-1)

    def build(self, guides: Floats) -> CurvePrior:
        n_bins, sums = guides.shape[1], self.running_sums(guides.shape[1])
        baseline, basis = np.zeros_like(guides), np.stack([sums - sums[n_bins // 2]] * len(guides))
        if self.has_one_peak:
            return SinglePeak(baseline, basis, guides.argmax(axis=1).clip(max=n_bins - 2))
        return PeakAverage(
            baseline,
            basis,
            LogGammas(np.full_like(guides, self.mode_concentration or 1 / n_bins), SLOPE),
            normalised(guides**2 + 1e-6),
        )

    def tuning(self, events: int) -> Tuning:
        if self.has_one_peak:
            return Tuning(acceptance=0.75, warmup=30, draws=500, max_depth=7, pilots=2)
        if events <= DIAGONAL_EVENTS:
            return Tuning(
                acceptance=0.7, warmup=20, draws=550, max_depth=6, pilots=1, diagonal=True
            )
        return Tuning(acceptance=0.8, warmup=30, draws=500, pilots=2)


KIND = Unimodal
