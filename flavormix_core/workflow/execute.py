"""The one path from a run's description to its result."""

from dataclasses import replace

from flavormix_core.engine.effort import Effort
from flavormix_core.errors import InputError
from flavormix_core.model.posterior import Posterior, Problem
from flavormix_core.workflow import cache
from flavormix_core.workflow.inputs import Inputs, read_inputs
from flavormix_core.workflow.packing import pack_posterior, unpack_posterior
from flavormix_core.workflow.result import Result
from flavormix_core.workflow.run import Run


def problem_key(problem: Problem) -> str:
    arrays = (problem.patterns.bins, problem.patterns.counts, problem.guides)
    settings = f"{problem.classes.names} {problem.prior.model_dump_json()} {problem.seed}"
    settings += str([point.edge for point in problem.working_points])
    return cache.key_of("posterior", settings, *(array.tobytes() for array in arrays))


def solve(problem: Problem, effort: Effort, use_cache: bool) -> tuple[Posterior, bool]:
    """The posterior, and whether it came from the cache."""
    if problem.prior.name == "point" and problem.prior.modes is None:
        return _solve_after_unimodal(problem, effort, use_cache)
    key = problem_key(problem)
    if use_cache and (packed := cache.read(key)):
        return unpack_posterior(packed), True
    # Imported here, so that a cached answer does not wait for CmdStanPy.
    from flavormix_core.engine.mixture_fit import fit_mixture

    posterior = fit_mixture(problem, effort)
    if use_cache:
        cache.write(key, pack_posterior(posterior))
    return posterior, False


def _solve_after_unimodal(
    problem: Problem, effort: Effort, use_cache: bool
) -> tuple[Posterior, bool]:
    unimodal = replace(problem, prior=problem.prior.changed(name="unimodal"))
    first, first_cached = solve(unimodal, effort, use_cache)
    if not first.diagnostics.converged:
        return first, first_cached
    second, cached = solve(problem.with_modes(first.modes), effort, use_cache)
    return replace(second, seconds=first.seconds + second.seconds), cached


def execute(run: Run, effort: Effort | None = None, use_cache: bool = True) -> Result:
    if not isinstance(run, Run):
        raise InputError("This takes a Run. To fit a file or a table, call fit.")
    effort = effort or Effort()
    effort.progress("Preparing the events", 0.0)
    return fit_inputs(read_inputs(run), effort, use_cache)


def fit_inputs(inputs: Inputs, effort: Effort, use_cache: bool) -> Result:
    sample, problem = inputs.prepared()
    return Result(inputs.run, sample, problem, *solve(problem, effort, use_cache))


def execute_for_display(run: Run, use_cache: bool, effort: Effort) -> Result:
    return with_display_analyses(execute(run, effort, use_cache))


def with_display_analyses(result: Result) -> Result:
    """Does in the worker what every page shows, and so keeps it off the server's own process."""
    if result.verdict.usable:
        _ = result.rocs, result.regions, result.prior_curves
    return result
