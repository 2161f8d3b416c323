"""Priors and methods side by side, on the same events."""

from collections import defaultdict

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.recovery import Recovery, recovery
from flavormix_core.model.priors.catalogue import PRIOR_NAMES
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run
from flavormix_core.reporting.tables import Rows, span
from flavormix_core.teaching.presets import BENCHMARKS


def signal_estimates(results: list[FitResult]) -> dict[str, Estimate]:
    """Of converged fits of one simulated sample, and of the methods that take curves as known."""
    classes = results[0].problem.classes
    return {
        **{each.run.prior.name: each.fractions[classes.names[classes.signal]] for each in results},
        **{method: found[classes.signal] for method, found in results[0].baselines.items()},
    }


def _standing(result: FitResult) -> str:
    if result.verdict.failed_checks:
        return "fail"
    return "pass" if result.verdict.good else "two answers" if result.islands else "in doubt"


def method_rows(
    results: list[FitResult], estimates: dict[str, Estimate], truth: float, name: str
) -> Rows:
    standings: dict[str, str] = {result.run.prior.name: _standing(result) for result in results}
    return [
        {
            "Method": method,
            f"{name} (truth {truth:.3g})": str(estimate),
            "95% interval": span(estimate, estimate.interval95),
            "Pull": f"{(estimate.mean - truth) / estimate.sd:+.1f}",
            "Holds the truth": "yes"
            if estimate.interval95[0] <= truth <= estimate.interval95[1]
            else "no",
            "Model checks": standings.get(method, "none"),
        }
        for method, estimate in estimates.items()
    ]


def _unmodelled(run: Run) -> bool:
    source, structure = run.simulation, run.structure
    return source.pretag != structure.pretag or bool(
        source.correlation and structure.jet_correlation == "none"
    )


def template_verdict(run: Run, estimates: dict[str, Estimate], truth: float) -> str:
    fit, templates = next(iter(estimates.values())), estimates["fixed templates"]
    advice = "One sample may be lucky; Ensembles repeats it."
    if run.true_fractions.sum() < 1 - 1e-9 or _unmodelled(run):
        return (
            "These events break the model that every method here assumes, so better guides will "
            "not mend any of them. Undo that in the sidebar, or switch its model on."
        )
    if run.simulation.correlation:
        return "The last three methods take an event's scores as independent, and these are not."
    if not templates.interval95[0] <= truth <= templates.interval95[1]:
        remedy = "Make the guides less wrong in the sidebar to see where they win. "
        return f"Fixed templates miss the truth here. {remedy * (run.guide_error > 0)}{advice}"
    if templates.sd < fit.sd:
        return (
            f"Fixed templates win here: they hold the truth, with {templates.sd / fit.sd:.0%} of "
            f"the first fit's error. That takes guides which are right. {advice}"
        )
    return f"Fixed templates hold the truth here, but are no tighter. {advice}"


def paper_grid(seed: int) -> list[Run]:
    return [run.with_seed(seed).with_prior(prior) for prior in PRIOR_NAMES for run in BENCHMARKS]


def recoveries(results: list[FitResult]) -> dict[str, dict[int, Recovery]]:
    """By prior, then by the number of events."""
    found: dict[str, dict[int, Recovery]] = defaultdict(dict)
    for result in results:
        truth = result.sample.truth
        assert truth
        jets = truth.histograms.sum(axis=1)
        found[result.run.prior.name][result.sample.patterns.events] = recovery(
            result.posterior, truth.fractions, result.true_curves, jets
        )
    return found
