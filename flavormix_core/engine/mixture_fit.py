"""From a problem to its diagnosed posterior."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from flavormix_core.arrays import Bools, Floats
from flavormix_core.data.patterns import Grid
from flavormix_core.engine import programs
from flavormix_core.engine.effort import Effort
from flavormix_core.engine.first_run import first_run
from flavormix_core.engine.nuts import Chains
from flavormix_core.engine.schedule import Target, sample
from flavormix_core.model.approximation.modes import Mode, find_modes, log_mass, nearest_mode
from flavormix_core.model.approximation.soft import soft_directions
from flavormix_core.model.convergence import Diagnostics, diagnose
from flavormix_core.model.labels import Labels
from flavormix_core.model.layout import Blocks
from flavormix_core.model.mixture import Mixture
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.priors.base import softmax
from flavormix_core.model.problem import Problem

VISITS = 10  # draws beyond a rival mode, which show that the chains reach it by themselves
RIVAL_ROUNDS = 3
# Chains that spend less than this share of their time at their own mode show that it has no hold.
LEAST_HOLD = 0.25


def fit_mixture(problem: Problem, effort: Effort) -> Posterior:
    """A prior with a pilot comes with what that has settled."""
    programs.build(effort.progress)
    # Idle BLAS threads would spin on the sampler's cores, and their number changes the rounding.
    with threadpool_limits(1):
        return _fit(problem, effort)


@dataclass(frozen=True)
class _Sampled:
    """The chains that started at one mode."""

    problem: Problem
    mode: Mode
    chains: Chains
    diagnostics: Diagnostics
    draws: Blocks

    def reaches(self, rival: Mode) -> bool:
        toward = rival.fractions - self.mode.fractions
        return bool(np.sum((self.draws["fractions"] - rival.fractions) @ toward > 0) >= VISITS)

    def holds_against(self, modes: Sequence[Mode]) -> bool:
        """Its own may be among them, since a tie goes to the first."""
        is_own = nearest_mode([self.mode, *modes], self.draws["fractions"]) == 0
        return bool(is_own.mean() > LEAST_HOLD)


def _fit(problem: Problem, effort: Effort) -> Posterior:
    started = time.perf_counter()
    effort.progress("Finding the mode", 0.0)
    best, *rivals = find_modes(problem)
    parts = [main := _sample_from(best, problem, effort)]
    for rival in rivals if main.diagnostics.converged else ():
        if not any(part.reaches(rival) for part in parts):
            better = [part.mode for part in parts]
            others = *parts[1:], _sample_from(rival, problem, effort, better)
            parts = [main, *(part for part in others if part.holds_against([*better, rival]))]
    chains, diagnostics = _joined(parts)
    peaks = problem.prior.kind.peaks or _likeliest_peaks(main)
    extras = chains | _over_strata(problem, chains)
    fractions, curves = extras.pop("fractions"), extras.pop("curves")
    seconds = time.perf_counter() - started
    return Posterior(fractions, curves, diagnostics, seconds, peaks, problem.plugged_in, extras)


def _over_strata(problem: Problem, chains: Blocks) -> Blocks:
    """The fit takes the groups' sizes as given. A region's fractions share their counting error."""
    if "group_fractions" not in chains:
        return {}
    likelihood, fractions = problem.likelihood, chains["group_fractions"]
    events, region = likelihood.events, likelihood.groups.region
    drawn = (
        np.random.default_rng([problem.seed, 12]).gamma(events, size=fractions.shape[:-1]) + 1e-300
    )
    drawn *= events / drawn.mean(axis=(0, 1))
    in_region = np.eye(problem.grid.regions)[region]
    yields = likelihood.yields(
        fractions, drawn * (events @ in_region / (drawn @ in_region))[..., region]
    )
    return {"fractions": yields.sum(axis=-2), "yields": yields}


def _sample_from(
    mode: Mode, problem: Problem, effort: Effort, better: Sequence[Mode] = ()
) -> _Sampled:
    """The rival of `better` modes gets few rounds, and no more once its chains have left it."""
    mode, starts, plan = first_run(mode, problem, effort.most_chains)
    mixture, labels = mode.mixture, problem.labels
    draws: Blocks = {}  # of the chains that were diagnosed last, which are those that come back

    def watched(points: Floats) -> tuple[Floats, Floats]:
        draws.update(_labelled_draws(mixture, labels, points))
        return problem.watched(draws)

    def deserves_more(chains: Chains, diagnostics: Diagnostics) -> bool:
        return not better or (
            diagnostics.rounds < RIVAL_ROUNDS
            and _Sampled(problem, mode, chains, diagnostics, draws).holds_against(better)
        )

    target = Target("mixture", mixture.stan_data(), watched, partial(soft_directions, mixture))
    sampled = sample(target, starts, plan, problem.seed, effort, deserves_more)
    return _Sampled(problem, mode, *sampled, draws)


def _joined(parts: list[_Sampled]) -> tuple[Blocks, Diagnostics]:
    """Chains that cannot cross between modes each sample their own side, with that side's mass."""
    main = parts[0]
    if len(parts) == 1:
        return main.draws, main.diagnostics
    problem, modes = main.problem, [part.mode for part in parts]
    rng = np.random.default_rng([problem.seed, 9])

    def log_mass_of(index: int) -> float:
        mixture, points = modes[index].mixture, np.concatenate(parts[index].chains.points)

        def inside(at: Floats) -> Bools:
            is_ordered = problem.labels.in_order(mixture.draws(at).curves)
            return (nearest_mode(modes, mixture.fractions(at)) == index) & is_ordered

        return log_mass(mixture, points[inside(points)], inside, rng)

    weights = softmax(np.array([log_mass_of(index) for index in range(len(parts))]))
    own = [
        np.flatnonzero(nearest_mode(modes, p.draws["fractions"]) == i) for i, p in enumerate(parts)
    ]
    length = int(min(len(each) / max(w, 1e-9) for each, w in zip(own, weights, strict=True)))
    count = len(main.chains.points)
    source = rng.choice(len(parts), length // count * count, p=weights)
    joined = {name: np.empty((len(source), *each.shape[2:])) for name, each in main.draws.items()}
    for index, (part, available) in enumerate(zip(parts, own, strict=True)):
        # In their order, so that a part's chains that disagree still show in R-hat.
        chosen = available[np.linspace(0, len(available) - 1, np.sum(source == index)).astype(int)]
        for name, whole in joined.items():
            whole[source == index] = np.concatenate(part.draws[name])[chosen]
    chains: Blocks = {
        name: each.reshape(count, -1, *each.shape[1:]) for name, each in joined.items()
    }
    divergent = weights @ [part.chains.divergent.mean() for part in parts]
    found = diagnose(*problem.watched(chains), round(divergent * len(source)), len(source))
    return chains, replace(found, rounds=sum(p.diagnostics.rounds for p in parts))


def _labelled_draws(mixture: Mixture, labels: Labels, points: Floats) -> Blocks:
    """What a `Posterior` holds, with the flavors in order, in chains of equal length."""
    likelihood, (draws, _) = mixture.likelihood, labels.relabelled(mixture.draws(points))
    shares = likelihood.pt_shares(draws.each(lambda chains: chains.mean(axis=(0, 1))))
    found = {
        "fractions": likelihood.overall(draws.fractions),
        "curves": np.einsum("...fpm,fp->...fm", draws.curves, shares),
        "group_fractions": None if likelihood.groups.grid == Grid() else draws.fractions,
        "pt_curves": None if draws.tilts is None else draws.curves,
        "tilts": draws.tilts,
        "strength": mixture.strength(points),
    }
    ordered = labels.in_order(draws.curves)
    # One draw always stays, so that a chain lost to a swapped mode fails the diagnostics.
    length = max(ordered.sum(axis=1).min(), 1)
    kept = np.arange(len(points))[:, None], np.argsort(~ordered, axis=1, kind="stable")[:, :length]
    return {name: chains[kept] for name, chains in found.items() if chains is not None}


def _likeliest_peaks(part: _Sampled) -> tuple[int, ...] | None:
    mixture, labels, points = part.mode.mixture, part.problem.labels, part.chains.points
    if (weights := mixture.prior.peak_weights(mixture.layout.split(points))) is None:
        return None
    draws, origin = labels.relabelled(mixture.draws(points))
    weights = np.take_along_axis(weights, origin[..., None], axis=-2)[labels.in_order(draws.curves)]
    return tuple((weights.sum(axis=0).argmax(axis=-1) + 1).tolist())
