"""Runs NUTS in rounds until the diagnostics pass, spending more care only where they fail."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.engine import programs
from flavormix_core.engine.effort import Effort, out_of_time
from flavormix_core.engine.nuts import Chains, Plan, run_chains
from flavormix_core.model.convergence import MAX_RHAT, MIN_ESS, Diagnostics, diagnose
from flavormix_core.progress import no_progress

MAX_RUNS = 5  # each with coordinates and a step of its own
APART = 1.5  # an R-hat that more draws do not mend
MAX_DRAWS = 10_000  # of each chain
PILOT = {"acceptance": 0.75, "warmup": 20, "draws": 100, "max_depth": 6, "keeps_gradients": True}
LEARNED_DRAWS = 4000  # the latest ones, to which coordinates are fitted
# Fewer effective draws per draw than this, and better coordinates are cheaper than more draws.
POOR_EFFICIENCY, HOPELESS_EFFICIENCY = 0.06, 0.008
REFITTED_EFFICIENCY = 0.15  # below it, each round runs in coordinates fitted to those before
AIMED_DIVERGENT, BORNE_DIVERGENT = 0.0015, 0.003
LONG_TREE = 20  # steps, from which on a step that never diverges may grow
MENDABLE_DIVERGENT = 0.01  # up to this share, a run goes on with a smaller step
# Chains with this share of divergent draws have hardly moved, and say nothing about the posterior.
STUCK = 0.5


@dataclass(frozen=True)
class Target:
    program: programs.Program
    data: dict[str, Any]
    watched: Callable[[Floats], tuple[Floats, Floats | None]]
    """From points (chains, draws, size) to what has to converge: quoted quantities, and others."""
    soft: Callable[[Floats], Floats | None] = lambda _: None


@dataclass
class _Sampler:
    """Each run begins where the last one ended."""

    target: Target
    starts: Floats
    seeds: np.random.Generator
    effort: Effort
    deadline: float
    learned: list[Chains] = field(default_factory=list)

    def run(self, stage: str, plan: Plan) -> Chains:
        program, progress = self.target.program, self.effort.progress
        progress(stage, 0.0)
        try:
            chains = run_chains(
                programs.executable(program),
                programs.unused_parts(program) | self.target.data,
                self.starts,
                plan,
                seed=int(self.seeds.integers(2**31)),
                threads=self.effort.threads,
                seconds=max(self.deadline - time.monotonic(), 1e-3),
                report=None if progress is no_progress else lambda share: progress(stage, share),
            )
        except TimeoutError:
            raise out_of_time(self.effort.time_limit) from None
        self.starts = chains.points[:, -1]
        self.learned += [chains] * bool(plan.keeps_gradients and chains.divergent.mean() < STUCK)
        return chains

    def tuned(self, stage: str, plan: Plan) -> Plan:
        """After its pilots, each of which runs in coordinates fitted to those before."""
        for number in range(1, plan.pilots + 1):
            pilot = self.run(f"{stage} ({number} of {plan.pilots})", replace(plan, **PILOT))  # type: ignore[arg-type]
            plan = replace(self.refitted(plan), step_size=pilot.step_size)
        if plan.pilots and not plan.acceptance:
            plan = replace(
                plan,
                step_size=min(_suited_step(pilot, AIMED_DIVERGENT), 0.85 * pilot.step_size),
                keeps_gradients=True,
            )
        return replace(plan, pilots=0)

    def refitted(self, plan: Plan) -> Plan:
        if not self.learned:
            return plan
        points, slopes = (
            np.vstack(
                [
                    np.concatenate(getattr(each, name)[:, :: each.points.shape[1] // 400 + 1])
                    for each in self.learned
                ]
            )[-LEARNED_DRAWS:]
            for name in ("points", "slopes")
        )
        soft = None if plan.diagonal else self.target.soft(points)
        return replace(plan, transport=plan.transport.refitted(points, slopes, soft, plan.diagonal))


def sample(
    target: Target,
    starts: Floats,
    plan: Plan,
    seed: int,
    effort: Effort,
    deserves_more: Callable[[Chains, Diagnostics], bool] = lambda *_: True,
) -> tuple[Chains, Diagnostics]:
    deadline = time.monotonic() + effort.time_limit
    sampler = _Sampler(target, starts, np.random.default_rng([seed, 2]), effort, deadline)
    chains = latest = sampler.run("Sampling", plan := sampler.tuned("Tuning", plan))
    diagnostics, runs = _diagnose(target, chains, 1), 1
    while (following := next_plan(plan, latest, diagnostics, runs)) and deserves_more(
        chains, diagnostics
    ):
        rounds, plan = diagnostics.rounds + 1, following
        is_slow = diagnostics.ess_min < REFITTED_EFFICIENCY * diagnostics.draws
        if plan.warmup or (is_slow and plan.keeps_gradients):
            plan = sampler.refitted(plan)
        if plan.warmup:
            stage, runs = f"Retrying with more care (round {rounds})", runs + 1
            chains = latest = sampler.run(stage, plan := sampler.tuned(stage, plan))
        else:
            latest = sampler.run(f"Drawing more (round {rounds})", plan)
            chains = chains.followed_by(latest)
        diagnostics = _diagnose(target, chains, rounds)
    return chains, diagnostics


def _diagnose(target: Target, chains: Chains, rounds: int) -> Diagnostics:
    divergent = chains.divergent
    found = diagnose(*target.watched(chains.points), int(divergent.sum()), divergent.size)
    return replace(found, rounds=rounds)


def _suited_step(chains: Chains, aim: float) -> float:
    """The share of divergent draws goes about like the step's cube."""
    share = (chains.divergent.sum() + 0.5) / chains.divergent.size
    return chains.step_size * float(np.clip((aim / share) ** (1 / 3), 0.6, 1.3))


def next_plan(plan: Plan, latest: Chains, diagnostics: Diagnostics, runs: int) -> Plan | None:
    """With warm-up, a fresh run; without, more of the same. None when there is no more to do."""
    if diagnostics.converged:
        return None
    diverges = diagnostics.divergences > MENDABLE_DIVERGENT * diagnostics.draws
    efficiency, drawn = (
        diagnostics.ess_min / diagnostics.draws,
        diagnostics.draws // len(latest.points),
    )
    # Coordinates that come from draws are mended as the run goes on, and a fresh run would throw
    # away just the chains that have found a slow tail.
    least = HOPELESS_EFFICIENCY if plan.diagonal else POOR_EFFICIENCY
    step_size = min(_suited_step(latest, AIMED_DIVERGENT), latest.step_size)
    is_lost = np.isnan(diagnostics.rhat_max)  # as a chain is that has swapped its labels
    if diverges or is_lost or not (plan.keeps_gradients or efficiency > least):
        fresh = replace(plan, step_size=step_size, acceptance=None, warmup=10, draws=600)
        fresh = replace(fresh, max_depth=9, diagonal=False, pilots=0 if plan.keeps_gradients else 2)
        return fresh if runs < MAX_RUNS else None
    is_hopeless = drawn > MAX_DRAWS / 5 and efficiency < HOPELESS_EFFICIENCY / 2
    if drawn >= MAX_DRAWS or is_hopeless or diagnostics.rhat_max > APART:
        return None
    # R-hat's excess over 1 falls like the inverse of the draws, but the largest one is partly luck,
    # and another round costs less than draws that were not needed.
    of_rhat = np.sqrt(max(diagnostics.rhat_max - 1, 0) / (MAX_RHAT - 1))
    shortfall = max(MIN_ESS / diagnostics.ess_min, of_rhat, 2 * diagnostics.diverged)
    growth = float(np.clip(np.nan_to_num(shortfall, nan=2), 1.25, 2))
    if not diagnostics.diverged:
        may_grow = plan.keeps_gradients and latest.gradients > LONG_TREE * latest.divergent.size
        step_size = min(
            _suited_step(latest, BORNE_DIVERGENT), np.inf if may_grow else latest.step_size
        )
    more = min(int(drawn * growth), MAX_DRAWS) - drawn
    return replace(plan, step_size=step_size, warmup=0, draws=more)
