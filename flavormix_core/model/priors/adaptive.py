"""The adaptive prior: the ways in which a guide may be wrong. docs/method.md gives the reasons."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.data.screening import misfit
from flavormix_core.model.layout import Blocks
from flavormix_core.model.priors.base import (
    CurvePrior,
    PriorKind,
    Tuning,
    centred_basis,
    setting,
    softmax,
)

FULL_FLOOR, FLOOR_KNEE = 0.025, 0.12
FULL_LEAK, LEAK_KNEE = 0.07, 0.24
LEAK_SPREAD = 0.8  # of its logarithm
SLIGHT_TAIL = 0.01
BULK_OFFSET = 0.2
EDGE_VARIANCE = 0.2
STRETCH, RESHAPE_KNEE = 0.7, 0.5
SCALE_CORRELATION = 0.7


@dataclass(frozen=True)
class LearnedScale(CurvePrior):
    """Normal coefficients of variance learned * scale^2 + fixed, with log-normal scales."""

    learned_variance: Floats  # (flavors, coefficients)
    fixed_variance: Floats
    log_scale_mean: Floats  # (flavors)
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

    def log_density(self, x: Blocks) -> Floats:
        variance, offset = self.variance(x["log_scale"]), x["log_scale"] - self.log_scale_mean
        of_scale = np.sum(offset @ np.linalg.inv(self.log_scale_covariance) * offset, axis=-1)
        of_shape = np.sum(x["shape"] ** 2 / variance + np.log(variance), axis=(-2, -1))
        return -0.5 * (of_scale + of_shape)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        log_scale = rng.multivariate_normal(self.log_scale_mean, self.log_scale_covariance, count)
        return softmax(self.log_heights(rng.normal(0, np.sqrt(self.variance(log_scale)))))

    def start(self) -> Blocks:
        return {**super().start(), "log_scale": self.log_scale_mean}

    def stan_data(self) -> dict[str, Any]:
        return {
            "uses_learned_scale": 1,
            "learned_variance": self.learned_variance.T,
            "fixed_variance": self.fixed_variance.T,
            "log_scale_mean": self.log_scale_mean,
            "log_scale_precision": np.linalg.inv(self.log_scale_covariance),
        }


class Adaptive(PriorKind):
    name, rank, covers = "adaptive", 0, True
    summary = (
        "the default; it learns how wrong the guides are, and in toys its 95% intervals hold the "
        "truth about 9 times in 10 or more"
    )
    equation = (
        r"\log \mu = \log(\text{guide}) + s\,f + \text{mistags},\allowbreak \quad "
        r"{f \sim \text{smooth}}, \quad s \text{ learned}"
    )
    belief = (
        "The guide is bent smoothly, by an amount that the events decide. Its efficiency is "
        "always in some doubt."
    )

    scale_median: float = setting(
        0.3, "Typical error of the guides", "In a bin's log height.", 0.1, ge=0.01, le=10
    )
    scale_spread: float = setting(
        1.5, "Doubt about that error", "In its logarithm.", 0.1, ge=0.1, le=3
    )
    length: float = setting(
        0.25, "Length of a deformation", "As a share of the range.", 0.05, ge=0.02, le=2
    )
    mistag: float = setting(
        0.33, "Doubt about the mistag rates", "In their logarithm.", 0.05, ge=0, le=3
    )
    tilt: float = Field(default=0.6, ge=0, le=10)
    tail_stiffness: float = Field(default=0.35, ge=0, le=1)
    # These follow the guides' misfit, unless they are given.
    floor: float | None = Field(default=None, ge=0, le=1)
    leak: float | None = Field(default=None, ge=0, le=1)
    reshape: float | None = Field(default=None, ge=0, le=10)  # the shift and the stretch

    def plugged_in(self, guides: Floats, pooled: Floats) -> dict[str, float]:
        """A guide that fits earns belief in its tails; one that is far off, none in its slopes."""
        wrong = misfit(guides, pooled)
        suited = {
            "floor": FULL_FLOOR / (1 + (FLOOR_KNEE / wrong) ** 3),
            "leak": FULL_LEAK / (1 + (LEAK_KNEE / wrong) ** 4),
            "reshape": 1 / (1 + (wrong / RESHAPE_KNEE) ** 6),
        }
        return {name: value for name, value in suited.items() if getattr(self, name) is None}

    def build(self, guides: Floats) -> CurvePrior:
        n_flavors, n_bins = guides.shape
        leaked = (self.leak or 0) * _missing_tails(guides)
        heights = guides + leaked + (self.floor or 0) / n_bins
        sides = self.mistag * normalised((guides + 0.002 / n_bins).T).T
        parts = [
            _shared_basis(
                centred_basis(_kernel(guide, self), 0),
                np.vstack([np.delete(sides, f, axis=0), LEAK_SPREAD * leaked[f] / heights[f]]),
                heights[f],
            )
            for f, guide in enumerate(guides)
        ]
        basis, fixed_variance = map(np.stack, zip(*parts, strict=True))
        return LearnedScale(
            np.log(heights),
            basis,
            np.ones_like(fixed_variance),
            fixed_variance,
            np.full(n_flavors, np.log(self.scale_median)),
            self.scale_spread**2
            * (SCALE_CORRELATION + (1 - SCALE_CORRELATION) * np.eye(n_flavors)),
        )

    def tuning(self, events: int) -> Tuning:
        # This step just fills a tree of 15, so adapting it would only add noise.
        return Tuning(step_size=0.32, acceptance=None, warmup=15)


KIND = Adaptive


def _missing_tails(guides: Floats) -> Floats:
    """For each guide, the lighter ones into whose lower half it does not reach."""
    below = np.cumsum(np.pad(guides, ((0, 0), (1, 0))), axis=1)
    tails = np.zeros_like(guides)
    for light, heavy in itertools.combinations(range(len(guides)), 2):
        reach = np.interp(0.5, below[light], below[heavy])
        tails[heavy] += guides[light] / (1 + (reach / SLIGHT_TAIL) ** 2) / heavy
    return tails


def _kernel(guide: Floats, settings: Adaptive) -> Floats:
    """The covariance of one log curve's deformations, at a scale of 1."""
    n_bins = len(guide)
    bins = np.arange(n_bins)
    scaled = np.sqrt(3) * np.abs(bins[:, None] - bins) / (settings.length * n_bins)
    matern = (1 + scaled) * np.exp(-scaled)
    matern[[0, -1], [0, -1]] += EDGE_VARIANCE
    freedom = (n_bins * guide + BULK_OFFSET) ** settings.tail_stiffness
    from_mean = bins - guide @ bins
    # In a 24th of the range, so that the number of bins does not matter.
    slope = (settings.reshape or 0) * np.gradient(np.log(guide + 0.02 / n_bins)) * n_bins / 24
    standard = from_mean / np.sqrt(guide @ from_mean**2 + 1 / 12)
    moves = np.array([settings.tilt * 4 * from_mean / n_bins, slope, STRETCH * slope * standard])
    return matern * np.outer(freedom, freedom) + moves.T @ moves


def _shared_basis(basis: Floats, fixed: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """The basis turned so that the fixed terms (terms, bins) only add to each one's variance.

    They then need no coordinates of their own, which the events could not tell from the others.
    """
    loadings = np.linalg.lstsq(basis, (fixed - fixed.mean(axis=1, keepdims=True)).T)[0]
    # Where they leave the choice free, follow what the events will determine.
    seen = basis - normalised(heights) @ basis
    _, turn = np.linalg.eigh(loadings @ loadings.T + 1e-4 * (seen.T * heights) @ seen)
    return basis @ turn, np.sum((turn.T @ loadings) ** 2, axis=1)
