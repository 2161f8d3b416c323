"""The same events under other priors, classes, binnings and guides."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flavormix_core.analysis.efficiencies import efficiencies
from flavormix_core.analysis.estimates import Estimate, by_name
from flavormix_core.analysis.strata import region_fractions
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import Binning
from flavormix_core.data.events import GuideTally
from flavormix_core.engine.effort import Effort
from flavormix_core.errors import FitError, InputError
from flavormix_core.limits import MAX_BINS, MAX_GROUP_FRACTIONS
from flavormix_core.model.priors.catalogue import KINDS
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.execute import solve
from flavormix_core.pipeline.guiding import guided
from flavormix_core.pipeline.inputs import Inputs, Prepared, read_guide
from flavormix_core.pipeline.result import Variation

ALL_ALLOWED = "all classes allowed"


@dataclass(frozen=True)
class Varied:
    """What one shift needs. It holds nothing for each event, so it is light to send to a worker."""

    label: str
    problem: Problem
    axis: Axis
    guide: GuideTally | None
    regions: tuple[str, ...]


def _varied(label: str, prepared: Prepared, **changes: object) -> Varied:
    run, sample, problem = prepared
    return Varied(label, replace(problem, **changes), sample.axis, sample.guide, run.region_names)  # type: ignore[arg-type]


def varied_problems(inputs: Inputs, main: Prepared, usual: bool = True) -> list[Varied]:
    """The `usual` ones, and one for each of the run's other guides."""
    run, sample, problem = main
    varied = []
    for name, kind in KINDS.items() if usual else ():
        if (
            kind.in_shifts
            and name != problem.prior.name
            and (kind.spans_pt or run.grid.pt_bins == 1)
        ):
            varied.append(_varied(f"{name} prior", main, prior=problem.prior.changed(name=name)))
    every = problem.classes.completed()
    is_affordable = len(every) * len(problem.patterns.groups) <= MAX_GROUP_FRACTIONS
    if usual and len(every) > len(problem.classes) and is_affordable and not problem.composition:
        varied.append(_varied(ALL_ALLOWED, main, classes=every))
    # Peaks count bins, so they hold for one binning alone.
    if usual and not problem.prior.kind.peaks:
        varied += _rebinned(inputs, main)
    for number, path in enumerate(run.other_guides, 1):
        assert run.guide_file
        file = run.guide_file.changed(path=path, scales=(), regions=(), held=None)
        own, tally = guided(problem, run, read_guide(file, run, problem.classes.jets), sample)
        label = f"guide {number}, {Path(path).name}" + ", unscaled" * bool(run.guide_file.scales)
        varied.append(Varied(label, own, sample.axis, tally, run.region_names))
    return varied


def _rebinned(inputs: Inputs, main: Prepared) -> Iterator[Varied]:
    run, sample, problem = main
    # Scale factors can be compared only at the same scores.
    names, scores = [point.name for point in problem.working_points], sample.axis.raw_edges
    pinned = [f"{i}={scores[point.edge]}" for i, point in enumerate(problem.working_points)]
    for binning in _binnings(run.binning.changed(thresholds=pinned), problem):
        _, own_sample, own = rebinned = inputs.prepared(binning)
        if not np.array_equal(own_sample.edges, sample.edges):
            named = (replace(p, name=names[int(p.name)]) for p in own.working_points if names)
            yield _varied(f"{own.patterns.n_bins} bins", rebinned, working_points=tuple(named))


def check_unchanged(now: Problem, fitted: Problem) -> None:
    if not np.array_equal(now.patterns.counts, fitted.patterns.counts):
        raise InputError("The events have changed since this fit. Fit them again, with its shifts.")


def _binnings(binning: Binning, problem: Problem) -> list[Binning]:
    if binning.edges:
        merged = (*binning.edges[:-1:2], binning.edges[-1])
        return [binning.changed(edges=merged)] if len(merged) > 2 else []
    n_bins = problem.patterns.n_bins
    sizes = {max(2 * n_bins // 3, 2), min(3 * n_bins // 2, MAX_BINS)} - {n_bins}
    return [binning.changed(bins=size) for size in sorted(sizes)]


def vary(varied: Varied, use_cache: bool, effort: Effort) -> Variation:
    label, problem = varied.label, varied.problem
    try:
        posterior, _ = solve(problem, effort, use_cache)
    except FitError as error:
        return Variation(label, None, str(error))
    if not posterior.diagnostics.converged:
        return Variation(label, None, "It did not converge.")
    names, factors = problem.classes.names, defaultdict[str, dict[str, Estimate]](dict)
    for point in problem.working_points if varied.guide else ():
        for row in efficiencies(problem, posterior, varied.axis, varied.guide, point)[0]:
            factors[row.place] |= {row.flavor: row.scale_factor} if row.scale_factor else {}
    in_regions = region_fractions(posterior.yields, problem.grid).swapaxes(0, 1)
    regions = {
        name: by_name(names, own) for name, own in zip(varied.regions, in_regions, strict=False)
    }
    return Variation(label, by_name(names, posterior.fractions), None, dict(factors), regions)
