"""Ensembles: simulate and fit over many seeds, on local cores or on a Dask cluster."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from numbers import Integral

import numpy as np

from flavormix_core.analysis.ensemble import Ensemble, Toy
from flavormix_core.arrays import Floats
from flavormix_core.data.binning import Binning
from flavormix_core.data.curves import Curve
from flavormix_core.data.simulation import Simulation
from flavormix_core.engine import programs
from flavormix_core.engine.effort import Effort
from flavormix_core.errors import FitError, FlavormixError, InputError, OutOfTimeError, quoted
from flavormix_core.jobs.job import Job, Task
from flavormix_core.jobs.queue import JobQueue
from flavormix_core.limits import MAX_SIMULATED_EVENTS, MAX_TOYS
from flavormix_core.pipeline.execute import execute
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run
from flavormix_core.progress import Progress, no_progress
from flavormix_core.storage import cache

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 600


def toy_runs(run: Run, count: int) -> list[Run]:
    """A longer study starts with a shorter one's toys; studies with other seeds share none."""
    if not (isinstance(count, Integral) and 1 <= count <= MAX_TOYS):
        raise InputError(f"The number of toys is {quoted(count)}. Give 1 to {MAX_TOYS:,}.")
    seeds = np.random.default_rng([run.seed, 6]).integers(2**31, size=count)
    return [run.with_seed(int(seed)) for seed in seeds]


def run_like(result: FitResult) -> Run:
    """Simulation whose truth is this fit's result, with the same guides, so with the same errors.

    The priors count in bins, so the fit's bins become equal ones.
    """
    classes, (fractions, curves) = result.problem.classes, result.usable.mean
    if (events := result.problem.patterns.events) > MAX_SIMULATED_EVENTS:
        raise InputError(
            f"The run has {events:,} events, and a toy at most {MAX_SIMULATED_EVENTS:,}. Fit a "
            "part of them."
        )

    def drawn(heights: Floats) -> dict[str, Curve]:
        rows = zip(classes.flavors, heights.tolist(), strict=True)
        return {flavor: Curve(shape="binned", heights=row) for flavor, row in rows}

    return Run(
        source=Simulation(
            events=max(events, 10), fractions=fractions.tolist(), curves=drawn(curves)
        ),
        classes=classes.names,
        binning=Binning(bins=curves.shape[1]),
        prior=result.run.prior,
        guides=drawn(result.problem.guides),
        seed=result.run.seed,
    )


def _key(run: Run) -> str:
    return cache.key_of("toy", run.model_dump_json())


def _packed(toy: Toy) -> bytes:
    return json.dumps(asdict(toy)).encode()


def _cached_toy(run: Run) -> Toy | None:
    stored = cache.read(_key(run))
    return Toy.of_json(json.loads(stored)) if stored else None


def fit_toy(run: Run, use_cache: bool, effort: Effort) -> Toy:
    """Only the summary is cached: the same seed brings the draws back."""
    if use_cache and (toy := _cached_toy(run)):
        return toy
    result = execute(run, effort, use_cache=False)
    toy = Toy(
        run.seed,
        tuple(result.fractions.values()) if result.converged else None,
        tuple(result.baselines["fixed templates"]),
        tuple(result.baselines["oracle"]),
        tuple(result.verdict.failed_checks),
        None if result.converged else "did not converge",
    )
    if use_cache:
        cache.write(_key(run), _packed(toy))
    return toy


def toy_tasks(runs: list[Run], use_cache: bool = True, owner: str = "") -> list[Task[Toy]]:
    return [Task(_key(run) + owner, fit_toy, (run, use_cache), slow=True) for run in runs]


def toy_of(job: Job[Toy]) -> Toy:
    """Of an ended job. One that the machine lost says nothing of the method, so it is no miss."""
    if isinstance(job.error, OutOfTimeError):
        return Toy(job.task.arguments[0].seed, failure=str(job.error))
    return job.result()


def ensemble_of(run: Run, toys: list[Toy]) -> Ensemble:
    return Ensemble(run.class_list, run.true_fractions, tuple(toys))


def run_toys(
    run: Run,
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


def _locally(runs: list[Run], use_cache: bool, progress: Progress) -> Iterator[Toy]:
    programs.build(progress)
    with JobQueue() as queue:
        for job in queue.claim("caller", "toys", toy_tasks(runs, use_cache)):
            job.ended.wait()
            yield toy_of(job)


def _fit_remotely(run: Run) -> Toy:
    try:
        return fit_toy(run, False, Effort(threads=1))
    except OutOfTimeError as error:
        return Toy(run.seed, failure=str(error))


def _on_cluster(runs: list[Run], address: str, use_cache: bool) -> Iterator[Toy]:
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
