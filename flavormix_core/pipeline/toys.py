"""Ensembles: simulate and fit over many seeds, on local cores or on a Dask cluster."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from numbers import Integral
from typing import TypeVar, cast

import numpy as np

from flavormix_core.analysis.baselines import template_fit
from flavormix_core.analysis.checks import run_checks
from flavormix_core.analysis.ensemble import Ensemble, Toy
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.strata import region_fractions
from flavormix_core.arrays import Floats
from flavormix_core.engine import programs
from flavormix_core.engine.effort import CHAINS, Effort
from flavormix_core.errors import FitError, FlavormixError, InputError, OutOfTimeError, quoted
from flavormix_core.jobs.job import Job, Task
from flavormix_core.jobs.queue import JobQueue
from flavormix_core.limits import MAX_TOYS
from flavormix_core.pipeline.execute import solve
from flavormix_core.pipeline.studies import Study, described, drawn
from flavormix_core.progress import Progress, no_progress
from flavormix_core.storage import cache

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 600
AnyStudy = TypeVar("AnyStudy", bound=Study)


def toy_runs(run: AnyStudy, count: int) -> list[AnyStudy]:
    """A longer study starts with a shorter one's toys; studies with other seeds share none."""
    if not (isinstance(count, Integral) and 1 <= count <= MAX_TOYS):
        raise InputError(f"The number of toys is {quoted(count)}. Give 1 to {MAX_TOYS:,}.")
    seeds = np.random.default_rng([run.seed, 6]).integers(2**31, size=count)
    return [cast(AnyStudy, run.with_seed(int(seed))) for seed in seeds]


def _key(run: Study) -> str:
    return cache.key_of("toy", described(run))


def _packed(toy: Toy) -> bytes:
    return json.dumps(asdict(toy)).encode()


def _cached_toy(run: Study) -> Toy | None:
    stored = cache.read(_key(run))
    return Toy.of_json(json.loads(stored)) if stored else None


def _quoted(run: Study, yields: Floats) -> Floats:
    """The fractions in the order of an ensemble's names."""
    in_regions = np.moveaxis(region_fractions(yields, run.grid), -2, 0)[: len(run.region_names)]
    return np.concatenate([yields.sum(axis=-2), *in_regions], axis=-1)


def fit_toy(run: Study, use_cache: bool, effort: Effort) -> Toy:
    """Only the summary is cached: the same seed brings the events back."""
    if use_cache and (toy := _cached_toy(run)):
        return toy
    problem, true_curves = drawn(run)
    # The toys themselves fill the cores.
    posterior, _ = solve(problem, replace(effort, most_chains=CHAINS), use_cache=False)
    regions = range(len(run.region_names))

    def with_known(curves: Floats) -> tuple[Estimate, ...]:
        fits = (
            template_fit(problem.likelihood, problem.patterns, curves, r) for r in (None, *regions)
        )
        return tuple(itertools.chain(*fits))

    toy = Toy(run.seed, None, with_known(problem.guides_by_pt), with_known(true_curves))
    if posterior.diagnostics.converged:
        failed = tuple(check.name for check in run_checks(problem, posterior).all if check.failed)
        fit = tuple(map(Estimate.of_draws, _quoted(run, posterior.yields).T))
        toy = replace(toy, fit=fit, failed_checks=failed)
    else:
        toy = replace(toy, failure="did not converge")
    if use_cache:
        cache.write(_key(run), _packed(toy))
    return toy


def toy_tasks(runs: Sequence[Study], use_cache: bool = True, owner: str = "") -> list[Task[Toy]]:
    return [Task(_key(run) + owner, fit_toy, (run, use_cache), slow=True) for run in runs]


def toy_of(job: Job[Toy]) -> Toy:
    """Of an ended job. One that the machine lost says nothing of the method, so it is no miss."""
    if isinstance(job.error, OutOfTimeError):
        return Toy(job.task.arguments[0].seed, failure=str(job.error))
    return job.result()


def ensemble_of(run: Study, toys: list[Toy]) -> Ensemble:
    return Ensemble(run.class_list, _quoted(run, run.true_yields), tuple(toys), run.region_names)


def run_toys(
    run: Study,
    count: int,
    scheduler: str | None = None,
    use_cache: bool = True,
    progress: Progress = no_progress,
) -> Ensemble:
    runs = toy_runs(run, count)
    toys = {each.seed: toy for each in runs if use_cache and (toy := _cached_toy(each))}
    if missing := [each for each in runs if each.seed not in toys]:
        for toy in (
            _on_cluster(missing, scheduler, use_cache)
            if scheduler
            else _locally(missing, use_cache, progress)
        ):
            toys[toy.seed] = toy
            progress("Fitting toys", len(toys) / count)
    return ensemble_of(run, [toys[each.seed] for each in runs])


def _locally(runs: Sequence[Study], use_cache: bool, progress: Progress) -> Iterator[Toy]:
    programs.build(progress)
    with JobQueue() as queue:
        for job in queue.claim("caller", "toys", toy_tasks(runs, use_cache)):
            job.ended.wait()
            yield toy_of(job)


def _fit_remotely(run: Study) -> Toy:
    try:
        return fit_toy(run, False, Effort(threads=1))
    except OutOfTimeError as error:
        return Toy(run.seed, failure=str(error))


def _on_cluster(runs: Sequence[Study], address: str, use_cache: bool) -> Iterator[Toy]:
    """Toys are cached here, on the caller's side, so the workers need no shared disk."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Install flavormix with its `cluster` extra."
        ) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {quoted(address)}. Check the address, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise FitError(
                "The Dask scheduler has no workers. Start some, and run this again."
            ) from None
        futures = client.map(
            _fit_remotely, runs, key=[f"toy-{_key(run)}" for run in runs], retries=2
        )
        run_of = dict(zip(futures, runs, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            try:
                toy = future.result()
            except Exception as error:  # a worker's own, or Dask's word that the task is lost
                cause = (
                    str(error)
                    if isinstance(error, FlavormixError)
                    else "The scheduler was lost, or its workers keep failing."
                )
                raise FitError(
                    f"The cluster did not finish the toys. {cause} Run this again"
                    + "; the finished toys are cached" * use_cache
                    + "."
                ) from error
            if use_cache and toy.templates:
                cache.write(_key(run_of[future]), _packed(toy))
            yield toy
