"""How far to trust a fit, in plain words."""

import itertools
from dataclasses import dataclass

from flavormix_core.analysis.checks import FAILURES, Checks, run_checks
from flavormix_core.analysis.forecast import MAP_PATTERNS, forecast, unconstrained_directions
from flavormix_core.analysis.influence import data_shares
from flavormix_core.basics import Floats
from flavormix_core.data.curves import mean_position
from flavormix_core.model.posterior import MAX_RHAT, MIN_ESS, Diagnostics, Posterior, Problem

FAR_APART = 0.2  # of the range, between two guides' mean scores
STRAYED = 1 / 3  # the paper's wrong guides give about half of this
BLIND = 4  # times the quoted error, for the error without a prior


@dataclass(frozen=True)
class Verdict:
    """Checks and shares are None when the fit did not converge."""

    usable: bool
    warnings: tuple[str, ...]
    checks: Checks | None = None
    data_shares: Floats | None = None
    flat_directions: int = 0

    @property
    def failed_checks(self) -> list[str]:
        return [check.name for check in self.checks.all if check.failed] if self.checks else []


def why_unusable(diagnostics: Diagnostics) -> str:
    return (
        f"Unusable: the sampler did not converge in {diagnostics.rounds} rounds (R-hat "
        f"{diagnostics.rhat_max:.3f}, at most {MAX_RHAT} wanted; ESS "
        f"{diagnostics.ess_bulk_min:.0f}, at least {MIN_ESS} wanted; {diagnostics.divergences} of "
        f"{diagnostics.draws} draws divergent)."
    )


def _strayed_curves(problem: Problem, posterior: Posterior) -> list[str]:
    """Free curves can absorb a missing class and pass every check, but then they stray."""
    fitted, guides = mean_position(posterior.curves.mean(axis=0)), mean_position(problem.guides)
    flavors = problem.classes.flavors
    return [
        f"The fitted {flavors[own]} curve has moved {share:.0%} of the way to the {flavors[other]} "
        "guide. Either its guide is far off, or a class is missing and the fractions are wrong."
        for own, other in itertools.permutations(range(len(flavors)), 2)
        if abs(gap := guides[other] - guides[own]) > FAR_APART
        and (share := (fitted[own] - guides[own]) / gap) > STRAYED
    ]


def _blind_line(problem: Problem, posterior: Posterior) -> list[str]:
    """The data's share misses this: an estimate can follow the events, and lean on the prior."""
    classes, signal = problem.classes, problem.classes.signal
    fractions, curves = posterior.fractions.mean(axis=0), posterior.curves.mean(axis=0)
    alone = forecast(classes, fractions, curves, problem.patterns.events, MAP_PATTERNS).curves_free
    if alone[signal] < BLIND * posterior.fractions[:, signal].std():
        return []
    return [
        f"With the curves wholly free, the error on {classes.names[signal]} would be over {BLIND} "
        "times as large, as it is near a blind line. The quoted error leans on the prior."
    ]


def judge(problem: Problem, posterior: Posterior) -> Verdict:
    classes = problem.classes
    flat = unconstrained_directions(classes, problem.guides)
    warnings = []
    if flat:
        warnings.append(
            f"The classes {','.join(classes.names)} leave {flat} direction{'s' * (flat > 1)} that "
            "no number of events can constrain: there the prior decides."
        )
    if not posterior.diagnostics.converged:
        remedy = " Try fewer bins, better guides, fewer classes or another prior."
        return Verdict(
            False, (why_unusable(posterior.diagnostics) + remedy, *warnings), flat_directions=flat
        )

    checks = run_checks(problem, posterior)
    failures = [
        f"{FAILURES[check.name]} (p = {check.p_value:.3f}), so the fractions may be biased."
        for check in checks.all
        if check.failed
    ]
    if not flat:
        warnings += _blind_line(problem, posterior)
    if problem.prior.uses_guides:
        warnings += _strayed_curves(problem, posterior)
    if problem.prior.name != "adaptive":
        warnings.append(
            f"In toys, the {problem.prior.name} prior's intervals can be too narrow. "
            "Quote the adaptive prior's."
        )
    shares = data_shares(problem, posterior)
    return Verdict(True, (*failures, *warnings), checks, shares, flat)
