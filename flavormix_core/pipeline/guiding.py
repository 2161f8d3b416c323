"""What a guide gives to a problem: curves, in each pT bin too, and a composition."""

from dataclasses import replace

import numpy as np

from flavormix_core.data.events import GuideTally, Sample
from flavormix_core.data.guides import Guide, LabelledGuide
from flavormix_core.data.smoothing import smooth
from flavormix_core.errors import InputError
from flavormix_core.model.problem import Composition, Problem
from flavormix_core.pipeline.run import Run

GUIDE_SIZE, MOST_GUIDE_EVENTS = 10, 200_000  # times the events, for a simulated composition


def guided(
    problem: Problem, run: Run, guide: Guide | None, sample: Sample
) -> tuple[Problem, GuideTally | None]:
    """With the efficiencies that scale factors refer to, if there are any."""
    problem, tally = _from_file(problem, guide, sample) if guide else _drawn(problem, run, sample)
    if error := run.structure.composition:
        labelled = guide or _labelled_simulation(run)
        if not (events := labelled.composition(problem.classes, problem.patterns.groups)):
            raise InputError(
                f"The guide {labelled.title} has no labelled events like the sample's, with as "
                "many jets and with any pT that is binned. Use one that has (--guide), or drop the "
                "composition (--composition)."
            )
        problem = replace(problem, composition=Composition(events, error))
    return problem, tally


def _from_file(problem: Problem, guide: Guide, sample: Sample) -> tuple[Problem, GuideTally]:
    axis, classes, n_pt = sample.axis, problem.classes, problem.grid.pt_bins
    # Weights have a scale of their own, and the guide is judged by numbers of jets.
    pooled = sample.patterns.pooled(problem.preselection).clip(0) + 1e-300
    pooled *= sample.events / max(sample.patterns.counts.sum(), pooled.sum() / classes.jets)
    guides, tally = guide.curves(axis, classes.flavors, pooled), guide.tally(axis, classes)
    if n_pt == 1 or not (parts := guide.in_pt_bins(n_pt)):
        return replace(problem, guides=guides), tally
    counts = np.stack([part.counts(axis, classes.flavors) for part in parts], axis=1)
    by_pt = [
        [smooth(own, axis.edges, like) for own in each]
        for each, like in zip(counts, guides, strict=True)
    ]
    tally = replace(tally, by_pt=tuple(part.tally(axis, classes) for part in parts))
    return replace(problem, guides=guides, pt_guides=np.array(by_pt)), tally


def _drawn(problem: Problem, run: Run, sample: Sample) -> tuple[Problem, GuideTally | None]:
    jets = sample.events * problem.classes.jets
    outside = [sample.folded[side] / jets for side in ("underflow", "overflow")]
    guides = run.drawn_guides(sample.axis, (), outside)[:, 0]
    problem, tally = replace(problem, guides=guides), GuideTally.of_curves(guides)
    if problem.grid.pt_bins > 1:
        by_pt = run.drawn_guides(sample.axis, run.structure.pt_bins, outside)
        problem = replace(problem, pt_guides=by_pt if run.guide_error < 1 else None)
        tally = replace(tally, by_pt=tuple(map(GuideTally.of_curves, by_pt.swapaxes(0, 1))))
    return problem, None if run.has_generic_guides else tally


def _labelled_simulation(run: Run) -> Guide:
    source = run.simulation
    events, control_events = (
        min(GUIDE_SIZE * each, MOST_GUIDE_EVENTS) for each in (source.events, source.control_events)
    )
    other = source.changed(events=events, control_events=control_events, seed=source.seed ^ 2**31)
    return LabelledGuide(
        "of simulated events", (), other.generate(run.class_list, run.structure), True
    )
