"""The paper's cases, and the work that can be done before any visitor comes."""

from flavormix_core.data.binning import Binning
from flavormix_core.data.simulation import Simulation
from flavormix_core.engine import programs
from flavormix_core.engine.effort import Effort
from flavormix_core.model.priors.catalogue import PRIOR_NAMES
from flavormix_core.pipeline.execute import execute
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.toys import fit_toy, toy_runs
from flavormix_core.progress import Progress
from flavormix_core.storage import cache
from flavormix_core.teaching import lessons

FIRST_TOYS = 20
# For 1 to 6 jets.
USUAL_CLASSES = (
    "c,b",
    "cc,cb,bb",
    "ccc,cbb,bbb",
    "cccc,ccbb,bbbb",
    "ccccc,cccbb,cbbbb",
    "cccccc,ccccbb,ccbbbb,bbbbbb",
)
BENCHMARKS = [
    Run(source=Simulation(events=events, fractions=(0.2, 0.5, 0.3))) for events in (100, 250, 500)
]
PRESETS = {
    "Four jets, 10% signal": Run(),
    "Four jets, 1% signal": Run(source=Simulation(fractions=(0.33, 0.66, 0.01))),
    **{f"Four jets, N = {run.simulation.events}": run for run in BENCHMARKS},
    "One jet": Run(
        source=Simulation(fractions=(0.8, 0.2)), classes=("c", "b"), binning=Binning(bins=14)
    ),
}


def build_models(effort: Effort) -> None:
    programs.build(progress=effort.progress)


def fit_presets(progress: Progress) -> None:
    """Everything that a page opens on, kept beside the models."""
    runs = [
        *PRESETS.values(),
        *map(Run().with_prior, PRIOR_NAMES),
        *map(lessons.pure_classes_run, (1, 2, 3, 4)),
        lessons.SWITCHING_RUN,
        lessons.broken_run(lessons.FIRST_CORRELATION, 0.0),
    ]
    toys = toy_runs(Run(), FIRST_TOYS)
    with cache.writing_presets():
        for done, run in enumerate([*runs, *toys]):
            progress("Fitting the presets", done / (len(runs) + len(toys)))
            if done < len(runs):
                execute(run)
            else:
                fit_toy(run, True, Effort())
