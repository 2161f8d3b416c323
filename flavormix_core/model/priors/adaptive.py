"""The adaptive prior: the ways in which a guide may be wrong. docs/method.md gives the reasons."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from flavormix_core.arrays import Floats, applied
from flavormix_core.data.curves import normalised
from flavormix_core.data.screening import misfit
from flavormix_core.model.layout import Blocks
from flavormix_core.model.priors.base import (
    CurvePrior,
    PriorKind,
    Tuning,
    centred_basis,
    setting,
)

FULL_FLOOR, FLOOR_KNEE = 0.025, 0.12
FULL_LEAK, LEAK_KNEE = 0.07, 0.24
LEAK_SPREAD = 0.8  # of its logarithm
SLIGHT_TAIL = 0.01
BULK_OFFSET = 0.2
EDGE_VARIANCE = 0.2
STRETCH, RESHAPE_KNEE = 0.7, 0.5
SCALE_CORRELATION = 0.7
PT_SHARE, PT_LENGTH = 0.4, 0.8  # of the shared deviations' size, and of the pT bins
UNKNOWN_PT_SCALE = 0.9
PT_COEFFICIENTS = 12, 36  # of each flavor, from few events to many


@dataclass(frozen=True)
class LearnedScale(CurvePrior):
    """Normal coefficients of variance learned * scale^2 + fixed, with log-normal scales."""

    learned_variance: Floats  # (flavors, coefficients)
    fixed_variance: Floats
    scale_of: Floats  # (flavors, coefficients, scales): 1 for each coefficient's own
    log_scale_mean: Floats  # one for each flavor, and one for the change with pT
    log_scale_covariance: Floats
    is_linear = True

    def variance(self, log_scale: Floats) -> Floats:
        squares = applied(self.scale_of, np.exp(2 * log_scale))
        return self.learned_variance * squares + self.fixed_variance

    @property
    def powers(self) -> Floats:
        """The learned variance of all coefficients, in the column of each one's scale."""
        return np.concatenate(self.learned_variance[..., None] * self.scale_of)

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
        return self.of_coefficients(rng.normal(0, np.sqrt(self.variance(log_scale))))

    def start(self) -> Blocks:
        return {**super().start(), "log_scale": self.log_scale_mean}

    def stan_data(self) -> dict[str, Any]:
        return {
            "n_scales": len(self.log_scale_mean),
            "learned_variance": self.powers,
            "fixed_variance": self.fixed_variance.ravel(),
            "log_scale_mean": self.log_scale_mean,
            "log_scale_precision": np.linalg.inv(self.log_scale_covariance),
        }


class Adaptive(PriorKind):
    name, rank, correlation_from = "adaptive", 0, 1.0
    covers = spans_pt = keeps_flavors_apart = True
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

    def _heights(self, guides: Floats) -> tuple[Floats, Floats]:
        """About which the curves lie, and the part of them that has leaked in."""
        leaked = (self.leak or 0) * _missing_tails(guides)
        return guides + leaked + (self.floor or 0) / guides.shape[1], leaked

    def build(self, guides: Floats) -> LearnedScale:
        (n_flavors, n_bins), (heights, leaked) = guides.shape, self._heights(guides)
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
            np.repeat(np.eye(n_flavors)[:, None], basis.shape[2], axis=1),
            np.full(n_flavors, np.log(self.scale_median)),
            self._log_scale_covariance(n_flavors),
        )

    def build_by_pt(
        self, guides: Floats, by_pt: Floats, guide_knows_pt: bool, events: int
    ) -> LearnedScale:
        """Deviations are shared across pT, plus smaller ones that change smoothly with it."""
        shared, (n_flavors, n_pt, _) = self.build(guides), by_pt.shape
        places = np.linspace(0, 1, n_pt)
        kernel = PT_SHARE**2 * _matern(np.abs(places[:, None] - places) / PT_LENGTH)
        along_pt = centred_basis(kernel, 0.01)
        # Of the many slight changes, keep those that reach the most jets.
        seen = shared.basis - guides[:, None] @ shared.basis
        sizes = (guides[:, None] @ seen**2)[:, 0] * shared.variance(np.zeros(n_flavors))
        reach = (np.sum(along_pt**2, axis=0)[:, None] * sizes[:, None]).reshape(n_flavors, -1)
        kept = np.argsort(-reach, axis=1)[:, : int(np.clip(np.sqrt(events) / 6, *PT_COEFFICIENTS))]
        changes = np.array([np.kron(along_pt, own) for own in shared.basis])
        changes = np.take_along_axis(changes, kept[:, None], axis=2)
        fixed = np.take_along_axis(np.tile(shared.fixed_variance, along_pt.shape[1]), kept, axis=1)

        covariance = self._log_scale_covariance(n_flavors + 1)
        scale = self.scale_median
        if not guide_knows_pt:  # then the whole change with pT has to be learned
            covariance[-1, :-1] = covariance[:-1, -1] = 0
            scale = UNKNOWN_PT_SCALE
        scale_of = np.pad(shared.scale_of, ((0, 0), (0, kept.shape[1]), (0, 1)))
        scale_of[:, -kept.shape[1] :, -1] = 1
        return LearnedScale(
            np.log(np.hstack([self._heights(own)[0] for own in by_pt.swapaxes(0, 1)])),
            np.dstack([np.tile(shared.basis, (n_pt, 1)), changes]),
            np.ones(scale_of.shape[:2]),
            np.hstack([shared.fixed_variance, fixed]),
            scale_of,
            np.append(shared.log_scale_mean, np.log(scale)),
            covariance,
            n_pt=n_pt,
        )

    def _log_scale_covariance(self, count: int) -> Floats:
        return self.scale_spread**2 * (SCALE_CORRELATION + (1 - SCALE_CORRELATION) * np.eye(count))

    def tuning(self, events: int) -> Tuning:
        # The longest step that a Gaussian takes well. Adapting it would only add noise.
        return Tuning(step_size=0.65, acceptance=None, warmup=15, draws=700)


KIND = Adaptive


def _missing_tails(guides: Floats) -> Floats:
    """For each guide, the lighter ones into whose lower half it does not reach."""
    below = np.cumsum(np.pad(guides, ((0, 0), (1, 0))), axis=1)
    tails = np.zeros_like(guides)
    for light, heavy in itertools.combinations(range(len(guides)), 2):
        reach = np.interp(0.5, below[light], below[heavy])
        tails[heavy] += guides[light] / (1 + (reach / SLIGHT_TAIL) ** 2) / heavy
    return tails


def _matern(distance: Floats) -> Floats:
    return (1 + np.sqrt(3) * distance) * np.exp(-np.sqrt(3) * distance)


def _kernel(guide: Floats, settings: Adaptive) -> Floats:
    """The covariance of one log curve's deformations, at a scale of 1."""
    n_bins = len(guide)
    bins = np.arange(n_bins)
    matern = _matern(np.abs(bins[:, None] - bins) / (settings.length * n_bins))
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
