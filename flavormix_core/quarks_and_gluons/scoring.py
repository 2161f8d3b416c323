"""How well a Poisson mixture describes counts, and how well it tags jets."""

from dataclasses import dataclass

import numpy as np

from flavormix_core.analysis.roc import Roc, roc
from flavormix_core.arrays import Floats, Ints
from flavormix_core.quarks_and_gluons.multiplicities import Multiplicities, ShippedJets
from flavormix_core.quarks_and_gluons.poisson import (
    best_fit,
    component_shares,
    log_likelihood,
    quark_probability,
)

THRESHOLDS = np.linspace(0, 1, 101)
SCANNED_Z_CUTS = (0.001, 0.005, 0.01, 0.05, 0.1)
SCANNED_BETAS = (-2.0, -1.5, -1.0, -0.5, -0.1)
LEAST_EXPECTED = 5  # jets in a bin of the chi-squared


@dataclass(frozen=True)
class Agreement:
    hellinger: float
    kl: float
    chi_squared: float
    degrees_of_freedom: int
    p_value: float | None  # None without degrees of freedom


def _kl_divergence(jets: Ints, parameters: Floats) -> float:
    seen = jets[jets > 0] / jets.sum()
    return float(max(seen @ np.log(seen) - log_likelihood(parameters, jets) / jets.sum(), 0))


def agreement(jets: Ints, parameters: Floats) -> Agreement:
    from scipy.special import chdtrc

    observed, fitted = jets / jets.sum(), component_shares(parameters, len(jets)).sum(axis=0)
    # The overlap also counts what the fit expects beyond the largest observed count.
    hellinger = np.sqrt(max(1 - np.sqrt(observed * fitted).sum(), 0))

    expected = jets.sum() * np.append(fitted[:-1], max(1 - fitted[:-1].sum(), 0))
    starts = np.append(0, np.flatnonzero(expected >= LEAST_EXPECTED)[1:])
    merged, merged_jets = np.add.reduceat(expected, starts), np.add.reduceat(jets, starts)
    chi_squared = float(np.sum((merged_jets - merged) ** 2 / merged))
    freedom = max(len(starts) - 4, 0)
    p_value = float(chdtrc(freedom, chi_squared)) if freedom else None
    return Agreement(
        float(hellinger), _kl_divergence(jets, parameters), chi_squared, freedom, p_value
    )


@dataclass(frozen=True)
class Tagger:
    """Scored on labelled jets that its fit did not see."""

    accuracies: Floats  # at THRESHOLDS on Pr(quark)
    roc: Roc | None

    @property
    def accuracy(self) -> float:
        return float(np.interp(0.5, THRESHOLDS, self.accuracies))

    @property
    def auc(self) -> float | None:
        return self.roc.auc if self.roc else None


def score_tagger(draws: Floats, held_out: Multiplicities) -> Tagger:
    """Of the average over draws (draws, 3); the best fit is a single draw."""
    probability = quark_probability(draws, len(held_out.jets)).mean(axis=0)
    quarks, gluons = held_out.by_kind
    right = np.where(probability > THRESHOLDS[:, None], quarks, gluons).sum(axis=1)
    return Tagger(right / max(held_out.jets.sum(), 1), roc(probability, quarks, gluons))


@dataclass(frozen=True)
class Trial:
    """A setting, fitted on one half of the jets and scored on the other."""

    setting: ShippedJets
    parameters: Floats
    agreement: Agreement
    gain: float  # the KL divergence of one Poisson, less that of the mixture
    tagger: Tagger
    eligible: bool


def trial(setting: ShippedJets, seed: int, first: int | None = None) -> Trial:
    training, held_out = setting.load(first).halves(np.random.default_rng([seed, 7]))
    best = best_fit(training.jets)
    found = agreement(held_out.jets, best.parameters)
    # With most counts zero, or no bins to spare, three parameters fit anything.
    testable = training.jets[0] < training.jets.sum() / 2 and found.degrees_of_freedom > 0
    tagger = score_tagger(best.parameters[None], held_out)
    mean = np.arange(len(training.jets)) @ training.jets / training.jets.sum()
    gain = _kl_divergence(held_out.jets, np.array([0.5, mean, mean])) - found.kl
    return Trial(setting, best.parameters, found, gain, tagger, bool(best.separable and testable))


def scan(base: ShippedJets, seed: int) -> list[Trial]:
    return [
        trial(base.changed(z_cut=z, beta=b), seed) for z in SCANNED_Z_CUTS for b in SCANNED_BETAS
    ]


def label_free_choice(trials: list[Trial]) -> Trial | None:
    """The smallest KL alone would favour small counts, which fit well and tag at chance."""
    return max((t for t in trials if t.eligible), key=lambda t: t.gain, default=None)
