"""Runs NUTS in rounds until the diagnostics pass, spending more care only where they fail."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.engine import programs
from flavormix_core.engine.effort import Effort, out_of_time
from flavormix_core.engine.nuts import CHAINS, Chains, Plan, run_chains
from flavormix_core.model.convergence import MAX_RHAT, MIN_ESS, Diagnostics, diagnose
from flavormix_core.progress import no_progress

MAX_RUNS = 7  # each from a fresh warm-up
RETUNED_RUNS = 3
MAX_DRAWS = 10_000  # of each chain
USUAL_ACCEPTANCE = 0.9
CAREFUL_ACCEPTANCES = (0.85, 0.95, 0.985, 0.995)
# Fewer effective draws per draw than this, and a better metric is cheaper than more draws.
POOR_EFFICIENCY = 0.04
# Chains with this share of divergent draws have hardly moved, and say nothing about the metric.
STUCK = 0.5


@dataclass(frozen=True)
class Target:
    program: programs.Program
    data: dict[str, Any]
    parameters: Callable[[Floats], dict[str, Any]]
    watched: Callable[[Floats], tuple[Floats, Floats | None]]
    """From points (chains, draws, size) to what has to converge: quoted quantities, and others."""


def sample(
    target: Target,
    starts: Floats,
    plan: Plan,
    seed: int,
    effort: Effort,
    most_rounds: int | None = None,
) -> tuple[Chains, Diagnostics]:
    deadline = time.monotonic() + effort.time_limit
    seeds = np.random.default_rng([seed, 2])

    def run(stage: str, points: Floats, plan: Plan) -> Chains:
        progress = effort.progress
        progress(stage, 0.0)
        try:
            return run_chains(
                programs.executable(target.program),
                programs.unused_parts(target.program) | target.data,
                [target.parameters(point) for point in points],
                plan,
                seed=int(seeds.integers(2**31)),
                threads=effort.threads,
                seconds=max(deadline - time.monotonic(), 1e-3),
                report=None if progress is no_progress else lambda share: progress(stage, share),
            )
        except TimeoutError:
            raise out_of_time(effort.time_limit) from None

    for number in range(1, plan.pilots + 1):
        short = replace(plan, acceptance=0.7, warmup=30, draws=80, max_depth=4 + number)
        pilot = run(f"Tuning ({number} of {plan.pilots})", starts, short)
        starts, plan = pilot.points[:, -1], _retuned(plan, pilot)
    chains = run("Sampling", starts, plan)
    diagnostics = _diagnose(target, chains, 1)
    runs = 1
    while diagnostics.rounds != most_rounds and (
        following := next_plan(plan, chains, diagnostics, runs)
    ):
        plan, rounds = following, diagnostics.rounds + 1
        runs += bool(plan.warmup)
        stage = "Retrying with more care" if plan.warmup else "Drawing more"
        later = run(f"{stage} (round {rounds})", chains.points[:, -1], plan)
        chains = later if plan.warmup else chains.followed_by(later)
        diagnostics = _diagnose(target, chains, rounds)
    return chains, diagnostics


def _diagnose(target: Target, chains: Chains, rounds: int) -> Diagnostics:
    divergent = chains.divergent
    found = diagnose(*target.watched(chains.points), int(divergent.sum()), divergent.size)
    return replace(found, rounds=rounds)


def _retuned(plan: Plan, chains: Chains) -> Plan:
    """A metric from the draws, with their noisy correlations shrunk toward the old metric's."""
    acceptance = plan.acceptance or USUAL_ACCEPTANCE
    if chains.divergent.mean() > STUCK:
        return replace(plan, step_size=chains.step_size / 10, acceptance=acceptance)
    size = chains.points.shape[-1]
    spread = chains.points.reshape(-1, size)
    if plan.metric.ndim == 1:
        metric = spread.var(axis=0) + 1e-3 * plan.metric
        return replace(plan, metric=metric, step_size=chains.step_size, acceptance=acceptance)
    root = np.linalg.cholesky(plan.metric)
    whitened = np.cov(np.linalg.solve(root, spread.T))
    trust = len(spread) / (len(spread) + 2 * size)
    shrunk = trust * whitened + (1 - trust) * np.diag(np.diag(whitened) + 1e-3)
    return replace(
        plan, metric=root @ shrunk @ root.T, step_size=chains.step_size, acceptance=acceptance
    )


def next_plan(plan: Plan, chains: Chains, diagnostics: Diagnostics, runs: int) -> Plan | None:
    """With warm-up, a fresh run; without, more of the same. None when there is no more to do."""
    if diagnostics.converged or (diagnostics.diverged and runs == MAX_RUNS):
        return None
    drawn = diagnostics.draws // CHAINS
    mixes_poorly = not diagnostics.ess_min > POOR_EFFICIENCY * diagnostics.draws
    if diagnostics.diverged or (mixes_poorly and runs <= RETUNED_RUNS):
        dense = plan if plan.metric.ndim == 2 else replace(plan, metric=np.diag(plan.metric))
        fresh = replace(_retuned(dense, chains), warmup=60, draws=700, max_depth=10)
        # Beside poor mixing, even a few divergences point to a stiff region where chains stick.
        if diagnostics.divergences > diagnostics.draws / 1000:
            usual = plan.acceptance or USUAL_ACCEPTANCE
            higher = min((a for a in CAREFUL_ACCEPTANCES if a > usual), default=usual)
            return replace(fresh, acceptance=higher)
        return fresh
    out_of_reach = not diagnostics.ess_min * MAX_DRAWS / drawn > MIN_ESS / 2
    if drawn >= MAX_DRAWS or out_of_reach:
        return None
    # R-hat's excess over 1 falls like the inverse of the draws, but the largest one is partly luck,
    # and another round costs less than draws that were not needed.
    of_rhat = np.sqrt(max(diagnostics.rhat_max - 1, 0) / (MAX_RHAT - 1))
    shortfall = max(MIN_ESS / diagnostics.ess_min, of_rhat)
    growth = float(np.clip(np.nan_to_num(shortfall, nan=2), 1.25, 2))
    more = min(int(drawn * growth), MAX_DRAWS) - drawn
    return replace(plan, step_size=chains.step_size, warmup=0, draws=more)
