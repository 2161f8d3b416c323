"""The same events under other priors, classes and binnings."""

from dataclasses import replace

import numpy as np

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.data.binning import Binning
from flavormix_core.engine.effort import Effort
from flavormix_core.errors import FitError, InputError
from flavormix_core.limits import MAX_BINS
from flavormix_core.model.priors.catalogue import KINDS
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.execute import solve
from flavormix_core.pipeline.inputs import Inputs
from flavormix_core.pipeline.result import Variation

ALL_ALLOWED = "all classes allowed"


def varied_problems(inputs: Inputs, fitted: Problem | None = None) -> dict[str, Problem]:
    problem = inputs.prepared().problem
    if fitted and not np.array_equal(problem.patterns.counts, fitted.patterns.counts):
        raise InputError("The events have changed since this fit. Fit them again, with its shifts.")
    varied = {
        f"{name} prior": replace(problem, prior=problem.prior.changed(name=name))
        for name, kind in KINDS.items()
        if kind.in_shifts and name != problem.prior.name
    }
    if len(every := problem.classes.completed()) > len(problem.classes):
        varied[ALL_ALLOWED] = replace(problem, classes=every)
    # Modes count bins, so they hold for one binning alone.
    for binning in () if problem.prior.kind.peaks else _binnings(inputs.run.binning, problem):
        rebinned = inputs.prepared(binning).problem
        varied[f"{rebinned.patterns.n_bins} bins"] = rebinned
    return varied


def _binnings(binning: Binning, problem: Problem) -> list[Binning]:
    if binning.edges:
        merged = (*binning.edges[:-1:2], binning.edges[-1])
        return [binning.changed(edges=merged)] if len(merged) > 2 else []
    n_bins = problem.patterns.n_bins
    sizes = {max(2 * n_bins // 3, 2), min(3 * n_bins // 2, MAX_BINS)} - {n_bins}
    return [binning.changed(bins=size) for size in sorted(sizes)]


def vary(label: str, problem: Problem, use_cache: bool, effort: Effort) -> Variation:
    try:
        posterior, _ = solve(problem, effort, use_cache)
    except FitError as error:
        return Variation(label, None, str(error))
    if not posterior.diagnostics.converged:
        return Variation(label, None, "It did not converge.")
    estimates = map(Estimate.of_draws, posterior.fractions.T)
    return Variation(label, dict(zip(problem.classes.names, estimates, strict=True)))
