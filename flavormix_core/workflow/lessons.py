"""The runs behind the lessons."""

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.data.binning import Binning
from flavormix_core.data.curves import Curve
from flavormix_core.data.events import Sample
from flavormix_core.data.multiplicities import PoissonJets
from flavormix_core.data.simulation import Simulation
from flavormix_core.model.posterior import Problem
from flavormix_core.model.priors import Prior
from flavormix_core.workflow.inputs import prepare
from flavormix_core.workflow.quark_gluon import QuarkGluonRun
from flavormix_core.workflow.result import PRIOR_DRAWS, Result
from flavormix_core.workflow.run import Run

FIRST_CORRELATION = 0.3
PEAK_BINS = (8, 21)  # of the GN1-like c and b curves in 24 bins
BLIND_LINE_RUN = Run(source=Simulation(fractions=(0.2, 0.5, 0.3)))
SWITCHING_RUN = Run(
    source=Simulation(events=250), binning=Binning(bins=12), prior=Prior(name="unimodal")
)


def poisson_run(gluon_rate: float, jets: int) -> QuarkGluonRun:
    return QuarkGluonRun(source=PoissonJets(jets=jets, gluon_rate=gluon_rate))


def prior_draws(name: str) -> tuple[Run, Sample, Problem, Floats]:
    run = Run(prior=Prior(name=name, modes=PEAK_BINS if name == "point" else None))
    sample, problem = prepare(run)
    return run, sample, problem, problem.prior_curves(PRIOR_DRAWS)


def pure_classes_run(jets: int) -> Run:
    return Run(
        source=Simulation(fractions=(0.7, 0.3)),
        classes=("c" * jets, "b" * jets),
        binning=Binning(bins=14),
    )


def mirrored_chains(result: Result, mirrored: int, ordered: bool) -> Floats:
    """Fractions (chains, draws, classes), with the first chains moved to the swapped mode."""
    fractions = result.posterior.fraction_chains.copy()
    curves = result.posterior.curve_chains.copy()
    fractions[:mirrored] = fractions[:mirrored, :, ::-1]
    curves[:mirrored] = curves[:mirrored, :, ::-1]
    return result.problem.labels.relabelled(fractions, curves)[0] if ordered else fractions


def broken_run(correlation: float, unknown_fraction: float) -> Run:
    source = Simulation(
        events=2000,
        correlation=correlation,
        unknown_class="llbb",
        unknown_fraction=unknown_fraction,
    )
    return Run(source=source, binning=Binning(bins=16))


def challenge_run(seed: int, prior: str) -> Run:
    rng = np.random.default_rng([seed, 8])
    fractions = rng.dirichlet([5, 7, 2]).round(3)
    curves = {flavor: Curve(shift=round(rng.uniform(-1, 0.5) * 4) / 4) for flavor in "cb"}
    return Run(
        source=Simulation(fractions=fractions.tolist(), curves=curves, seed=seed),
        prior=Prior(name=prior),
        seed=seed,
    )
