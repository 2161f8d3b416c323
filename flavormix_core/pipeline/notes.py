"""What a reader of a result has to know about its input."""

from collections.abc import Iterator

from flavormix_core.data.events import Sample
from flavormix_core.data.files.sources import EventFile
from flavormix_core.pipeline.run import Run

# Past this share of the jets, what the outer bins took in is worth a warning.
NOTABLY_FOLDED = 0.02


def input_notes(run: Run, sample: Sample) -> Iterator[str]:
    if isinstance(run.source, EventFile):
        yield from _of_files(run, sample)
    if sample.merged_flavors:
        yield f"No class names {sample.merged_flavors}, so l stands for {sample.flavor_label('l')}."
    if error := run.structure.composition:
        yield (
            f"The fractions are the guide's, trusted to {100 * error:g}% beside their statistical "
            "errors, so the events measure the efficiencies. The guide must have the sample's mix "
            "of processes: a wrong one biases the scale factors, and the checks may miss it. "
            "Compare with a fit without it."
        )
    if pretag := run.structure.pretag:
        yield "The fractions are those of the selected events; the curves, those before selection."
        if pretag.count == run.class_list.jets:
            yield "No selected jet fails the preselection, so the efficiencies rest on the guide."


def _of_files(run: Run, sample: Sample) -> Iterator[str]:
    if sample.dropped:
        yield (
            f"{sample.dropped:,} of {sample.cut_flow[0][1]:,} events fail a cut or have too few "
            "jets, and are dropped."
        )
    if sample.weights:
        yield (
            f"The weights sum to {sample.weights.total:.6g}, as the classes' events do. The errors "
            f"are those of {sample.weights.effective_events:,.0f} unweighted events."
        )
    if jets := sample.folded["no_score"]:
        yield f"{jets:,} jets have no valid score, and count in the lowest bin."
    jets = sample.folded["underflow"] + sample.folded["overflow"]
    if jets > NOTABLY_FOLDED * sample.events * run.class_list.jets:
        yield f"{jets:,} jets lie outside the range, and count in the outer bins."
    if run.prior.kind.uses_guides and run.has_generic_guides:
        yield (
            "The guides are the paper's generic shapes, in which b jets score highest. Your own "
            "simulation as a guide gives a tighter answer."
        )
