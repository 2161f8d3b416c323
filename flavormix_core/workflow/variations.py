"""The same events under other priors and binnings."""

from flavormix_core.engine.effort import Effort
from flavormix_core.errors import FlavormixError
from flavormix_core.limits import MAX_BINS
from flavormix_core.workflow.execute import execute
from flavormix_core.workflow.result import Result, Variation
from flavormix_core.workflow.run import Run


def varied_runs(result: Result) -> dict[str, Run]:
    run, edges = result.run, result.sample.edges.tolist()
    others = (
        name for name in ("adaptive", "gp", "dirichlet", "unimodal") if name != run.prior.name
    )
    runs = {f"{name} prior": run.with_prior(name) for name in others}
    if run.prior.modes:  # they count bins, so they hold for this binning alone
        return runs
    n_bins = len(edges) - 1
    if run.binning.edges:
        merged = [*edges[:-1:2], edges[-1]]
        binnings = [run.binning.changed(edges=merged)] if len(merged) > 2 else []
    else:
        sizes = {max(2 * n_bins // 3, 2), min(3 * n_bins // 2, MAX_BINS)} - {n_bins}
        binnings = [run.binning.changed(bins=size) for size in sorted(sizes)]
    for binning in binnings:
        runs[f"{binning.bins or len(binning.edges or ()) - 1} bins"] = run.changed(binning=binning)
    return runs


def vary(label: str, run: Run, use_cache: bool, effort: Effort) -> Variation:
    try:
        return Variation(label, execute(run, effort, use_cache).fractions)
    except FlavormixError:
        return Variation(label, None)
