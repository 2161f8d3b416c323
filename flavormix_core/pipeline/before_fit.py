"""Forecasts for a run, before it is fitted."""

import numpy as np

from flavormix_core.analysis.baselines import template_fit
from flavormix_core.analysis.forecast import Forecast, ForecastMap, forecast, forecast_map
from flavormix_core.data.binning import Binning
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import Curve
from flavormix_core.data.events import Sample
from flavormix_core.data.simulation import Flavor, Simulation
from flavormix_core.engine.effort import Effort
from flavormix_core.model.approximation.composition import fraction_prior
from flavormix_core.model.draws import Draws
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.pipeline.run import Run

# A template fit may put a class at zero, where the bound would flatter.
LEAST_FRACTION = 0.01


def forecast_before_fit(sample: Sample, problem: Problem) -> Forecast:
    """At the truth of a simulation; for a file, at the guides and the fractions that they fit."""
    likelihood, truth, mixing = problem.likelihood, sample.truth, fraction_prior(problem)
    if truth and truth.curves is not None:
        return forecast(likelihood, Draws.of_truth(truth, likelihood.groups), mixing=mixing)
    guides = problem.guides_by_pt
    fitted = [
        [estimate.mean for estimate in template_fit(likelihood, sample.patterns, guides, region)]
        for region in range(problem.grid.regions)
    ]
    fractions = np.maximum(fitted, LEAST_FRACTION)[likelihood.groups.region]
    return forecast(likelihood, Draws(fractions, guides), mixing=mixing)


def forecast_of_simulation(run: Run, effort: Effort) -> Forecast:
    return forecast_before_fit(*prepare(run))


def map_of_simulation(
    classes: Classes, curves: dict[Flavor, Curve], binning: Binning, effort: Effort
) -> ForecastMap:
    effort.progress("Mapping the forecast", 0.0)
    run = Run(source=Simulation(curves=curves), classes=classes.names, binning=binning)
    return forecast_map(classes, run.true_curves)
