"""The paper's cases, two analyses, and the work that can be done before any visitor comes."""

from flavormix_core.data.binning import Binning
from flavormix_core.data.curves import Curve
from flavormix_core.data.simulation import CONTROL_REGIONS, Simulation
from flavormix_core.data.structure import Structure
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
PT_BINS, TAG = (25, 40, 60, 100), 2.5
DI_HIGGS = Run(
    source=Simulation(
        events=1500,
        fractions=(0.12, 0.76, 0.12),
        control_events=6000,
        mass_peak=True,
        pretag=(2, TAG),
    ),
    binning=Binning(bins=12),
    structure=Structure(regions=CONTROL_REGIONS, spectrum=lessons.MASS_SPECTRUM, pretag=(2, TAG)),
)
TOP_PAIRS = Run(
    source=Simulation(events=10_000, fractions=(0.1, 0.45, 0.45), pt_dependence=1),
    classes="ll,bl,bb",
    binning=Binning(bins=12),
    structure=Structure(pt_bins=PT_BINS, composition=0.05),
    guides={"l": Curve(), "b": Curve(shift=0.5)},
)
PRESETS = {
    "Four jets, 10% signal": Run(),
    "Four jets, 1% signal": Run(source=Simulation(fractions=(0.33, 0.66, 0.01))),
    **{f"Four jets, N = {run.simulation.events}": run for run in BENCHMARKS},
    "One jet": Run(
        source=Simulation(fractions=(0.8, 0.2)), classes=("c", "b"), binning=Binning(bins=14)
    ),
    "A di-Higgs-like search": DI_HIGGS,
    "A top-pair calibration": TOP_PAIRS,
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
        *(lessons.broken_run(lessons.FIRST_CORRELATION, 0.0, on) for on in (False, True)),
        *map(lessons.control_run, (0, lessons.FIRST_CONTROL_EVENTS)),
        (peak := lessons.peak_run(lessons.FIRST_SIGNAL)),
        peak.modelling(spectrum=None),
    ]
    toys = toy_runs(Run(), FIRST_TOYS)
    with cache.writing_presets():
        for done, run in enumerate([*runs, *toys]):
            progress("Fitting the presets", done / (len(runs) + len(toys)))
            if done < len(runs):
                execute(run)
            else:
                fit_toy(run, True, Effort())
