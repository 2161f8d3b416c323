"""The runs behind the lessons."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.binning import Binning
from flavormix_core.data.curves import Curve
from flavormix_core.data.events import Sample
from flavormix_core.data.simulation import CONTROL_REGIONS, MASS, Simulation
from flavormix_core.data.structure import Spectrum
from flavormix_core.engine.effort import Effort
from flavormix_core.model.draws import Draws
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.pipeline.result import PRIOR_DRAWS, FitResult
from flavormix_core.pipeline.run import Run
from flavormix_core.quarks_and_gluons.multiplicities import PoissonJets
from flavormix_core.quarks_and_gluons.run import QuarkGluonRun

FIRST_CORRELATION, FIRST_CONTROL_EVENTS, FIRST_SIGNAL = 0.3, 5000, 0.1
CONTROL_EVENTS = (200, 500, 2000, 5000, 20_000)
MASS_SPECTRUM = Spectrum(column=MASS, edges=range(50, 251, 25))
PEAK_BINS = (8, 21)  # of the GN1-like c and b curves in 24 bins
BLIND_LINE_RUN = Run(source=Simulation(fractions=(0.2, 0.5, 0.3)))
# With fewer events, a chain now and then visits a far answer, which looks like a switch.
SWITCHING_RUN = Run(
    source=Simulation(events=800), binning=Binning(bins=12), prior=Prior(name="unimodal")
)


def poisson_run(gluon_rate: float, jets: int) -> QuarkGluonRun:
    return QuarkGluonRun(source=PoissonJets(jets=jets, gluon_rate=gluon_rate))


def prior_draws(name: str, effort: Effort) -> tuple[Run, Sample, Problem, Floats]:
    run = Run(prior=Prior(name=name, modes=PEAK_BINS))
    sample, problem = prepare(run)
    return run, sample, problem, problem.prior_curves(PRIOR_DRAWS)[:, :, 0]


def pure_classes_run(jets: int) -> Run:
    return Run(
        source=Simulation(fractions=(0.7, 0.3)),
        classes=("c" * jets, "b" * jets),
        binning=Binning(bins=14),
    )


def mirrored_chains(result: FitResult, mirrored: int, ordered: bool) -> Floats:
    """Fractions (chains, draws, classes), with the first chains moved to the swapped mode."""
    fractions = result.posterior.fraction_chains.copy()
    curves = result.posterior.curve_chains.copy()
    fractions[:mirrored] = fractions[:mirrored, :, ::-1]
    curves[:mirrored] = curves[:mirrored, :, ::-1]
    relabelled, _ = result.problem.labels.relabelled(Draws.ungrouped(fractions, curves))
    return relabelled.fractions[:, :, 0] if ordered else fractions


def broken_run(correlation: float, unknown_fraction: float, modelled: bool = False) -> Run:
    source = Simulation(
        events=2000,
        correlation=correlation,
        unknown_class="llbb",
        unknown_fraction=unknown_fraction,
    )
    run = Run(source=source, binning=Binning(bins=16))
    return run if modelled else run.modelling(jet_correlation="none")


def control_run(events: int) -> Run:
    run = Run(source=Simulation(control_events=events), binning=Binning(bins=16))
    return run.modelling(regions=CONTROL_REGIONS) if events else run


def peak_run(signal: float) -> Run:
    source = Simulation(
        events=1500, fractions=(0.3, round(0.7 - signal, 2), signal), mass_peak=True
    )
    return Run(source=source, binning=Binning(bins=16)).modelling(spectrum=MASS_SPECTRUM)


@dataclass(frozen=True)
class Interval:
    """A student's, in thousandths: it is judged on exactly the digits that are shown."""

    low: int
    high: int
    STEP: ClassVar[int] = 5

    @classmethod
    def of(cls, ends: tuple[float, float]) -> "Interval":
        return cls(round(1000 * ends[0]), round(1000 * ends[1]))

    @classmethod
    def around(cls, ends: tuple[float, float], step: int = STEP) -> "Interval":
        low, high = (1000 * end / step for end in ends)
        return cls(step * math.floor(low), step * math.ceil(high))

    @property
    def ends(self) -> tuple[float, float]:
        return self.low / 1000, self.high / 1000

    def holds(self, truth: float) -> bool:
        return self.low <= round(1000 * truth) <= self.high


def cut_point(result: FitResult, edge: int) -> tuple[float, float]:
    """The shares of the true background and of the true signal with all jets above this edge."""
    assert result.sample.truth
    counts, passes = result.sample.truth.class_counts, result.sample.patterns.bins[0] >= edge
    signal = counts[result.problem.classes.signal]
    background = counts.sum(axis=0) - signal
    return background @ passes / background.sum(), signal @ passes / signal.sum()


def challenge_run(seed: int, prior: str) -> Run:
    rng = np.random.default_rng([seed, 8])
    fractions = rng.dirichlet([5, 7, 2]).round(3)
    curves = {flavor: Curve(shift=round(rng.uniform(-1, 0.5) * 4) / 4) for flavor in "cb"}
    return Run(
        source=Simulation(fractions=fractions.tolist(), curves=curves, seed=seed),
        prior=Prior(name=prior),
        seed=seed,
    )
