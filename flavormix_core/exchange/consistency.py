"""Whether a result that was read from a bundle could have come from a fit."""

import re
from collections.abc import Iterator

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.classes import FLAVORS, Classes
from flavormix_core.data.patterns import Grid
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_GROUP_FRACTIONS
from flavormix_core.pipeline.result import FitResult

# These go into spreadsheets again when the run is saved anew, so none may start a formula.
OUR_WORDS = re.compile(r"[^\W_].*|-[\d.e+-]+")


def _are_indices(array: Ints, shape: tuple[int, ...], end: float) -> bool:
    is_whole = array.dtype.kind in "iu" and array.shape == shape
    return is_whole and bool(array.min() >= 0 and array.max() < end)


def _are_amounts(array: Floats | Ints | None, shape: tuple[int, ...]) -> bool:
    return array is None or (array.shape == shape and bool(((array >= 0) & (array < 1e18)).all()))


def _are_shares(array: Floats, shape: tuple[int, ...]) -> bool:
    return _are_amounts(array, shape) and np.allclose(array.sum(axis=-1), 1)


def _of_structure(result: FitResult) -> Iterator[tuple[str, bool]]:
    problem, structure, patterns = result.problem, result.run.structure, result.sample.patterns
    groups, grid, jets = patterns.groups, result.run.grid, problem.classes.jets
    yield (
        "groups",
        groups.grid == grid and len(groups) * len(problem.classes) <= MAX_GROUP_FRACTIONS,
    )
    yield "groups", _are_indices(groups.pt, (jets, len(groups)), grid.pt_bins)
    yield "groups", _are_indices(groups.stratum, (len(groups),), grid.strata)
    yield "groups", _are_indices(patterns.group, (len(patterns),), len(groups))
    yield "regions", len(set(groups.region[patterns.group])) == grid.regions
    if problem.pt_guides is not None:
        shape = len(problem.classes.flavors), grid.pt_bins, patterns.n_bins
        yield "guides", _are_shares(problem.pt_guides, shape) and bool(problem.pt_guides.all())
    chosen, composition = problem.preselection, problem.composition
    yield "preselection", (chosen and chosen.jets) == (structure.pretag and structure.pretag.count)
    yield (
        "preselection",
        not chosen or (chosen.edge > 0 and bool(chosen.passes(patterns.bins).all())),
    )
    yield "composition", (composition and composition.error) == structure.composition
    if labelled := composition and composition.events:
        yield "composition", _are_indices(labelled.bins, (jets, len(labelled)), labelled.n_bins)
        yield "composition", _are_indices(labelled.group, (len(labelled),), len(groups))
        yield "composition", _are_amounts(labelled.counts, (len(labelled),))


def _are_extras(result: FitResult, chains: tuple[int, ...], by_pt: tuple[int, ...]) -> bool:
    extras, grid, n_classes = result.posterior.extras, result.problem.grid, len(result.run.classes)
    shapes: dict[str, tuple[int, ...]] = {"strength": ()} if "strength" in extras else {}
    if grid != Grid():
        shapes["group_fractions"] = len(result.sample.patterns.groups), n_classes
        shapes["yields"] = grid.strata, n_classes
    if grid.pt_bins > 1:
        shapes |= {"pt_curves": by_pt, "tilts": by_pt[:2]}
    return shapes.keys() == extras.keys() and all(
        _are_amounts(extras[name], (*chains, *shape)) for name, shape in shapes.items()
    )


def _conditions(result: FitResult) -> Iterator[tuple[str, bool]]:
    """In an order in which each may rely on those before it."""
    sample, problem, posterior = result.sample, result.problem, result.posterior
    classes, patterns, truth, guide = problem.classes, sample.patterns, sample.truth, sample.guide
    curves, n_bins = (len(classes.flavors), patterns.n_bins), patterns.n_bins
    grid = problem.grid
    by_pt = (len(classes.flavors), grid.pt_bins, n_bins)
    rising = np.isfinite(sample.edges).all() and (np.diff(sample.edges) > 0).all()
    yield "edges", sample.edges.ndim == 1 and n_bins > 1 and bool(rising)
    yield "patterns", _are_indices(patterns.bins, (classes.jets, len(patterns)), n_bins)
    yield "counts", _are_amounts(patterns.counts, (len(patterns),))
    yield from _of_structure(result)
    yield "events", _are_indices(sample.pattern_of_event, (sample.events,), len(patterns))
    counted = np.bincount(sample.pattern_of_event, minlength=len(patterns))
    if sample.weights:
        yield (
            "weights",
            0 < sample.weights.total < np.inf
            and np.isclose(patterns.counts.sum(), sample.weights.effective_events),
        )
    else:
        yield "counts", np.array_equal(counted, patterns.counts)
    of_files = [events for _, events in sample.files] or [sample.events]
    yield (
        "files",
        min(of_files) >= 0
        and sum(of_files) == sample.events
        and len(dict(sample.files)) == len(sample.files),
    )
    left = [events for _, events in sample.cut_flow]
    yield "cut flow", left == sorted(left, reverse=True) and left[-1] == sample.events
    yield "rows", _are_indices(sample.rows, (sample.events,), np.inf)
    yield "folded jets", min(sample.folded.values()) >= 0
    yield "flavors", set(sample.merged_flavors) <= set(FLAVORS)
    yield "guides", _are_shares(problem.guides, curves) and bool((problem.guides > 0).all())
    if guide:
        # Negative weights can take an efficiency a little below zero.
        tallies = [a for t in (guide, *guide.by_pt) for a in (np.abs(t.passing), t.errors, t.jets)]
        yield "guide", len(guide.by_pt) in (0, grid.pt_bins)
        yield (
            "guide",
            all(_are_amounts(a, curves) for a in tallies) and 0 <= (guide.unlisted or 0) <= 1,
        )
    if truth:
        shapes: tuple[tuple[int, ...], ...] = (
            (len(classes) + 1, len(patterns)),
            curves,
            (len(classes),),
            curves,
        )
        shapes += (grid.strata, len(classes)), by_pt
        yield "truth", all(map(_are_amounts, vars(truth).values(), shapes))
        yield (
            "truth",
            bool(sample.weights) or np.array_equal(truth.class_counts.sum(axis=0), patterns.counts),
        )
    yield "working points", all(0 < point.edge < n_bins for point in problem.working_points)

    chains, found = posterior.fraction_chains.shape[:2], posterior.diagnostics
    if result.converged:
        yield "draws", min(chains) > 1 and chains[1] >= 8
        yield "draws", _are_shares(posterior.fraction_chains, (*chains, len(classes)))
        yield "draws", _are_shares(posterior.curve_chains, (*chains, *curves))
        yield "draws", _are_extras(result, chains, by_pt)
        yield "draws", bool((posterior.fractions.std(axis=0) > 0).all())
    yield "draws", posterior.fraction_chains.shape == (*chains, len(classes))
    yield "diagnostics", min(found.divergences, found.draws, found.rounds, posterior.seconds) >= 0
    problem.as_fitted(posterior).prior.check_fits(*curves)
    for variation in result.variations:
        if variation.fractions is not None:
            estimates = np.array(
                [np.hstack(list(vars(e).values())) for e in variation.fractions.values()]
            )
            in_regions = (set(classes.names) <= set(own) for own in variation.regions.values())
            yield "shifts", tuple(variation.regions) == result.run.region_names and all(in_regions)
            yield "shifts", _are_amounts(estimates, estimates.shape)
            yield "shifts", set(classes.names) <= set(Classes(tuple(variation.fractions)).names)
    labels = [
        *dict(sample.cut_flow),
        *(variation.label for variation in result.variations),
        *(
            name
            for v in result.variations
            for point, by_flavor in v.scale_factors.items()
            for name in (point, *by_flavor)
        ),
        *(point.name for point in problem.working_points),
    ]
    yield "labels", all(map(OUR_WORDS.fullmatch, labels))


def check_consistent(result: FitResult) -> None:
    for part, holds in _conditions(result):
        if not holds:
            raise InputError(
                f"This bundle was edited or damaged: its {part} cannot be a fit's. Use the zip as "
                "it was saved."
            )
