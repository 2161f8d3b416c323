"""From a run's description to its events and guide, and on to the problem to fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flavormix_core.data import screening
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import Binning
from flavormix_core.data.classes import FLAVORS, PAPER_CLASSES, every_class
from flavormix_core.data.events import Jets, Sample, Truth, WorkingPoint
from flavormix_core.data.files.columns import is_plain_score
from flavormix_core.data.files.guide_files import read_guide_files
from flavormix_core.data.files.reading import Reader
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.guides import Guide, LabelledGuide
from flavormix_core.data.patterns import Preselection
from flavormix_core.data.simulation import Simulation
from flavormix_core.data.stream import JetStream
from flavormix_core.data.tallying import Tallied, tally_events
from flavormix_core.data.working_points import usual_points, with_working_points
from flavormix_core.errors import InputError, quoted
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.fitted_guide import FittedGuide
from flavormix_core.pipeline.guiding import guided
from flavormix_core.pipeline.run import ALL_CLASSES, Run
from flavormix_core.pipeline.weights import as_effective
from flavormix_core.progress import Progress, no_progress

GUIDES_CLASSES = "The classes are the guide's; one that it lacks is taken as absent."
OWN_GUIDE = (
    "The guide holds the fitted events themselves, so this is a closure test, and its errors and "
    "scale factors are no measurement."
)
SURVEY_STEP = 100
NO_PT = (
    "The guide does not tell the pT bins apart, so their differences are learned from the events, "
    "and only all pT together has scale factors."
)
Binned = tuple[Tallied, tuple[WorkingPoint, ...], Preselection | None]
MOST_FOLDED = 0.005  # of the jets, outside a range that the first events have set


class Prepared(NamedTuple):
    run: Run
    sample: Sample
    problem: Problem


@dataclass(frozen=True)
class Inputs:
    run: Run  # with its classes spelled out
    jets: JetStream
    guide: Guide | None
    notes: tuple[str, ...]

    def prepared(self, binning: Binning | None = None) -> Prepared:
        """Everything up to the fit: bins, guides and working points."""
        run, guide = self.run.changed(binning=binning or self.run.binning), self.guide
        classes, (tallied, points, preselection) = run.class_list, self._tallied(run)
        sample = tallied.sample
        _require_every_region(run, sample)
        correlation = run.structure.jet_correlation
        problem = Problem(
            classes,
            sample.patterns,
            np.empty(0),
            run.prior,
            run.seed,
            points,
            preselection,
            jet_correlation=correlation,
        )
        problem, tally = guided(problem, run, guide, sample)
        if tally and not points:
            problem = replace(problem, working_points=usual_points(tally.passing[-1]))
        if tallied.squares is not None:
            sample = as_effective(sample, tallied.squares, problem)
            problem = replace(problem, patterns=sample.patterns)
        present = tallied.flavors or (guide.flavors() if guide else FLAVORS)
        merged = "".join(f for f in FLAVORS if f in present and f not in classes.flavors)
        sample = replace(
            self._with_truth(sample),
            guide=tally,
            merged_flavors=merged * ("l" in classes.flavors),
            notes=(
                *self.notes,
                *[NO_PT] * bool(guide and tally and run.grid.pt_bins > 1 and not tally.by_pt),
            ),
        )
        return Prepared(run, sample, problem)

    def _tallied(self, run: Run) -> Binned:
        """The first events choose the bins. If the later ones differ, all are binned again."""
        classes, surveyed = run.class_list, []

        def surveying() -> Iterator[Jets]:
            for part in self.jets.parts():
                surveyed.append(part.scores[:, ::SURVEY_STEP].copy())
                yield part

        def on(axis: Axis) -> Binned:
            axis, points, preselection = with_working_points(
                axis, run.binning, self.guide, classes.flavors[-1], run.structure.pretag
            )
            run.prior.check_fits(len(classes.flavors), axis.n_bins)
            return (
                tally_events(axis, surveying(), classes, run.grid, preselection),
                points,
                preselection,
            )

        if isinstance(run.source, Simulation):
            return on(run.simulation_axis)
        tallied, *_ = found = on(first := run.binning.axis_for(self.jets.head))
        if self.jets.is_whole:
            return found
        overall = run.binning.axis_for(replace(self.jets.head, scores=np.hstack(surveyed)))
        outside = tallied.sample.folded["underflow"] + tallied.sample.folded["overflow"]
        is_narrow = outside > MOST_FOLDED * classes.jets * tallied.sample.events and not (
            run.binning.range or run.binning.edges
        )
        is_alike = set(overall.markers) <= set(first.markers) and (
            overall.in_logit,
            overall.n_bins,
        ) == (first.in_logit, first.n_bins)
        return found if is_alike and not is_narrow else on(overall)

    def _with_truth(self, sample: Sample) -> Sample:
        source, truth = self.run.source, sample.truth
        if truth and isinstance(source, Simulation):
            overall, by_pt = (
                source.true_curves(self.run.class_list, sample.edges, pt_bins)
                for pt_bins in ((), self.run.structure.pt_bins)
            )
            yields = self.run.true_yields
            truth = Truth(
                truth.class_counts,
                truth.histograms,
                yields.sum(axis=0),
                overall[:, 0],
                yields,
                by_pt,
            )
        elif truth:
            screening.check_direction("the sample", truth.histograms[0], truth.histograms[-1])
        return replace(sample, truth=truth)


def _require_every_region(run: Run, sample: Sample) -> None:
    for index, name in enumerate(run.region_names):
        if index not in sample.patterns.groups.region:
            raise InputError(
                f"No event is left in the region {quoted(name)}. Loosen it, or drop it (--region)."
            )


def _fitted_guide(file: EventFile) -> FittedGuide | None:
    if isinstance(file.held, FittedGuide):
        return file.held
    if not any(path.lower().endswith(".zip") for path in file.paths):
        return None
    if len(file.paths) > 1 or file.scales:
        raise InputError("A saved run guides alone, with no other file and no factor (--guide).")
    return FittedGuide.of_bundle(file.paths[0])


def read_guide(file: EventFile, run: Run, jets: int, progress: Progress = no_progress) -> Guide:
    sample = run.source if isinstance(run.source, EventFile) else None
    return _fitted_guide(file) or read_guide_files(file, sample, run.structure, jets, progress)


def read_inputs(run: Run, progress: Progress = no_progress) -> Inputs:
    source, notes = run.source, []
    earlier = _fitted_guide(run.guide_file) if run.guide_file else None
    guide: Guide | None = earlier
    if isinstance(source, Simulation):
        generated = source.generate(run.class_list, run.structure)
        stream = JetStream(lambda: iter([generated]))
    else:
        reader = Reader(source, run.structure, progress=progress)
        stream = reader.sample(
            run.class_list.jets if run.names_its_classes else run.jets,
            earlier.class_list.jets if earlier else None,
        )
        notes += reader.notes()
    jets = len(stream.head.scores)
    if run.guide_file:
        guide = earlier or read_guide(run.guide_file, run, jets, progress)
        notes += guide.notes
        if isinstance(guide, LabelledGuide) and np.array_equal(
            guide.jets.scores[:, :1000], stream.head.scores[:, :1000]
        ):
            notes.append(OWN_GUIDE)
        if earlier and isinstance(source, EventFile):
            run = run.changed(binning=earlier.binning(run.binning))
    if not run.names_its_classes:
        of_guide = guide.classes(jets) if guide and run.classes != ALL_CLASSES else ()
        notes += [GUIDES_CLASSES] * (len(of_guide) > 1)
        classes = of_guide if len(of_guide) > 1 else _unguided_classes(run, stream.head)
        run = run.changed(classes=classes, jets=None)
    return Inputs(run, stream, guide, tuple(notes))


def _unguided_classes(run: Run, jets: Jets) -> tuple[str, ...]:
    """No check can find a missing class, so only the paper's kind of table gets its list."""
    count = len(jets.scores)
    if run.classes == ALL_CLASSES:
        return every_class(FLAVORS, count)
    if count == len(PAPER_CLASSES[0]) and all(map(is_plain_score, jets.names)):
        return PAPER_CLASSES
    run.binning.axis_for(jets)  # scores that no classes would mend are named first
    example = ",".join(every_class("lb", count)[:3])
    raise InputError(
        f"The events cannot tell which classes they hold. List every class that can be there, "
        f"such as {example} for {count} jet{'s' * (count > 1)}, or say all (--classes); or give "
        "labelled events as a guide (--guide), whose classes are then taken."
    )


def prepare(run: Run) -> tuple[Sample, Problem]:
    return read_inputs(run).prepared()[1:]
