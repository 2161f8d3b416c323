"""How far to trust a fit, in plain words."""

import itertools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from flavormix_core.analysis.checks import CORRELATED, Check, Checks, run_checks
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.forecast import MAP_PATTERNS, forecast, of_class_list
from flavormix_core.analysis.islands import Islands, find_islands
from flavormix_core.arrays import Floats
from flavormix_core.data.curves import mean_position
from flavormix_core.data.events import Sample
from flavormix_core.data.patterns import Grid
from flavormix_core.model.approximation.composition import fraction_prior
from flavormix_core.model.convergence import MAX_RHAT, MIN_ESS, Diagnostics
from flavormix_core.model.fractions import FractionPrior
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem

FAR_APART = 0.2  # of the range, between two guides' mean scores
STRAYED = 1 / 3  # the paper's wrong guides give about half of this
MERGED = 0.45
SET_BY_PRIOR = 4  # times the quoted error, for the error without a prior
UNCONSTRAINED = 0.29  # the standard deviation of a fraction about which nothing is known
MOST_UNLISTED = 0.02
# Quicker to doubt than the other checks, since a miss can put the scale factors off by many errors.
MOST_COMPOSITION_PULL = 2.0
LEAST_DEPENDENCE = 1.5  # in log likelihood


@dataclass(frozen=True)
class Notice:
    kind: Literal["unusable", "doubt", "note"]
    """A doubt is a reason not to quote the fractions as they stand."""
    text: str


@dataclass(frozen=True)
class Verdict:
    """Of a fit that did not converge, there are only notices and flat directions."""

    notices: tuple[Notice, ...]
    flat_directions: int
    checks: Checks | None = None
    errors_without_prior: Floats | None = None
    """Of each fraction, overall and then by region: (1 + regions, classes). Some are infinite."""
    set_by_prior: tuple[str, ...] = ()
    islands: Islands | None = None

    @property
    def usable(self) -> bool:
        return self.checks is not None

    @property
    def good(self) -> bool:
        return all(notice.kind == "note" for notice in self.notices)

    @property
    def failed_checks(self) -> list[str]:
        return [check.name for check in self.checks.all if check.failed] if self.checks else []


def why_unusable(diagnostics: Diagnostics) -> str:
    return (
        f"Unusable: the sampler did not converge in {diagnostics.rounds} rounds (R-hat "
        f"{diagnostics.rhat_max:.3f}, at most {MAX_RHAT} wanted; ESS {diagnostics.ess_min:.0f}, at "
        f"least {MIN_ESS} wanted; {diagnostics.divergences} of {diagnostics.draws} draws "
        "divergent)."
    )


def _remedy(problem: Problem, flat: int) -> str:
    if not problem.prior.kind.covers:
        return f"The {problem.prior.name} prior is hard to sample here: use the adaptive one."
    if flat:
        return (
            "These classes let the flavors turn into one another, and the events cannot stop that. "
            "Take the composition from a guide (--composition), or list fewer classes."
        )
    return "The guides are probably too far off. Use better ones (--guide), or fewer bins."


def _strayed_curves(problem: Problem, posterior: Posterior) -> list[Notice]:
    """Free curves can absorb a missing class or stand in for a missing flavor, and pass every
    check; but then they stray.
    """
    fitted, guides = mean_position(posterior.curves.mean(axis=0)), mean_position(problem.guides)
    flavors = problem.classes.flavors
    return [
        Notice(
            "doubt" if share > MERGED else "note",
            f"The fitted {flavors[own]} curve has moved {share:.0%} of the way to the "
            f"{flavors[other]} guide. Either its guide is far off, or the fractions are wrong: the "
            f"sample may have hardly any {flavors[own]} jets, or a class that is not listed.",
        )
        for own, other in itertools.permutations(range(len(flavors)), 2)
        if abs(gap := guides[other] - guides[own]) > FAR_APART
        and (share := (fitted[own] - guides[own]) / gap) > STRAYED
    ]


def _may_be_one_class(problem: Problem, posterior: Posterior, sample: Sample) -> list[str]:
    """Without a real guide, only the dependence among an event's jets shows two flavors."""
    classes, patterns, draw = problem.classes, problem.patterns, posterior.mean
    pure = [name for name in classes.names if len(set(name)) == 1]
    is_plain = problem.grid == Grid() and not problem.preselection and not problem.composition
    if sample.guide or not (pure and is_plain and classes.jets > 1):
        return []
    margin = (
        np.einsum("k,kf,fm->m", draw.fractions[0], classes.content, draw.curves[:, 0])
        / classes.jets
    )
    independent = np.log(margin[patterns.bins]).sum(axis=0)
    gain = patterns.counts @ (
        np.log(problem.likelihood.probabilities(draw, patterns)) - independent
    )
    return [
        "An event's scores look independent, as they would if all events were "
        f"{' or all '.join(pure)}. The fit cannot rule that out; a guide from your own simulation "
        "can."
    ] * bool(gain < LEAST_DEPENDENCE)


def _against_composition(problem: Problem, posterior: Posterior, prior: FractionPrior) -> list[str]:
    """If the composition holds, a mean moves from it by the variance that the events remove."""
    if not problem.composition:
        return []
    points = np.random.default_rng(0).standard_normal((1000, prior.size))
    stated, fitted = problem.likelihood.overall(prior.fractions(points)), posterior.fractions
    before, after = np.log(stated), np.log(fitted)
    removed = np.maximum(before.var(axis=0) - after.var(axis=0), before.var(axis=0) / 4)
    pulls = np.abs(after.mean(axis=0) - before.mean(axis=0)) / np.sqrt(removed)
    worst = pulls.argmax()
    return [
        f"The events contradict the guide's composition: they pull {problem.classes.names[worst]} "
        f"from {stated[:, worst].mean():.3f} to {fitted[:, worst].mean():.3f}, by "
        f"{pulls[worst]:.1f} errors, and the efficiencies take up the rest. Use a guide with the "
        "sample's mix of processes (--guide), or drop the composition (--composition). A looser "
        "one only hides this."
    ] * bool(pulls[worst] > MOST_COMPOSITION_PULL)


def _two_answers(problem: Problem, posterior: Posterior, islands: Islands) -> str:
    def answer(chosen: np.ndarray) -> str:
        fractions = zip(problem.classes.names, posterior.fractions[chosen].T, strict=True)
        shown = (problem.classes.names[i] for i in (islands.index, problem.classes.signal))
        estimates = {name: Estimate.of_draws(draws) for name, draws in fractions}
        listed = " and ".join(f"{name} = {estimates[name]}" for name in dict.fromkeys(shown))
        return f"{listed} ({chosen.mean():.0%} of the posterior)"

    return (
        f"Two separate answers fit these events: {answer(~islands.in_second)}, or "
        f"{answer(islands.in_second)}. A mean would lie between them. More events or better guides "
        "can decide."
    )


def _unlisted(sample: Sample) -> list[Notice]:
    """No check can find a missing class, so say what the labels at hand show."""
    shares = {
        "the guide's events": sample.guide and sample.guide.unlisted,
        "these events, by their true flavors,": sample.truth and sample.truth.unlisted,
    }
    or_all = ", or allow all (--classes all)" * bool(sample.guide)
    return [
        Notice(
            "doubt",
            f"{share:.0%} of {whose} lie in no listed class. The fit counts such events as listed "
            f"ones, so the fractions are biased: add their classes{or_all}.",
        )
        if share > MOST_UNLISTED
        else Notice("note", f"{100 * share:.2g}% of {whose} lie in no listed class.")
        for whose, share in shares.items()
        if share
    ]


def _prior_note(problem: Problem, names: tuple[str, ...], flat: int) -> str:
    cause = (
        f"these classes leave {flat} direction{'s' * (flat > 1)} "
        "that no number of events can constrain"
        if flat
        else f"with the curves wholly free, the error would be over {SET_BY_PRIOR} times as large "
        "or unbounded, as with few events or near a blind line"
    )
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    listed = "every fraction" if names == problem.classes.names else listed
    return f"The prior and the guides set the precision of {listed}: {cause}."


def _failure(check: Check, checks: Checks, sample: Sample) -> str:
    if check.name == "tags" and checks.cut_off:
        jets, edge = checks.cut_off
        low, high = sample.axis.raw_edges[edge : edge + 2]
        return (
            f"The sample looks preselected: every event has {jets} or more jets above a score "
            f"between {low:.4g} and {high:.4g}. That biases the fractions; name the preselection "
            "(--pretag)."
        )
    return (
        f"{check.failure} (p = {check.p_value:.3f}), so the fractions may be biased."
        + " Let the fit find the correlation (--jet-correlation)." * (check.failure == CORRELATED)
        + " About one correct sample in 30 fails so narrowly." * (check.p_value > 0.005)
    )


def judge(problem: Problem, posterior: Posterior, sample: Sample) -> Verdict:
    classes, listed = problem.classes, of_class_list(problem.classes, problem.patterns.n_bins)
    flat = 0 if problem.composition else listed.flat_directions
    if not posterior.diagnostics.converged:
        text = f"{why_unusable(posterior.diagnostics)} {_remedy(problem, flat)}"
        return Verdict((Notice("unusable", text),), flat)

    checks, islands = run_checks(problem, posterior), find_islands(posterior.fractions)
    doubts = [_failure(check, checks, sample) for check in checks.all if check.failed]
    mixing = fraction_prior(problem)
    doubts += _against_composition(problem, posterior, mixing)
    doubts += _may_be_one_class(problem, posterior, sample)
    doubts += [_two_answers(problem, posterior, islands)] if islands else []

    centre = replace(posterior.mean, fractions=np.median(posterior.thinned(400).fractions, axis=0))
    free = forecast(problem.likelihood, centre, MAP_PATTERNS, mixing)
    alone = np.array([each.curves_free for each in (free, *free.regions)])
    alone[(alone > UNCONSTRAINED) | (np.isinf(listed.curves_free) & bool(flat))] = np.inf
    leans = alone[0] > SET_BY_PRIOR * posterior.fractions.std(axis=0)
    set_by_prior = tuple(itertools.compress(classes.names, leans))
    notes = [_prior_note(problem, set_by_prior, flat)] if set_by_prior else []
    if not problem.prior.kind.covers:
        notes.append(
            f"In toys, the {problem.prior.name} prior's intervals can be too narrow. "
            "Quote the adaptive prior's."
        )
    notices = (
        *(Notice("doubt", text) for text in doubts),
        *_unlisted(sample),
        *(_strayed_curves(problem, posterior) if problem.prior.kind.uses_guides else ()),
        *(Notice("note", text) for text in notes),
    )
    return Verdict(notices, flat, checks, alone, set_by_prior, islands)
