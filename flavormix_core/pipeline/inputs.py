"""From a run's description to its events and guide, read once, and on to the problem to fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flavormix_core.data import screening
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import Binning, bin_events
from flavormix_core.data.classes import FLAVORS, PAPER_CLASSES, every_class
from flavormix_core.data.events import GuideTally, Jets, Sample
from flavormix_core.data.files.columns import EventFile, is_plain_score
from flavormix_core.data.files.guide_files import read_guide
from flavormix_core.data.files.selection import read_jets
from flavormix_core.data.guides import Guide, LabelledGuide
from flavormix_core.data.simulation import Simulation
from flavormix_core.data.working_points import usual_points, with_working_points
from flavormix_core.errors import InputError
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.run import ALL_CLASSES, Run

GUIDES_CLASSES = (
    "The classes are those of the guide's events; one that it lacks is taken as absent."
)
OWN_GUIDE = (
    "The guide holds the fitted events themselves, so this is a closure test, and its errors and "
    "scale factors are no measurement."
)


class Prepared(NamedTuple):
    run: Run
    sample: Sample
    problem: Problem


@dataclass(frozen=True)
class Inputs:
    run: Run  # with its classes spelled out
    jets: Jets
    guide: Guide | None

    def prepared(self, binning: Binning | None = None) -> Prepared:
        """Everything up to the fit: bins, guides and working points."""
        run, guide = self.run.changed(binning=binning or self.run.binning), self.guide
        classes, source = run.class_list, run.source
        axis = (
            run.simulation_axis
            if isinstance(source, Simulation)
            else run.binning.axis_for(self.jets)
        )
        axis, points = with_working_points(axis, run.binning, guide, classes.flavors[-1])
        run.prior.check_fits(len(classes.flavors), axis.n_bins)
        sample = self._with_truth(bin_events(axis, self.jets, classes), axis)
        if guide:
            guides = guide.curves(axis, classes.flavors, sample.patterns.pooled())
            tally: GuideTally | None = guide.tally(axis, classes)
        else:
            guides = run.drawn_guides(axis)
            tally = None if run.has_generic_guides else GuideTally.of_curves(guides)
        if tally and not points:
            points = usual_points(tally.passing[-1])
        sample = replace(sample, guide=tally, merged_flavors=self._merged_flavors())
        problem = Problem(classes, sample.patterns, guides, run.prior, run.seed, points)
        return Prepared(run, sample, problem)

    def _with_truth(self, sample: Sample, axis: Axis) -> Sample:
        source, truth = self.run.source, sample.truth
        if truth and isinstance(source, Simulation):
            curves = source.true_curves(self.run.class_list, axis.edges)
            truth = replace(truth, fractions=self.run.true_fractions, curves=curves)
        elif truth:
            screening.check_direction("the sample", truth.histograms[0], truth.histograms[-1])
        return replace(sample, truth=truth)

    def _merged_flavors(self) -> str:
        named = self.run.class_list.flavors
        present = self.jets.known_flavors or (self.guide.flavors() if self.guide else FLAVORS)
        return "".join(f for f in FLAVORS if f in present and f not in named and "l" in named)


def read_inputs(run: Run) -> Inputs:
    source = run.source
    if isinstance(source, Simulation):
        jets = source.generate(run.class_list)
    else:
        jets = read_jets(source, run.class_list.jets if run.names_its_classes else run.jets)
    guide, notes = None, list(jets.notes)
    if run.guide_file:
        fitted = source if isinstance(source, EventFile) else None
        guide = read_guide(run.guide_file, fitted, len(jets.scores))
        notes += guide.notes
        if isinstance(guide, LabelledGuide) and np.array_equal(guide.jets.scores, jets.scores):
            notes.append(OWN_GUIDE)
    if not run.names_its_classes:
        of_guide = guide.classes() if guide and run.classes != ALL_CLASSES else ()
        notes += [GUIDES_CLASSES] * (len(of_guide) > 1)
        classes = of_guide if len(of_guide) > 1 else _unguided_classes(run, jets)
        run = run.changed(classes=classes, jets=None)
    return Inputs(run, replace(jets, notes=tuple(notes)), guide)


def _unguided_classes(run: Run, jets: Jets) -> tuple[str, ...]:
    """No check can find a missing class, so only the paper's kind of table gets its list."""
    count = len(jets.scores)
    if run.classes == ALL_CLASSES:
        return every_class(FLAVORS, count)
    if count == len(PAPER_CLASSES[0]) and all(map(is_plain_score, jets.names)):
        return PAPER_CLASSES
    example = ",".join(every_class("lb", count)[:3])
    raise InputError(
        f"The events cannot tell which classes they hold. List every class that can be there, "
        f"such as {example} for {count} jet{'s' * (count > 1)}, or say all (--classes); or give "
        "labelled events as a guide (--guide), whose classes are then taken."
    )


def prepare(run: Run) -> tuple[Sample, Problem]:
    return read_inputs(run).prepared()[1:]
