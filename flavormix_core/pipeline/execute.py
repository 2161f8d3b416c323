"""The one path from a run's description to its result."""

from dataclasses import replace

from flavormix_core.data.simulation import Simulation
from flavormix_core.engine.effort import Effort
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.inputs import Prepared, read_inputs
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run
from flavormix_core.storage import cache
from flavormix_core.storage.packing import fingerprint, pack_posterior, unpack_posterior


def problem_key(problem: Problem) -> str:
    settings = f"{problem.classes.names} {problem.prior.kind!r} {problem.seed}"
    settings += str([point.edge for point in problem.working_points])
    return cache.key_of("posterior", settings, problem.jet_correlation, *fingerprint(problem))


def solve(problem: Problem, effort: Effort, use_cache: bool) -> tuple[Posterior, bool]:
    """The posterior, and whether it came from the cache."""
    if problem.prior.kind.pilot:
        return _solve_after_pilot(problem, effort, use_cache)
    key = problem_key(problem)
    if use_cache and (packed := cache.read(key)):
        return unpack_posterior(packed), True
    # Imported here, so that a cached answer does not wait for CmdStanPy.
    from flavormix_core.engine.mixture_fit import fit_mixture

    posterior = fit_mixture(problem, effort)
    if use_cache:
        cache.write(key, pack_posterior(posterior))
    return posterior, False


def _solve_after_pilot(problem: Problem, effort: Effort, use_cache: bool) -> tuple[Posterior, bool]:
    pilot = replace(problem, prior=problem.prior.changed(name=problem.prior.kind.pilot))
    first, first_cached = solve(pilot, effort, use_cache)
    if not first.diagnostics.converged:
        return first, first_cached
    second, cached = solve(problem.as_fitted(first), effort, use_cache)
    return replace(second, seconds=first.seconds + second.seconds), cached


def execute(run: Run, effort: Effort | None = None, use_cache: bool = True) -> FitResult:
    effort = effort or Effort()
    effort.progress("Preparing the events", 0.0)
    return fit_prepared(read_inputs(run, effort.progress).prepared(), effort, use_cache)


def fit_prepared(prepared: Prepared, effort: Effort, use_cache: bool) -> FitResult:
    return FitResult(*prepared, *solve(prepared.problem, effort, use_cache))


def execute_for_display(work: Run | Prepared, use_cache: bool, effort: Effort) -> FitResult:
    if isinstance(work, Run):
        return with_display_analyses(execute(work, effort, use_cache))
    return with_display_analyses(fit_prepared(work, effort, use_cache))


def with_display_analyses(result: FitResult) -> FitResult:
    """Does in the worker what the pages show, and so keeps it off the server's own process."""
    if result.verdict.usable:
        _ = result.rocs, result.outlines, result.prior_curves
        _ = result.baselines if isinstance(result.run.source, Simulation) else None
    return result
