"""Rank-normalised R-hat and ESS (Vehtari et al., arXiv:1903.08008), for all columns at once.

ArviZ, the tests' oracle, takes longer to import than a whole fit takes to run.
"""

import functools
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from flavormix_core.arrays import Floats

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.005


@dataclass(frozen=True)
class Diagnostics:
    rhat_max: float
    ess_bulk_min: float
    divergences: int
    draws: int
    rounds: int = 1
    ess_tail_min: float | None = None  # a bundle of format 1 has none

    @property
    def ess_min(self) -> float:
        return float(np.min([self.ess_bulk_min, self.ess_tail_min or self.ess_bulk_min]))

    @property
    def diverged(self) -> bool:
        return self.divergences > MAX_DIVERGENT_SHARE * self.draws

    @property
    def converged(self) -> bool:
        """NaN is not a pass."""
        return self.rhat_max <= MAX_RHAT and self.ess_min >= MIN_ESS and not self.diverged


def diagnose(
    quoted: Floats, others: Floats | None = None, divergences: int = 0, draws: int = 0
) -> Diagnostics:
    """Of chains (chains, draws, columns). `quoted` ones have intervals, so their tails count."""
    rhat, ess = rhat_and_ess(quoted if others is None else np.concatenate([quoted, others], axis=2))
    tail = float(tail_ess(quoted).min())
    return Diagnostics(float(rhat.max()), float(ess.min()), divergences, draws, 1, tail)


@functools.lru_cache(maxsize=4)
def _normal_scores(count: int) -> Floats:
    shares = (np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _rank_normalised(halves: Floats) -> Floats:
    pooled = halves.reshape(len(halves), -1)
    scores = np.empty(pooled.shape)
    np.put_along_axis(scores, pooled.argsort(axis=1), _normal_scores(pooled.shape[1]), axis=1)
    return scores.reshape(halves.shape)


def _variances(scores: Floats) -> tuple[Floats, Floats]:
    """Within chains, and the estimate of the total."""
    within = scores.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / scores.shape[2]) + scores.mean(axis=2).var(axis=1, ddof=1)


def _effective_size(scores: Floats) -> Floats:
    _, chains, length = scores.shape
    within, total = _variances(scores)
    spectrum = np.fft.rfft(scores - scores.mean(axis=2, keepdims=True), 2 * length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power)[:, : length // 2 * 2] / length
    correlation = 1 - (within[:, None] - covariance) / total[:, None]
    correlation[:, 0] = 1
    # Geyer's rule: sums of neighbouring lags, for as long as they are positive and falling.
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    # The even lag of the first pair that is left out steadies the sum for antithetic chains.
    first_left_out = np.take_along_axis(
        correlation[:, ::2], (pairs <= 0).argmax(axis=1)[:, None], 1
    )
    remainder = np.where(pairs[:, -1] <= 0, np.maximum(first_left_out[:, 0], 0), 0)
    time = 2 * np.maximum(pairs, 0).sum(axis=1) - 1 + remainder
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))


def _halves(chains: Floats) -> Floats:
    length = chains.shape[1] // 2
    return np.concatenate([chains[:, :length], chains[:, -length:]]).transpose(2, 0, 1).copy()


def tail_ess(chains: Floats) -> Floats:
    """For each column, the smaller ESS of its 5% and 95% quantiles."""
    if chains.shape[1] < 8:
        return np.full(chains.shape[2], np.nan)
    ends = np.quantile(chains, (0.05, 0.95), axis=(0, 1))
    with np.errstate(invalid="ignore"):
        return np.minimum(*(_effective_size(_halves(1.0 * (chains <= end))) for end in ends))


def rhat_and_ess(chains: Floats) -> tuple[Floats, Floats]:
    """For each column of (chains, draws, columns); NaN where a column is constant or broken."""
    if chains.shape[1] < 8:
        return np.full(chains.shape[2], np.nan), np.full(chains.shape[2], np.nan)
    halves = _halves(chains)
    bulk = _rank_normalised(halves)
    tails = _rank_normalised(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    rhat = np.maximum(
        *(np.sqrt(total / within) for within, total in map(_variances, (bulk, tails)))
    )
    usable = np.ptp(halves, axis=(1, 2)) > 0
    return np.where(usable, rhat, np.nan), np.where(usable, _effective_size(bulk), np.nan)
