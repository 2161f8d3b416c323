"""The slow cases of docs/performance.md: `python -m benchmarks.cliffs [SECTION ...]`."""

import contextlib
import importlib.util
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

import flavormix_core as fm
from benchmarks.closure import COLUMNS, PT_BINS, calibration_sample
from benchmarks.timing import default_fit, fit_seconds, report, with_empty_cache
from flavormix_core.teaching import presets

LONGEST = 60  # defaults, after which a random set-up counts as failed


def sidebar_setup(seed):
    rng = np.random.default_rng([seed, 16])
    classes = presets.USUAL_CLASSES[rng.choice(6, p=[0.1, 0.15, 0.15, 0.4, 0.1, 0.1])]
    curves = {flavor: fm.Curve(shift=rng.integers(-4, 5) / 4) for flavor in "cb"}
    source = fm.Simulation(
        events=int(10 ** rng.uniform(2, 4)),
        fractions=rng.dirichlet(np.ones(classes.count(",") + 1)).round(3).tolist(),
        curves=curves,
    )
    return fm.Run(
        source=source,
        classes=classes,
        binning=fm.Binning(bins=int(rng.choice([12, 16, 24, 24, 24, 32]))),
        prior=fm.Prior(name=str(rng.choice(["adaptive", "gp", "dirichlet"]))),
        guide_error=rng.integers(21) / 20,
    ).with_seed(seed)


def setups(seeds=range(5000, 5200)):
    unit, by_prior = default_fit(), {}
    for run in map(sidebar_setup, seeds):
        ratio = np.inf
        with contextlib.suppress(fm.FitError):
            result = fm.execute(run, fm.Effort(time_limit=LONGEST * unit), use_cache=False)
            ratio = result.posterior.seconds / unit if result.converged else np.inf
        for name in (run.prior.name, "all"):
            by_prior.setdefault(name, []).append(ratio)
    print("| prior | set-ups | median | within 5 | within 25 | converged |")
    for name, ratios in by_prior.items():
        shares = (f"{np.mean(np.array(ratios) < end):.1%}" for end in (5, 25, np.inf))
        print(f"| {name} | {len(ratios)} | {np.median(ratios):.1f} | {' | '.join(shares)} |")


def _report(what, result, target):
    what += "" if result.converged else ", unconverged"
    report(what, result.posterior.seconds, default_fit(), "default", target)


def slow_files(seeds=(21, 22, 23)):
    spec = importlib.util.spec_from_file_location(
        "hard", Path(__file__).parents[2] / "shared/hard_inputs.py"
    )
    sys.modules["hard"] = hard = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(hard)
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            for case in hard.write(Path(folder), seed):
                if case.kind == "slow":
                    name = case.command.split()[1]
                    _report(name, fm.fit(Path(folder, name)), 12)


def large():
    six = fm.Simulation(events=10**6, fractions=(0.1, 0.05, 0.35, 0.01, 0.09, 0.4))
    in_pt = fm.Run().simulating(events=10**5, pt_dependence=1).modelling(pt_bins=presets.PT_BINS)
    for what, run, target in (
        ("60,000 events on the blind line", presets.BENCHMARKS[0].simulating(events=60_000), 20),
        ("100,000 four-jet events in four pT bins", in_pt, 150),
        (
            "a million two-jet events in six classes",
            fm.Run(source=six, classes="ll,cl,bl,cc,bc,bb", guide_error=0.3),
            50,
        ),
    ):
        try:
            effort = fm.Effort(time_limit=2 * target * default_fit())
            _report(what, fm.execute(run.with_seed(300), effort), target)
        except fm.FitError:
            print(f"| {what} | | stopped at {2 * target} x default | {target} |")
        peaks = (
            resource.getrusage(who).ru_maxrss
            for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        print(f"at most {sum(peaks) / 1024:.0f} MB so far")


def ordinary():
    for seed in (300, 301, 302):
        sample, guide = calibration_sample(seed)
        options = {"jets": 2, "classes": "all", "pt_bins": PT_BINS, "composition": 0.05, **COLUMNS}
        _report("the ATLAS calibration in four pT bins", fm.fit(sample, guide=guide, **options), 30)
    for what, run, target in (
        ("one jet", presets.PRESETS["One jet"], ""),
        ("unimodal", fm.Run().with_prior("unimodal"), 8),
    ):
        report(what, fit_seconds(run, range(300, 307)), default_fit(), "default", target)


def many_cores():
    """With a core for each chain, the wait follows one chain's share of the work."""
    run = fm.Run().simulating(events=30_000).modelling(jet_correlation="none")
    unit = None
    for chains in (4, 8, 16):
        effort = fm.Effort(most_chains=chains)
        fits = (
            fm.execute(run.with_seed(seed), effort, use_cache=False) for seed in range(300, 303)
        )
        draws = np.mean([fit.posterior.fraction_chains.shape[1] for fit in fits])
        print(
            f"| {chains} chains | {draws:.0f} draws each | {draws / (unit := unit or draws):.2f} |"
        )


def free_correlation():
    """What the test for a correlation costs independent jets."""
    run = fm.Run().simulating(events=2000)
    auto, none = np.median(
        [
            [fit_seconds(each, [seed]) for each in (run, run.modelling(jet_correlation="none"))]
            for seed in range(300, 315)
        ],
        axis=0,
    )
    report("independent jets, tested for a correlation", auto, none, "untested", 1.2)


SECTIONS = {
    each.__name__: each
    for each in (setups, slow_files, ordinary, free_correlation, large, many_cores)
}

if __name__ == "__main__":
    with with_empty_cache():
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section]()
